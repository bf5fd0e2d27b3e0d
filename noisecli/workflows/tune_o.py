"""`tune-o`: the critical payoff."""

from functools import partial
from typing import Any

from noisecli import ranks
from noisecli.config import TuneOptions
from noisecli.features.first_weights import first_weights
from noisecli.hardware import fits, pick_device
from noisecli.noise.theorem import check_payoff, default_payoff
from noisecli.records import Listener, Trial
from noisecli.training.engine import Engine
from noisecli.training.objectives import Plain
from noisecli.training.plan import make_plan
from noisecli.training.sweep import Lane, find_critical, run_trials
from noisecli.workflows.featurising import Featured, featurise
from noisecli.workflows.loading import load
from noisecli.workflows.results import Tuning

# These networks leave most of a GPU idle, so this many of their trials train side by side.
SMALL_MODELS, GPU_LANES = ("linear", "mlp", "cnn-mnist"), 3


def tune_o(data: Any, options: TuneOptions, on: Listener) -> Tuning:
    loaded = load(data, options, on)
    if options.start:
        check_payoff(options.start, len(loaded.dataset.classes), "--start")
    [rows] = featurise([loaded.dataset.labelled()], options, options.skip_bad, on, model=options.model)
    critical, o, trials = search(rows, options, on)
    return Tuning(**rows.facts(loaded), o=o, o_critical=critical, trials=trials)


def search(rows: Featured, options: TuneOptions, on: Listener) -> tuple[float, float, list[Trial]]:
    """The critical payoff, the one to train with, and the trials that found them."""
    classes, device = len(rows.dataset.classes), pick_device(options.device)
    plan, top = make_plan(options, rows.x.shape, classes, average=False), default_payoff(classes)
    start = first_weights(plan.model, rows.recipe, options.glove, options.seed)

    def make_engine() -> Engine:
        return Engine(rows.x, Plain(rows.dataset.labels, plan.loss), plan, device, start)

    roomy = plan.model in SMALL_MODELS and fits(GPU_LANES * rows.x.nbytes, device, plan.max_memory)
    count = GPU_LANES if device.type == "cuda" and ranks.count == 1 and roomy else 1
    find = partial(find_critical, start=options.start or top, top=top, tolerance=options.tolerance or classes / 100)
    trials: list[Trial] = []
    for trial in run_trials(find, [Lane(make_engine, device) for _ in range(count)]):
        trials.append(trial)
        on(trial)
    return *find({trial.o: trial.learned for trial in trials}.__getitem__), trials
