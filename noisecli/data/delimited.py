"""CSV and TSV. A copy differs from its source only in the label cells and the dropped rows."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from noisecli.config import Reading
from noisecli.data.source import Edit, decode
from noisecli.data.table import (
    TOP_ROWS,
    Table,
    column_names,
    find_header,
    label_names,
    without_empty_rows,
)
from noisecli.errors import InputError

DELIMITERS = ",\t;|"
DECIMALS = {",": ".", ";": ","}
MAX_ROW_BYTES, TOP_BYTES = 8 << 20, 1 << 20
BOM = "\ufeff"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))


@dataclass(frozen=True)
class Record:
    cells: list[str]
    start: int
    end: int

    @property
    def is_empty(self) -> bool:
        return not any(cell.strip() for cell in self.cells)


@dataclass(frozen=True)
class Dialect:
    """`content` is in UTF-8. A large file is read without ever being decoded whole."""

    content: bytes
    name: str
    delimiter: str = ","
    quoted: bool = True

    @cached_property
    def text(self) -> str:
        return decode(self.content, "utf-8", self.name)

    def records(self, start: int, strict: bool = False) -> Iterator[Record]:
        """Rows with their places in the text. Slow, so kept for the top rows, faults and copies."""
        end = start

        def lines() -> Iterator[str]:
            nonlocal end
            for line in LINE.finditer(self.text, start):
                end = line.end()
                yield line[0]

        quoting: Any = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        begin = start
        try:
            for cells in csv.reader(lines(), delimiter=self.delimiter, quoting=quoting, strict=strict):
                yield Record(cells, begin, end)
                begin = end
        except csv.Error as error:
            cause = "a quote is opened and not properly closed"
            if "field limit" in str(error):
                cause += f", or a cell is over the limit of {MAX_ROW_BYTES >> 20} MiB"
            raise InputError(f"{self.where(begin)}: {cause}. Mend that row.") from None

    def where(self, offset: int) -> str:
        return f"{self.name}, line {len(LINE.findall(self.text, 0, offset)) + 1}"

    def check(self, header: Record) -> None:
        """Name the first faulty row, if there is one."""
        for record in self.records(header.end, strict=True):
            if len(record.cells) != len(header.cells) and not record.is_empty:
                raise InputError(
                    f"{self.where(record.start)}: {len(record.cells)} cells, where the header has "
                    f"{len(header.cells)}. Mend that row, or quote cells that hold {self.delimiter!r}."
                )

    def closes_its_quotes(self, start: int) -> bool:
        inner = rf"[^{re.escape(self.delimiter)}\r\n]"
        quotes = rf'(?:[^"]*+(?:(?<={inner})"|"(?:[^"]++|"")*+"(?!{inner})))*+[^"]*+'
        return bool(re.compile(quotes.encode()).fullmatch(self.content, start))

    def with_cell(self, row: str, index: int, value: str) -> str:
        mark = re.escape(self.delimiter)
        cell = (r'(?>"(?:[^"]+|"")*+")?+' if self.quoted else "") + rf"[^{mark}\r\n]*+"
        found = re.match(rf"(?:{cell}{mark}){{{index}}}({cell})", row)
        assert found
        if self.quoted and (found[1].startswith('"') or re.search(rf'["\r\n{mark}]', value)):
            value = '"' + value.replace('"', '""') + '"'
        return row[: found.start(1)] + value + row[found.end(1) :]


def _find_layout(top: Dialect, options: Reading) -> tuple[str, Record]:
    """The delimiter under which the header is best recognised, and most rows are as wide as it."""
    if "\0" in top.text[:4096]:
        raise InputError(f"{top.name} is not {options.encoding} text. If it is UTF-16, pass --encoding utf-16.")
    start = int(top.text.startswith(BOM))
    delimiters = options.delimiter or DELIMITERS
    if hint := re.compile(r"sep=(.)\r?\n").match(top.text, start):  # Excel's own way to name it
        start, delimiters = hint.end(), options.delimiter or hint[1]
    layouts = []
    for delimiter in delimiters:
        records = list(islice(replace(top, delimiter=delimiter).records(start), TOP_ROWS))
        if all(record.is_empty for record in records):
            continue
        index, named = find_header([record.cells for record in records], label_names(options.label_column))
        width = len(records[index].cells)
        agreeing = Counter(len(record.cells) for record in records[index:])[width]
        layouts.append(((named, width > 1, agreeing, width), delimiter, records[index]))
    if not layouts:
        raise InputError(f"{top.name} is empty.")
    return max(layouts, key=lambda layout: layout[0])[1:]


def _read_with_arrow(dialect: Dialect, start: int, names: list[str]) -> pa.Table:
    """Arrow's threads get no Python object: one that frees it while Python shuts down aborts the process."""
    rows = pa.allocate_buffer(len(dialect.content) - start)
    pa.FixedSizeBufferWriter(rows).write(memoryview(dialect.content)[start:])

    def read(on_uneven_row: Callable[[Any], str] | None) -> pa.Table:
        return pyarrow.csv.read_csv(
            rows,
            pyarrow.csv.ReadOptions(column_names=names, block_size=MAX_ROW_BYTES, use_threads=not on_uneven_row),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=True,
                invalid_row_handler=on_uneven_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )

    try:
        return read(None)
    except pa.ArrowInvalid:
        return read(lambda row: "error" if row.text.strip(dialect.delimiter + ' \t"') else "skip")


def _parse(dialect: Dialect, header: Record, start: int, names: list[str]) -> dict[str, pa.Array]:
    """The rows from byte `start` on."""
    content = dialect.content
    if not re.compile(rb"\S").search(content, start):
        return {}
    try:
        table = _read_with_arrow(dialect, start, names)
    except pa.ArrowInvalid:
        dialect.check(header)
        raise InputError(f"{dialect.name} has a row over the limit of {MAX_ROW_BYTES >> 20} MiB.") from None
    # Arrow lets a stray quote swallow the rows after it, so cells that span lines get a strict reading.
    if dialect.quoted and content.find(b'"', start) >= 0:
        lines = content.count(b"\n", start) + (not content.endswith(b"\n"))
        if lines != len(table) and not dialect.closes_its_quotes(start):
            dialect.check(header)
    return without_empty_rows(dict(zip(names, table.columns, strict=True)))


def parse_delimited(content: bytes, name: str, options: Reading) -> Table:
    if codecs.lookup(options.encoding).name != "utf-8":
        content = decode(content, options.encoding, name).encode()
    # Whole lines, and short of the limit on a cell, so that a stray quote cannot end the search.
    top = Dialect(content[: content.find(b"\n", TOP_BYTES) + 1 or None], name)
    delimiter, header = _find_layout(top, options)
    dialect, start = Dialect(content, name, delimiter), len(top.text[: header.end].encode())
    names = column_names(header.cells, name)
    try:
        columns = _parse(dialect, header, start, names)
    except InputError:
        if delimiter != "\t":
            raise
        # In most TSV files a quote is an ordinary character.
        dialect = replace(dialect, quoted=False)
        columns = _parse(dialect, header, start, names)

    def write(out: Path, label_column: str | None, edit: Edit) -> None:
        text, copy, copied = dialect.text, io.StringIO(), 0
        rows = (row for row in dialect.records(header.end) if not row.is_empty or len(row.cells) == len(names) == 1)
        for row, label, changed, keep in zip(rows, edit.labels, edit.changed, edit.keep, strict=True):
            if not keep or (changed and label_column):
                copy.write(text[copied : row.start])
                copied = row.end
                if keep and label_column:
                    copy.write(dialect.with_cell(text[row.start : row.end], names.index(label_column), label))
        out.write_bytes((copy.getvalue() + text[copied:]).encode(options.encoding))

    return Table(name, columns, write, DECIMALS.get(dialect.delimiter))


def read_delimited(path: Path, options: Reading) -> Table:
    return parse_delimited(path.read_bytes(), str(path), options)
