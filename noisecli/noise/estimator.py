"""From out-of-sample scores to a rate, its interval, and a finding for each row."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import torch
from torch import Tensor

from noisecli.noise.evidence import Evidence, Scored
from noisecli.noise.fitting import BY_CLASS, BY_ROW, LIKE_PEOPLE, fit_latent
from noisecli.noise.latent import TINY, Beliefs, Latent, believe
from noisecli.records import UNLABELLED, Array

# The score of a row's own label must be above 0 by this much, and by this many standard errors. Shuffled labels
# pass the second test about one time in a hundred.
LEAST_SIGNAL, SURE_DEVIATIONS = 0.08, 3.0
# Only slips to a class that a row does not resemble pin the pull down, and few classes offer few of them.
CLASSES_TO_PIN_PULL = 5
# A little of the most generous fit ranks the rows well where the others see next to no noise.
PEOPLE_WEIGHT = 0.2
# How far the interval reaches for the model's doubt: down, since overlap can pass for noise (the more so
# the more there is), and up, since noise can pass for overlap.
DOWN, DOWN_SQUARED, UP = 0.1, 1.5, 0.2
# No row below the first chance is a suspect, and every row above the second is.
LEAST_SUSPECT_CHANCE, LIKELY = 0.4, 0.75
# Between them, suspects number at most this many times the fewest errors that the interval allows, plus this share.
SUSPECTS_PER_SURE_ERROR, SPARE_SUSPECTS = 4, 0.02


@dataclass(frozen=True)
class Findings:
    """`others` are each row's likeliest class besides its label, and `other_chances` the chance that it is that."""

    rate: float
    interval: tuple[float, float]
    chances: Array
    others: Array
    other_chances: Array
    strangers: Array
    # (rows, places): a few classes for each row, and the chance that it truly is each.
    candidates: Array
    beliefs: Array
    # The expected count of rows, by true class and then by label.
    counts: Array
    # The out-of-sample gambler's loss at o = classes, which is the cross-entropy.
    loss: float


def has_signal(scored: Scored) -> bool:
    evidence = scored.evidence
    own = (evidence.scores.mean(0) * evidence.given).sum(0) / (evidence.scores.mean(0).std() + 1e-9).clamp_max(1)
    return float(own.mean()) > max(LEAST_SIGNAL, SURE_DEVIATIONS * float(own.std()) / sqrt(scored.groups))


def find_noise(scored: Scored) -> Findings:
    evidence = scored.evidence
    model = fit_latent(evidence, BY_CLASS, 40)
    by_class = believe(evidence, model)
    by_row = believe(evidence, model := fit_latent(evidence, BY_ROW, 40, model))
    # From near 0 a rate has no gradient to rise by, so this fit starts with some noise and a strong pull.
    start = model._replace(level=model.level.clamp_min(-2.5), pull=model.level.new_tensor(LIKE_PEOPLE.most_pull))
    like_people = believe(evidence, fit_latent(evidence, LIKE_PEOPLE, 30, start))
    weight = min(1, (evidence.classes - 1) / (CLASSES_TO_PIN_PULL - 1))
    wrong, posterior = (
        getattr(by_class, name).lerp(getattr(by_row, name).lerp(getattr(like_people, name), PEOPLE_WEIGHT), weight)
        for name in ("wrong", "posterior")
    )
    most_wrong = torch.maximum(evidence.most_wrong(), _on_busy_routes(evidence, posterior, model))
    kept = (most_wrong / wrong.clamp_min(TINY)).clamp_max(1)
    wrong, posterior = wrong * kept, posterior * kept + evidence.given * (1 - kept)
    chances = np.maximum(wrong.cpu().numpy(), scored.stranger_chances)
    other_chances, places = (posterior * (1 - evidence.given))[:-1].max(0)
    strangers, rate = scored.stranger_chances > 0, float(chances.mean())
    highest = by_class.rate + weight * (like_people.rate - by_class.rate)
    return Findings(
        rate=rate,
        interval=_interval(rate, highest, by_class, scored),
        chances=chances.astype(np.float64),
        others=np.where(strangers, UNLABELLED, evidence.candidates.gather(0, places[None])[0].cpu().numpy()),
        other_chances=other_chances.cpu().numpy() * ~strangers,
        strangers=strangers,
        candidates=torch.cat([evidence.candidates, evidence.labels[None]]).T.cpu().numpy(),
        beliefs=torch.cat([posterior[:-1], (evidence.given[-1] * (1 - wrong))[None]]).T.cpu().numpy(),
        counts=_counts(evidence, posterior),
        loss=float(-by_row.likelihood.log().mean()),
    )


def _on_busy_routes(evidence: Evidence, posterior: Tensor, model: Latent) -> Tensor:
    """Each row's chance of a slip that its route's excess explains. Those do not land at every depth alike."""
    excess = 1 - (-model.routes[evidence.candidates, evidence.labels].relu()).exp()
    return (posterior[:-1] * excess).sum(0)


def _interval(rate: float, highest: float, by_class: Beliefs, scored: Scored) -> tuple[float, float]:
    doubt, unsure = by_class.doubt, max(by_class.doubt, scored.instability)
    sampling = 2 * sqrt((rate * (1 - rate) + doubt / 2 + 1 / scored.groups) / scored.groups)
    low = min(rate, by_class.rate) - DOWN * unsure - DOWN_SQUARED * unsure**2 - sampling
    return max(0.0, low), min(1.0, max(rate, highest) + UP * doubt + sampling)


def _counts(evidence: Evidence, posterior: Tensor) -> Array:
    """Where the true class is none of the candidates, it is the label if that is none either, or else any."""
    classes, labels, outside = evidence.classes, evidence.labels, evidence.given[-1]
    counts = torch.bincount(
        (evidence.candidates * classes + labels).flatten(), posterior[:-1].flatten().double(), classes**2
    )
    kept, spread = (
        torch.bincount(labels, (posterior[-1] * share).double(), classes) for share in (outside, 1 - outside)
    )
    return (counts.view(classes, classes) + kept.diag() + (spread - spread.diag()) / (classes - 1)).cpu().numpy()


def pick_suspects(chances: Array, lowest_rate: float) -> Array:
    """The rows down to the best expected F1. Without the floor, that rule would flag clean data."""
    order = np.argsort(-chances, kind="stable")
    found = np.cumsum(chances[order])
    best = np.argmax(found / (np.arange(1, len(order) + 1) + found[-1])) + 1
    most = int(np.ceil(len(order) * (SUSPECTS_PER_SURE_ERROR * lowest_rate + SPARE_SUSPECTS)))
    suspects = np.zeros(len(order), bool)
    suspects[order[: max(min(best, most), (chances > LIKELY).sum())]] = True
    return suspects & (chances >= LEAST_SUSPECT_CHANCE)
