"""The papers' tables, from the configs in sample_configs/papers, beside the published figures."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import Bench, header, row

import noisecli
from noisecli.cli.flags import read_config
from noisecli.config import Reading
from noisecli.noise.theorem import plateau_loss
from noisecli.records import ignore
from noisecli.workflows.loading import load

CONFIGS = Path(__file__).parents[1] / "sample_configs" / "papers"
EPOCHS = 30
# The rows of the parts named "subset", which suit a CPU.
MNIST_SUBSET, IMDB_SUBSET, CIFAR_SUBSET = 10_000, 5000, 2000
SETTINGS = [(0.5, "symmetric"), (0.8, "symmetric"), (0.45, "pairflip")]
# As published, in per cent, for each of SETTINGS.
METHODS = {
    "nll": (55.1, 19.1, 55.2),
    "gambler": (91.2, 76.1, 60.3),
    "ves": (79.7, 21.1, None),
    "aes": (98.0, 93.5, None),
    "laes": (98.4, 95.0, 81.3),
    "schedule": (None, None, None),
    "forward": (79.6, 19.8, None),
    "coteaching": (93.3, 78.1, None),
    "coteaching-es": (97.6, 82.1, None),
    "coteaching-plus": (95.4, 67.5, None),
    "coteaching-plus-es": (96.3, 71.4, None),
    "upper-bound": (98.4, 98.0, None),
}
# For ce, mae, mse and rll: with 60% symmetric noise (30% for imdb), and then class-conditional noise.
POSTER = {
    "mnist": [(58.5, 97.9, 97.7, 96.4), (57.8, 93.1, 85.1, 94.6)],
    "newsgroups": [(49.5, 66.7, 63.5, 69.9), (37.7, 55.5, 55.2, 60.2)],
    "imdb": [(62.7, 71.7, 65.1, 70.1), (78.6, 82.8, 78.7, 83.5)],
    "reuters_r52": [(53.2, 84.0, 83.8, 82.5), (49.2, 82.7, 80.2, 81.4)],
}
LOSSES = ("ce", "mae", "mse", "rll")
LSTM = {"nll": 58.7, "gambler": 60.9, "ves": 59.6, "aes": 65.3}
LSTM_WARMUP = 3
CIFAR_RATES, CIFAR_EPOCHS = (0.2, 0.5, 0.8), 50
CIFAR = {
    "nll": (58.1, 35.4, 15.1),
    "coteaching": (71.0, 65.2, 25.0),
    "coteaching-es": (69.5, 64.5, 25.8),
    "aes": (67.5, 59.5, 37.0),
    "laes": (68.2, 60.1, 40.7),
}


def run(bench, config, data, **changes):
    """The test accuracy, the epochs run, and the figures of each epoch."""

    def measure():
        options = read_config(CONFIGS / f"{config}.yaml") | {"data": bench.data / data, "epochs": EPOCHS} | changes
        try:
            result = noisecli.train(**options, out=bench.scratch / "run", force=True)
        except noisecli.NoiseError as error:
            return {"failed": str(error)}
        history = [(epoch.train_accuracy, epoch.test_accuracy, epoch.warmup, epoch.loss) for epoch in result.history]
        return {"accuracy": result.test_accuracy, "epochs": result.epochs_run, "history": history}

    settings = "-".join(str(value) for value in changes.values() if isinstance(value, int | float | str))
    return bench.once(f"{config}-{data}-{settings}".replace(":", "_"), measure)


def cell(result, published=None):
    ours = "failed" if "failed" in result else f"{100 * result['accuracy']:.1f} ({result['epochs']})"
    return ours if published is None else f"{ours} / {published}"


def first_epoch(whole, stops):
    """A run with a stop is the same as the whole run, up to there."""
    for number, (fitted, accuracy, warmup, loss) in enumerate(whole.get("history", ()), 1):
        if stops(fitted, loss) and not warmup:
            return {"accuracy": accuracy, "epochs": number}
    return whole


def method(bench, name, rate, kind, data="mnist", **changes):
    if name == "upper-bound":
        return run(bench, "mnist-upper-bound", data, sample=round(60_000 * (1 - rate)))
    if name.endswith("-es"):
        whole = method(bench, name.removesuffix("-es"), rate, kind, data, **changes)
        return first_epoch(whole, lambda fitted, _: fitted >= 1 - rate)
    if data == "cifar10":
        return run(bench, f"cifar10-{name}", data, corrupt=rate, epochs=CIFAR_EPOCHS)
    has_own = kind == "pairflip" and name in ("gambler", "laes")
    return run(bench, f"mnist-{'pair-' * has_own}{name}", "mnist", corrupt=rate, kind=kind, **changes)


def methods(bench, names=METHODS, **changes):
    header("MNIST: ours (epochs) / the paper's", *(f"{kind} {rate}" for rate, kind in SETTINGS))
    for name in names:
        row(name, *map(cell, (method(bench, name, *pair, **changes) for pair in SETTINGS), METHODS[name]))


def methods_subset(bench):
    methods(bench, [name for name in METHODS if name.startswith(("nll", "coteaching"))], sample=MNIST_SUBSET)


def poster_rows(bench, data, **changes):
    # The poster does not give its class-conditional matrices.
    by_class = {"corrupt": 0.4, "kind": "pairflip"}
    if data == "mnist":
        by_class |= {"kind": "map", "map": "7:1,2:7,5:6,6:5,3:8"}
    elif data == "imdb":
        first, second = sorted(pd.read_csv(bench.data / data / "train.csv", dtype=str)["label"].unique())
        by_class |= {"kind": "map", "map": f"{first}:{second}"}
    noises = {"symmetric": {"corrupt": 0.3 if data == "imdb" else 0.6}, "by class": by_class}
    for (name, noise), figures in zip(noises.items(), POSTER[data], strict=True):
        configs = [f"poster-{'mnist' if data == 'mnist' else 'text'}-{loss}" for loss in LOSSES]
        runs = (run(bench, config, data, **noise, **changes) for config in configs)
        row(f"{data}, {name} {noise['corrupt']}", *map(cell, runs, figures))


def poster_text(bench):
    header("ours (epochs) / the poster's", *LOSSES)
    for data in ("newsgroups", "imdb", "reuters_r52"):
        poster_rows(bench, data)


def poster_mnist(bench, **changes):
    header("ours (epochs) / the poster's", *LOSSES)
    poster_rows(bench, "mnist", **changes)


def poster_mnist_subset(bench):
    poster_mnist(bench, sample=MNIST_SUBSET)


def read_imdb(bench, name, **changes):
    return run(bench, f"imdb-{name}", "imdb", glove=bench.data / "glove" / "glove.100d.txt", **changes)


def lstm(bench, **changes):
    header("imdb, r = 0.2", "ours (epochs) / the paper's", "after a warm-up")
    for name, figure in LSTM.items():
        warmed = "" if name == "nll" else cell(read_imdb(bench, name, warmup=LSTM_WARMUP, **changes))
        row(name, cell(read_imdb(bench, name, **changes), figure), warmed)


def lstm_subset(bench):
    lstm(bench, sample=IMDB_SUBSET, epochs=15)


def cifar(bench):
    header("CIFAR-10: ours (epochs) / the paper's", *CIFAR_RATES)
    for name, figures in CIFAR.items():
        runs = (method(bench, name, rate, "symmetric", "cifar10") for rate in CIFAR_RATES)
        row(name, *map(cell, runs, figures))


def cifar_subset(bench):
    """The test rows are cut too, since scoring all of them would take longer than the training."""
    test = load(bench.data / "cifar10", Reading(), ignore).source.splits["test"]
    few = bench.scratch / "test.npz"
    np.savez(few, x=test.columns[0].values[:500], y=test.spell(test.labels)[:500].astype(str))
    header("CIFAR-10, r = 0.2, LAES", "ours (epochs)")
    for model in ("cnn-cifar", "resnet18"):
        changes = {"model": model, "corrupt": 0.2, "sample": CIFAR_SUBSET, "warmup": 3, "epochs": 5, "test": few}
        row(model, cell(run(bench, "cifar10-laes", "cifar10", **changes)))


def whole_resnet(bench, rate):
    return run(bench, "cifar10-resnet18-aes", "cifar10", corrupt=rate, stop="none")


def resnet(bench):
    header("ResNet-18 on CIFAR-10", "at AES's stop", "at the best epoch", "at the end")
    for rate in (0.2, 0.5):
        whole, threshold = whole_resnet(bench, rate), plateau_loss(1 - rate, 9.9)
        accuracy, number = max((epoch[1], number) for number, epoch in enumerate(whole["history"], 1))
        stopped = first_epoch(whole, lambda _, loss, threshold=threshold: loss <= threshold)
        row(f"r = {rate}", cell(stopped), cell({"accuracy": accuracy, "epochs": number}), cell(whole))


if __name__ == "__main__":
    subsets = [methods_subset, poster_mnist_subset, lstm_subset, cifar_subset]
    Bench(__doc__, [*subsets, poster_text, methods, poster_mnist, lstm, cifar, resnet])
