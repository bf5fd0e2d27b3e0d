"""The fields of an estimate that follow from its rate and the gate."""

from typing import Any

from noisecli.config import Gating
from noisecli.noise.plateau import Plateau
from noisecli.noise.verdict import judge
from noisecli.workflows.results import PlateauReading

CAVEAT = (
    "Consistent mistakes can hide from this estimate; answer an audit's review.csv and pass --reviewed to settle that."
)


def _gate(options: Gating) -> dict[str, Any]:
    return {"max_noise": options.max_noise, "gated": options.max_noise is not None or options.require_review}


def concluded(rate: float, interval: tuple[float, float], options: Gating, basis: str = "model") -> dict[str, Any]:
    verdict, reason = judge(interval, options.max_noise, basis == "review")
    if options.require_review and basis != "review" and verdict == "ok":
        verdict, reason = "inconclusive", "--require-review passes only a reviewed estimate. Pass --reviewed."
    fields = {"noise_rate": rate, "eps": 1 - rate, "interval": interval, "verdict": verdict, "reason": reason}
    return fields | _gate(options) | {"basis": basis, "caveat": None if basis == "review" else CAVEAT}


def unreadable(reason: str, options: Gating) -> dict[str, Any]:
    fields = {
        "noise_rate": None,
        "eps": None,
        "interval": (0.0, 1.0),
        "verdict": "inconclusive",
        "reason": reason,
    }
    return fields | _gate(options) | {"basis": "model", "caveat": None}


def from_plateau(
    plateau: Plateau | None, options: Gating, interval: tuple[float, float] | None = None
) -> dict[str, Any]:
    if plateau is None:
        reason = "The loss reached no plateau, so there is no rate to read. Train for more epochs."
        return unreadable(reason, options) | {"method": "plateau", "plateau": None}
    reading = PlateauReading(plateau.loss, plateau.o, plateau.noise_rate)
    return concluded(plateau.noise_rate, interval or plateau.span, options) | {
        "method": "plateau",
        "plateau": reading,
    }
