"""Numbers, categories and embeddings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from noisecli.errors import InputError
from noisecli.features.context import Context
from noisecli.records import Array, Column, Dataset

MAX_CATEGORIES = 100
# Numbers are linear within this many spreads of the median and logarithmic beyond, so no outlier dominates.
LINEAR_SPREADS = 3


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun} column{'s' * (count != 1)}"


@dataclass(frozen=True)
class Numbers:
    """A blank becomes the median, and columns that had blanks also get a flag for them."""

    columns: list[str]
    medians: list[float]
    spreads: list[float]
    flagged: list[str]

    @classmethod
    def fit(cls, columns: list[Column]) -> Self:
        medians, spreads = [], []
        for column in columns:
            values = column.values[~np.isnan(column.values)]
            low, median, high = np.percentile(values, (16, 50, 84)) if len(values) else (0, 0, 2)
            medians.append(float(median))
            spreads.append(float((high - low) / 2 or values.std() or 1))
        flagged = [column.name for column in columns if np.isnan(column.values).any()]
        return cls([column.name for column in columns], medians, spreads, flagged)

    def describe(self) -> str:
        return f"{_counted(len(self.columns), 'number')}, scaled"

    def apply(self, dataset: Dataset, context: Context) -> Array:
        values = {column.name: column.values for column in dataset.columns}
        features = np.empty((len(self.columns) + len(self.flagged), len(dataset)), np.float32)
        for index, (name, median, spread) in enumerate(zip(self.columns, self.medians, self.spreads, strict=True)):
            features[index] = LINEAR_SPREADS * np.arcsinh((values[name] - median) / (spread * LINEAR_SPREADS))
        for index, name in enumerate(self.flagged, len(self.columns)):
            features[index] = np.isnan(values[name])
        return np.nan_to_num(features.T, copy=False)


@dataclass(frozen=True)
class Categories:
    """One-hot for the commonest values. A rare or unseen value is all zeros."""

    values: dict[str, list[str]]

    @classmethod
    def fit(cls, columns: list[Column]) -> Self:
        counts = {column.name: pd.Series(column.values, dtype=object).value_counts() for column in columns}
        return cls({name: sorted(count.index[:MAX_CATEGORIES]) for name, count in counts.items()})

    def describe(self) -> str:
        return f"{_counted(len(self.values), 'category')}, one-hot"

    def apply(self, dataset: Dataset, context: Context) -> Array:
        features, start = np.zeros((len(dataset), sum(map(len, self.values.values()))), np.float32), 0
        for name, values in self.values.items():
            codes = pd.Index(values, dtype=object).get_indexer(pd.Index(dataset.column(name).values, dtype=object))
            features[codes >= 0, start + codes[codes >= 0]] = 1
            start += len(values)
        return features


@dataclass(frozen=True)
class Vectors:
    column: str
    width: int

    def describe(self) -> str:
        return f"embeddings of {self.width:,} numbers"

    def apply(self, dataset: Dataset, context: Context) -> Array:
        values = dataset.column(self.column).values
        if values.shape[1] != self.width:
            raise InputError(f"These embeddings have {values.shape[1]} numbers, and the model's have {self.width}.")
        return values
