"""Out-of-sample scores, cut down to each row's likeliest classes so that many classes cost little."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from noisecli.records import Array

CANDIDATES, MANY_CLASSES = 8, 100


@dataclass(frozen=True)
class Evidence:
    """Rows run along the last axis, where sums over a few classes are fastest.

    `candidates` is (places, rows), likeliest first. `scores` is (scorers, places + 1, rows), where the
    last place holds the mean score of the other classes. No row's own label bears on either.
    `depths` count the classes that are likelier than each row's label.
    """

    scores: Tensor
    candidates: Tensor
    labels: Tensor
    depths: Tensor
    classes: int

    @classmethod
    def of(cls, parts: Sequence[Tensor], labels: Tensor, scales: Sequence[float] | None = None) -> Self:
        """`parts` are (rows, classes), one for each scorer. They are centred and scaled in place."""
        classes, blend = parts[0].shape[1], torch.zeros_like(parts[0])
        for part, scale in zip(parts, scales or list(map(spread, parts)), strict=True):
            part.sub_(part.mean(0)).div_(scale)
            blend.add_(part, alpha=_say(part, labels) if classes > MANY_CLASSES else 1)
        places = min(classes, CANDIDATES)
        candidates = blend.topk(places)[1]
        tops = torch.stack([part.gather(1, candidates).T for part in parts])
        others = (torch.stack([part.sum(1) for part in parts]) - tops.sum(1)) / max(1, classes - places)
        depths = blend.gt_(blend.gather(1, labels[:, None])).sum(1).long()
        return cls(torch.cat([tops, others[:, None]], 1), candidates.T.contiguous(), labels, depths, classes)

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        names = ("scores", "candidates", "labels", "depths")
        joined = {name: torch.cat([getattr(block, name) for block in blocks], -1) for name in names}
        return cls(**joined, classes=blocks[0].classes)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Tensor | slice) -> Self:
        scores, candidates = (values[..., rows].contiguous() for values in (self.scores, self.candidates))
        return replace(self, scores=scores, candidates=candidates, labels=self.labels[rows], depths=self.depths[rows])

    @cached_property
    def given(self) -> Tensor:
        """(places + 1, rows): 1 at the place of the row's label."""
        found = self.candidates == self.labels
        return torch.cat([found, ~found.any(0, keepdim=True)]).float()

    def most_wrong(self) -> Tensor:
        """A cap on each row's chance of being wrong. Among many classes the true one is often no candidate.

        Slips land at every depth alike, and true classes near the top. So at each depth past the candidates,
        what stands above the level of the lower half is right.
        """
        if self.classes <= MANY_CLASSES:
            return torch.ones_like(self.given[-1])
        counts, half = self.depths.bincount(minlength=self.classes).float(), self.classes // 2
        level = (counts[half:].sum() + 1) / (self.classes - half)
        octaves = torch.arange(self.classes, device=counts.device).clamp_min(1).log2().long()
        expected = level * octaves.bincount()
        caps = ((expected + expected.sqrt()) / octaves.bincount(counts).clamp_min(1)).clamp_max(1)
        return torch.where(self.depths < CANDIDATES, 1, caps[octaves[self.depths]]).float()

    @cached_property
    def pairs(self) -> Tensor:
        """Every two candidates of each row, as a flat index into a table of classes by classes."""
        return (self.candidates[:, None] * self.classes + self.candidates).flatten()


@dataclass(frozen=True)
class Scored:
    evidence: Evidence
    stranger_chances: Array
    # Pairs of rows, (2, pairs), that are near copies.
    copies: Array
    # The count of rows that stand on their own.
    groups: int
    # The share of rows whose likeliest class changed when the labels were cleaned.
    instability: float


def spread(scores: Tensor) -> float:
    sample = scores[:: max(1, len(scores) // 10_000)]
    return max(float((sample - sample.mean(0)).std()), 1e-9)


def _say(scores: Tensor, labels: Tensor) -> float:
    """Among many classes votes are spikes, which would crowd out a better scorer's candidates."""
    step = max(1, len(scores) // 10_000)
    peaks, likeliest = scores[::step].max(1)
    return (float((likeliest == labels[::step]).float().mean()) + 1e-3) / max(float(peaks.mean()), 1e-9)
