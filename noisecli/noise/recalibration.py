"""What a review teaches about the rows that were not in it: a Gaussian process corrects the model's log odds."""

import numpy as np
from scipy.special import expit, log_expit, logit

from noisecli.records import Array

# The correction's variance: a shift and a slope for all rows, then a part for like rows with the same label.
# The answers choose among these, so where the model was right it is left alone.
GLOBAL_VARIANCES, LOCAL_VARIANCES = (0.1, 1.0, 10.0), (0.0, 1.0, 4.0, 16.0)
MOST_LOG_ODDS, CHUNK_ROWS = 5.0, 8192


def _laplace(kernel: Array, offsets: Array, wrong: Array) -> tuple[float, Array]:
    """The log evidence, and the weights of the likeliest correction."""
    weights, identity = np.zeros(len(wrong)), np.eye(len(wrong))
    for _ in range(25):
        chances = expit(offsets + kernel @ weights)
        curvature = identity + (chances * (1 - chances))[:, None] * kernel
        step = np.linalg.solve(curvature, wrong - chances - weights)
        move = np.abs(kernel @ step).max()
        weights += step / max(1, move / 2)
        if move < 1e-3:
            break
    fit = log_expit((2 * wrong - 1) * (offsets + kernel @ weights)).sum()
    return fit - weights @ kernel @ weights / 2 - np.linalg.slogdet(curvature)[1] / 2, weights


def recalibrated(chances: Array, labels: Array, x: Array | None, rows: Array, wrong: Array) -> Array:
    """New chances for all rows, given whether the labels of some `rows` are `wrong`."""
    odds = logit(chances.clip(1e-12, 1 - 1e-6))
    offsets = MOST_LOG_ODDS * np.tanh(odds / MOST_LOG_ODDS)
    slopes = (odds - odds[rows].mean()) / (odds[rows].std() + 1)

    def distances(part: Array) -> Array:
        if x is None:
            return np.ones((len(part), len(rows)))
        these, those = (x[each].reshape(len(each), -1).astype(np.float32) for each in (part, rows))
        return ((these**2).sum(1)[:, None] + (those**2).sum(1) - 2 * these @ those.T).clip(0)

    reach = np.median(distances(rows)) / 2 + 1e-9

    def kernels(part: Array) -> tuple[Array, Array]:
        alike = (labels[part, None] == labels[rows]) * (0.1 + np.exp(-distances(part) / reach))
        return 1 + slopes[part, None] * slopes[rows], alike

    shared, local = kernels(rows)
    fits = {
        (a, b): _laplace(a * shared + b * local, offsets[rows], wrong)
        for a in GLOBAL_VARIANCES
        for b in LOCAL_VARIANCES
    }
    variances = max(fits, key=lambda key: fits[key][0])
    parts = np.array_split(np.arange(len(chances)), 1 + len(chances) // CHUNK_ROWS)
    corrections = [np.tensordot(variances, kernels(part), 1) @ fits[variances][1] for part in parts]
    return expit(offsets + np.concatenate(corrections))
