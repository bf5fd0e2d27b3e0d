"""From whatever the user passed as DATA to its reader."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisecli.data import tables
from noisecli.data.arrays import arrays_source, numpy_source
from noisecli.data.cifar import cifar_files, cifar_source
from noisecli.data.delimited import parse_delimited
from noisecli.data.folders import Layout, class_folders_source
from noisecli.data.idx import idx_files, idx_source
from noisecli.data.parquet import from_frame
from noisecli.data.samples import sample_source
from noisecli.data.source import Request, Source, entries
from noisecli.errors import InputError

FORMS = "a folder for each class, an IDX or CIFAR folder, .npz, .npy, .csv, .tsv, .jsonl, .parquet or .xlsx"


def read_source(data: Any, request: Request) -> Source:
    """`data` is a path, `-`, `sample:NAME`, a DataFrame, an array or list of rows, or a pair (x, y)."""
    if isinstance(data, pd.DataFrame):
        return tables.table_source(from_frame(data), Path(), ".parquet", request)
    if not isinstance(data, str | Path):
        x, y = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
        texts = isinstance(x, list) and all(isinstance(row, str) for row in x)
        arrays = {"x": np.asarray(x, dtype=object if texts else None)} | ({} if y is None else {"y": y})
        return arrays_source(arrays, "The data", request)
    if data == "-":
        table = parse_delimited(sys.stdin.buffer.read(), "Standard input", request.options)
        return tables.table_source(table, Path(), ".csv", request)
    if str(data).startswith("sample:"):
        return sample_source(str(data).removeprefix("sample:"), request)
    path = Path(data).expanduser()
    try:
        return replace(_read_path(path, request), paths=[path])
    except (PermissionError, FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _read_path(path: Path, request: Request) -> Source:
    if not path.exists():
        raise InputError(f"{path} does not exist. DATA is {FORMS}.")
    if path.is_dir():
        return _read_folder(path, request)
    if path.suffix.lower() in (".npz", ".npy"):
        return numpy_source(path, request)
    if path.suffix.lower() in (*tables.READERS, ".txt", ".data", ""):
        return tables.file_source(path, request)
    raise InputError(f"{path} is not a form that can be read. DATA is {FORMS}.")


def _read_folder(root: Path, request: Request) -> Source:
    # torchvision saves these a level or two down.
    for folder in (
        root,
        *sorted(root.glob("cifar-*/")),
        *root.glob("raw/"),
        *sorted(root.glob("*MNIST/raw/")),
    ):
        if idx_files(folder):
            return idx_source(root, folder, request)
        if cifar_files(folder):
            return cifar_source(root, folder, request)
    if tables.split_tables(root):
        return tables.folder_source(root, request)
    layout = Layout(root)
    if layout.class_count() < 2 and tables.tables_in(root):
        return tables.folder_source(root, request)
    if not layout.rows:
        found = "no images, text files or table" if entries(root) else "nothing: it is empty"
        raise InputError(f"{root} holds {found}. DATA is {FORMS}.")
    return class_folders_source(layout, request)
