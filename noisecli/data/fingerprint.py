"""Recognising rows and data sets by their content, wherever the files lie."""

from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from noisecli.records import Array, Column, Dataset

# Odd, so that mixing a column in loses nothing of those before it.
MIX = np.uint64(0x9E3779B97F4A7C15)


def _file_key(path: str) -> int:
    try:
        return xxhash.xxh3_64_intdigest(Path(path).read_bytes())
    except (OSError, ValueError):
        return xxhash.xxh3_64_intdigest(Path(path).name.encode(errors="replace"))


def _column_keys(column: Column) -> Array:
    if column.kind == "image":
        return np.fromiter(map(_file_key, column.values), np.uint64)
    if column.kind in ("pixels", "vector"):
        return np.fromiter(map(xxhash.xxh3_64_intdigest, np.ascontiguousarray(column.values)), np.uint64)
    if column.kind == "number":
        return np.where(np.isnan(column.values), np.inf, column.values + 0.0).view(np.uint64) * MIX
    codes, texts = pd.factorize(column.values)
    return np.array([xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in texts], np.uint64)[codes]


def row_keys(dataset: Dataset) -> Array:
    """A number for each row, which is equal where the rows' inputs are."""
    keys = np.zeros(len(dataset), np.uint64)
    for column in dataset.columns:
        keys = (keys ^ _column_keys(column)) * MIX
        keys ^= keys >> np.uint64(32)
    return keys


def fingerprint(dataset: Dataset, keys: Array | None = None) -> str:
    """A digest of the rows, their order and their labels."""
    digest = xxhash.xxh3_64("\0".join(dataset.classes).encode(errors="replace"))
    digest.update((row_keys(dataset) if keys is None else keys).tobytes())
    digest.update(dataset.labels.tobytes())
    return digest.hexdigest()
