"""Finding the plateau in a training history.

Each epoch's loss is first turned into the noise rate that Theorem 1 would read from it. The speed at
which that falls is measured against the logarithm of time. On that scale learning slows down and
memorising speeds up, whether the plateau between them comes after 3 epochs or after 300.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, log

import numpy as np

from noisecli.noise.theorem import clean_rate
from noisecli.records import Array, Epoch, Stage

# A speed is the fall of the implied rate while the time trained grows e-fold.
FLAT_SPEED = 0.002
# It is fitted to the last half of the epochs, and at least this many.
WINDOW_EPOCHS = 4
# Until this many steps are taken, a flat curve may be a slow start.
LEAST_STEPS = 200
# The gap begins at this share of the top speed, and ends at this multiple of the slowest since.
GAP_SHARE, END_REBOUND = 0.5, 1.3
# A rate this close to chance is a model that has not begun to learn.
LEAST_GAIN = 0.01


@dataclass(frozen=True)
class Plateau:
    loss: float
    o: float
    noise_rate: float
    # How far the implied rate fell across the plateau, as (low, high).
    span: tuple[float, float]


def _speed(times: Array, rates: Array, payoffs: Array) -> tuple[float, float]:
    """The slope's size and its standard error. Each o has its own level, so a change of o is no slope."""
    times, rates = times.copy(), rates.copy()
    levels = np.unique(payoffs)
    for o in levels:
        times[payoffs == o] -= times[payoffs == o].mean()
        rates[payoffs == o] -= rates[payoffs == o].mean()
    spare = len(times) - len(levels) - 1
    if spare < 1:
        return 0.0, inf
    slope = times @ rates / (times @ times)
    # Neighbouring residuals are differenced, so that the curve's bend does not count as noise.
    noise = np.diff(rates - slope * times).var() / 2 * len(times) / spare
    return float(-slope), float(np.sqrt(noise / (times @ times)))


class PlateauFinder:
    """Fed a history an epoch at a time. `classes` is the o that stands for a loss without one."""

    def __init__(self, classes: float) -> None:
        self.classes = classes
        self.epochs: list[Epoch] = []
        self.rates: list[float] = []
        self.top_speed, self.slowest = 0.0, inf
        self.gap: list[int] = []
        self.ended = False

    def add(self, epoch: Epoch) -> Epoch:
        """The epoch, with its stage."""
        o = epoch.o or self.classes
        self.epochs.append(epoch)
        self.rates.append(1 - clean_rate(epoch.loss, o))
        count, gain = len(self.rates), 1 - 1 / o - self.rates[-1]
        # The mean speed so far counts too, since the fast stage is often over within the first epoch.
        self.top_speed = max(self.top_speed, gain / log(1 + count))
        if count < WINDOW_EPOCHS or gain < LEAST_GAIN:
            return epoch
        start = min(count // 2, count - WINDOW_EPOCHS)
        payoffs = np.array([past.o or 0 for past in self.epochs[start:]])
        speed, error = _speed(np.log(np.arange(start, count) + 0.5), np.array(self.rates[start:]), payoffs)
        if not self.gap and speed + error > GAP_SHARE * self.top_speed:
            self.top_speed = max(self.top_speed, speed)
            return epoch
        if speed + error < self.slowest and not self.ended:
            self.slowest, self.gap = speed + error, [(start + count) // 2]
        rebound = (speed - error) / max(self.slowest, FLAT_SPEED)
        flat = speed + error < FLAT_SPEED and (epoch.steps or LEAST_STEPS) >= LEAST_STEPS
        if not self.ended:
            self.gap[1:] = [count - 1]
        self.ended |= flat or rebound >= END_REBOUND
        stage: Stage = "memorisation" if rebound >= END_REBOUND or self.epochs[-2].stage == "memorisation" else "gap"
        self.epochs[-1] = replace(epoch, stage=stage, flat=flat, rebound=rebound)
        return self.epochs[-1]

    def plateau(self) -> Plateau | None:
        """The reading midway, in log time, between the slowest point and the end. None in the fast stage."""
        if not self.gap:
            return None
        slowest, end = self.gap
        middle = round(((slowest + 0.5) * (end + 0.5)) ** 0.5 - 0.5)
        rates = self.rates[slowest : end + 1]
        epoch = self.epochs[middle]
        return Plateau(epoch.loss, epoch.o or self.classes, self.rates[middle], (min(rates), max(rates)))


def find_plateau(history: Sequence[Epoch], classes: float) -> Plateau | None:
    finder = PlateauFinder(classes)
    for epoch in history:
        finder.add(epoch)
    return finder.plateau()
