"""Fitting the latent-label model.

Noise and overlap can explain the same labels almost equally well, so what is assumed matters. Every
assumption is a cost here, in nats.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import logit
from threadpoolctl import threadpool_limits
from torch import Tensor

from noisecli.noise.evidence import Evidence
from noisecli.noise.latent import TINY, Latent, joint_chances
from noisecli.records import Array

FITTED_ROWS, FITTED_ROWS_PER_CLASS = 25_000, 100
DEVIATIONS = {"weights": 5.0, "bias": 3.0, "gains": 0.1, "rest": 2.0}
# Sureness is the mean of -log(doubt). Where the labels leave it open, it follows how few rows lie between
# the classes, within this range and this deviation of its log.
SURENESS_RANGE, SURENESS_DEVIATION = (3.0, 12.0), 0.25
# No wrong label is likelier than the right one.
MOST_ODDS = 0.9


@dataclass(frozen=True)
class Assumption:
    """What kind of noise is expected."""

    # At a pull of 1, slips cannot be told from classes that overlap.
    most_pull: float = 0.3
    pull_cost: float = 30.0
    # How much the log odds of a slip vary by class and by route. A few routes may be far busier.
    deviation: float = 0.3
    # For each row, so that no amount of data lets a class that is hard to predict pass for a noisy one.
    unevenness_cost: float = 0.2


BY_CLASS = Assumption(most_pull=0)
BY_ROW = Assumption()
LIKE_PEOPLE = Assumption(pull_cost=0, deviation=0.7)


def _margins(evidence: Evidence) -> Tensor:
    return (evidence.scores[:, 0] - evidence.scores[:, 1]).mean(0)


def _start(evidence: Evidence) -> Latent:
    """From the confusions of the surer half of the rows. From a symmetric start, pair noise can pass for doubt."""
    classes, scorers, zeros = evidence.classes, len(evidence.scores), evidence.scores.new_zeros
    margins = _margins(evidence)
    pairs = (evidence.candidates[0] * classes + evidence.labels)[margins >= margins.median()]
    counts = pairs.bincount(minlength=classes**2).view(classes, classes).float()
    agreed = counts.diag()
    odds = (counts.sum() - agreed.sum() + 1) / (agreed.sum() + 1)
    usual = (agreed[:, None] + 1) * odds / (classes - 1)
    routes = ((counts + 1) / (usual + 1)).log() * ((counts - usual).abs() > 2 * usual.sqrt() + 1)
    bias = ((evidence.labels.bincount(minlength=classes) + 1) * (classes / len(evidence))).log()
    weights = zeros(scorers) + 2.5 / scorers
    return Latent(weights, bias, zeros(classes), zeros(()), odds.log(), zeros(classes), routes.fill_diagonal_(0), None)


def _usual_sureness(evidence: Evidence) -> float:
    """For Gaussian classes, the log odds grow with the square of the margin over its deviation."""
    margins, likeliest = _margins(evidence), evidence.candidates[0]
    totals = margins.new_zeros(evidence.classes).index_add_(0, likeliest, margins)
    usual = totals / likeliest.bincount(minlength=evidence.classes)
    return float((1 / (margins / (usual[likeliest] + TINY)).var()).clamp(*SURENESS_RANGE))


def _cost(evidence: Evidence, model: Latent, assumption: Assumption, usual_sureness: float) -> Tensor:
    odds = model.odds()
    prior, joint, _ = joint_chances(evidence, model, odds)
    sureness = -((1 + 1e-6) - prior.amax(0)).log().mean()
    once = ((sureness / usual_sureness).log() / SURENESS_DEVIATION).square() / 2
    once = once + ((model.routes / assumption.deviation).square() / 2).log1p().sum() + (model.level + 3).square() / 32
    for name, deviation in (DEVIATIONS | {"rates": assumption.deviation}).items():
        once = once + (getattr(model, name) / deviation).square().sum() / 2
    if model.pull is not None:
        once = once + assumption.pull_cost * model.pull
    each = assumption.unevenness_cost * (1 / (1 + odds.sum(1))).var(correction=0)
    each = each + (odds - MOST_ODDS).relu().square().sum() / evidence.classes
    return once / len(evidence) + each - (joint.sum(0) + TINY).log().mean()


def fit_latent(evidence: Evidence, assumption: Assumption, iterations: int = 60, start: Latent | None = None) -> Latent:
    most = max(FITTED_ROWS, FITTED_ROWS_PER_CLASS * evidence.classes)
    if len(evidence) > most:
        evidence = evidence.take(torch.randperm(len(evidence), generator=torch.Generator().manual_seed(0))[:most])
    sureness = _usual_sureness(evidence)
    origin, root = start or _start(evidence), math.sqrt(evidence.classes)
    # A parameter that few rows bear on takes longer steps, so that all settle at about the same time.
    strides = {"weights": 1, "bias": root, "gains": root / 3, "rest": 1, "level": 1, "rates": root}
    strides["routes"] = min(evidence.classes, math.sqrt(len(evidence) / 30))
    shapes = [getattr(origin, name).shape for name in strides]
    sizes = [shape.numel() for shape in shapes]
    share = 0.25 if origin.pull is None or not assumption.most_pull else float(origin.pull) / assumption.most_pull

    def model(point: Tensor) -> Latent:
        """`point` holds the moves from the origin, and last the pull's share of its limit, as a third of a logit."""
        moves = zip(strides.items(), point[:-1].split(sizes), shapes, strict=True)
        moved = {name: getattr(origin, name) + stride * move.view(shape) for (name, stride), move, shape in moves}
        return Latent(**moved, pull=assumption.most_pull * (3 * point[-1]).sigmoid() if assumption.most_pull else None)

    @torch.enable_grad()
    def cost(values: Array) -> tuple[float, Array]:
        point = origin.level.new_tensor(values, requires_grad=True)
        total = _cost(evidence, model(point), assumption, sureness) + point[-1].square() / (2 * len(evidence))
        return total.item(), torch.autograd.grad(total, point)[0].double().cpu().numpy()

    first = np.append(np.zeros(sum(sizes)), logit(min(max(share, 0.2), 0.8)) / 3)
    settings = {"maxiter": iterations, "maxcor": 15 if evidence.classes < 500 else 4, "ftol": 1e-6}
    # SciPy's optimiser, since torch's take seconds to import. Its BLAS threads would fight torch's.
    with threadpool_limits(1, "blas"):
        best = minimize(cost, first, jac=True, method="L-BFGS-B", options=settings).x
    return model(origin.level.new_tensor(best))
