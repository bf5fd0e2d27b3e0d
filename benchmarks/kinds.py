"""Each kind of data with no flags: the accuracy that `train` keeps under noise, and what clean labels read as."""

from itertools import product
from statistics import mean

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from common import Bench, header, row
from sklearn.linear_model import LogisticRegression

import noisecli
from noisecli.config import Reading, TrainOptions
from noisecli.records import ignore
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import load

SETS = ("photos", "adult", "letter", "dry_bean", "banking77", "newsgroups", "cifar10")
# So few photos make a noisy measure, so each fifth of them is held out in turn.
PHOTO_FOLDS, DIGIT_SEEDS = 5, 2
METHODS = {
    "default": {},
    "LAES": {"stop": "aes"},
    "VES": {"loss": "ce"},
    "RLL": {"loss": "rll"},
    "Forward": {"method": "forward"},
    "Co-teaching": {"method": "coteaching"},
}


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


def beside_methods(bench):
    """The other methods are told the rate, and get the same shifts and averaging."""

    def accuracy(name, rate, kind, method):
        scores = []
        for fold in range(PHOTO_FOLDS if name == "photos" else DIGIT_SEEDS):
            data, test = split(bench, name, fold) if name == "photos" else (name, {})
            copy = bench.scratch / ("noisy.csv" if name == "photos" else "noisy.npz")
            noisecli.corrupt(data, rate=rate, kind=kind, seed=fold, out=copy, force=True)
            options = METHODS[method] | ({} if method == "default" else {"noise_rate": rate})
            run = noisecli.train(copy, **test, **options, seed=fold, out=bench.scratch / "run", force=True)
            scores.append(run.test_accuracy)
        return mean(scores)

    header("data", *METHODS)
    for name, (rate, kind) in product(("sample:digits", "photos"), ((0.5, "symmetric"), (0.3, "pairflip"))):
        memo = f"beside-{name.removeprefix('sample:')}-{kind}"
        row(f"{name}, {kind} {rate}", *(bench.once(f"{memo}-{m}", accuracy, name, rate, kind, m) for m in METHODS))


def as_published(bench):
    header("data", "rows", "read", "interval")
    for name in SETS:
        result = bench.once(
            f"published-{name}", lambda path: noisecli.estimate_noise(path).to_dict(), bench.data / name
        )
        row(name, result["rows"], result["noise_rate"], "{:.3f} to {:.3f}".format(*result["interval"]))


def peoples(bench):
    def both(labels):
        options = TrainOptions(labels=labels)
        loaded = load(bench.data / "cifar10", options, ignore)
        rows, test = featurise([loaded.dataset, loaded.source.splits["test"]], options, False, ignore)
        model = LogisticRegression(C=10 / rows.x.shape[1], max_iter=200)
        theirs = CleanLearning(model, seed=0, find_label_issues_kwargs={"n_jobs": 1}).fit(rows.x, rows.dataset.labels)
        right = rows.dataset.spell(theirs.predict(test.x)) == test.dataset.spell(test.dataset.labels)
        ours = noisecli.train(bench.data / "cifar10", labels=labels, out=bench.scratch / "head", force=True)
        return ours.test_accuracy, right.mean()

    header("CIFAR-10N", "noisecli train", "CleanLearning, with logistic regression")
    for name in ("aggre", "random1", "worse"):
        scores = bench.once(f"cleanlearning-{name}", both, bench.data / "cifar10n" / f"{name}.csv")
        row(name, *(f"{score:.4f}" for score in scores))


if __name__ == "__main__":
    Bench(__doc__, [kept, beside_methods, as_published, peoples])
