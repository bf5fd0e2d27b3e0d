"""A training history, ours or one from the user's own loop."""

from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.cells import as_text, to_numbers
from noisecli.data.sidecars import open_sidecar
from noisecli.data.table import Table
from noisecli.errors import InputError
from noisecli.records import Array, Epoch


def read_history(given: Any, o: float | None, options: Reading) -> list[Epoch]:
    """`o` stands in where the file has none."""
    table = open_sidecar(given, "--history", options)
    if not isinstance(table, Table):
        raise InputError("--history should be a table with a row for each epoch, and the columns o and loss.")

    def numbers(name: str) -> Array:
        if not (column := table.find(name)):
            return np.full(len(table), np.nan)
        cells = table.columns[column]
        comma = table.decimal != "." and any("," in cell for cell in as_text(cells).to_pylist())
        return to_numbers(cells, "," if comma else ".")

    table.require("loss", "--history")
    losses, payoffs, reservations, steps = map(numbers, ("loss", "o", "reservation", "steps"))
    payoffs = np.where(np.isnan(payoffs), o or np.nan, payoffs)
    if not (payoffs > 1).all():
        raise InputError(
            f"{table.name} lacks a payoff o above 1. It must come from the gambler's loss; pass its --o."
        )
    if (bad := np.flatnonzero(~(np.isfinite(losses) & (losses >= 0)))).size:
        raise InputError(
            f"{table.name}, epoch {bad[0] + 1}: the loss is negative or no number, so no rate can be read."
        )
    rows = zip(
        *(values.tolist() for values in (payoffs, losses, *np.nan_to_num([reservations, steps]))), strict=True
    )
    return [
        Epoch(number, payoff, loss, 0, reservation, steps=int(step))
        for number, (payoff, loss, reservation, step) in enumerate(rows, 1)
    ]
