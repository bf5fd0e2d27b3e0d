"""Making labels wrong on purpose."""

from collections.abc import Callable

import numpy as np

from noisecli.records import UNLABELLED, Array


def symmetric(labels: Array, classes: int, random: np.random.Generator) -> Array:
    return (labels + random.integers(1, classes, len(labels))) % classes


def pairflip(labels: Array, classes: int, random: np.random.Generator) -> Array:
    return (labels + 1) % classes


KINDS: dict[str, Callable[[Array, int, np.random.Generator], Array]] = {
    "symmetric": symmetric,
    "pairflip": pairflip,
}


def corrupt_labels(labels: Array, classes: int, rate: float, kind: str, seed: int) -> Array:
    """Change exactly round(rate x labelled rows) labels."""
    # A stream of its own, so that no later draw with the same seed, such as a sample, picks the same rows.
    random = np.random.default_rng([seed, *b"corrupt"])
    labelled = np.flatnonzero(labels != UNLABELLED)
    rows = random.permutation(labelled)[: round(rate * len(labelled))]
    noisy = labels.copy()
    noisy[rows] = KINDS[kind](labels[rows], classes, random)
    return noisy
