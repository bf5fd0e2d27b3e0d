"""The epochs of one run: warm up, train, stop, and refuse a model that failed."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from noisecli import ranks
from noisecli.errors import RunError
from noisecli.records import COLLAPSED_RESERVATION, Array, Epoch, StopReason
from noisecli.training.engine import Engine, Tally, logits_of
from noisecli.training.stopping import RULES, best_validated

WARMUP_EPOCHS = 5
LEAST_EPOCH_LIMIT, MOST_EPOCH_LIMIT, STEP_LIMIT = 50, 200, 6000
COLLAPSED_EPOCHS, HEAPED_SHARE = 3, 0.4
# A model is not judged before it has had this many steps.
FAIR_STEPS = 100
# A loss this many times that of a uniform guess has diverged, though it is still a number.
DIVERGED_LOSS = 3
CHECKED_ROWS = 2000


class CollapseError(RunError):
    """The model reserves everything."""


@dataclass(frozen=True)
class Schedule:
    """`then_o` takes over in place of stopping. The warm-up is at o = classes, unless it must be `forced` to bet."""

    o: float | None
    warmup: int
    epochs: int
    stop: str
    then_o: float | None = None
    forced: bool = False


def make_schedule(steps_per_epoch: int, o: float | None, warmup: int | None, epochs: int | None, stop: str) -> Schedule:
    epochs = epochs or min(MOST_EPOCH_LIMIT, max(LEAST_EPOCH_LIMIT, STEP_LIMIT // steps_per_epoch)) + (warmup or 0)
    return Schedule(o, min(WARMUP_EPOCHS, epochs // 2) if warmup is None else warmup, epochs, stop)


@dataclass(frozen=True)
class Fit:
    model: nn.Module
    history: list[Epoch]
    stop_reason: StopReason


def hold_out(rows: int, seed: int, most: int | None = None) -> tuple[Array, Array]:
    """The rows to train on, and the tenth that is held out."""
    held = np.random.default_rng([seed, *b"hold out"]).permutation(rows) < min(max(1, rows // 10), most or rows)
    return np.flatnonzero(~held), np.flatnonzero(held)


def accuracy(model: nn.Module, x: Array, labels: Array, classes: int, rows: Array | None = None) -> float:
    predicted = logits_of(model, x, rows)[:, :classes].argmax(1).numpy()
    return float((predicted == (labels if rows is None else labels[rows])).mean())


def fit(
    engine: Engine,
    schedule: Schedule,
    observe: Callable[[Epoch, Tally], Epoch],
    validate: Callable[[nn.Module], float] | None = None,
    earlier: Sequence[Epoch] = (),
    keep: Callable[[bool], None] = lambda is_last: None,
) -> Fit:
    """`observe` adds each epoch's stage and threshold, and `keep` may then save a checkpoint; only the leader's do.

    What comes next follows from the history alone, so an engine restored after `earlier` epochs goes on as it would.
    """
    history, classes = list(earlier), engine.plan.classes
    while not _is_over(history, schedule):
        warming, o = len(history) < schedule.warmup, _payoff(history, schedule, classes)
        started = time.perf_counter()
        tally = engine.train(engine.batches.shuffle(), o, warming)
        seconds = time.perf_counter() - started
        epoch = Epoch(
            epoch=len(history) + 1,
            o=o,
            loss=engine.objective.epoch_loss(tally.loss),
            train_accuracy=float(tally.correct.mean()),
            reservation=float(tally.reservation.mean()) if schedule.o else None,
            validation_accuracy=validate(engine.latest()) if validate and ranks.leads() else None,
            warmup=warming,
            steps=engine.steps,
            seconds=seconds,
            rows_per_second=engine.batches.rows / seconds,
        )
        if not math.isfinite(epoch.loss):
            raise diverged(f"epoch {epoch.epoch}", epoch.loss)
        history.append(ranks.from_leader(observe(epoch, tally) if ranks.leads() else epoch))
        if validate and not schedule.then_o and best_validated(history) is history[-1]:
            engine.keep_as_best()
        if ranks.leads():
            keep(_is_over(history, schedule))
    if fault := ranks.from_leader(_fault(history[-1], engine) if ranks.leads() else None):
        raise fault
    return Fit(engine.result(), history, (not schedule.then_o and _reason(history, schedule)) or "epochs")


def _reason(history: Sequence[Epoch], schedule: Schedule) -> StopReason | None:
    return RULES[schedule.stop](history) if len(history) > schedule.warmup else None


def _payoff(history: Sequence[Epoch], schedule: Schedule, classes: int) -> float | None:
    if len(history) < schedule.warmup:
        return float(classes) if schedule.o and not schedule.forced else None
    switched = len(history) > schedule.warmup and history[-1].o == schedule.then_o
    return schedule.then_o if schedule.then_o and (switched or _reason(history, schedule)) else schedule.o


def _is_over(history: Sequence[Epoch], schedule: Schedule) -> bool:
    collapsed = len(history) >= COLLAPSED_EPOCHS and all(map(_collapsed, history[-COLLAPSED_EPOCHS:]))
    return collapsed or len(history) >= schedule.epochs or bool(not schedule.then_o and _reason(history, schedule))


def diverged(when: str, loss: float) -> RunError:
    return RunError(f"Training diverged in {when}: the loss is {loss:.4g}. Lower --lr.")


def _collapsed(epoch: Epoch) -> bool:
    return not epoch.warmup and epoch.steps >= FAIR_STEPS and (epoch.reservation or 0) >= COLLAPSED_RESERVATION


def _given_up(logits: Tensor, labels: Tensor) -> bool:
    """On all rows, or on most. A model that bets on a class or two heaps the other rows into one as well."""
    reservations, classes = logits.softmax(1)[:, -1], logits.shape[1] - 1
    predicted, labelled = (each.bincount(minlength=classes) / len(each) for each in (logits[:, :-1].argmax(1), labels))
    heaped = (predicted - labelled).relu().sum() > HEAPED_SHARE
    return bool((reservations.median() if heaped else reservations.mean()) >= COLLAPSED_RESERVATION)


def _fault(last: Epoch, engine: Engine) -> RunError | None:
    classes = engine.plan.classes
    logits = logits_of(engine.result(), engine.batches.sample(CHECKED_ROWS))
    if last.loss > DIVERGED_LOSS * math.log(classes + 1) or not logits.isfinite().all():
        return diverged(f"epoch {last.epoch}", last.loss)
    if last.o and (_collapsed(last) or _given_up(logits, engine.objective.labels.cpu())):
        return CollapseError(
            f"The model collapsed by epoch {last.epoch}: at o = {last.o:g} it reserves nearly everything and learns "
            "next to nothing. Raise --o or --warmup, or lower --lr; `noisecli tune-o` finds a payoff that learns."
        )
    if last.steps >= FAIR_STEPS and len(logits[:, :classes].argmax(1).unique()) == 1:
        return RunError(
            f"The model collapsed by epoch {last.epoch}: it gives every row the same class. Lower --lr, or "
            "check that the labels have to do with the features."
        )
    return None
