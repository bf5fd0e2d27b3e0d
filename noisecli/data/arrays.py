"""NumPy files, and arrays in memory: images, embeddings or texts."""

import re
import shutil
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from noisecli.data.cells import require_finite
from noisecli.data.labels import make_dataset
from noisecli.data.packed import check_unpacked
from noisecli.data.source import SPLIT_NAMES, Edit, Request, Source
from noisecli.data.table import to_column
from noisecli.errors import InputError, listing
from noisecli.records import Array, Column, Dataset

CHANNELS = (1, 3, 4)
# A .npy file larger than this is read where it lies.
MAPPED_BYTES = 1 << 30


def load(path: Path) -> Any:
    """An array, or a dict of them."""
    try:
        loaded = np.load(path, "r" if path.stat().st_size > MAPPED_BYTES else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            check_unpacked(path, sum(member.file_size for member in loaded.zip.infolist()), ".npz")
            return dict(loaded)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        if "pickle" in str(error):
            raise InputError(
                f"{path} is not plain NumPy data, and pickled objects are never loaded because they can run "
                "code. Save arrays of numbers or of strings, for instance with .astype(str)."
            ) from None
        raise InputError(f"{path} is not a whole NumPy file: {error}") from None


def to_input(x: Array, where: str, value_range: tuple[float, float] | None = None) -> Column:
    if not x.ndim or not x.size:
        raise InputError(f"{where} has no rows of data: its shape is {x.shape}.")
    if x.dtype.kind in "UO" and x.ndim == 1:
        return Column("text", "text", x.astype(str).astype(object) if x.dtype.kind == "U" else x)
    if x.dtype.kind not in "biuf":
        raise InputError(f"{where} holds {x.dtype}, and should hold numbers or one text for each row.")
    if x.ndim <= 2:
        return Column("x", "vector", require_finite(x.reshape(len(x), -1).astype(np.float32, copy=False), where))
    if x.ndim == 4 and x.shape[3] not in CHANNELS and x.shape[1] in CHANNELS:
        x = x.transpose(0, 2, 3, 1)
    x = x[..., None] if x.ndim == 3 else x
    if x.ndim != 4 or x.shape[3] not in CHANNELS:
        raise InputError(f"{where} has shape {x.shape}. Expected rows of numbers, or images of 1, 3 or 4 channels.")
    if x.dtype != np.uint8:
        require_finite(x, where)
        low, high = value_range or pixel_range(x)
        x = ((x.astype(np.float32) - low) * (255 / (high - low))).round().clip(0, 255).astype(np.uint8)
    return Column("image", "pixels", np.ascontiguousarray(x[..., :3]))


def pixel_range(x: Array) -> tuple[float, float]:
    """What black and white are: 0 to 1, 0 to 255, or else the least and the most."""
    low, high = float(x.min()), float(x.max())
    return (0, 1 if high <= 1 else 255) if low >= 0 and high <= 255 else (low, max(high, low + 1))


def _is_one_hot(y: Array) -> bool:
    return y.ndim == 2 and y.shape[1] > 1 and y.dtype.kind in "biuf" and bool(((y != 0).sum(1) == 1).all())


def to_labels(y: Any, where: str) -> pa.Array:
    """One label for each row, from a sequence, a column or one-hot rows."""
    if hasattr(y, "iloc") and y.ndim == 1:
        return to_column(y)
    y = np.asarray(y, dtype=None if hasattr(y, "dtype") else object)
    if _is_one_hot(y):
        y = y.argmax(1)
    if not y.ndim or y.size != len(y):
        raise InputError(f"{where} has labels of shape {y.shape}. Each row needs exactly one label.")
    return to_column(y.reshape(-1).astype(str) if y.dtype.kind == "S" else y.reshape(-1))


def array_dataset(x: Array, y: Any, where: str, request: Request, like: Array | None = None) -> Dataset:
    """`like` is the training split, whose range of values the others share."""
    shared = pixel_range(like) if like is not None and like.ndim > 2 and like.dtype != np.uint8 else None
    labels = None if y is None else to_labels(y, where)
    return make_dataset([to_input(x, where, shared)], labels, request.options.label_case, where)


def edited_labels(y: Array, edit: Edit) -> Array:
    """The kept rows' labels, in the type and shape that they had."""
    names = edit.labels[edit.changed].astype(str)
    try:
        if y.dtype.kind in "USO":
            y, new = y.astype(np.result_type(y, names.astype(y.dtype.kind))), names
        elif _is_one_hot(y):
            y, new = y.copy(), np.eye(y.shape[1])[names.astype(int)]
        else:
            y, new = y.copy(), names == "True" if y.dtype == bool else names.astype(y.dtype)
    except (ValueError, OverflowError, IndexError):
        raise InputError(f"The new labels do not fit DATA's, which are {y.dtype}. Write a .csv of labels.") from None
    y[edit.changed] = new.reshape(len(new), *y.shape[1:])
    return y[edit.keep]


def _split_keys(arrays: dict[str, Array], where: str) -> dict[str, tuple[str, str | None]]:
    """For each split, the names of its x and y."""
    found: dict[str, dict[str, str]] = {}
    for key in arrays:
        words = set(re.split(r"[_ -]", key.lower()))
        split = next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "train")
        if len(role := words - set(SPLIT_NAMES)) == 1:
            found.setdefault(split, {})[role.pop()] = key
    keys = {}
    for split in sorted(found, key=lambda split: split != "train"):
        x = next(filter(None, map(found[split].get, ("x", "images", "embeddings", "features"))), None)
        if x:
            keys[split] = x, next(filter(None, map(found[split].get, ("y", "labels", "label"))), None)
    if not keys:
        raise InputError(f"{where} should hold x and y, or x_train and y_train. It holds {listing(arrays)}.")
    return keys


def arrays_source(arrays: dict[str, Any], where: str, request: Request) -> Source:
    keys = _split_keys(arrays, where)
    first_x, _ = next(iter(keys.values()))
    splits = {
        split: array_dataset(
            arrays[x], y and arrays[y], f"{where} ({x})", request, arrays[first_x] if x != first_x else None
        )
        for split, (x, y) in keys.items()
    }

    def write(out: Path, edit: Edit) -> None:
        x, y = keys[edit.split]
        copy = {key: np.asarray(values) for key, values in arrays.items()}
        copy[x] = copy[x][edit.keep]
        if y:
            copy[y] = edited_labels(copy[y], edit)
        else:
            copy["y" + x[1:] if x.lower().startswith("x") else "y"] = edit.labels[edit.keep].astype(str)
        if len(keys) == 1:  # other arrays with a value for each row, such as names, stay in step
            copy |= {k: v[edit.keep] for k, v in copy.items() if k not in (x, y) and v.shape[:1] == edit.keep.shape}
        np.savez(out, allow_pickle=False, **{k: v.astype(str) if v.dtype == object else v for k, v in copy.items()})

    return Source(splits, write, (".npz",))


def numpy_source(path: Path, request: Request) -> Source:
    loaded = load(path)
    if isinstance(loaded, dict):
        return arrays_source(loaded, str(path), request)

    def write(out: Path, edit: Edit) -> None:
        if edit.keep.all():
            shutil.copyfile(path, out)
        else:
            np.save(out, loaded[edit.keep])

    return Source({"train": array_dataset(loaded, None, str(path), request)}, write, (".npy",), holds_labels=False)
