"""The search for the critical payoff, below which a new model learns only to reserve."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from itertools import count

import torch

from noisecli.errors import RunError
from noisecli.records import COLLAPSED_RESERVATION, Trial
from noisecli.training.cuda import own_stream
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

# A search is told whether a payoff learns, and asks about one at a time.
Search = Callable[[Callable[[float], bool]], object]


class Lane:
    """An engine that runs one trial after another, each from the same first state and with no warm-up."""

    def __init__(self, make_engine: Callable[[], Engine], device: torch.device) -> None:
        self.stream, self.o = own_stream(device), math.nan
        with self.stream:
            self.engine = make_engine()
            self.first_state = self.engine.state()

    def begin(self, o: float) -> None:
        with self.stream:
            self.engine.restore(self.first_state)
        self.o, self.looks = o, (part for _ in count() for part in self.engine.batches.shuffle().split(LOOK_STEPS))

    def advance(self) -> None:
        with self.stream:
            self.batches = next(self.looks)
            self.engine.advance(self.batches, self.o)

    def outcome(self) -> Trial | None:
        """None until the trial's fate is plain."""
        with self.stream:
            tally, steps = self.engine.tally(self.batches), self.engine.steps
        loss, reservation = float(tally.loss.mean()), float(tally.reservation.mean())
        if not math.isfinite(loss):
            raise diverged(f"the trial of o = {self.o:g}", loss)
        gain = 1 - loss / math.log(self.o)
        thriving = gain > SURE_GAIN and reservation < 1 - SURE_BET
        if thriving or reservation > DEAD_RESERVATION or steps >= MOST_STEPS:
            return Trial(self.o, gain > 0 and reservation < COLLAPSED_RESERVATION, loss, reservation, steps)
        return None


def _upcoming(search: Search, known: dict[float, bool], most: int) -> list[float]:
    """The payoffs that the search may ask about next, found by guessing each answer both ways."""
    asked: list[float] = []
    guesses = deque([known])
    while guesses and len(asked) < most:
        try:
            search((guess := guesses.popleft()).__getitem__)
        except KeyError as unknown:
            asked.append(o := unknown.args[0])
            guesses += guess | {o: True}, guess | {o: False}
        except RunError:  # these answers would end the search
            pass
    return list(dict.fromkeys(asked))


def run_trials(search: Search, lanes: list[Lane]) -> Iterator[Trial]:
    """Until the search has all its answers. Spare lanes run ahead, on trials that it may come to need."""
    known: dict[float, bool] = {}
    while wanted := _upcoming(search, known, len(lanes)):
        spare = [lane for lane in lanes if lane.o not in wanted]
        for o in wanted:
            if all(lane.o != o for lane in lanes):
                spare.pop().begin(o)
        busy = [lane for lane in lanes if lane.o in wanted]
        for lane in busy:
            lane.advance()
        for trial in filter(None, [lane.outcome() for lane in busy]):
            known[trial.o] = trial.learned
            yield trial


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
