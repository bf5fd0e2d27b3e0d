"""Ridge regression for every fold at once. A fold's model is the sums of all rows, less that fold's own."""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from torch import Tensor

from noisecli.hardware import rough_products

# Relative to the features' own scale, tried from the largest down.
PENALTIES = [10 ** (1.5 - 0.75 * step) for step in range(9)]
# The error may rise this much before the search ends: loud directions overfit before quiet ones are heard.
PATIENCE = 1.02
JUDGING_ROWS, ROUGH_ROWS = 5000, 2000
# Cleaned labels carry less noise, so they need less holding back.
CLEANED_PENALTY = 0.3


def _gram(x: Tensor) -> Tensor:
    """Rough products err by far less than the diagonal that `_factor` adds."""
    with rough_products() if len(x) >= ROUGH_ROWS else nullcontext():
        return x.T @ x


def _factor(matrix: Tensor) -> Tensor:
    """Rounding can leave a float32 matrix short of positive, so its diagonal is raised until it factorises."""
    for power in range(-7, 0):
        matrix.diagonal().add_(10**power * matrix.trace())
        lower, failed = torch.linalg.cholesky_ex(matrix)
        if not failed:
            break
    return lower


class FoldedRidge:
    """`features` and `targets` are centred, and sorted so that each fold is a run of `sizes` rows."""

    def __init__(self, features: Tensor, metric: Tensor, targets: Tensor, sizes: Sequence[int]) -> None:
        self.features, self.parts, answers = features, features.split(list(sizes)), targets.split(list(sizes))
        grams = list(map(_gram, self.parts))
        self.moments = [part.T @ answer for part, answer in zip(self.parts, answers, strict=True)]
        gram, self.moment = torch.stack(grams).sum(0), torch.stack(self.moments).sum(0)
        scale = gram.trace().clamp_min(1e-12)
        metric = metric * (scale / metric.trace())
        # Each model centres on its own rows. On the mean of all rows, a close fit would have to make a fold's
        # predictions add up to that fold's labels.
        self.centres = [-part.sum(0) / max(1, len(features) - len(part)) for part in self.parts]
        self.totals = [answer.sum(0) for answer in answers]
        for own, centre, size in zip(grams, self.centres, sizes, strict=True):
            own.addr_(centre, centre, alpha=len(features) - size)

        def factor(fold: int, penalty: float) -> Tensor:
            return _factor((gram - grams[fold]).add_(metric, alpha=penalty))

        least, chosen, self.factors = torch.inf, PENALTIES[0], []
        for penalty in PENALTIES:
            factors = [factor(fold, penalty) for fold in range(len(sizes))[: max(1, JUDGING_ROWS // sizes[0])]]
            error = sum(float((self._predict(*each) - answers[each[0]]).square().sum()) for each in enumerate(factors))
            if error > least * PATIENCE:
                break
            if error < least:
                least, chosen, self.factors = error, penalty, factors
        self.factors += [factor(fold, chosen) for fold in range(len(self.factors), len(sizes))]
        self.whole = _factor(gram + CLEANED_PENALTY * chosen * metric)

    def _moment_without(self, fold: int, *others: int) -> Tensor:
        """For a fold's model, with its labels and those of any other folds hidden."""
        moment = self.moment.clone()
        for hidden in (fold, *others):
            moment.sub_(self.moments[hidden]).addr_(self.centres[fold], self.totals[hidden])
        return moment

    def _predict(self, fold: int, lower: Tensor, moment: Tensor | None = None) -> Tensor:
        weights = torch.cholesky_solve(self._moment_without(fold) if moment is None else moment, lower)
        return (self.parts[fold] @ weights).sub_(self.centres[fold] @ weights)

    def scores(self) -> Tensor:
        """Each row's prediction by the other folds' labels."""
        return torch.cat([self._predict(*each) for each in enumerate(self.factors)])

    def scores_without_each_fold(self) -> Tensor:
        """(rows, folds, classes): the same, with one more fold's labels hidden."""
        count, blocks = len(self.parts), []
        for fold, lower in enumerate(self.factors):
            hidden = [self._moment_without(fold, other) * ((count - 1) / (count - 2)) for other in range(count)]
            hidden[fold] = self._moment_without(fold)
            blocks.append(self._predict(fold, lower, torch.cat(hidden, 1)))
        return torch.cat(blocks).unflatten(1, (count, -1))

    def refitted_scores(self, targets: Tensor) -> Tensor:
        """Each fold's predictions by its own set of `targets`, which are (rows, folds, classes)."""
        weights = torch.cholesky_solve(self.features.T @ targets.flatten(1), self.whole).unflatten(1, targets.shape[1:])
        return torch.cat([part @ weights[:, fold] for fold, part in enumerate(self.parts)])
