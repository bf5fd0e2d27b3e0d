"""Rows that live on the device, and are drawn and augmented a whole batch at a time."""

import torch
from torch import Tensor

# An image moves by up to this share of its side: 2 pixels in 28. Flips would turn a b into a d.
SHIFT_SHARE = 1 / 14


class Batches:
    """A batch is named by a (3, size) tensor: the rows, and how far down and across each is shifted."""

    def __init__(self, x: Tensor, size: int, augment: bool, jitter: float, seed: int) -> None:
        self.rows, self.size, self.device = len(x), min(size, len(x)), x.device
        self.generator = torch.Generator().manual_seed(seed)
        self.jitter = jitter if augment else 0.0
        self.x, self.shift = x, 0
        if augment and x.ndim == 4:
            _, height, width, _ = x.shape
            self.shift = max(1, round(min(height, width) * SHIFT_SHARE))
            for axis, side in ((1, height), (2, width)):
                x = x.index_select(
                    axis, torch.arange(-self.shift, side + self.shift, device=x.device).clamp(0, side - 1)
                )
            # A view of every shifted copy, so that one gather fetches and augments.
            self.x = x.unfold(1, height, 1).unfold(2, width, 1).movedim(3, -1)

    def __len__(self) -> int:
        return -(-self.rows // self.size)

    def sample(self, count: int) -> Tensor:
        """About `count` rows from all over the data, not augmented."""
        rows = self.x[:: max(1, self.rows // count)]
        return rows[:, self.shift, self.shift] if self.shift else rows

    def shuffle(self) -> Tensor:
        """An epoch's batches. The last is filled up from the first, since a CUDA graph has one shape."""
        order = torch.randperm(self.rows, generator=self.generator).repeat(2)[: len(self) * self.size]
        shifts = torch.randint(2 * self.shift + 1, (2, len(order)), generator=self.generator)
        return torch.cat([order[None], shifts]).view(3, len(self), self.size).transpose(0, 1).to(self.device)

    def fetch(self, batch: Tensor) -> Tensor:
        rows, down, across = batch
        if self.shift:
            return self.x[rows, down, across]
        x = self.x.index_select(0, rows)
        # Uniform noise is several times cheaper to draw than normal noise, and does as well.
        return x.add_(torch.empty_like(x).uniform_(-1, 1), alpha=self.jitter * 3**0.5) if self.jitter else x
