"""Parquet, and DataFrames, whose copies are Parquet. A copy keeps every column's type."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noisecli.config import Reading
from noisecli.data.packed import check_unpacked
from noisecli.data.source import Edit
from noisecli.data.table import Table, column_names, plain, to_column
from noisecli.errors import InputError


def _from_arrow(table: pa.Table, name: str) -> Table:
    names = column_names(table.column_names, name)
    columns = {name: plain(cells) for name, cells in zip(names, table.columns, strict=True)}

    def write(out: Path, label_column: str | None, edit: Edit) -> None:
        copy = table
        if label_column:
            index, old = names.index(label_column), columns[label_column]
            try:
                new = pa.array(edit.labels, pa.string(), mask=~edit.changed | (edit.labels == "")).cast(old.type)
            except pa.ArrowInvalid:
                raise InputError(f"The new labels do not fit {label_column!r}, which holds {old.type}.") from None
            field, cells = table.field(index), pc.if_else(edit.changed, new, old)
            if pa.types.is_dictionary(field.type):
                cells = _in_dictionary(cells, table.column(index).combine_chunks())
            copy = table.set_column(index, field, cells.cast(field.type))
        pq.write_table(copy.filter(edit.keep), out)

    return Table(name, columns, write)


def _in_dictionary(cells: pa.Array, old: pa.DictionaryArray) -> pa.DictionaryArray:
    """Categories keep their order."""
    known = pc.unique(pa.concat_arrays([old.dictionary.cast(cells.type), cells.drop_null()]))
    return pa.DictionaryArray.from_arrays(pc.index_in(cells, known), known, ordered=old.type.ordered)


def read_parquet(path: Path, options: Reading) -> Table:
    try:
        file = pq.ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        # Runs of equal values take next to no bytes, until they are read.
        sizes = (max(group.total_byte_size, 4 * group.num_rows * group.num_columns) for group in groups)
        check_unpacked(path, sum(sizes), ".parquet")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file: {error}") from None
    return _from_arrow(table, str(path))


def from_frame(frame: Any) -> Table:
    columns = [to_column(cells) for _, cells in frame.items()]
    return _from_arrow(pa.table(columns, [str(name) for name in frame.columns]), "The DataFrame")
