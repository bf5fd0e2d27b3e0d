"""A loss maps float32 logits, labels and log o to a loss for each row."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


def gambler(logits: Tensor, labels: Tensor, log_o: Tensor) -> Tensor:
    """-log(f_y + f_reserve / o), where the last output is the reservation."""
    logs = logits.log_softmax(1)
    return -torch.logaddexp(logs.gather(1, labels[:, None])[:, 0], logs[:, -1] - log_o)


def cross_entropy(logits: Tensor, labels: Tensor, log_o: Tensor) -> Tensor:
    return torch.nn.functional.cross_entropy(logits, labels, reduction="none")


def _chances(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Of every class, and of the label."""
    chances = logits.softmax(1)
    return chances, chances.gather(1, labels[:, None])[:, 0]


def mean_absolute(logits: Tensor, labels: Tensor, log_o: Tensor) -> Tensor:
    return 2 - 2 * _chances(logits, labels)[1]


def mean_squared(logits: Tensor, labels: Tensor, log_o: Tensor) -> Tensor:
    chances, own = _chances(logits, labels)
    return chances.square().sum(1) + 1 - 2 * own


def robust_log(logits: Tensor, labels: Tensor, log_o: Tensor) -> Tensor:
    chances, own = _chances(logits, labels)
    return math.log(2) - own.log1p() + (chances.log1p().sum(1) - own.log1p()) / (logits.shape[1] - 1)


LOSSES: dict[str, Loss] = {
    "gambler": gambler,
    "ce": cross_entropy,
    "mae": mean_absolute,
    "mse": mean_squared,
    "rll": robust_log,
}
