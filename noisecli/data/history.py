"""A training history, ours or one from the user's own loop."""

from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.sidecars import numbers_in, open_sidecar
from noisecli.data.table import Table
from noisecli.errors import InputError
from noisecli.records import Array, Epoch


def read_history(given: Any, o: float | None, options: Reading) -> list[Epoch]:
    """`o` stands in where the file has none."""
    table = open_sidecar(given, "--history", options)
    if not isinstance(table, Table):
        raise InputError("--history should be a table with a row for each epoch, and the columns o and loss.")

    def numbers(name: str) -> Array:
        return numbers_in(table, column) if (column := table.find(name)) else np.full(len(table), np.nan)

    table.require("loss", "--history")
    losses, payoffs, reservations, steps = map(numbers, ("loss", "o", "reservation", "steps"))
    # A warm-up with no payoff is the cross-entropy, which is the gambler's loss at the highest one.
    payoffs = np.where(np.isnan(payoffs), o or np.fmax.reduce(payoffs), payoffs)
    if not (payoffs > 1).all():
        raise InputError(f"{table.name} lacks a payoff o above 1. It must come from the gambler's loss; pass its --o.")
    if (bad := np.flatnonzero(~(np.isfinite(losses) & (losses >= 0)))).size:
        raise InputError(
            f"{table.name}, epoch {bad[0] + 1}: the loss is negative or no number, so no rate can be read."
        )
    rows = zip(*(values.tolist() for values in (payoffs, losses, *np.nan_to_num([reservations, steps]))), strict=True)
    return [
        Epoch(number, payoff, loss, 0, reservation, steps=int(step))
        for number, (payoff, loss, reservation, step) in enumerate(rows, 1)
    ]
