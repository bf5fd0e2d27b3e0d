"""Rows that are drawn and augmented a whole batch at a time. They live on the device, if they fit there."""

import numpy as np
import torch
from torch import Tensor

from noisecli.hardware import fits
from noisecli.records import Array
from noisecli.training.plan import Plan

# An image moves by up to this share of its side: 2 pixels in 28. Flips would turn a b into a d.
SHIFT_SHARE = 1 / 14
# A vector's noise is one of this many windows on a strip that is drawn once. Drawing anew would cost more than a head.
NOISE_WINDOWS = 2**16


def _every_shift(images: Tensor, shift: int) -> Tensor:
    """A view of (rows, down, across, height, width, channels), so that one gather fetches and augments."""
    _, height, width, _ = images.shape
    for axis, side in ((1, height), (2, width)):
        images = images.index_select(axis, torch.arange(-shift, side + shift, device=images.device).clamp(0, side - 1))
    return images.unfold(1, height, 1).unfold(2, width, 1).movedim(3, -1)


class Batches:
    """A batch is named by a (3, size) tensor: the rows, and how far down and across each, or its noise, is shifted."""

    def __init__(self, x: Array, rows: Array | None, plan: Plan, device: torch.device) -> None:
        self.source, self.places = x, np.arange(len(x)) if rows is None else rows
        self.rows, self.device = len(self.places), device
        self.size = min(plan.batch_size, self.rows)
        self.generator = torch.Generator().manual_seed(plan.seed)
        self.shift = max(1, round(min(x.shape[1:3]) * SHIFT_SHARE)) if plan.augment and x.ndim == 4 else 0
        self.noise: Tensor | None = None
        if plan.augment and plan.jitter:
            strip = torch.randn(NOISE_WINDOWS + x.shape[1], generator=self.generator) * plan.jitter
            self.noise = strip.to(device).unfold(0, x.shape[1], 1)
        self.streamed = not fits(x.nbytes, device, plan.max_memory)
        if not self.streamed:
            self.x = self._laid_out(x if rows is None else x[rows])

    def __len__(self) -> int:
        return -(-self.rows // self.size)

    def _laid_out(self, x: Array) -> Tensor:
        rows = torch.as_tensor(np.require(x, requirements="W"), device=self.device)
        return _every_shift(rows, self.shift) if self.shift else rows

    def sample(self, count: int) -> Tensor:
        """About `count` rows from all over the data, not augmented."""
        return torch.as_tensor(self.source[self.places[:: max(1, self.rows // count)]], device=self.device)

    def shuffle(self) -> Tensor:
        """An epoch's batches. The last is filled up from the first, since a CUDA graph has one shape."""
        order = torch.randperm(self.rows, generator=self.generator).repeat(2)[: len(self) * self.size]
        moves = 2 * self.shift + 1 if self.noise is None else NOISE_WINDOWS
        shifts = torch.randint(moves, (2, len(order)), generator=self.generator)
        return torch.cat([order[None], shifts]).view(3, len(self), self.size).transpose(0, 1).to(self.device)

    def fetch(self, batch: Tensor) -> Tensor:
        rows, down, across = batch
        if self.streamed:
            self.x = self._laid_out(self.source[self.places[rows.cpu().numpy()]])
            rows = torch.arange(len(rows), device=self.device)
        if self.shift:
            return self.x[rows, down, across]
        x = self.x.index_select(0, rows)
        return x if self.noise is None else x.add_(self.noise[down])
