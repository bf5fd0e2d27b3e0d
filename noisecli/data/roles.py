"""Which columns of a table a model may learn from."""

import re
from collections import defaultdict
from os.path import isfile

import numpy as np
import pandas as pd

from noisecli.data.columns import Columns
from noisecli.data.table import header_key
from noisecli.errors import InputError, listing
from noisecli.records import UNLABELLED, Array, Column, Kind

TEXT_NAMES = (
    "title", "subject", "headline", "body", "content", "description", "sentence", "review", "message",
    "comment", "tweet", "question", "query", "utterance", "document", "prompt", "abstract",
)  # fmt: skip
ID_NAME = re.compile(
    r"(?i)(.*[ _-])?(id|idx|index|uuid|guid|key|row|no|nr)\.?|unnamed: \d+|#|__index_level_\d+__|(?-i:.*[a-z]I[dD])"
)
# Text of this many words is what the labeller read; shorter text is one column among others.
PROSE_WORDS = 5
# A column copies the label if it gives away this share of each class, on average.
COPY_SHARE = 0.99
CHECKED_ROWS = 50_000


def choose_columns(columns: Columns, reserved: set[str | None], labels: Array) -> list[Column]:
    """The features, with a note on every column left out. `reserved` are the label, id and group."""
    table, options = columns.table, columns.request.options
    ignored = {table.require(name, "--ignore-column") for name in options.ignore_column}
    free = [name for name in table.columns if name not in reserved | ignored]
    named = _named_columns(columns, free)
    left_out = defaultdict(list)
    chosen = {name: columns.read(name, kind) for name, kind in named.items()}
    rest = {name: columns.kind(name) for name in free if name not in named}
    join_all = "*" in options.feature_column
    main = [] if named or join_all else _main_columns(columns, rest)
    for name, kind in rest.items():
        if name in main:
            chosen[name] = columns.read(name, "text" if kind == "category" else kind or "text")
        elif (named or main) and not join_all:
            left_out["not the main input (--feature-column adds one)"].append(name)
        elif kind is None:
            left_out["nested or binary"].append(name)
        else:
            column = columns.read(name, kind)
            if reason := _unfit(column, labels):
                left_out[reason].append(name)
            else:
                chosen[name] = column
    for reason, names in left_out.items():
        columns.request.note(f"Left out, as {reason}: {listing(names, 30)}.")
    return [chosen[name] for name in table.columns if name in chosen]


def _named_columns(columns: Columns, free: list[str]) -> dict[str, Kind]:
    table, options = columns.table, columns.request.options
    named: dict[str, Kind] = {}
    for given in options.feature_column:
        if given != "*":
            name = table.require(given, "--feature-column")
            named[name] = columns.kind(name) or "category"
    named |= {table.require(name, "--text-column"): "text" for name in options.text_column}
    if options.image_column:
        named[table.require(options.image_column, "--image-column")] = "image"
    if clash := [name for name in named if name not in free]:
        raise InputError(f"{listing(clash)} cannot be a feature and also the label, id, group or an ignored column.")
    return named


def _main_columns(columns: Columns, kinds: dict[str, Kind | None]) -> list[str]:
    """What the labeller saw, where the table has such a thing. Its other columns may postdate the label."""
    worded = [name for name, kind in kinds.items() if kind in ("text", "category")]
    images = [name for name, kind in kinds.items() if kind == "image"]
    vectors = [name for name, kind in kinds.items() if kind == "vector"]
    prose = [name for name in worded if kinds[name] == "text" and columns.words(name) >= PROSE_WORDS]
    texts = (
        [name for name in worded if header_key(name) == "text"]
        or [name for name in worded if header_key(name) in TEXT_NAMES and kinds[name] == "text"]
        or prose[:1]
    )
    if len(kinds) == 1 and worded and _is_varied(columns.sample(worded[0]).to_numpy(zero_copy_only=False)):
        texts = worded
    if images and not any(_exists(columns, name) for name in images) and (texts or len(kinds) > 2):
        kinds.update(dict.fromkeys(images, "category"))  # names of files that are not here
        images = []
    return (vectors or images[:1] or texts) if images or texts else []


def _exists(columns: Columns, name: str) -> bool:
    return any(map(isfile, columns.read(name, "image").values[:100]))


def _is_varied(values: Array) -> bool:
    return len(set(values)) > len(values) / 2


def _unfit(column: Column, labels: Array) -> str | None:
    """Why a column would mislead a model, if it would."""
    if column.kind in ("vector", "image"):
        return None
    rows = np.linspace(0, len(labels) - 1, min(len(labels), CHECKED_ROWS)).astype(int)
    codes, values = pd.factorize(column.values[rows], use_na_sentinel=False)
    if len(values) == 1 and len(pd.unique(column.values)) == 1:
        return "constant"
    if _copies_label(codes, len(values), labels[rows], column.kind):
        return "a copy of the label"
    if len(values) > 0.9 * len(rows) and _is_id(column, column.values[rows]):
        return "an id or row number"
    return None


def _is_id(column: Column, values: Array) -> bool:
    """For a column whose values nearly all differ."""
    if column.kind == "category" or ID_NAME.fullmatch(column.name):
        return True
    if column.kind != "number" or len(values) < 10 or not (values == np.round(values)).all():
        return False
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all() or np.ptp(values) < 1.1 * len(column.values))


def _copies_label(codes: Array, count: int, labels: Array, kind: Kind) -> bool:
    """Whether the label can be looked up from the column's value, in whatever coding."""
    known = labels != UNLABELLED
    classes = len(pd.unique(labels[known]))
    if classes < 2 or not classes <= count <= (classes + 1 if kind == "number" else max(classes + 1, len(codes) / 10)):
        return False
    codes, labels = codes[known], labels[known]
    sizes, lookup = np.bincount(labels), np.zeros(count, int)
    pairs, counts = np.unique(codes * len(sizes) + labels, return_counts=True)
    values, their_labels = np.divmod(pairs[np.argsort(counts, kind="stable")], len(sizes))
    lookup[values] = their_labels  # the commonest comes last, and stays
    return bool((np.bincount(labels, lookup[codes] == labels)[sizes > 0] / sizes[sizes > 0]).mean() >= COPY_SHARE)
