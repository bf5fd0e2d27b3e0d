"""The values that pass between packages."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["pixels", "image", "text", "number", "category", "vector"]
Schema = dict[str, Kind]
Weights = dict[str, Array]
Stage = Literal["fast", "gap", "memorisation", "refit"]
StopReason = Literal["threshold", "plateau", "validation", "accuracy", "epochs"]
Verdict = Literal["ok", "too_noisy", "inconclusive"]

UNLABELLED = -1
# A healthy model reserves 1 - p*, which is 0.945 even with 85% of ten classes' labels wrong.
COLLAPSED_RESERVATION = 0.995
# Images no larger than this are read as they are, and larger ones are photos.
SMALL_SIDE = 64
# Pillow's names. Its other formats are rare, and some of them start outside programs.
IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM", "JPEG2000")


@dataclass(frozen=True)
class Column:
    """One input to the model, with a value for each row.

    pixels: uint8 (rows, height, width, 1 or 3). vector: float32 (rows, width). number: float64, NaN
    where blank. image (file paths), text and category: str objects.
    """

    name: str
    kind: Kind
    values: Array


@dataclass(frozen=True)
class Dataset:
    """One split. `labels` index `classes`, or are UNLABELLED. `positions` are the rows' places in the source."""

    ids: Array
    labels: Array
    classes: tuple[str, ...]
    columns: tuple[Column, ...]
    positions: Array
    groups: Array | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def schema(self) -> Schema:
        return {column.name: column.kind for column in self.columns}

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)

    def take(self, rows: Array) -> Self:
        """The rows that a mask or an index array picks."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(
            self,
            ids=self.ids[rows],
            labels=self.labels[rows],
            columns=tuple(replace(column, values=column.values[rows]) for column in self.columns),
            positions=self.positions[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    def labelled(self) -> Self:
        return self.take(self.labels != UNLABELLED)

    def spell(self, labels: Array) -> Array:
        """Class names for label codes, and an empty name for UNLABELLED."""
        return np.array([*self.classes, ""], dtype=object)[labels]


@dataclass(frozen=True)
class Preview:
    """A row as people can look at it. `image` is a data URL, or empty."""

    text: str
    image: str


@dataclass(frozen=True)
class Note:
    """Something that the user should know about their data or the run. Every run has `routine` ones."""

    text: str
    routine: bool = False


@dataclass(frozen=True)
class Advance:
    """Progress through a long task."""

    task: str
    done: int
    total: int


@dataclass(frozen=True)
class Epoch:
    """A row of the history. The fields from `test_accuracy` on are for show: no rule reads them."""

    epoch: int
    o: float | None
    loss: float
    train_accuracy: float
    reservation: float | None = None
    validation_accuracy: float | None = None
    warmup: bool = False
    steps: int = 0
    seconds: float = 0.0
    rows_per_second: float = 0.0
    threshold: float | None = None
    eps: float | None = None
    stage: Stage = "fast"
    flat: bool = False
    rebound: float = 0.0
    test_accuracy: float | None = None
    clean_loss: float | None = None
    corrupt_loss: float | None = None


@dataclass(frozen=True)
class Trial:
    """One short run of the search for the critical payoff."""

    o: float
    learned: bool
    loss: float
    reservation: float
    steps: int


Event = Note | Advance | Epoch | Trial
Listener = Callable[[Event], None]


class Notebook:
    """A listener that passes events on, and keeps each warning, once, for the result."""

    def __init__(self, on: Listener) -> None:
        self.on = on
        self.notes: list[str] = []

    def __call__(self, event: Event) -> None:
        if isinstance(event, Note) and not event.routine:
            if event.text in self.notes:
                return
            self.notes.append(event.text)
        self.on(event)


def ignore(event: Event) -> None:
    """The listener of a caller who wants no progress."""
