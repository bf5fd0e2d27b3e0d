"""Files with a value for each row of DATA, in row order or keyed by id: labels, truth, probabilities."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from noisecli.config import Reading
from noisecli.data.arrays import load, to_labels
from noisecli.data.cells import as_text, is_text, share, to_numbers
from noisecli.data.labels import encode_labels
from noisecli.data.parquet import from_frame
from noisecli.data.table import Table
from noisecli.data.tables import read_table
from noisecli.errors import InputError, listing
from noisecli.records import Array, Dataset


def open_sidecar(given: Any, flag: str, options: Reading) -> Table | Any:
    """A table, or else an array or sequence."""
    if isinstance(given, pd.DataFrame):
        return from_frame(given)
    if not isinstance(given, str | Path):
        return given
    path = Path(given)
    if not path.exists() or path.is_dir():
        raise InputError(f"{flag}: there is no file {path}.")
    if path.suffix.lower() == ".npy":
        return load(path)
    # The options that describe DATA say nothing of this file, which may be one of ours.
    plain = Reading(label_column=None, delimiter=None)
    try:
        return read_table(path, plain)
    except InputError:
        return read_table(path, plain.model_copy(update={"encoding": options.encoding, "delimiter": options.delimiter}))


def numbers_in(table: Table, column: str) -> Array:
    """Losses and probabilities never group thousands, so a comma in one is a decimal mark."""
    cells = table.columns[column]
    return to_numbers(cells, "," if is_text(cells) and share(cells, ",") else ".")


def rows_by_id(ids: Array, dataset: Dataset, where: str) -> Array:
    """The row of `dataset` that each id names."""
    wanted = pd.Index([text.strip() for text in ids])
    if wanted.has_duplicates:
        raise InputError(f"{where} repeats the id {listing(wanted[wanted.duplicated()].unique(), 5)}.")
    known = pd.Index(dataset.ids.astype(str))
    rows = known.get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(
            f"{where} has ids that DATA lacks: {listing(wanted[rows < 0], 5)}. DATA's ids are like "
            f"{known[0]!r}; --id-column takes them from a column."
        )
    return rows


def row_order(table: Table | None, count: int, dataset: Dataset, where: str, options: Reading) -> Array:
    """For each row of `dataset`, its row in a sidecar."""
    if count != len(dataset):
        raise InputError(f"{where} has {count:,} rows, and DATA has {len(dataset):,}. They must match.")
    key = table and (table.find("id") or (options.id_column and table.find(options.id_column)))
    if not table or not key:
        return np.arange(count)
    return np.argsort(rows_by_id(as_text(table.columns[key]).to_numpy(zero_copy_only=False), dataset, where))


def with_labels(dataset: Dataset, given: Any, flag: str, options: Reading) -> Dataset:
    """The same rows, under the labels of a file or a sequence."""
    where = f"{flag} {given}" if isinstance(given, str | Path) else flag.lstrip("-")
    opened = open_sidecar(given, flag, options)
    table = opened if isinstance(opened, Table) else None
    cells: pa.Array
    if table:
        name = table.find("label") or table.label_column(options.label_column)
        cells = table.columns[name or ""]
    else:
        cells = to_labels(opened, where)
    order = row_order(table, len(cells), dataset, where, options)
    labels, classes = encode_labels(cells.take(order), options.label_case, where)
    return replace(dataset, labels=labels, classes=classes)
