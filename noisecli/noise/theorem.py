"""Theorem 1: under symmetric noise, the gambler's loss pauses at a level set by the clean rate and o."""

from math import log

from noisecli.errors import InputError

# A loss that reads as less than this share of the given rate did not come from symmetric noise.
SYMMETRIC_SHARE = 0.75
# Under symmetric noise, accuracy at the threshold is within this of eps.
ACCURACY_SLACK = 0.05


def plateau_loss(eps: float, o: float) -> float:
    """L*(eps, o). It falls from log o at eps = 1 / o to 0 at eps = 1."""
    return 0.0 if eps >= 1 else -eps * log(eps) - (1 - eps) * log((1 - eps) / (o - 1))


def checked_threshold(eps: float, o: float, loss: float, accuracy: float) -> float | None:
    """L*, unless there is no noise, or it favours some classes: its plateau then lies far below L*.

    A loss that low without the accuracy that memorising brings shows such noise.
    """
    threshold, far_below = plateau_loss(eps, o), loss < plateau_loss(1 - SYMMETRIC_SHARE * (1 - eps), o)
    too_soon = loss <= threshold and accuracy < (eps if far_below else eps - ACCURACY_SLACK)
    return None if too_soon or eps == 1 else threshold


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


def check_clean_rate(eps: float, o: float, flag: str = "--o") -> None:
    if eps <= 1 / o:
        raise InputError(
            f"eps = {eps:g} (noise rate {1 - eps:g}) is at most 1/o = {1 / o:.4g}, where the best bet is never to "
            f"bet, so nothing would be learned. --eps is the CLEAN rate: check it, or raise {flag}."
        )
