"""JSON Lines. A copy differs from its source only in the label values and the dropped lines."""

import json
import re
from pathlib import Path
from typing import Any

from noisecli.config import Reading
from noisecli.data.cells import as_text
from noisecli.data.source import Edit, decode
from noisecli.data.table import Table, column_names, to_column
from noisecli.errors import InputError

PUNCTUATION = re.compile(r"[\s\ufeff]*[{:,]\s*")
DECODER = json.JSONDecoder()


def _parse(line: str, where: str) -> dict[str, Any]:
    try:
        row = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {getattr(error, 'msg', 'too large')}.") from None
    if not isinstance(row, dict):
        raise InputError(f"{where} is not a JSON object. Each line should be one row, in braces.")
    return row


def _value_span(line: str, key: str) -> tuple[int, int]:
    """Where a top-level key's value stands. The key must be there."""
    end, found = 0, False
    while True:
        for is_key in (True, False):
            start = PUNCTUATION.match(line, end).end()  # type: ignore[union-attr]
            token, end = DECODER.raw_decode(line, start)
            if is_key:
                found = token == key
        if found:
            return start, end


def read_jsonl(path: Path, options: Reading) -> Table:
    lines = re.split(r"(?<=\n)", decode(path.read_bytes(), options.encoding, path))
    places = [index for index, line in enumerate(lines) if line.strip("\ufeff \t\r\n")]
    rows = [_parse(lines[index], f"{path}, line {index + 1}") for index in places]
    found = list(dict.fromkeys(key for row in rows for key in row))
    keys = dict(zip(column_names(found, str(path)), found, strict=True))
    columns = {name: to_column([row.get(key) for row in rows]) for name, key in keys.items()}

    def write(out: Path, label_column: str | None, edit: Edit) -> None:
        copy = list(lines)
        if label_column:
            key = keys[label_column]
            # A class keeps the JSON type that it has in the file.
            typed = dict(zip(as_text(columns[label_column]).to_pylist(), (row.get(key) for row in rows), strict=True))
            for index in edit.changed.nonzero()[0]:
                line, label = lines[places[index]], edit.labels[index]
                value = json.dumps(typed.get(label, label), ensure_ascii=line.isascii())
                if key in rows[index]:
                    start, end = _value_span(line, key)
                else:
                    start = end = line.rindex("}")
                    value = f"{', ' if rows[index] else ''}{json.dumps(key)}: {value}"
                copy[places[index]] = line[:start] + value + line[end:]
        for index in (~edit.keep).nonzero()[0]:
            copy[places[index]] = ""
        out.write_bytes("".join(copy).encode(options.encoding))

    return Table(str(path), columns, write)
