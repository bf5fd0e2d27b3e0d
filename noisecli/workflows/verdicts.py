"""The fields of an estimate that follow from its rate and the gate."""

from typing import Any

from noisecli.config import Gating
from noisecli.noise.plateau import Plateau
from noisecli.noise.verdict import judge
from noisecli.workflows.results import PlateauReading


def concluded(rate: float, interval: tuple[float, float], options: Gating) -> dict[str, Any]:
    verdict, reason = judge(interval, options.max_noise)
    fields = {"noise_rate": rate, "eps": 1 - rate, "interval": interval}
    return fields | {"verdict": verdict, "reason": reason, "max_noise": options.max_noise}


def unreadable(reason: str, options: Gating) -> dict[str, Any]:
    fields = {"noise_rate": None, "eps": None, "interval": (0.0, 1.0)}
    return fields | {"verdict": "inconclusive", "reason": reason, "max_noise": options.max_noise}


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
