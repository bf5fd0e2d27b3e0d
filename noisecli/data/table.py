"""A table of cells, whatever file it came from."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisecli.data.cells import as_text, is_text
from noisecli.data.source import Edit
from noisecli.errors import InputError, listing

LABEL_NAMES = ("label", "class", "target", "category")
UNNAMED = "Unnamed: "
# A header may stand this far down, below titles and empty rows.
TOP_ROWS = 50

# Writes a copy, given the label column's name, or None where there is none to change.
TableWriter = Callable[[Path, str | None, Edit], None]


def header_key(name: str) -> str:
    return name.strip().casefold()


def label_names(label_column: str | None) -> tuple[str, ...]:
    return (header_key(label_column),) if label_column else LABEL_NAMES


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, pa.Array]
    write: TableWriter | None = None
    # The decimal mark that the file's format implies, for numbers that leave it open.
    decimal: str | None = "."

    def __post_init__(self) -> None:
        if not self.columns or not len(self):
            raise InputError(f"{self.name} has no rows of data.")

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def real_columns(self) -> list[str]:
        """Without those that a separator at the end of each line adds, which have no name and nothing in them."""
        unnamed = [name for name in self.columns if name.startswith(UNNAMED)]
        spare = {name for name in unnamed if not any(as_text(self.columns[name]).to_pylist())}
        return [name for name in self.columns if name not in spare]

    def find(self, name: str) -> str | None:
        """The column of that name, in any case."""
        if name in self.columns:
            return name
        return next((column for column in self.columns if header_key(column) == header_key(name)), None)

    def require(self, name: str, wanted_by: str) -> str:
        if (column := self.find(name)) is None:
            raise InputError(
                f"{self.name} has no column {name!r}, which {wanted_by} needs. Its columns: {self.listing()}."
            )
        return column

    def label_column(self, name: str | None, required: bool = True) -> str | None:
        if name:
            return self.require(name, "--label-column") if required else self.find(name)
        found = [column for column in self.columns if header_key(column) in LABEL_NAMES]
        if len(found) == 1:
            return found[0]
        if not found and not required:
            return None
        cause = f"several label columns, {listing(found)}" if found else f"no column called {', '.join(LABEL_NAMES)}"
        raise InputError(f"{self.name} has {cause}. Name one with --label-column. Its columns: {self.listing()}.")

    def listing(self) -> str:
        return listing(self.columns, 40)


def column_names(header: Iterable[object], where: str) -> list[str]:
    names = [str(cell).strip() or f"{UNNAMED}{index}" for index, cell in enumerate(header)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{where} has more than one column called {listing(repeated)}. Rename or remove one.")
    return names


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, bool]:
    """The header's index among a table's first rows, and whether it has one of the `wanted` names."""
    counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = int(np.median([count for count in counts if count] or [0]))
    for index, row in enumerate(rows):
        set_apart = index == 0 or counts[index - 1] < counts[index]
        if set_apart and counts[index] > usual / 2 and any(header_key(cell) in wanted for cell in row):
            return index, True
    return next((index for index, count in enumerate(counts) if count > usual / 2), 0), False


def without_empty_rows(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """In a table of one column an empty cell is a value, a blank label, so it stays."""
    if len(columns) < 2:
        return columns
    empty = np.arange(len(next(iter(columns.values()))))
    rows = len(empty)
    for cells in sorted(columns.values(), key=lambda cells: cells.nbytes):
        cells = cells if len(empty) == rows else cells.take(empty)
        blank = pc.equal(pc.utf8_trim_whitespace(cells), "") if is_text(cells) else pc.is_null(cells)
        empty = empty[pc.fill_null(blank, True).to_numpy(zero_copy_only=False)]
        if not empty.size:
            return columns
    keep = np.delete(np.arange(rows), empty)
    return {name: cells.take(keep) for name, cells in columns.items()}


def to_column(values: Any) -> pa.Array:
    """Python values as one column; as text, if their types are mixed."""
    try:
        return plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None or value != value else str(value) for value in values])


def plain(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, with no dictionary coding."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_string(cells.type) or pa.types.is_string_view(cells.type):
        cells = cells.cast(pa.large_string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
