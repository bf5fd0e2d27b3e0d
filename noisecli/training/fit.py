"""The epochs of one run: warm up, train, stop, and refuse a model that failed."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import nn

from noisecli.errors import RunError
from noisecli.records import COLLAPSED_RESERVATION, Array, Epoch, StopReason
from noisecli.training.engine import Engine, Tally, logits_of
from noisecli.training.stopping import RULES, best_validated

WARMUP_EPOCHS = 5
LEAST_EPOCH_LIMIT, MOST_EPOCH_LIMIT, STEP_LIMIT = 50, 200, 6000
COLLAPSED_EPOCHS = 3
# A model is not judged before it has had this many steps.
FAIR_STEPS = 100
# A loss this many times that of a uniform guess has diverged, though it is still a number.
DIVERGED_LOSS = 3
CHECKED_ROWS = 2000


@dataclass(frozen=True)
class Schedule:
    o: float | None
    warmup: int
    epochs: int
    stop: str


def make_schedule(engine: Engine, o: float | None, warmup: int | None, epochs: int | None, stop: str) -> Schedule:
    epochs = epochs or min(MOST_EPOCH_LIMIT, max(LEAST_EPOCH_LIMIT, STEP_LIMIT // len(engine.batches))) + (warmup or 0)
    if warmup is None:
        warmup = min(WARMUP_EPOCHS, epochs // 2) if o else 0
    return Schedule(o, warmup, epochs, stop)


@dataclass(frozen=True)
class Fit:
    model: nn.Module
    history: list[Epoch]
    stop_reason: StopReason


def hold_out(rows: int, seed: int, most: int | None = None) -> Array:
    """A mask of a tenth of the rows."""
    return np.random.default_rng([seed, *b"hold out"]).permutation(rows) < min(max(1, rows // 10), most or rows)


def accuracy(model: nn.Module, x: Array, labels: Array, classes: int) -> float:
    return float((logits_of(model, x)[:, :classes].argmax(1).numpy() == labels).mean())


def fit(
    engine: Engine,
    schedule: Schedule,
    observe: Callable[[Epoch, Tally], Epoch],
    held_out: tuple[Array, Array] | None = None,
) -> Fit:
    """`observe` adds each epoch's stage and threshold. `held_out` are training rows, with their given labels."""
    history: list[Epoch] = []
    classes, best, reason = engine.plan.classes, None, None
    while not reason and len(history) < schedule.epochs:
        warming = len(history) < schedule.warmup
        o = float(classes) if warming else schedule.o
        started = time.perf_counter()
        tally = engine.train(engine.batches.shuffle(), o)
        seconds = time.perf_counter() - started
        epoch = Epoch(
            epoch=len(history) + 1,
            o=o,
            loss=float(tally.loss.mean()),
            train_accuracy=float(tally.correct.mean()),
            reservation=float(tally.reservation.mean()) if o else None,
            validation_accuracy=accuracy(engine.result(), *held_out, classes) if held_out else None,
            warmup=warming,
            steps=engine.steps,
            seconds=seconds,
            rows_per_second=engine.batches.rows / seconds,
        )
        if not math.isfinite(epoch.loss):
            raise diverged(f"epoch {epoch.epoch}", epoch.loss)
        history.append(observe(epoch, tally))
        if schedule.stop == "ves" and best_validated(history) is history[-1]:
            best = copy.deepcopy(engine.result())
        if len(history) >= COLLAPSED_EPOCHS and all(_collapsed(past) for past in history[-COLLAPSED_EPOCHS:]):
            break
        reason = None if warming else RULES[schedule.stop](history)
    model = best or engine.result()
    _check_health(model, history[-1], engine)
    return Fit(model, history, reason or "epochs")


def diverged(when: str, loss: float) -> RunError:
    return RunError(f"Training diverged in {when}: the loss is {loss:.4g}. Lower --lr.")


def _collapsed(epoch: Epoch) -> bool:
    return not epoch.warmup and epoch.steps >= FAIR_STEPS and (epoch.reservation or 0) >= COLLAPSED_RESERVATION


def _check_health(model: nn.Module, last: Epoch, engine: Engine) -> None:
    classes = engine.plan.classes
    logits = logits_of(model, engine.batches.sample(CHECKED_ROWS))
    if last.loss > DIVERGED_LOSS * math.log(classes + 1) or not logits.isfinite().all():
        raise diverged(f"epoch {last.epoch}", last.loss)
    if last.o and (_collapsed(last) or logits.softmax(1)[:, -1].mean() >= COLLAPSED_RESERVATION):
        raise RunError(
            f"The model collapsed by epoch {last.epoch}: at o = {last.o:g} it reserves everything and learns "
            "nothing. Raise --o or --warmup, or lower --lr; `noisecli tune-o` finds a payoff that learns."
        )
    if last.steps >= FAIR_STEPS and len(logits[:, :classes].argmax(1).unique()) == 1:
        raise RunError(
            f"The model collapsed by epoch {last.epoch}: it gives every row the same class. Lower --lr, or "
            "check that the labels have to do with the features."
        )
