"""The training methods, each as the stages that it runs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from torch import nn

from noisecli import ranks
from noisecli.noise.transition import anchor_transition
from noisecli.records import Array, Note, StopReason, Weights
from noisecli.training.engine import as_arrays, logits_of
from noisecli.training.fit import CollapseError, Fit, Schedule
from noisecli.training.objectives import Believed, CoTeaching, Forward, Plain
from noisecli.training.plan import Plan
from noisecli.workflows.scoring import beliefs_of
from noisecli.workflows.stages import Stages

# A refit takes this many times the steps of the first run, within these bounds, and sees each row a few times.
REFIT_LENGTH, REFIT_STEPS, LEAST_REFIT_EPOCHS = 2, (1500, 5000), 3


@dataclass(frozen=True)
class Trained:
    """`audited_rate` is there if the labels were audited on the way."""

    model: nn.Module
    outputs: int
    stop_reason: StopReason
    steps: int
    audited_rate: float | None = None


def _main_stage(stages: Stages, objective: Plain, plan: Plan, schedule: Schedule, start: Weights) -> Trained:
    try:
        fitted: Fit = stages.run("main", objective, plan, schedule, start)
    except CollapseError:
        if not schedule.warmup:
            raise
        stages.on(Note("The model collapsed, so it starts again, with a warm-up in which reserving pays nothing."))
        fitted = stages.run("recovery", objective, plan, replace(schedule, forced=True), start)
    return Trained(fitted.model, plan.outputs, fitted.stop_reason, fitted.history[-1].steps)


def plain(stages: Stages, plan: Plan, schedule: Schedule, start: Weights) -> Trained:
    return _main_stage(stages, Plain(stages.rows.dataset.labels, plan.loss), plan, schedule, start)


def refit(stages: Stages, plan: Plan, schedule: Schedule, start: Weights) -> Trained:
    """The plain run, and then more of it on what an audit believes each row to be."""
    first = plain(stages, plan, schedule, start)
    audited: tuple[float, Array, Array] | None = ranks.from_leader(
        beliefs_of(stages.rows, stages.options, stages.on) if ranks.leads() else None
    )
    if audited is None:
        stages.on(Note("The labels carry too little signal to audit, so the model is kept as it stopped."))
        return first
    rate, classes, chances = audited
    steps = np.clip(REFIT_LENGTH * first.steps, *REFIT_STEPS)
    epochs = min(schedule.epochs, max(LEAST_REFIT_EPOCHS, ceil(steps / plan.steps_per_epoch(len(classes)))))
    stages.on(Note(f"An audit finds {rate:.1%} of the labels wrong. Training on with its corrections.", routine=True))
    objective, plan = Believed(stages.rows.dataset.labels, classes, chances, epochs), replace(plan, loss="ce")
    weights = as_arrays(first.model.state_dict().items())
    fitted = stages.run("refit", objective, plan, Schedule(None, 0, epochs, "none"), weights)
    return replace(first, model=fitted.model, outputs=plan.outputs, audited_rate=rate)


def forward(stages: Stages, plan: Plan, schedule: Schedule, start: Weights) -> Trained:
    """The first stage stops early, since a model that has memorised sees no noise."""
    labels = stages.rows.dataset.labels
    first = stages.run("first-stage", Plain(labels, "ce"), plan, replace(schedule, stop="ves"), start)
    transition: Array = ranks.from_leader(
        anchor_transition(logits_of(first.model, stages.rows.x).softmax(1).numpy(), labels)
    )
    stages.on(Note(f"On average {np.diag(transition).mean():.1%} of a class's labels read as right.", routine=True))
    return _main_stage(stages, Forward(labels, transition), plan, schedule, start)


def coteaching(stages: Stages, plan: Plan, schedule: Schedule, start: Weights) -> Trained:
    options = stages.options
    noise_rate, disagreeing = 1 - (options.clean_rate or 1), options.method == "coteaching-plus"
    objective = CoTeaching(stages.rows.dataset.labels, plan.loss, noise_rate, disagreeing)
    return _main_stage(stages, objective, plan, schedule, start)


METHODS: dict[str, Callable[[Stages, Plan, Schedule, Weights], Trained]] = {
    "plain": plain,
    "refit": refit,
    "forward": forward,
    "coteaching": coteaching,
    "coteaching-plus": coteaching,
}
