"""Trees, for tables: they pass over useless columns, which distances cannot."""

from typing import Any

import numpy as np

from noisecli.records import Array

FOLDS, TREES_PER_FOLD, LEAF_ROWS, TREE_ROWS = 5, 16, 5, 20_000
# Weighing columns uses every row's label, which is harmless only with many rows for each weight.
ROWS_PER_WEIGHT, WEIGHING_ROWS = 20, 10_000


def _grown(x: Array, labels: Array, trees: int, leaf: int, rows: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    columns, jobs = round(x.shape[1] ** 0.6), -1 if len(x) > 5000 else None
    forest = RandomForestClassifier(
        trees,
        min_samples_leaf=leaf,
        max_features=columns,
        max_samples=min(rows, len(x)),
        n_jobs=jobs,
        random_state=seed,
    )
    return forest.fit(x, labels)


def forest_scores(x: Array, labels: Array, classes: int, folds: Array, seed: int) -> Array:
    scores = np.zeros((len(x), classes), np.float32)
    for fold in np.unique(folds % FOLDS):
        held = folds % FOLDS == fold
        forest = _grown(x[~held], labels[~held], TREES_PER_FOLD, LEAF_ROWS, TREE_ROWS, seed)
        # One thread, since several would add up the trees in an order that varies.
        scores[np.ix_(held, forest.classes_)] = forest.set_params(n_jobs=None).predict_proba(x[held])
    return scores


def column_weights(x: Array, labels: Array, seed: int) -> Array:
    """Factors that stretch each column by how much it tells of the label."""
    if len(x) < ROWS_PER_WEIGHT * x.shape[1]:
        return np.ones(x.shape[1], np.float32)
    leaf = max(10, min(len(x), WEIGHING_ROWS) // (20 * len(np.unique(labels))))
    importance = _grown(x, labels, 32, leaf, WEIGHING_ROWS, seed).feature_importances_ + 1e-6
    spread = np.maximum(x.std(0), 0.3)
    return (np.sqrt(importance / importance.mean()) / spread).astype(np.float32)
