"""--matrix and --map, as a transition matrix over DATA's classes."""

import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.cells import as_text
from noisecli.data.labels import match_classes
from noisecli.data.sidecars import numbers_in, open_sidecar
from noisecli.data.table import Table
from noisecli.errors import InputError, listing
from noisecli.records import Array

# Room for rows that were saved with two decimals, such as three of 0.33.
SUM_SLACK = 0.0101


def _codes(names: list[str], classes: tuple[str, ...], case: str | None, where: str) -> Array:
    has_twins = len({name.casefold() for name in classes}) < len(classes)
    codes = match_classes(names, classes, case or ("keep" if has_twins else "merge"), where)
    if unknown := [name for name, code in zip(names, codes, strict=True) if not 0 <= code < len(classes)]:
        raise InputError(f"{where} names classes that DATA lacks: {listing(unknown)}. It has {listing(classes)}.")
    return codes


def _from_table(table: Table, classes: tuple[str, ...], case: str | None, where: str) -> Array:
    """A class that the names leave out keeps its labels."""
    names = table.real_columns()
    has_row_names = len(names) != len(table)
    columns = names[has_row_names:]
    rows = as_text(table.columns[names[0]]).to_pylist() if has_row_names else columns
    places = [_codes(part, classes, case, where) for part in (rows, columns)]
    if not columns or any(len(set(codes)) < len(codes) for codes in places):
        raise InputError(f"{where} should have one row and one column for each class: {listing(classes)}.")
    matrix = np.eye(len(classes))
    matrix[places[0]] = 0
    matrix[np.ix_(*places)] = np.column_stack([numbers_in(table, name) for name in columns])
    return matrix


def _bare_numbers(path: Path) -> Array | None:
    """A square of numbers with no header, as numpy.savetxt writes it."""
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    separator = r"[;\s]+" if ";" in text else r"[,\s]+"
    rows = [re.split(separator, line.strip()) for line in text.splitlines() if line.strip(",; \t")]
    try:
        values = np.array([[float(cell.replace(",", ".")) for cell in row] for row in rows])
    except ValueError:
        return None
    return values if values.ndim == 2 and values.shape[0] == values.shape[1] and values.max() <= 1 else None


def read_matrix(given: Any, classes: tuple[str, ...], options: Reading) -> Array:
    """By the names in its header and first column, or else in the order of DATA's classes."""
    is_path = isinstance(given, str | Path)
    where = f"--matrix {given}" if is_path else "matrix"
    opened: Any = _bare_numbers(Path(given)) if is_path and Path(given).is_file() else None
    opened = open_sidecar(given, "--matrix", options) if opened is None else opened
    if isinstance(opened, Table):
        opened = _from_table(opened, classes, options.label_case, where)
    try:
        matrix = np.asarray(opened, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{where} should hold numbers.") from None
    if matrix.shape != (len(classes),) * 2:
        raise InputError(f"{where} has the shape {matrix.shape}, and DATA has {len(classes)} classes. Give each a row.")
    if (bad := np.flatnonzero(~((matrix >= 0).all(1) & (abs(matrix.sum(1) - 1) <= SUM_SLACK)))).size:
        raise InputError(
            f"{where} is not stochastic: the row of {classes[bad[0]]!r} sums to {matrix[bad[0]].sum():.4g}. "
            "Each true class's row needs chances from 0 to 1 that sum to 1."
        )
    return matrix / matrix.sum(1, keepdims=True)


def at_rate(matrix: Array, labels: Array, rate: float) -> Array:
    """The same routes, made busier or quieter until `rate` of all labels change."""
    slips, sizes = matrix * (1 - np.eye(len(matrix))), np.bincount(labels, minlength=len(matrix))
    most = sizes @ slips.sum(1) / len(labels) / (slips.sum(1).max() or 1)
    if rate > most + 1e-9:
        raise InputError(f"--matrix can change at most {most:.3g} of the labels. Lower --rate, or drop it.")
    slips *= rate * len(labels) / (sizes @ slips.sum(1) or 1)
    return slips + np.diag(1 - slips.sum(1))


def read_map(text: str, rate: float, classes: tuple[str, ...], case: str | None) -> Array:
    """`rate` of each named class's rows go to the class that it is paired with."""
    pairs = [item.split(":") for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise InputError(f"--map {text} should be pairs of classes, such as cat:dog,deer:horse.")
    sources, targets = (_codes(list(names), classes, case, "--map") for names in zip(*pairs, strict=True))
    if (sources == targets).any():
        raise InputError(f"--map sends {classes[sources[sources == targets][0]]!r} to itself. Pair it with another.")
    routes = np.zeros((len(classes),) * 2)
    routes[sources, targets] = 1
    routes *= rate / routes.sum(1, keepdims=True).clip(1)
    return routes + np.diag(1 - routes.sum(1))
