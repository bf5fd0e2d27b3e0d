"""From labels as people spell them to classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from noisecli.data.cells import as_text, distinct
from noisecli.errors import InputError, listing
from noisecli.records import UNLABELLED, Array, Column, Dataset

MAX_CLASSES = 25_000
# More different values than this, and a column of fractions is a measurement.
MEASUREMENT_VALUES = 20

WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+|,0)")
NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")


def class_key(spelling: str, case: str | None = None) -> str:
    """Spellings with one key are one class: `1` and `1.0`, or `cat` and `cat `, but not `01` and `1`."""
    key = unicodedata.normalize("NFC", spelling.strip())
    if whole := WHOLE_NUMBER.fullmatch(key):
        return whole[1]
    return key.casefold() if case == "merge" else key


def class_order(name: str) -> tuple[float, str]:
    """Numbers by value, then words."""
    return (float(name.replace(",", ".")) if NUMBER.fullmatch(name) else np.inf, name)


def encode_labels(cells: pa.Array, case: str | None, where: str) -> tuple[Array, tuple[str, ...]]:
    """Each row's class code, and the classes, each under its commonest spelling."""
    if pa.types.is_nested(cells.type):
        raise InputError(f"{where} holds lists. Each row needs exactly one label.")
    spellings, codes = distinct(as_text(cells))
    keys = [class_key(spelling, case) for spelling in spellings]
    names: dict[str, str] = {}
    for index in np.argsort(-np.bincount(codes, minlength=len(keys)), kind="stable"):
        if keys[index]:
            names.setdefault(keys[index], spellings[index].strip())
    _check_classes(list(names), len(cells), case, where)
    order = {key: code for code, key in enumerate(sorted(names, key=class_order))}
    labels = np.array([order.get(key, UNLABELLED) for key in keys], dtype=np.int64)[codes]
    return labels, tuple(names[key] for key in order)


def _check_classes(keys: list[str], rows: int, case: str | None, where: str) -> None:
    if len(keys) > MEASUREMENT_VALUES and all(NUMBER.fullmatch(key) for key in keys):
        fractions = sum(not key.lstrip("-").isdigit() for key in keys)
        if (fractions > len(keys) / 2 and len(keys) > min(100, rows / 10)) or len(keys) > max(100, rows / 2):
            raise InputError(
                f"{where} has {len(keys):,} different numbers in {rows:,} rows, such as {listing(keys[:3])}: "
                "measurements, not classes. Bin them, or name another column with --label-column."
            )
    if len(keys) > MAX_CLASSES:
        raise InputError(f"{where} has {len(keys):,} classes, and the limit is {MAX_CLASSES:,}. Is it the label?")
    if case is None:
        refuse_case_twins(keys, where)


def refuse_case_twins(names: Iterable[str], where: str) -> None:
    by_fold = defaultdict(set)
    for name in names:
        by_fold[name.casefold()].add(name)
    if twins := [name for group in by_fold.values() if len(group) > 1 for name in sorted(group)]:
        raise InputError(
            f"{where} has labels that differ only in case: {listing(twins)}. "
            "Pass --label-case merge to make them one class, or --label-case keep to keep them apart."
        )


def match_classes(names: Sequence[str], classes: Sequence[str], case: str | None, where: str) -> Array:
    """The code in `classes` of each name. A name that is no such class gets a code past their end."""
    codes = {class_key(name, case): code for code, name in enumerate(classes)}
    keys = [class_key(name, case) for name in names]
    if case is None:
        refuse_case_twins([*codes, *keys], where)
    return np.array([codes.setdefault(key, len(codes)) if key else UNLABELLED for key in keys], dtype=np.int64)


def labels_in(dataset: Dataset, classes: Sequence[str], case: str | None, where: str) -> Array:
    """A split's labels as codes of another split's classes, matched by name."""
    return match_classes([*dataset.classes, ""], classes, case, where)[dataset.labels]


def make_dataset(
    columns: Sequence[Column],
    labels: pa.Array | None,
    case: str | None,
    where: str,
    ids: Array | None = None,
    groups: Array | None = None,
    rows: int | None = None,
) -> Dataset:
    positions = np.arange(len(columns[0].values) if rows is None else rows)
    if labels is not None and len(labels) != len(positions):
        raise InputError(f"{where} has {len(labels):,} labels for {len(positions):,} rows. They must match.")
    if labels is None:
        labels = pa.nulls(len(positions))
    codes, classes = encode_labels(labels, case, where)
    return Dataset(positions if ids is None else ids, codes, classes, tuple(columns), positions, groups)
