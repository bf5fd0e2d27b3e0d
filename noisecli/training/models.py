"""The networks. Each takes one row's shape, as the features store it, and the number of outputs."""

from collections.abc import Callable
from math import prod

import torch
from torch import Tensor, nn

from noisecli.records import SMALL_SIDE, Weights

Shape = tuple[int, ...]
LSTM_WIDTH = 256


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


def resnet18(shape: Shape, outputs: int) -> list[nn.Module]:
    """Small images get the usual CIFAR stem, which keeps their resolution."""
    from torchvision import models

    network = models.resnet18(num_classes=outputs)
    if max(shape[:2]) <= SMALL_SIDE:
        network.conv1, network.maxpool = nn.Conv2d(shape[2], 64, 3, padding=1, bias=False), nn.Identity()
    return [network]


class Reader(nn.Module):
    """An LSTM's largest output over a text. Its last output alone takes many more epochs to learn anything."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, LSTM_WIDTH, batch_first=True)

    def forward(self, words: Tensor) -> Tensor:
        return self.lstm(words)[0].max(1)[0]


def lstm(shape: Shape, outputs: int) -> list[nn.Module]:
    """`shape` is that of the word vectors."""
    words, width = shape
    return [nn.Embedding(words, width, padding_idx=0), Reader(width), nn.Linear(LSTM_WIDTH, outputs)]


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
    "resnet18": resnet18,
    "lstm": lstm,
    "mlp": mlp,
    "linear": linear,
}


def build_model(name: str, shape: Shape, outputs: int, weights: Weights | None = None) -> nn.Sequential:
    """With any `weights` in place of random ones. Of a last layer with more outputs, the first are taken."""
    weights = weights or {}
    start = [Standardise(shape[2])] if len(shape) == 3 else []
    model = nn.Sequential(*start, *MODELS[name](weights["0.weight"].shape if name == "lstm" else shape, outputs))
    own = model.state_dict()
    for key, values in weights.items():
        own[key].copy_(torch.tensor(values[: len(own[key])] if values.ndim else values))
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]
