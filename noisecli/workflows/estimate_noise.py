"""`estimate-noise`: the share of wrong labels, from data, a history or a number."""

from math import log
from typing import Any

from noisecli.config import EstimateOptions
from noisecli.errors import InputError, RunError
from noisecli.noise.plateau import find_plateau
from noisecli.noise.theorem import clean_rate
from noisecli.records import COLLAPSED_RESERVATION, Listener
from noisecli.workflows.results import Estimate, PlateauReading
from noisecli.workflows.verdicts import concluded, from_plateau


def estimate_noise(data: Any, options: EstimateOptions, on: Listener) -> Estimate:
    has_rows = data is not None or options.probs is not None
    if has_rows + (options.plateau_loss is not None) + (options.history is not None) != 1:
        raise InputError("Give exactly one of DATA, --history FILE, or --plateau-loss L with --o O.")
    if not has_rows and options.reviewed is not None:
        raise InputError("--reviewed needs the DATA that was audited.")
    if options.plateau_loss is not None:
        return _from_number(options.plateau_loss, options)
    if options.history is not None:
        return _from_history(options)
    from noisecli.workflows.examining import examine

    return Estimate(**examine(data, options, on, rows_wanted=False).fields)


def _from_number(loss: float, options: EstimateOptions) -> Estimate:
    if not (o := options.o):
        raise InputError("--plateau-loss needs the --o that the model was trained with.")
    # Within rounding of log o, as the loss is usually copied from a log.
    if loss > log(o) - 1e-4:
        raise InputError(
            f"No noise rate explains a plateau of {loss:g} at o = {o:g}: it must be below log o = {log(o):.4f}, "
            "where a collapsed model sits. Check both numbers."
        )
    rate = 1 - clean_rate(loss, o)
    return Estimate(**concluded(rate, (rate, rate), options), method="plateau", plateau=PlateauReading(loss, o, rate))


def _from_history(options: EstimateOptions) -> Estimate:
    from noisecli.data.history import read_history

    history = read_history(options.history, options.o, options)
    last, plateau = history[-1], find_plateau(history, max(epoch.o or 0 for epoch in history))
    if (last.reservation or 0) >= COLLAPSED_RESERVATION or (len(history) > 3 and last.loss > 0.999 * log(last.o or 1)):
        raise RunError("That run collapsed: its loss stays at log o, so it gives no rate. Train with a higher --o.")
    return Estimate(**from_plateau(plateau, options))
