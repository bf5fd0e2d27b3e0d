"""Making labels wrong on purpose."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from noisecli.records import UNLABELLED, Array

# Where the rate depends on the row, the log odds of a change lie within this of their middle.
ODDS_SPREAD = 1.5
# Where the new label does, its log odds have this deviation.
LABEL_SPREAD = 3.0
CHUNK_CELLS = 10_000_000


@dataclass(frozen=True)
class Noise:
    """`matrix` is for the kinds that take one, and `x` for those that depend on the rows."""

    kind: str
    classes: int
    rate: float | None
    matrix: Array | None = None
    x: Array | None = None


@dataclass(frozen=True)
class Changes:
    """`doubt` says why the symmetric losses' theorems do not promise tolerance of this noise, if they do not."""

    rows: Array
    labels: Array
    doubt: str | None


Random = np.random.Generator


def _any_other(labels: Array, classes: int, random: Random) -> Array:
    return (labels + random.integers(1, classes, len(labels))) % classes


def _picked(labels: Array, noise: Noise, random: Random) -> Array:
    return random.permutation(len(labels))[: round((noise.rate or 0) * len(labels))]


def _past_bound(rate: float, bound: float, what: str = "The rate") -> str | None:
    return f"{what}, {rate:.3g}, is not below the bound of {bound:.3g}" if rate >= bound - 1e-12 else None


def symmetric(labels: Array, noise: Noise, random: Random) -> Changes:
    rows = _picked(labels, noise, random)
    doubt = _past_bound(noise.rate or 0, 1 - 1 / noise.classes)
    return Changes(rows, _any_other(labels[rows], noise.classes, random), doubt)


def pairflip(labels: Array, noise: Noise, random: Random) -> Changes:
    rows = _picked(labels, noise, random)
    return Changes(rows, (labels[rows] + 1) % noise.classes, _past_bound(noise.rate or 0, 0.5))


def _apportioned(shares: Array) -> Array:
    """Whole numbers, each within 1 of its share, that add up to the shares' rounded total."""
    return np.diff(np.cumsum(np.append(0, shares)).round(9).round()).astype(int)


def by_matrix(labels: Array, noise: Noise, random: Random) -> Changes:
    """Every route gets its exact share of its class's rows."""
    assert noise.matrix is not None
    slips = noise.matrix * (1 - np.eye(noise.classes))
    sizes = np.bincount(labels, minlength=noise.classes)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    counts = _apportioned(sizes * slips.sum(1)).clip(0, sizes)
    rows, new = [], []
    for own, count, routes in zip(members, counts, slips, strict=True):
        rows.append(random.permutation(own)[:count])
        new.append(np.repeat(np.arange(noise.classes), _apportioned(routes * count / (routes.sum() or 1))))
    worst = np.argmax(slips.max(1) - noise.matrix.diagonal())
    doubt = _past_bound(slips[worst].max(), noise.matrix[worst, worst], "The chance of one wrong label")
    return Changes(np.concatenate(rows), np.concatenate(new), doubt)


def _by_row(x: Array, rate: float, random: Random) -> tuple[Array, float]:
    """Rows picked by how far they lie along a random direction, and the highest chance that any row had."""
    places = np.argsort(np.argsort(x @ random.standard_normal(x.shape[1], np.float32), kind="stable"))
    draws = np.linspace(-ODDS_SPREAD, ODDS_SPREAD, len(x))[places] + random.logistic(size=len(x))
    rows = np.argsort(-draws)[: round(rate * len(x))]
    return rows, float(1 / (1 + np.exp(draws[rows].min(initial=100) - ODDS_SPREAD)))


def nonuniform(labels: Array, noise: Noise, random: Random) -> Changes:
    assert noise.x is not None
    rows, highest = _by_row(noise.x, noise.rate or 0, random)
    doubt = _past_bound(highest, 1 - 1 / noise.classes, "The rate of the noisiest rows")
    return Changes(rows, _any_other(labels[rows], noise.classes, random), doubt)


def instance(labels: Array, noise: Noise, random: Random) -> Changes:
    """Like rows tend to get the same wrong label: it is drawn from a softmax of a random projection."""
    assert noise.x is not None
    rows, _ = _by_row(noise.x, noise.rate or 0, random)
    projection, new = random.standard_normal((noise.x.shape[1], noise.classes), np.float32), []
    for part in np.array_split(rows, 1 + len(rows) * max(projection.shape) // CHUNK_CELLS):
        x = noise.x[part]
        odds = LABEL_SPREAD * (x @ projection) / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9)
        odds[np.arange(len(part)), labels[part]] = -np.inf
        new.append((odds + random.gumbel(size=odds.shape)).argmax(1))
    return Changes(rows, np.concatenate(new), "The wrong label depends on the row")


KINDS: dict[str, Callable[[Array, Noise, Random], Changes]] = {
    "symmetric": symmetric,
    "pairflip": pairflip,
    "matrix": by_matrix,
    "map": by_matrix,
    "nonuniform": nonuniform,
    "instance": instance,
}


def corrupt_labels(labels: Array, noise: Noise, seed: int) -> tuple[Array, str | None]:
    """The new labels, and any doubt. Unlabelled rows stay so, and `noise.x` has no rows for them."""
    # A stream of its own, so that no later draw with the same seed, such as a sample, picks the same rows.
    random = np.random.default_rng([seed, *b"corrupt"])
    labelled = np.flatnonzero(labels != UNLABELLED)
    changes, noisy = KINDS[noise.kind](labels[labelled], noise, random), labels.copy()
    noisy[labelled[changes.rows]] = changes.labels
    return noisy, changes.doubt
