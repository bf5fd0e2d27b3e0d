"""`tune-o`: the critical payoff."""

from typing import Any

from noisecli.config import TuneOptions
from noisecli.features.first_weights import first_weights
from noisecli.hardware import pick_device
from noisecli.noise.theorem import check_payoff, default_payoff
from noisecli.records import Listener, Trial
from noisecli.training.engine import Engine
from noisecli.training.objectives import Plain
from noisecli.training.plan import make_plan
from noisecli.training.sweep import find_critical, run_trial
from noisecli.workflows.featurising import Featured, featurise
from noisecli.workflows.loading import load
from noisecli.workflows.results import Tuning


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
    trials: list[Trial] = []

    def learns(o: float) -> bool:
        trials.append(run_trial(Engine(rows.x, Plain(rows.dataset.labels, plan.loss), plan, device, start), o))
        on(trials[-1])
        return trials[-1].learned

    return *find_critical(learns, options.start or top, top, options.tolerance or classes / 100), trials
