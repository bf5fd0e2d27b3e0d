"""From DATA to checked, labelled rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.labels import labels_in
from noisecli.data.reading import read_source
from noisecli.data.sidecars import with_labels
from noisecli.data.source import Request, Source
from noisecli.errors import InputError, listing
from noisecli.records import UNLABELLED, Array, Dataset, Listener, Note, Schema


@dataclass(frozen=True)
class Loaded:
    """`dataset` is the split that a command works on, with --labels applied, unlabelled rows and all."""

    source: Source
    split: str
    dataset: Dataset

    @property
    def unlabelled(self) -> int:
        return int((self.dataset.labels == UNLABELLED).sum())


def load(data: Any, options: Reading, on: Listener, split: str = "train", group: str | None = None) -> Loaded:
    if data is None:
        raise InputError("DATA is missing. Pass a file, a folder, or sample:digits.")
    source = read_source(data, Request(options, on, group_column=group))
    named = (options.text_column, options.image_column, options.feature_column, options.ignore_column, group)
    if not source.is_table and any(named):
        raise InputError("DATA is not a table, so it has no columns to name. Drop the --...-column options.")
    split = source.split(split)
    dataset = source.splits[split]
    if options.labels is not None:
        dataset = with_labels(dataset, options.labels, "--labels", options)
    loaded = Loaded(source, split, dataset)
    check_classes(dataset)
    if loaded.unlabelled:
        on(Note(f"{loaded.unlabelled:,} of {len(dataset):,} rows are unlabelled, so they are neither used nor judged."))
    return loaded


def check_classes(dataset: Dataset) -> None:
    present = [dataset.classes[code] for code in np.flatnonzero(np.bincount(dataset.labels - UNLABELLED)[1:])]
    if not present:
        raise InputError(f"None of DATA's {len(dataset):,} rows has a label. Pass them with --labels FILE.")
    if len(present) == 1:
        raise InputError(f"DATA has {len(dataset):,} rows and 1 class, {listing(present)}. At least 2 are needed.")


def load_new_rows(
    data: Any, options: Reading, on: Listener, schema: Schema, split: str | None = None, labels: Any = None
) -> Loaded:
    """Rows for a trained model: the split named, else the test split, else the first."""
    source = read_source(data, Request(options, on, schema))
    split = source.split(split) if split else "test" if "test" in source.splits else next(iter(source.splits))
    dataset = source.splits[split]
    return Loaded(source, split, dataset if labels is None else with_labels(dataset, labels, "--labels", options))


def sampled(dataset: Dataset, size: int | None, seed: int) -> Dataset:
    if not size or size >= len(dataset):
        return dataset
    return dataset.take(np.random.default_rng([seed, *b"sample"]).permutation(len(dataset)) < size)


def true_labels(dataset: Dataset, truth: Any, options: Reading) -> Array:
    """What --truth says of each row, as codes of the data's classes."""
    return labels_in(with_labels(dataset, truth, "--truth", options), dataset.classes, options.label_case, "--truth")


def input_paths(options: Reading, *datas: Any) -> list[Path]:
    """All that a command reads, which its output must not touch."""
    named = [Path(data).expanduser() for data in datas if isinstance(data, str | Path)]
    return [path for path in (*named, *options.input_paths()) if path.exists()]
