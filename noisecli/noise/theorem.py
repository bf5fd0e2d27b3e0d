"""Theorem 1: under symmetric noise, the gambler's loss pauses at a level set by the clean rate and o."""

from math import log

from noisecli.errors import InputError


def plateau_loss(eps: float, o: float) -> float:
    """L*(eps, o). It falls from log o at eps = 1 / o to 0 at eps = 1."""
    return 0.0 if eps >= 1 else -eps * log(eps) - (1 - eps) * log((1 - eps) / (o - 1))


def clean_rate(loss: float, o: float) -> float:
    """The eps in [1 / o, 1] whose plateau is nearest to `loss`."""
    from scipy.optimize import brentq

    if loss >= plateau_loss(1 / o, o):
        return 1 / o
    return 1.0 if loss <= 0 else float(brentq(lambda eps: plateau_loss(eps, o) - loss, 1 / o, 1))


def default_payoff(classes: int) -> float:
    """Just under the class count: 1.98, 9.9, 99.9."""
    return round(classes - min(0.1, classes / 100), 6)


def check_payoff(o: float, classes: int, flag: str = "--o") -> None:
    if not 1 < o <= classes:
        raise InputError(
            f"{flag} {o:g} must lie in (1, {classes}], since DATA has {classes} classes. "
            f"Try {default_payoff(classes):g}."
        )


def check_clean_rate(eps: float, o: float) -> None:
    if eps <= 1 / o:
        raise InputError(
            f"eps = {eps:g} (noise rate {1 - eps:g}) is at most 1/o = {1 / o:.4g}, where the best bet is never to "
            "bet, so nothing would be learned. --eps is the CLEAN rate: check it, or raise --o."
        )
