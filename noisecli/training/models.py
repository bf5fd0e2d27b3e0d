"""The networks. Each takes one row's shape, as the features store it, and the number of outputs."""

from collections.abc import Callable
from math import prod

import torch
from torch import Tensor, nn

Shape = tuple[int, ...]


class Standardise(nn.Module):
    """uint8 images, stored channels last, to floats of mean 0 and deviation 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))

    def measure(self, images: Tensor) -> None:
        values = images.flatten(0, 2).float()
        self.mean.copy_(values.mean(0))
        self.deviation.copy_(values.std(0).clamp_min(1))

    def forward(self, images: Tensor) -> Tensor:
        return ((images - self.mean) / self.deviation).permute(0, 3, 1, 2)


def cnn_mnist(shape: Shape, outputs: int) -> list[nn.Module]:
    """The paper's Table 3. Pooling before the ReLU is the same function, with a quarter of the work."""
    height, width = (((side - 4) // 2 - 4) // 2 for side in shape[:2])
    return [
        nn.Conv2d(shape[2], 20, 5), nn.MaxPool2d(2), nn.ReLU(),
        nn.Conv2d(20, 50, 5), nn.MaxPool2d(2), nn.ReLU(),
        nn.Flatten(), nn.Linear(50 * height * width, 500), nn.ReLU(), nn.Linear(500, outputs),
    ]  # fmt: skip


def cnn_cifar(shape: Shape, outputs: int) -> list[nn.Module]:
    """The paper's Table 4, with the global pool that its dense 128 -> 128 implies."""
    return [
        nn.Conv2d(shape[2], 128, 5), nn.LeakyReLU(),
        nn.Conv2d(128, 128, 5), nn.MaxPool2d(2), nn.LeakyReLU(),
        nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 128), nn.LeakyReLU(), nn.Linear(128, outputs),
    ]  # fmt: skip


def mlp(shape: Shape, outputs: int) -> list[nn.Module]:
    return [
        nn.Flatten(), nn.Linear(prod(shape), 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, outputs),
    ]  # fmt: skip


def linear(shape: Shape, outputs: int) -> list[nn.Module]:
    """With no hidden units to tell apart, it can start at zero, and carry no random weights into its answer."""
    layer = nn.Linear(prod(shape), outputs)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return [nn.Flatten(), layer]


MODELS: dict[str, Callable[[Shape, int], list[nn.Module]]] = {
    "cnn-mnist": cnn_mnist,
    "cnn-cifar": cnn_cifar,
    "mlp": mlp,
    "linear": linear,
}


def build_model(name: str, shape: Shape, outputs: int) -> nn.Sequential:
    start = [Standardise(shape[2])] if len(shape) == 3 else []
    model = nn.Sequential(*start, *MODELS[name](shape, outputs))
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
