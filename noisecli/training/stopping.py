"""A stopping rule reads the history, and gives its reason to stop, if it has one."""

from collections.abc import Callable, Sequence

from noisecli.records import Epoch, StopReason

Rule = Callable[[Sequence[Epoch]], StopReason | None]

VALIDATION_PATIENCE = 5
# Told the rate, we wait for its threshold until memorising is past doubt.
SURE_REBOUND = 2.0


def analytic(history: Sequence[Epoch]) -> StopReason | None:
    """AES, on the epoch's mean. A small or augmented model may level off above the threshold."""
    last = history[-1]
    if last.threshold is not None and last.loss <= last.threshold:
        return "threshold"
    return "plateau" if last.flat or last.rebound >= SURE_REBOUND else None


def plateau(history: Sequence[Epoch]) -> StopReason | None:
    return "plateau" if history[-1].flat or history[-1].stage == "memorisation" else None


def automatic(history: Sequence[Epoch]) -> StopReason | None:
    return plateau(history) if history[-1].threshold is None else analytic(history)


def accurate(history: Sequence[Epoch]) -> StopReason | None:
    """The papers' baseline: past the clean rate, a model must be fitting wrong labels."""
    last = history[-1]
    return "accuracy" if last.eps is not None and last.train_accuracy >= last.eps else None


def best_validated(history: Sequence[Epoch]) -> Epoch:
    return max(history, key=lambda epoch: epoch.validation_accuracy or 0)


def validation(history: Sequence[Epoch]) -> StopReason | None:
    return "validation" if history[-1].epoch - best_validated(history).epoch >= VALIDATION_PATIENCE else None


RULES: dict[str, Rule] = {
    "auto": automatic,
    "aes": analytic,
    "accuracy": accurate,
    "plateau": plateau,
    "ves": validation,
    "none": lambda history: None,
}
