"""Tables as DATA: one file, or a folder with a file for each split."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from noisecli.config import Reading
from noisecli.data.cells import as_text, distinct
from noisecli.data.columns import Columns
from noisecli.data.delimited import read_delimited
from noisecli.data.jsonl import read_jsonl
from noisecli.data.labels import make_dataset
from noisecli.data.parquet import read_parquet
from noisecli.data.roles import choose_columns
from noisecli.data.source import SPLIT_NAMES, Edit, Request, Source, copy_folder, entries
from noisecli.data.table import Table
from noisecli.errors import InputError, listing
from noisecli.records import Array, Dataset


def _read_xlsx(path: Path, options: Reading) -> Table:
    from noisecli.data.xlsx import read_xlsx  # openpyxl is slow to import

    return read_xlsx(path, options)


READERS = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".jsonl": read_jsonl,
    ".ndjson": read_jsonl,
    ".parquet": read_parquet,
    ".xlsx": _read_xlsx,
}
SIDE_FILE = re.compile(r".*\.(truth|changes|labels)\.csv")


def read_table(path: Path, options: Reading) -> Table:
    """Anything without a known ending, such as a pipe, is taken for CSV."""
    return READERS.get(path.suffix.lower(), read_delimited)(path, options)


def _ids(table: Table, column: str) -> Array:
    names, codes = distinct(as_text(table.columns[column]))
    ids = np.array([name.strip() for name in names], dtype=object)[codes]
    if len(set(ids)) < len(ids) or not all(ids):
        seen = {""}
        row = next(row for row, name in enumerate(ids) if name in seen or seen.add(name))  # type: ignore[func-returns-value]
        raise InputError(f"{table.name}, row {row}: the id {ids[row]!r} is blank or repeated. Each row needs its own.")
    return ids


def _groups(table: Table, column: str) -> Array:
    """A row with a blank group is in a group of its own."""
    names, codes = distinct(as_text(table.columns[column]))
    names_kept, merged = np.unique([name.strip() for name in names], return_inverse=True)
    codes = merged[codes]
    return np.where(names_kept[codes] == "", len(names) + np.arange(len(codes)), codes)


def _to_dataset(table: Table, folder: Path, request: Request) -> tuple[Dataset, str | None]:
    """The rows, and the name of their label column."""
    options, primary = request.options, request.schema is None
    label = table.label_column(options.label_column, required=primary and options.labels is None)

    def locate(name: str | None, wanted_by: str) -> str | None:
        return name and (table.require(name, wanted_by) if primary else table.find(name))

    id_column, group = (
        locate(options.id_column, "--id-column"),
        locate(request.group_column, "--group-column"),
    )
    dataset = make_dataset(
        [],
        table.columns[label] if label else None,
        options.label_case,
        f"{table.name}, column {label!r},",
        ids=_ids(table, id_column) if id_column else None,
        groups=_groups(table, group) if group else None,
        rows=len(table),
    )
    typed = Columns(table, folder, request)
    if request.schema is None:
        columns = choose_columns(typed, {label, id_column, group}, dataset.labels)
    else:
        columns = [
            replace(typed.read(table.require(name, "the model"), kind), name=name)
            for name, kind in request.schema.items()
        ]
    return replace(dataset, columns=tuple(columns)), label


def table_source(table: Table, folder: Path, suffix: str, request: Request) -> Source:
    dataset, label = _to_dataset(table, folder, request)

    def write(out: Path, edit: Edit) -> Array | None:
        assert table.write
        table.write(out, label, edit)
        return dataset.ids[edit.keep] if request.options.id_column else None

    return Source({"train": dataset}, write, (suffix,), holds_labels=label is not None, is_table=True)


def file_source(path: Path, request: Request) -> Source:
    suffix = path.suffix.lower() if path.suffix.lower() in READERS else ".csv"
    return table_source(read_table(path, request.options), path.parent, suffix, request)


def tables_in(folder: Path) -> list[Path]:
    return [
        path
        for path in entries(folder)
        if path.suffix.lower() in READERS and path.is_file() and not SIDE_FILE.fullmatch(path.name)
    ]


def split_tables(folder: Path) -> dict[str, Path]:
    """The tables that are named after splits, the training one first."""
    found: dict[str, Path] = {}
    for path in tables_in(folder):
        if split := SPLIT_NAMES.get(path.stem.lower()):
            if split in found:
                raise InputError(f"{folder} has both {found[split].name} and {path.name}. Pass the one you mean.")
            found[split] = path
    return dict(sorted(found.items(), key=lambda item: item[0] != "train"))


def folder_source(folder: Path, request: Request) -> Source:
    paths = split_tables(folder)
    if not paths:
        only, *others = tables_in(folder)
        if others:
            names = listing(path.name for path in (only, *others))
            raise InputError(f"{folder} has several tables, {names}. Pass one, or name them train and test.")
        paths = {"train": only}
    parts: dict[str, Source] = {}
    for split, path in paths.items():
        parts[split] = file_source(path, request)
        request = replace(request, schema=parts[split].splits["train"].schema)

    def write(out: Path, edit: Edit) -> Array | None:
        copy_folder(folder, out, without={paths[edit.split]})
        return parts[edit.split].write(out / paths[edit.split].name, edit)

    splits = {split: part.splits["train"] for split, part in parts.items()}
    return Source(splits, write, holds_labels=next(iter(parts.values())).holds_labels, is_table=True)
