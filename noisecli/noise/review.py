"""A stratified sample for people to check, and the rate that their answers give, whatever the kind of noise."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import xlogy

from noisecli.records import Array

SIZE, LEAST_PER_STRATUM = 200, 6
CUTS = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95)
# Effort is shared out as if the model were wrong about this share of rows, since it cannot see every mistake.
DISTRUST = 0.04
Z = 1.96


@dataclass(frozen=True)
class Sample:
    """Shuffled `rows`, the stratum of each, and the size of every stratum."""

    rows: Array
    strata: Array
    sizes: tuple[int, ...]


def draw_sample(chances: Array, seed: int) -> Sample:
    random, order = np.random.default_rng([seed, *b"review"]), np.argsort(chances, kind="stable")
    edges = [0]
    cuts = np.searchsorted(chances[order], CUTS)
    # The least suspect rows are cut by rank too: where mistakes are consistent, they hold most of them.
    for cut in sorted({*cuts, cuts[0] * 3 // 4} if np.ptp(chances) else ()):
        if min(cut - edges[-1], len(order) - cut) >= 2 * LEAST_PER_STRATUM:
            edges.append(cut)
    members = np.split(order, edges[1:])
    sizes = np.array([len(rows) for rows in members])
    shares = np.array([chances[rows].mean() for rows in members]) * (1 - 2 * DISTRUST) + DISTRUST
    spreads, counts = sizes * np.sqrt(shares * (1 - shares)), np.minimum(sizes, LEAST_PER_STRATUM)
    while counts.sum() < min(SIZE, len(order)):  # each row goes where it lowers the variance most
        counts[np.argmax(spreads**2 / (counts * (counts + 1)) * (counts < sizes))] += 1
    rows = np.concatenate([random.choice(*each, replace=False) for each in zip(members, counts, strict=True)])
    shuffle = random.permutation(len(rows))
    return Sample(rows[shuffle], np.repeat(np.arange(len(sizes)), counts)[shuffle], tuple(sizes.tolist()))


def _upper_bound(weights: Array, wrong: Array, seen: Array, sizes: Array) -> float:
    """The further of the score and likelihood-ratio bounds. Both allow for errors where none were seen."""
    rates, open_ = wrong / seen, seen < sizes
    estimate = float(weights @ rates)
    weights, rates, counts = weights[open_], rates[open_], seen[open_] / (1 - seen[open_] / sizes[open_])
    if (rates == 1).all():
        return estimate

    def likeliest(log_tilt: float) -> Array:
        """The strata's likeliest rates among those with some higher total."""
        tilt = np.exp(log_tilt) * weights / counts
        return ((tilt - 1 + np.sqrt((tilt - 1) ** 2 + 4 * tilt * rates)) / (2 * tilt)).clip(0, 1)

    def excess(log_tilt: float) -> float:
        moved = likeliest(log_tilt).clip(1e-15, 1 - 1e-15)
        ratio = 2 * counts @ (xlogy(rates, rates / moved) + xlogy(1 - rates, (1 - rates) / (1 - moved)))
        score = (weights @ (moved - rates)) ** 2 / (weights**2 @ (moved * (1 - moved) / counts))
        return float(min(ratio, score)) - Z**2

    log_tilt = brentq(excess, -5, 35) if excess(-5) < 0 < excess(35) else 35
    return estimate + float(weights @ (likeliest(log_tilt) - rates))


def reviewed_rate(
    sizes: tuple[int, ...], strata: Array, wrong: Array, unsure: Array, population: int
) -> tuple[float, tuple[float, float]]:
    """The rate and its 95% interval, from the answered rows, at least one of them sure.

    Rows that leave a reviewer unsure are not a random few, so the interval lets them be right or wrong,
    as it does a stratum with no answer. `population` is above the strata's total for an audit of a sample.
    """
    size = np.array(sizes, float)
    seen, errors, open_ = (np.bincount(strata, values, len(size)) for values in (None, wrong, unsure))
    weights, known, sure = size / size.sum(), seen > 0, np.flatnonzero(seen > open_)
    rate = float(weights @ np.interp(np.arange(len(size)), sure, errors[sure] / (seen - open_)[sure]))
    high = _upper_bound(weights[known], (errors + open_)[known], seen[known], size[known]) + weights[~known].sum()
    low = weights[known].sum() - _upper_bound(weights[known], (seen - errors)[known], seen[known], size[known])
    beyond = Z * sqrt((high if high < 0.5 else 0.5) * (1 - min(high, 0.5)) * max(0, 1 / size.sum() - 1 / population))
    return rate, (
        max(0.0, rate - float(np.hypot(rate - low, beyond))),
        min(1.0, rate + float(np.hypot(high - rate, beyond))),
    )
