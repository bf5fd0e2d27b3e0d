"""Whole processes on generated embeddings: beside cleanlab, and as the rows and the classes grow."""

import generated
from common import Bench, header, process, row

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


def audit(bench, x, labels, truth):
    flags = ["--labels", labels, "--truth", truth, "--out", bench.scratch / "audit", "--force", "--json", "--quiet"]
    seconds, peak, result = process("-m", "noisecli", "audit", x, *flags)
    return seconds, peak, result["noise_rate"], result["truth"]["f1"]


def beside_cleanlab(bench):
    paths = generated.embeddings(bench.scratch, 50_000, 768, 10)
    ours, (seconds, peak, theirs) = audit(bench, *paths), process("-c", CLEANLAB, *paths)
    header("50,000 x 768, 20% wrong", "seconds", "peak GiB", "F1", "ratio")
    row("cleanlab, five-fold logistic regression", seconds, peak, theirs["f1"], 1.0)
    row("noisecli audit", *ours[:2], ours[3], seconds / ours[0])


def growth(bench):
    def measure(rows, classes):
        return audit(bench, *generated.embeddings(bench.scratch, rows, 384, classes))

    header("rows x 384", "classes", "seconds", "peak GiB", "rate read (true 0.2)", "F1")
    for rows, classes in ((100_000, 10), (1_000_000, 10), (200_000, 1000)):
        row(f"{rows:,}", classes, *bench.once(f"growth-{rows}", measure, rows, classes))


if __name__ == "__main__":
    Bench(__doc__, [beside_cleanlab, growth])
