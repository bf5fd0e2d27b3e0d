"""Whole processes on generated embeddings: beside cleanlab, and as the rows and the classes grow."""

import json
import os
import subprocess
import sys

import numpy as np
from common import Bench, header, row, timed

from noisecli.noise.corruption import Noise, corrupt_labels

CLEANLAB = """
import json, sys
import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

x, labels, truth = (np.load(path) for path in sys.argv[1:])
folds = StratifiedKFold(5, shuffle=True, random_state=0)
probabilities = cross_val_predict(LogisticRegression(max_iter=1000), x, labels, cv=folds, method="predict_proba")
print(json.dumps({"f1": f1_score(labels != truth, find_label_issues(labels, probabilities))}))
"""


def generate(bench, rows, width, classes):
    """Like an encoder's output: each class is a few clusters, and the variance falls off along the axes."""
    random, paths = np.random.default_rng(0), [bench.scratch / f"{name}.npy" for name in ("x", "labels", "truth")]
    scales = (4 / np.arange(1, width + 1) ** 0.5).astype(np.float32)
    mixing = scales[:, None] * np.linalg.qr(random.standard_normal((width, width)))[0].astype(np.float32)
    centres = random.standard_normal((classes, 1, width)) + 0.7 * random.standard_normal((classes, 4, width))
    centres = (centres * 4.5 / width**0.5).astype(np.float32)
    truth = random.integers(classes, size=rows)
    x = np.lib.format.open_memmap(paths[0], "w+", np.float32, (rows, width))
    for part in np.array_split(np.arange(rows), 1 + rows // 50_000):
        around = centres[truth[part], random.integers(4, size=len(part))]
        x[part] = (around + random.standard_normal(around.shape, np.float32)) @ mixing
    x.flush()
    np.save(paths[1], corrupt_labels(truth, Noise("symmetric", classes, 0.2), 0)[0])
    np.save(paths[2], truth)
    return paths


def process(*arguments):
    """Seconds, peak GiB, and the JSON printed."""

    def run():
        with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
            return child.stdout.read(), os.wait4(child.pid, 0)[2].ru_maxrss / 2**20

    seconds, (out, peak) = timed(run)
    return seconds, peak, json.loads(out)


def audit(bench, x, labels, truth):
    flags = ["--labels", labels, "--truth", truth, "--out", bench.scratch / "audit", "--force", "--json", "--quiet"]
    seconds, peak, result = process("-m", "noisecli", "audit", x, *flags)
    return seconds, peak, result["noise_rate"], result["truth"]["f1"]


def beside_cleanlab(bench):
    paths = generate(bench, 50_000, 768, 10)
    ours, (seconds, peak, theirs) = audit(bench, *paths), process("-c", CLEANLAB, *paths)
    header("50,000 x 768, 20% wrong", "seconds", "peak GiB", "F1", "ratio")
    row("cleanlab, five-fold logistic regression", seconds, peak, theirs["f1"], 1.0)
    row("noisecli audit", *ours[:2], ours[3], seconds / ours[0])


def growth(bench):
    header("rows x 384", "classes", "seconds", "peak GiB", "rate read (true 0.2)", "F1")
    for rows, classes in ((100_000, 10), (1_000_000, 10), (200_000, 1000)):
        measured = bench.once(f"growth-{rows}", lambda *size: audit(bench, *generate(bench, *size)), rows, 384, classes)
        row(f"{rows:,}", classes, *measured)


if __name__ == "__main__":
    Bench(__doc__, [beside_cleanlab, growth])
