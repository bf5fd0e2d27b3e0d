"""--reviewed: review.csv, as it comes back from a reviewer."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.cells import as_text
from noisecli.data.labels import class_key
from noisecli.data.sidecars import open_sidecar
from noisecli.data.table import Table
from noisecli.data.tables import read_table
from noisecli.errors import InputError, listing
from noisecli.records import UNLABELLED, Array, Dataset
from noisecli.sheets import KEY_COLUMN, NO_CLASS, UNSURE, SampleKey, as_cell

BLANK, NOT_SURE, NONE_FITS = -1, -2, -3
WORDS = {UNSURE: NOT_SURE, "not sure": NOT_SURE, "?": NOT_SURE, NO_CLASS: NONE_FITS, "none": NONE_FITS}
# With so many answers and not one label confirmed, the blanks probably mean "right".
ONLY_CORRECTIONS = 8


@dataclass(frozen=True)
class Answers:
    """For each row of the sheet: its key, and a class code or else BLANK, NOT_SURE or NONE_FITS."""

    keys: list[SampleKey]
    codes: Array

    @property
    def positions(self) -> Array:
        return np.array([key.position for key in self.keys])

    @property
    def settled(self) -> Array:
        return (self.codes >= 0) | (self.codes == NONE_FITS)

    def spelled(self, classes: tuple[str, ...]) -> list[str]:
        return np.array([*classes, NO_CLASS, UNSURE, ""], dtype=object)[self.codes].tolist()


def _texts(table: Table, name: str) -> list[str]:
    return [text.strip() for text in as_text(table.columns[table.require(name, "--reviewed")]).to_pylist()]


def _vocabulary(classes: tuple[str, ...]) -> list[dict[str, int]]:
    """Ways to spell each class, the strictest first. A spreadsheet may change case, or drop leading zeros."""
    exact = {class_key(name): code for code, name in enumerate(classes)}
    exact = {class_key(as_cell(name)): code for code, name in enumerate(classes)} | exact
    loose = [_loosely(name) for name in classes]
    counts = Counter(loose)
    return [exact, {key: code for code, key in enumerate(loose) if counts[key] == 1}]


def _loosely(name: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", class_key(name.removeprefix("'"), "merge"))


def read_answers(given: Any, dataset: Dataset, fingerprint: str, options: Reading) -> Answers:
    table = open_sidecar(given, "--reviewed", options)
    if not isinstance(table, Table):
        raise InputError("--reviewed should be the review.csv of an audit, with its true_label column filled in.")
    exact, loose = _vocabulary(dataset.classes)
    keys, codes = [], []
    for name, answer, text in zip(*(_texts(table, column) for column in ("id", "true_label", KEY_COLUMN)), strict=True):
        where = f"{table.name}, id {name!r}"
        if not (key := SampleKey.parse(text)):
            raise InputError(f"{where} has no valid {KEY_COLUMN}. Add no rows, and leave that column as it was.")
        if key.fingerprint != fingerprint or key.position >= len(dataset) or dataset.labels[key.position] == UNLABELLED:
            raise InputError(
                f"{table.name} is a review of other data or labels. Pass DATA, and its options, as audited."
            )
        own = str(dataset.ids[key.position])
        if name not in (own, as_cell(own)) and not re.fullmatch(r"[\d\s.,/:eE+-]+", own + name):
            raise InputError(
                f"{where} has the {KEY_COLUMN} of {own!r}. Sort whole rows, and leave the ids as they were."
            )
        code = exact.get(class_key(answer), loose.get(_loosely(answer), WORDS.get(answer.lower()))) if answer else BLANK
        if code is None:
            raise InputError(
                f"{where}: {answer!r} is not a class. Use {UNSURE!r}, {NO_CLASS!r}, or {listing(dataset.classes)}."
            )
        keys.append(key)
        codes.append(code)
    answers = Answers(keys, np.array(codes))
    _check(answers, dataset, table.name)
    return answers


def _check(answers: Answers, dataset: Dataset, name: str) -> None:
    if len({key.sizes for key in answers.keys}) > 1 or len(set(answers.positions)) < len(answers.keys):
        raise InputError(f"{name} repeats a row, or mixes two audits' samples. Pass one review.csv.")
    if not answers.settled.any():
        raise InputError(f"{name} has no answers yet. Put each row's right class under true_label.")
    answered = np.flatnonzero(answers.codes != BLANK)
    confirmed = answers.codes == dataset.labels[answers.positions]
    if not confirmed.any() and ONLY_CORRECTIONS <= len(answered) < 0.8 * (answered[-1] + 1):
        raise InputError(
            f"{name} has corrections, and confirms no label. A blank means not checked, so the rate would read "
            "100%. Where a label is right, repeat it under true_label."
        )


def holds_answers(path: Path) -> bool:
    """A review sheet that cannot be read may hold some."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if KEY_COLUMN.encode() not in file.read(4096).replace(b"\0", b"").lower() and path.name != "review.csv":
            return False
    try:
        return any(_texts(read_table(path, Reading(encoding="latin-1")), "true_label"))
    except InputError:
        return True
