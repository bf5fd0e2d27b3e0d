"""A loss maps float32 logits, labels and log o to a loss for each row."""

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


LOSSES: dict[str, Loss] = {"gambler": gambler, "ce": cross_entropy}
