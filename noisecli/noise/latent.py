"""The latent-label model: P(label | x) is the sum over true classes y of P(y | x) P(label | y, x).

P(y | x) is a softmax of the weighed scores. The odds of a slip from y to j, against keeping y, are
odds[y, j] (P(j | x) / P(y | x)) ** pull. With no pull, noise depends on the class alone, as a script's
does. With some, it is drawn to the classes that a row resembles, as people's is. One pull serves all
slips, so slips to classes that a row does not resemble hold it near 0.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from noisecli.noise.evidence import Evidence

# Scores level off near 0 and 1 where log odds do not, so a class falls away faster than its score trails.
BEND = 0.15
CHUNK_ROWS = 100_000
TINY = 1e-12


class Latent(NamedTuple):
    weights: Tensor  # for each scorer, before they are made positive
    bias: Tensor  # for each class
    gains: Tensor  # the log of each class's own scale
    rest: Tensor  # the bias of the classes that are not candidates
    level: Tensor  # the log odds of a slip,
    rates: Tensor  # plus this for each true class,
    routes: Tensor  # plus this for each pair of true class and label
    pull: Tensor | None

    def odds(self) -> Tensor:
        classes = len(self.bias)
        odds = (self.level + self.rates[:, None] + self.routes).clamp_max(20).exp() / (classes - 1)
        return odds * (1 - torch.eye(classes, device=odds.device))


@dataclass(frozen=True)
class Beliefs:
    """Chances over each row's places: `prior` by its features alone, and `posterior` once its label is seen."""

    prior: Tensor
    posterior: Tensor
    wrong: Tensor
    likelihood: Tensor

    @property
    def rate(self) -> float:
        return float(self.wrong.mean())

    @property
    def doubt(self) -> float:
        """The share of rows whose true class the features alone would miss."""
        return float(1 - self.prior.amax(0).mean())


def joint_chances(evidence: Evidence, model: Latent, odds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """P(true class at each place | x), the same jointly with the label, and P(the label, by a slip | x)."""
    classes, given, (places, _) = evidence.classes, evidence.given, evidence.candidates.shape
    others = classes - places

    def at_candidates(values: Tensor) -> Tensor:
        return values.index_select(0, evidence.candidates.flatten()).view(places, -1)

    # A negative weight could only learn from the quirks of the folds.
    logits = (functional.softplus(model.weights, 4) @ evidence.scores.flatten(1)).view(places + 1, -1)
    rest = logits[-1:] + (model.bias.mean() + model.rest) if others else torch.full_like(logits[-1:], -torch.inf)
    logits = torch.cat([logits[:-1] * at_candidates(model.gains.exp()) + at_candidates(model.bias), rest])
    logits = (logits - logits.amax(0)).clamp_min(-40)
    chances = (logits - BEND * logits.square()).clamp_min(-40).exp()
    chances = chances / (chances[:-1].sum(0) + others * chances[-1])

    totals = odds.sum(1)
    slips = odds.flatten().index_select(0, (evidence.candidates * classes + evidence.labels).flatten())
    joint = chances[:-1] * (given[:-1] + slips.view(places, -1))
    if model.pull is None:
        joint = joint / (1 + at_candidates(totals))
    else:
        draw = (model.pull * logits).exp()
        among = odds.flatten().index_select(0, evidence.pairs).view(places, places, -1)
        every = draw[:-1] + (among * (draw[:-1] - draw[-1])).sum(1) + at_candidates(totals) * draw[-1]
        joint = joint * (draw * given).sum(0) / every
    kept = 1 / (1 + totals.mean())
    rest_right = chances[-1] * given[-1] * kept
    rest_wrong = chances[-1] * (others - given[-1]) * (1 - kept) / (classes - 1)
    prior = torch.cat([chances[:-1], others * chances[-1:]])
    return (
        prior,
        torch.cat([joint, (rest_right + rest_wrong)[None]]),
        (joint * (1 - given[:-1])).sum(0) + rest_wrong,
    )


def believe(evidence: Evidence, model: Latent) -> Beliefs:
    odds, starts = model.odds(), range(0, len(evidence), CHUNK_ROWS)
    chunks = [joint_chances(evidence.take(slice(start, start + CHUNK_ROWS)), model, odds) for start in starts]
    prior, joint, slipped = (torch.cat(parts, -1) for parts in zip(*chunks, strict=True))
    likelihood = joint.sum(0).clamp_min(1e-30)
    return Beliefs(prior, joint / likelihood, (slipped / likelihood).clamp(0, 1), likelihood)
