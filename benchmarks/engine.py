"""An epoch beside a tutorial's DataLoader loop, with the same network, batch and optimiser."""

import generated
import numpy as np
import torch
from common import Bench, header, row, timed
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torch.utils.flop_counter import FlopCounterMode
from torchvision import transforms

from noisecli.config import Reading, TrainOptions
from noisecli.hardware import fast_dtype, pick_device
from noisecli.records import ignore
from noisecli.training.engine import Engine
from noisecli.training.models import Standardise, build_model
from noisecli.training.objectives import CoTeaching, Plain
from noisecli.training.plan import make_plan
from noisecli.workflows.loading import load

DEVICE = pick_device("auto")
BATCH, CLASSES, PAYOFF, TURNS = 128, 10, 9.9, 3
# A GPU needs more rows for a steady measure.
MORE = 20 if DEVICE.type == "cuda" else 1
RANDOM = np.random.default_rng(0)
WORDS = RANDOM.normal(size=(25_000, 100)).astype(np.float32)


class TutorialImages(Dataset):
    """What torchvision's data sets do for each row."""

    def __init__(self, x, y):
        self.x, self.y = x, y
        self.transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.5,), (0.3,))])

    def __len__(self):
        return len(self.y)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.x[row].squeeze())), int(self.y[row])


def tutorial_network(model, shape, start):
    """The same layers, in the usual order and memory layout."""
    layers = [layer for layer in build_model(model, shape, CLASSES + 1, start) if not isinstance(layer, Standardise)]
    for place, layer in enumerate(list(layers)):
        if isinstance(layer, nn.MaxPool2d):
            layers[place : place + 2] = layers[place + 1], layer
    return nn.Sequential(*layers).to(DEVICE, memory_format=torch.contiguous_format)


def tutorial_epoch(loader, networks, optimizer):
    total = 0
    for x, labels in loader:
        x, labels = x.to(DEVICE), labels.to(DEVICE)
        chances = [network(x).softmax(1) for network in networks]
        losses = [-(each.gather(1, labels[:, None])[:, 0] + each[:, -1] / PAYOFF).log() for each in chances]
        if len(losses) == 2:
            losses = [own[other.argsort()[: BATCH // 2]] for own, other in (losses, losses[::-1])]
        loss = sum(each.mean() for each in losses)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    return total.item()


def resident_batches(x, y):
    for rows in torch.randperm(len(y), device=DEVICE).split(BATCH):
        yield x[rows], y[rows]


def matrix_throughput():
    side = 8192 if DEVICE.type == "cuda" else 2048
    square = torch.randn(side, side, device=DEVICE).to(fast_dtype(DEVICE))
    return 2 * side**3 / min(timed(lambda: (square @ square)[0, 0].item())[0] for _ in range(10))


def compare(model, x, coteaching=False):
    rows, shape = len(x), x.shape[1:]
    y, start = RANDOM.integers(CLASSES, size=rows), {"0.weight": WORDS} if model == "lstm" else None
    dataset = TutorialImages(x, y) if x.ndim == 4 else TensorDataset(torch.as_tensor(x), torch.as_tensor(y))
    networks = nn.ModuleList(tutorial_network(model, shape, start) for _ in range(1 + coteaching))
    optimizer = torch.optim.Adam(networks.parameters())
    resident = torch.as_tensor(x, device=DEVICE), torch.as_tensor(y, device=DEVICE)
    if len(shape) == 3:
        resident = ((resident[0] / 255 - 0.5) / 0.3).permute(0, 3, 1, 2).contiguous(), resident[1]
    objective = CoTeaching(y, "gambler", 0.5, False) if coteaching else Plain(y, "gambler")
    plan = make_plan(TrainOptions(model=model, batch_size=BATCH), x.shape, CLASSES)
    engine = Engine(x, objective, plan, DEVICE, start)
    loops = (
        lambda: tutorial_epoch(DataLoader(dataset, BATCH, shuffle=True), networks, optimizer),
        lambda: tutorial_epoch(resident_batches(*resident), networks, optimizer),
        lambda: engine.train(engine.batches.shuffle(), PAYOFF),
    )
    plain, eager, ours = np.median([[timed(loop)[0] for loop in loops] for _ in range(TURNS)], 0)
    with FlopCounterMode(display=False) as counter:
        engine.step(engine.batches.shuffle()[0])
    # The counter does not see inside a fused LSTM.
    share = "-" if start else f"{counter.get_total_flops() * len(engine.batches) / ours / matrix_throughput():.0%}"
    name, size = model + ", Co-teaching" * coteaching, f"{rows:,} x {' x '.join(map(str, shape))}"
    row(name, size, ours, f"{plain / ours:.1f}x", f"{eager / ours:.1f}x", share)


def start_table():
    header("network", "rows", "an epoch, s", "to a DataLoader loop", "to resident data", "share of matrix throughput")


def digits(bench, rows):
    if (bench.data / "mnist").exists():
        return load(bench.data / "mnist", Reading(), ignore).dataset.columns[0].values[:rows]
    return generated.digits(rows)[0][..., None]


def mnist(bench):
    start_table()
    compare("cnn-mnist", digits(bench, 60_000))


def others(bench):
    vectors = RANDOM.standard_normal((51_200, 384), np.float32)
    images = RANDOM.integers(256, size=(256 * MORE, 32, 32, 3), dtype=np.uint8)
    start_table()
    compare("linear", vectors)
    compare("mlp", vectors)
    compare("cnn-mnist", digits(bench, 3840 * min(MORE, 4)), coteaching=True)
    compare("cnn-cifar", images)
    compare("resnet18", images[: len(images) // 2])
    compare("lstm", RANDOM.integers(len(WORDS), size=(512 * MORE, 200)))


if __name__ == "__main__":
    Bench(__doc__, [mnist, others])
