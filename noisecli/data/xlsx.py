"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Sequence
from html import escape
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import column_index_from_string, get_column_letter

from noisecli.config import Reading
from noisecli.data.cells import as_text
from noisecli.data.packed import check_unpacked
from noisecli.data.source import Edit
from noisecli.data.table import TOP_ROWS, Table, column_names, find_header, label_names, to_column
from noisecli.errors import InputError, listing

ROW = re.compile(r'(<row\b[^>]*?\br="(\d+)"[^>]*(?<!/)>)(.*?)(?=</row>)', re.DOTALL)
CELL = re.compile(r'<c\b(?=[^>]*?\br="([A-Z]+)\d+")(?=(?:[^>]*?( s="\d+"))?)[^>]*?(?:/>|>.*?</c>)', re.DOTALL)


def _texts(row: Sequence[Any]) -> list[str]:
    return ["" if value is None else str(value) for value in row]


def _read_sheet(path: Path, options: Reading) -> tuple[str, str, int, list[tuple[Any, ...]]]:
    """The chosen sheet's title, its file inside the workbook, its header's index and its rows."""
    with zipfile.ZipFile(path) as archive:
        check_unpacked(path, sum(entry.file_size for entry in archive.infolist()), ".xlsx")
        if damaged := archive.testzip():  # also in parts that only a copy would read
            raise zipfile.BadZipFile(f"{damaged} is damaged")
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    try:
        sheets = [sheet for sheet in book.worksheets if options.sheet in (None, sheet.title)]
        if not sheets:
            raise InputError(f"{path} has no sheet {options.sheet!r}, only {listing(book.sheetnames)}.")
        headers = []
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            top = [_texts(row) for row in islice(sheet.values, TOP_ROWS)]
            headers.append((sheet, *find_header(top, label_names(options.label_column))))
        sheet, header, _ = max(headers, key=lambda found: found[2])
        return sheet.title, sheet._worksheet_path, header, list(sheet.values)
    finally:
        book.close()


def _cell_xml(reference: str, style: str, value: Any) -> str:
    if isinstance(value, int | float):
        kind = ' t="b"' if isinstance(value, bool) else ""
        return f'<c r="{reference}"{style}{kind}><v>{value + 0}</v></c>'
    text = escape(str(value))
    return f'<c r="{reference}"{style} t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _set_cells(path: Path, out: Path, member: str, column: int, values: dict[int, Any]) -> None:
    """Edit the sheet's XML: a workbook that openpyxl saves loses its formulas' results and its charts."""

    def edit(row: re.Match[str]) -> str:
        if (number := int(row[2])) not in values:
            return row[0]
        cells = {column_index_from_string(cell[1]): cell for cell in CELL.finditer(row[3])}
        style = (cells[column][2] or "") if column in cells else ""
        xml = {index: cell[0] for index, cell in cells.items()}
        xml[column] = _cell_xml(f"{get_column_letter(column)}{number}", style, values.pop(number))
        return row[1] + "".join(xml[index] for index in sorted(xml))

    with zipfile.ZipFile(path) as source, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as copy:
        for entry in source.infolist():
            content = source.read(entry)
            copy.writestr(entry, ROW.sub(edit, content.decode()) if entry.filename == member else content)
    if values:
        raise InputError(f"The cells of {path} cannot be edited in place. Save it again from Excel, or as CSV.")


def _drop_rows(path: Path, title: str, dropped: set[int]) -> None:
    """Formulas become their values, since the rows that they refer to move."""
    book = openpyxl.load_workbook(path, data_only=True)
    sheet, gap = book[title], 0
    last, last_column = sheet.max_row, get_column_letter(sheet.max_column)
    for is_dropped, run in groupby(range(1, last + 1), dropped.__contains__):
        numbers = list(run)
        if is_dropped:
            gap += len(numbers)
        elif gap:
            sheet.move_range(f"A{numbers[0]}:{last_column}{numbers[-1]}", rows=-gap)
    sheet.delete_rows(last - gap + 1, gap)
    book.save(path)


def read_xlsx(path: Path, options: Reading) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not use
            title, member, header, rows = _read_sheet(path, options)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML layers raise
        raise InputError(f"{path} is not a whole xlsx workbook: {error}") from None
    places = [index for index in range(header + 1, len(rows)) if "".join(_texts(rows[index])).strip()]
    width = max(map(len, rows), default=0)
    grid = [(*rows[index], *[None] * (width - len(rows[index]))) for index in places and [header, *places]]
    names = column_names(_texts(grid[0]) if grid else [], str(path))
    values = {name: [row[index] for row in grid[1:]] for index, name in enumerate(names)}
    columns = {name: to_column(cells) for name, cells in values.items()}

    def write(out: Path, label_column: str | None, edit: Edit) -> None:
        column, changes = 0, {}
        if label_column:
            typed = dict(zip(as_text(columns[label_column]).to_pylist(), values[label_column], strict=True))
            typed[""] = ""
            column = names.index(label_column) + 1
            changes = {places[i] + 1: typed.get(edit.labels[i], edit.labels[i]) for i in edit.changed.nonzero()[0]}
        _set_cells(path, out, member, column, changes)
        if not edit.keep.all():
            _drop_rows(out, title, {places[i] + 1 for i in (~edit.keep).nonzero()[0]})

    return Table(f"{path} (sheet {title!r})", columns, write)
