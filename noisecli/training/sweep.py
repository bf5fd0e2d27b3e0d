"""The search for the critical payoff, below which a new model learns only to reserve."""

import math
from collections.abc import Callable

from noisecli.errors import RunError
from noisecli.records import COLLAPSED_RESERVATION, Trial
from noisecli.training.engine import Engine
from noisecli.training.fit import diverged

# A trial is looked at this often, and is nearly always settled within a few looks.
LOOK_STEPS, MOST_STEPS = 25, 500
# With so little left to bet, the gradient is too small for Adam to climb back.
DEAD_RESERVATION = 0.9995
# A model has learned once it bets this much, and beats never betting by this share of log o.
SURE_BET, SURE_GAIN = 0.1, 0.03
# Each step down keeps this share of o - 1.
DESCENT = 0.8
# The edge moves with the seed, so the payoff to train with is this share of the way back up.
MARGIN = 0.3


def run_trial(engine: Engine, o: float) -> Trial:
    """Train a new engine, with no warm-up, until its fate is plain."""
    while True:
        for batches in engine.batches.shuffle().split(LOOK_STEPS):
            tally = engine.train(batches, o)
            loss, reservation = float(tally.loss.mean()), float(tally.reservation.mean())
            if not math.isfinite(loss):
                raise diverged(f"the trial of o = {o:g}", loss)
            gain = 1 - loss / math.log(o)
            thriving = gain > SURE_GAIN and reservation < 1 - SURE_BET
            if thriving or reservation > DEAD_RESERVATION or engine.steps >= MOST_STEPS:
                return Trial(o, gain > 0 and reservation < COLLAPSED_RESERVATION, loss, reservation, engine.steps)


def find_critical(learns: Callable[[float], bool], start: float, top: float, tolerance: float) -> tuple[float, float]:
    """The critical payoff and the one to train with. `top` is tried if `start` is already too low."""
    low, high = 1.0, start
    if not learns(start):
        if start >= top or not learns(top):
            raise RunError(
                f"No payoff up to {max(start, top):g} learns from scratch. Train with the default warm-up, which "
                "gets past this, or check with `noisecli estimate-noise` that the labels carry a signal."
            )
        low, high = start, top
    while high - low > tolerance:
        descent = min(1 + DESCENT * (high - 1), high - max(tolerance, (start - 1) / 20))
        o = round(descent if low == 1 and descent > 1 + tolerance else (low + high) / 2, 6)
        low, high = (low, o) if learns(o) else (o, high)
    return round((low + high) / 2, 4), round(high + MARGIN * max(0, top - high), 4)
