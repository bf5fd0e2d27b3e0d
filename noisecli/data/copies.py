"""Rows whose inputs are exactly the same."""

import numpy as np
import pandas as pd

from noisecli.records import Array, Dataset


def repeats_by_chance(dataset: Dataset) -> bool:
    """Whether a table has so few possible rows that equal ones are different cases, and not copies."""
    if any(column.kind not in ("number", "category") for column in dataset.columns):
        return False
    matches = float(len(dataset))
    for column in dataset.columns:
        counts = np.bincount(pd.factorize(column.values, use_na_sentinel=False)[0])
        matches *= float(counts @ (counts - 1)) / len(dataset) ** 2
    return matches >= 0.1


def copy_pairs(keys: Array) -> Array:
    """(2, pairs): each repeated row, and the first that it repeats."""
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(firsts[codes] != np.arange(len(keys)))
    return np.stack([repeats, firsts[codes[repeats]]])
