"""--probs: a row of probabilities for each row of DATA."""

from pathlib import Path
from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.cells import require_finite
from noisecli.data.labels import class_key
from noisecli.data.sidecars import numbers_in, open_sidecar, row_order
from noisecli.data.table import Table, header_key
from noisecli.errors import InputError, listing
from noisecli.records import Array, Dataset

# Room for rounding: of one value, and of a row that was saved with two decimals.
VALUE_SLACK, SUM_SLACK = 1e-3, 0.05
PREFIXES = ("", "p_", "prob_", "proba_", "probability_", "class_", "pred_")


def _by_name(names: list[str], classes: tuple[str, ...], case: str | None) -> list[int] | None:
    """Each class's column."""
    for prefix in PREFIXES:
        for fold in (case, "merge"):
            keys = [class_key(name[len(prefix) :], fold) if name.lower().startswith(prefix) else None for name in names]
            wanted = [class_key(name, fold) for name in classes]
            if len(set(wanted)) == len(wanted) and all(keys.count(key) == 1 for key in wanted):
                return [keys.index(key) for key in wanted]
    return None


def _by_place(count: int, classes: tuple[str, ...], where: str) -> list[int]:
    if count == len(classes):
        return list(range(count))
    if all(class_key(name).isdecimal() and int(class_key(name)) < count for name in classes):
        return [int(class_key(name)) for name in classes]
    raise InputError(
        f"{where} has {count} columns, and DATA has {len(classes)} classes, {listing(classes)}. "
        "Save it as a CSV with the classes' names in its header."
    )


def read_probabilities(given: Any, dataset: Dataset, options: Reading) -> Array:
    """(rows, classes), in DATA's order of both. A column for a class with no rows is dropped."""
    where = f"--probs {given}" if isinstance(given, str | Path) else "probs"
    opened, places = open_sidecar(given, "--probs", options), None
    table = opened if isinstance(opened, Table) else None
    if table:
        others = {"id", "label", "unnamed: 0", header_key(options.id_column or "id")}
        names = [name for name in table.real_columns() if name in dataset.classes or header_key(name) not in others]
        values = np.column_stack([numbers_in(table, name) for name in names] or [np.zeros(len(table))])
        places = _by_name(names, dataset.classes, options.label_case)
        if len(table) == len(dataset) - 1 and places is None:
            raise InputError(f"{where} has {len(table):,} rows, and DATA has {len(dataset):,}. Give it a header row.")
        if places is None and not all(name.rstrip("0123456789") in (*PREFIXES, "p") for name in names):
            raise InputError(
                f"{where} has the columns {listing(names)}, and the classes are {listing(dataset.classes)}."
            )
    else:
        try:
            values = np.asarray(opened, dtype=np.float32)
        except (TypeError, ValueError):
            raise InputError(f"{where} should be a table of numbers, with a column for each class.") from None
    values = np.atleast_1d(values)
    if values.size == len(values) and len(dataset.classes) == 2:  # the chance of the second class
        values = np.column_stack([1 - values, values])
    if values.ndim != 2:
        raise InputError(
            f"{where} has the shape {values.shape}. It needs a row for each row, and a column for each class."
        )
    order = row_order(table, len(values), dataset, where, options)
    require_finite(values, where)
    odd = (values.min(1) < -VALUE_SLACK) | (values.max(1) > 1 + VALUE_SLACK) | (abs(values.sum(1) - 1) > SUM_SLACK)
    if odd.any():
        raise InputError(
            f"{where}, row {odd.argmax()}: these are not probabilities that sum to 1. For logits, apply softmax."
        )
    return values[np.ix_(order, np.array(places or _by_place(values.shape[1], dataset.classes, where)))].clip(0, 1)
