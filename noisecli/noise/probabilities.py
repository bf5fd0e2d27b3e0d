"""Probabilities from the user's own model."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from noisecli.noise.estimator import Findings
from noisecli.noise.evidence import Evidence, Scored
from noisecli.records import Array

# Another order of the columns fits far better if it agrees with this many more of each class's labels.
BETTER_ORDER = 0.25
# Out of sample, a model seldom backs a label that is surely wrong.
SURELY_WRONG, BACKED_SHARE, LEAST_ROWS = 0.9, 0.4, 5
# Nor does it agree with next to every label, unless the task is easy.
PERFECT, EASY = 0.995, 0.9


def scored_by(probabilities: Array, labels: Array, groups: int) -> Scored:
    given = torch.tensor(probabilities, dtype=torch.float32)
    evidence = Evidence.of([given.clone(), given.add(1e-4).log()], torch.tensor(labels))
    return Scored(evidence, np.zeros(len(labels)), np.zeros((2, 0), int), groups, 0.0)


def better_order(probabilities: Array, labels: Array) -> Array | None:
    """The class that each column fits, if that is far better than the order given."""
    classes = probabilities.shape[1]
    counts = np.bincount(probabilities.argmax(1) * classes + labels, minlength=classes**2).reshape(classes, classes)
    order = linear_sum_assignment(counts + 0.5 * np.eye(classes), maximize=True)[1]
    moved = np.flatnonzero(order != np.arange(classes))
    better, given, total = counts[moved, order[moved]].sum(), counts[moved, moved].sum(), counts[moved].sum()
    is_better = better - given > max(BETTER_ORDER * total, 3 * np.sqrt(better + given + 1), 2 * len(moved))
    return order if is_better and better > 2 * given else None


def look_memorised(probabilities: Array, labels: Array, own: Findings | None) -> bool:
    """`own` is what the features alone say of the same rows, if they say anything."""
    backed = probabilities.argmax(1) == labels
    if own is None:
        return bool(backed.mean() >= PERFECT)
    wrong = own.chances > min(SURELY_WRONG, max(0.6, np.quantile(own.chances, 1 - own.interval[0] / 2)))
    if own.interval[0] > 0 and wrong.sum() >= LEAST_ROWS and backed[wrong].mean() > BACKED_SHARE:
        return True
    return bool(backed.mean() >= PERFECT and np.exp(-own.loss) < EASY**4)
