"""CSV and JSON files, written whole or not at all."""

import csv
import json
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO

from noisecli.errors import InputError
from noisecli.outputs import staged

LIBRARIES = ("noisecli", "numpy", "torch", "scikit-learn", "timm", "sentence-transformers")


def as_texts(table: Any) -> dict[str, list[str]]:
    """A DataFrame's columns, as our CSV files spell them."""

    def texts(values: Any) -> list[str]:
        if values.dtype == bool:
            return ["true" if value else "false" for value in values.tolist()]
        if values.dtype.kind == "f":
            return [f"{value:.6g}" if value == value else "" for value in values.tolist()]
        return list(map(str, values.tolist()))

    return {name: texts(values) for name, values in table.items()}


def print_csv(file: TextIO, columns: Mapping[str, Iterable[Any]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))


def write_csv(path: Path, columns: Mapping[str, Iterable[Any]], encoding: str = "utf-8") -> None:
    with staged(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
        print_csv(file, columns)


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_record(path: Path, format_version: int, content: dict[str, Any]) -> None:
    """The file that is written last, and so marks its folder as whole."""
    libraries = {name: version(name) for name in LIBRARIES}
    record = {"format_version": format_version, **content, "libraries": libraries}
    write_text(path, json.dumps(record, indent=1, default=str, allow_nan=False) + "\n")


def read_record(path: Path, format_version: int, what: str) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        found = int(record["format_version"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{path.parent} is not a finished {what}: it has no readable {path.name}.") from None
    if found > format_version:
        raise InputError(f"{path.parent} has format {found}, from a newer noisecli. Upgrade to open it.")
    return record
