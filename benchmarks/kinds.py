"""How much accuracy default `train` keeps when 40% of the labels are wrong, on each kind of data."""

from statistics import mean

import numpy as np
import pandas as pd
from common import Bench, header, row

import noisecli
from noisecli.config import Reading
from noisecli.records import ignore
from noisecli.workflows.loading import load

SETS = ("photos", "adult", "letter", "dry_bean", "banking77", "newsgroups", "cifar10")
# So few photos make a noisy measure, so each fifth of them is held out in turn.
PHOTO_FOLDS = 5


def split(bench, name, fold):
    """The training data and the test option: the set's own test split, or else a fifth of its rows."""
    path = bench.data / name
    loaded = load(path, Reading(), ignore)
    if "test" in loaded.source.splits:
        return path, {}
    dataset = loaded.dataset
    if name == "photos":
        frame = pd.DataFrame({"image": dataset.columns[0].values, "label": dataset.spell(dataset.labels)})
    else:
        frame = pd.read_csv(path / "data.csv", dtype=str, keep_default_na=False)
    held = np.random.default_rng(0).permutation(len(frame)) % 5 == fold
    frame[~held].to_csv(bench.scratch / "train.csv", index=False)
    return bench.scratch / "train.csv", {"test": frame[held]}


def measure(bench, name, fold):
    data, test = split(bench, name, fold)
    copy = bench.scratch / ("noisy" if name == "newsgroups" else "noisy.csv")
    noisecli.corrupt(data, rate=0.4, out=copy, force=True, seed=fold)
    noisy = {"data": data, "labels": copy} if name == "cifar10" else {"data": copy}
    runs = [noisecli.train(**rows, **test, out=bench.scratch / "head", force=True) for rows in ({"data": data}, noisy)]
    return [run.test_accuracy for run in runs] + [runs[1].epochs_run, runs[1].train_seconds]


def kept(bench):
    header("data", "clean labels", "40% wrong", "kept", "epochs")
    for name in SETS:
        folds = [
            bench.once(f"kept-{name}-{fold}", measure, bench, name, fold)
            for fold in range(PHOTO_FOLDS if name == "photos" else 1)
        ]
        clean, noisy, epochs, _ = map(mean, zip(*folds, strict=True))
        row(name, clean, noisy, noisy / clean, round(epochs))


if __name__ == "__main__":
    Bench(__doc__, [kept])
