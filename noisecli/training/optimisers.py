"""PyTorch's fused Adam and SGD, called directly.

torch.optim takes seconds to import, and its bookkeeping is a quarter of a small network's step.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
SGD: dict[str, Any] = {"momentum": 0.9, "dampening": 0.0, "nesterov": False, "is_first_step": False}


class Optimiser:
    """All of its state is in tensors on the device, so that a CUDA graph can replay a step."""

    def __init__(self, name: str, parameters: Sequence[Tensor], lr: float) -> None:
        self.is_adam, self.parameters, self.lr = name == "adam", list(parameters), lr
        self.means = [torch.zeros_like(weights) for weights in parameters]
        self.squares = [torch.zeros_like(weights) for weights in parameters if self.is_adam]
        self.steps = torch.zeros((), device=parameters[0].device)

    def state(self) -> dict[str, Tensor]:
        return {f"optimiser.{place}": each for place, each in enumerate([self.steps, *self.means, *self.squares])}

    def take_gradients(self) -> list[Tensor]:
        gradients: list[Any] = [weights.grad for weights in self.parameters]
        for weights in self.parameters:
            weights.grad = None
        return gradients

    @torch.no_grad()
    def step(self, gradients: list[Tensor]) -> None:
        shared: dict[str, Any] = {"lr": self.lr, "weight_decay": 0.0, "maximize": False}
        if self.is_adam:
            steps = [self.steps.add_(1)] * len(gradients)
            torch._fused_adam_(self.parameters, gradients, self.means, self.squares, [], steps, **ADAM, **shared)
        else:
            torch._fused_sgd_(self.parameters, gradients, self.means, **SGD, **shared)
