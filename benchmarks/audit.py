"""The audit beside cleanlab, on injected noise and on people's, and reviews simulated from gold labels."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import torch
from cleanlab.count import estimate_joint
from cleanlab.filter import find_label_issues
from common import Bench, header, row, timed
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import noisecli
from noisecli.config import AuditOptions
from noisecli.noise.corruption import Noise, corrupt_labels
from noisecli.noise.recalibration import recalibrated
from noisecli.noise.review import draw_sample, reviewed_rate
from noisecli.noise.views import stroke_features
from noisecli.records import ignore
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import load

NOISES = [(0.0, "symmetric"), (0.1, "symmetric"), (0.4, "symmetric"), (0.7, "symmetric"), (0.3, "pairflip")]
ROWS, TREE_WIDTH, DRAWS = 5000, 32, 1000
PEOPLES = {
    **{name: ("cifar10", f"cifar10n/{name}.csv", "cifar10n/gold.csv") for name in ("aggre", "random1", "worse")},
    "published": ("cifar10", None, "cifar10n/gold.csv"),
    **{name: (name, None, f"{name}.gold.csv") for name in ("noisyag_med", "trec_weak", "music_genre_mturk")},
}


def table(bench, name, rows=ROWS, classes=None, columns=None):
    frame = pd.read_csv(next((bench.data / name).glob("[dt][ar]*.csv")), dtype=str, keep_default_na=False)
    frame = frame if classes is None else frame[frame["label"].isin(classes)]
    frame = frame if columns is None else frame[[*frame.columns.drop("label")[columns], "label"]]
    return frame.sample(min(rows, len(frame)), random_state=1)


def images(bench, name):
    dataset = load(bench.data / name, AuditOptions(), ignore).dataset
    return dataset.columns[0].values[-ROWS:], dataset.labels[-ROWS:]


def frame_of(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(label=y)


# The estimator's constants were chosen on samples of the first group's sources, and not on the second's.
SEEN = {
    "cifar10": lambda bench: images(bench, "cifar10"),
    "mnist": lambda bench: images(bench, "mnist"),
    "letter": lambda bench: table(bench, "letter"),
    "dry_bean": lambda bench: table(bench, "dry_bean"),
    "adult": lambda bench: table(bench, "adult"),
    "letter, E F P R in 5 columns": lambda bench: table(bench, "letter", 800, list("EFPR"), slice(6, 11)),
    "breast_cancer": lambda bench: frame_of(*datasets.load_breast_cancer(return_X_y=True)),
}
UNSEEN = {
    "newsgroups": lambda bench: table(bench, "newsgroups"),
    "reuters_r8": lambda bench: table(bench, "reuters_r8"),
    "digits": lambda bench: "sample:digits",
    "iris": lambda bench: frame_of(*datasets.load_iris(return_X_y=True)),
    "wine": lambda bench: frame_of(*datasets.load_wine(return_X_y=True)),
    "overlapping moons": lambda bench: frame_of(*datasets.make_moons(900, noise=0.35, random_state=0)),
}


def features(data, labels=None):
    options = AuditOptions(labels=labels)
    [rows] = featurise([load(data, options, ignore).dataset], options, False, ignore)
    return rows.dataset, stroke_features(torch.as_tensor(rows.x)).numpy() * 20 if rows.x.ndim == 4 else rows.x


def cleanlab(x, labels, wrong, trees=True):
    """The better of two models for each measure. It has two rates: the share flagged, and its joint's off-diagonal."""
    models = [(LogisticRegression(C=min(1, 10 / x.shape[1]), max_iter=200), x)]
    if trees:
        narrow = PCA(TREE_WIDTH, random_state=0).fit_transform(x) if x.shape[1] > 4 * TREE_WIDTH else x
        stops_early = {"early_stopping": True, "n_iter_no_change": 5, "max_leaf_nodes": 15, "max_bins": 63}
        models.append((HistGradientBoostingClassifier(**stops_early, l2_regularization=1, random_state=0), narrow))
    rates, joints, scores = [], [], []
    for model, inputs in models:
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        probabilities = cross_val_predict(model, inputs, labels, cv=folds, method="predict_proba")
        flagged = find_label_issues(labels, probabilities, n_jobs=1)
        rates.append(flagged.mean())
        joints.append(1 - np.trace(estimate_joint(labels, probabilities)))
        scores.append(f1_score(wrong, flagged))
    rate, joint = (min(each, key=lambda rate: abs(rate - wrong.mean())) for each in (rates, joints))
    return {"rate": rate, "joint": joint, "f1": max(scores)}


def audited(bench, data, labels, wrong):
    seconds, audit = timed(noisecli.audit, data, labels=labels, out=bench.scratch / "audit", force=True, previews=False)
    chances = audit.table["error_probability"].fillna(0.5).to_numpy()
    scores = {"f1": f1_score(wrong, audit.table["suspect"]), "precision": average_precision_score(wrong, chances)}
    return {"rate": audit.noise_rate, "interval": audit.interval, "seconds": seconds, **scores}, chances


def injected(bench):
    header("data", "noise", "read", "interval", "F1", "cleanlab flags", "its joint", "its F1")
    cases = []
    for name, make in (SEEN | UNSEEN).items():
        dataset, x = features(data := make(bench))
        classes = len(dataset.classes)
        for rate, kind in NOISES:
            if rate >= 1 - 1 / classes:
                continue
            labels = corrupt_labels(dataset.labels, Noise(kind, classes, rate), 1)[0]
            wrong, case = labels != dataset.labels, f"{name}-{kind}-{rate}"
            ours = bench.once(f"ours-{case}", lambda *given: audited(bench, *given)[0], data, labels, wrong)
            theirs = bench.once(f"cleanlab-{case}", cleanlab, x, labels, wrong)
            low, high = ours["interval"]
            row(name, f"{kind} {rate}", ours["rate"], f"{low:.3f} to {high:.3f}", ours["f1"], *theirs.values())
            # An inconclusive audit counts as a reading of one half, with an interval from 0 to 1.
            ours_read = 0.5 if ours["rate"] is None else ours["rate"]
            errors = [abs(read - wrong.mean()) for read in (ours_read, theirs["rate"], theirs["joint"])]
            errors.append(min(errors[1:]))
            misses = [1 - each["f1"] if rate else np.nan for each in (ours, theirs)]
            cases.append([name in UNSEEN, *errors, *misses, low <= wrong.mean() <= high, high - low])
    print()
    errors = "mean error", "cleanlab's, by flags", "by joint", "the better in each case"
    header("sets", "cases", *errors, "mean 1 - F1", "cleanlab's", "coverage", "mean width")
    cases = np.array(cases, float)
    for name, part in (("all", cases), ("kept out of tuning", cases[cases[:, 0] == 1])):
        row(name, len(part), *(f"{mean:.4f}" for mean in np.nanmean(part, 0)[1:]))


def simulated_reviews(chances, wrong):
    covered, widths, rates, truth = [], [], [], wrong.mean()
    for seed in range(DRAWS):
        sample = draw_sample(chances, seed)
        none_unsure = np.zeros(len(sample.rows))
        rate, (low, high) = reviewed_rate(sample.sizes, sample.strata, wrong[sample.rows], none_unsure, len(wrong))
        covered.append(low <= truth <= high)
        widths.append(high - low)
        rates.append(rate)
    # The size of a simple random sample whose normal interval is as wide, over the review's size.
    worth = truth * (1 - truth) * (2 * 1.96 / np.mean(widths)) ** 2 / len(sample.rows)
    return {"mean": np.mean(rates), "coverage": np.mean(covered), "width": np.mean(widths), "worth": worth}


def peoples(bench):
    @cache
    def rows_of(name):
        folder, labels, gold = PEOPLES[name]
        dataset, x = features(bench.data / folder, labels and bench.data / labels)
        truth = pd.read_csv(bench.data / gold, dtype=str, keep_default_na=False)["label"].to_numpy()
        return dataset, x, dataset.spell(dataset.labels) != truth

    def measure(name):
        dataset, x, wrong = rows_of(name)
        ours, chances = audited(bench, bench.data / PEOPLES[name][0], dataset.spell(dataset.labels), wrong)
        if wrong.any():
            rows = draw_sample(chances, 0).rows
            learned = np.delete(recalibrated(chances, dataset.labels, x, rows, wrong[rows]), rows)
            ours["review"] = simulated_reviews(chances, wrong)
            ours["review"]["precision"] = average_precision_score(np.delete(wrong, rows), learned)
        return ours | {"truth": wrong.mean()}

    def theirs(name):
        dataset, x, wrong = rows_of(name)
        return cleanlab(x, dataset.labels, wrong, trees=len(x) < 20_000)

    results = {name: bench.once(f"ours-{name}", measure, name) for name in PEOPLES}
    header("labels", "true rate", "read", "interval", "F1", "cleanlab flags", "its joint", "its F1")
    for name, ours in results.items():
        interval = "{:.3f} to {:.3f}".format(*ours["interval"])
        row(
            name,
            ours["truth"],
            ours["rate"],
            interval,
            ours["f1"],
            *bench.once(f"cleanlab-{name}", theirs, name).values(),
        )
    print()
    header("labels", "mean reviewed rate", "coverage", "width", "worth in random rows", "AP after", "AP before")
    for name, ours in results.items():
        if "review" in ours:
            row(name, *ours["review"].values(), ours["precision"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    Bench(__doc__, [injected, peoples])
