"""`estimate-noise --method plateau`: train to the plateau, and invert Theorem 1."""

from math import sqrt
from typing import Any

import numpy as np

from noisecli.config import Judging
from noisecli.features.first_weights import first_weights
from noisecli.hardware import pick_device
from noisecli.noise.plateau import PlateauFinder
from noisecli.noise.theorem import default_payoff
from noisecli.records import Epoch, Listener
from noisecli.training.engine import Engine, Tally, logits_of
from noisecli.training.fit import fit, hold_out, make_schedule
from noisecli.training.objectives import Plain
from noisecli.training.plan import make_plan
from noisecli.workflows.featurising import Featured
from noisecli.workflows.verdicts import from_plateau, unreadable

# Rows held out, with their given labels, to tell a model that has learned from one that has memorised.
GUARD_ROWS = 2000
SURE_DEVIATIONS = 2.5


def read_plateau(rows: Featured, options: Judging, on: Listener) -> dict[str, Any]:
    """The fields of an Estimate."""
    device, classes = pick_device(options.device), len(rows.dataset.classes)
    o = options.o or default_payoff(classes)
    x, labels, (trained, held) = rows.x, rows.dataset.labels, hold_out(len(rows.x), options.seed, GUARD_ROWS)
    plan = make_plan(options, x.shape, classes)
    start = first_weights(plan.model, rows.recipe, None, options.seed)
    engine = Engine(x, Plain(labels, plan.loss), plan, device, start, trained)
    finder = PlateauFinder(classes)

    def observe(epoch: Epoch, tally: Tally) -> Epoch:
        on(epoch := finder.add(epoch))
        return epoch

    model = fit(engine, make_schedule(len(engine.batches), o, options.warmup, options.epochs, "plateau"), observe).model
    predicted, count = logits_of(model, x, held)[:, :classes].argmax(1).numpy(), len(held)
    agreement = float((predicted == labels[held]).mean())
    chance = float(np.bincount(labels[held], minlength=classes)[predicted].mean()) / count
    fields = from_plateau(plateau := finder.plateau(), options)
    if agreement <= chance + SURE_DEVIATIONS * sqrt(chance * (1 - chance) / count):
        reason = "The model predicts held-out labels no better than chance, so its plateau says nothing."
        fields |= unreadable(reason, options)
    elif plateau:
        # Memorising lowers the plateau, and cannot lower the error on held-out rows.
        error = 2 * sqrt(plateau.noise_rate * (1 - plateau.noise_rate) / len(x))
        interval = max(0.0, plateau.span[0] - error), min(1.0, max(plateau.span[1] + error, 1 - agreement))
        fields = from_plateau(plateau, options, interval)
    return fields
