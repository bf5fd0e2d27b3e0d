"""`tune-o`: the critical payoff."""

from typing import Any

from noisecli.config import TuneOptions
from noisecli.hardware import pick_device
from noisecli.noise.theorem import check_payoff, default_payoff
from noisecli.records import Listener, Trial
from noisecli.training.engine import Engine
from noisecli.training.plan import make_plan
from noisecli.training.sweep import find_critical, run_trial
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import load
from noisecli.workflows.results import Tuning


def tune_o(data: Any, options: TuneOptions, on: Listener) -> Tuning:
    loaded = load(data, options, on)
    classes = len(loaded.dataset.classes)
    top = default_payoff(classes)
    check_payoff(options.start or top, classes, "--start")
    [rows] = featurise([loaded.dataset.labelled()], options, options.skip_bad, on, needs_pixels=options.needs_pixels)
    plan, device = make_plan(options, rows.x.shape, classes, average=False), pick_device(options.device)
    trials: list[Trial] = []

    def learns(o: float) -> bool:
        trials.append(run_trial(Engine(rows.x, rows.dataset.labels, plan, device), o))
        on(trials[-1])
        return trials[-1].learned

    critical, o = find_critical(learns, options.start or top, top, options.tolerance or classes / 100)
    return Tuning(**rows.facts(loaded), o=o, o_critical=critical, trials=trials)
