"""Transition matrices: T[i, j] is the chance that true class i is labelled j."""

import numpy as np

from noisecli.records import Array

# Patrini et al. 2017 pass over the very surest rows, which may be flukes.
ANCHOR_QUANTILE = 0.97


def anchor_transition(probabilities: Array, labels: Array) -> Array:
    """Each class's row is a model's prediction for a row that is surely of that class.

    The quantile is raised for a class with too few rows to reach down to it.
    """
    rows, classes = probabilities.shape
    above = np.minimum((1 - ANCHOR_QUANTILE) * rows, np.bincount(labels, minlength=classes) * 0.3).astype(int)
    anchors = [np.argpartition(-column, count)[count] for column, count in zip(probabilities.T, above, strict=True)]
    return probabilities[anchors]
