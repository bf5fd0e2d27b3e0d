"""Choosing features for a data set, and treating new rows the same way."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from noisecli.config import RAW_INPUTS
from noisecli.errors import InputError
from noisecli.features.context import Context, Step
from noisecli.features.image_encoder import ImageEncoder
from noisecli.features.pixels import Pixels, Survey
from noisecli.features.tabular import Categories, Numbers, Vectors
from noisecli.features.text_encoder import TextEncoder
from noisecli.features.tfidf import Tfidf
from noisecli.features.tokens import Tokens
from noisecli.records import Array, Column, Dataset, Schema

STEPS = {
    step.__name__: step for step in (Pixels, Tokens, ImageEncoder, TextEncoder, Tfidf, Numbers, Categories, Vectors)
}
# Columns are scaled by a sample of about this many cells, within these counts of rows.
MEASURED_CELLS, MEASURED_ROWS = 2_000_000, (4000, 20_000)


def choose_steps(dataset: Dataset, context: Context, model: str) -> list[Step]:
    options, kinds = context.options, {column.kind for column in dataset.columns}
    has_images = bool(kinds & {"image", "pixels"})
    named = options.encoder not in ("auto", "none")
    if not kinds:
        raise InputError("DATA has no column to learn from. Name one with --feature-column or --text-column.")
    raw = RAW_INPUTS.get(model)
    if raw and (named or len(dataset.columns) > 1 or not (has_images if raw == "images" else "text" in kinds)):
        raise InputError(f"--model {model} takes one column of {raw} alone, with no --encoder. Use --model auto.")
    if named and not has_images and "text" not in kinds:
        raise InputError("--encoder is for images and text, and DATA has neither. Drop it, or pass --text-column.")

    def step_for(column: Column) -> Step:
        if column.kind == "vector":
            return Vectors(column.name, column.values.shape[1])
        if column.kind == "text":
            if raw:
                return Tokens.fit(column)
            if options.encoder == "none":
                return Tfidf.fit(column, options.seed)
            return TextEncoder.fit(column, "auto" if has_images else options.encoder)
        survey = Survey.of(column)
        if raw or options.encoder == "none" or (not named and survey.small and survey.grey):
            return Pixels.fit(column, survey, options.image_size, fine_tuned=model == "resnet18")
        return ImageEncoder.fit(column, options.encoder, options.image_size)

    steps = [step_for(column) for column in dataset.columns if column.kind not in ("number", "category")]
    if numbers := [column for column in dataset.columns if column.kind == "number"]:
        steps.append(Numbers.fit(numbers))
    if categories := [column for column in dataset.columns if column.kind == "category"]:
        steps.append(Categories.fit(categories))
    return steps


def _spread(step: Step, sample: Array) -> Array:
    """What to divide a block's columns by, so that they are about as large as a scaled number."""
    if isinstance(step, Numbers | Categories):
        return np.ones(sample.shape[1])
    if isinstance(step, Vectors):  # an array may be a table, with a unit for each column
        spread = np.maximum(sample.std(0), np.ptp(sample, axis=0) / 20)
        return np.where(spread > 0, spread, 1)
    return np.full(sample.shape[1], np.sqrt(sample.var(0).mean()) or 1)


@dataclass(frozen=True)
class Recipe:
    """Pixels or tokens alone stay as they are. Anything else becomes one centred float32 matrix."""

    schema: Schema
    steps: list[Step]
    centre: Array | None = None
    spread: Array | None = None

    @property
    def is_raw(self) -> bool:
        return len(self.steps) == 1 and isinstance(self.steps[0], Pixels | Tokens)

    @property
    def is_tabular(self) -> bool:
        return any(isinstance(step, Numbers | Categories) for step in self.steps)

    def describe(self) -> str:
        return "; ".join(step.describe() for step in self.steps)

    def blocks(self, dataset: Dataset, context: Context) -> list[Array]:
        return [step.apply(dataset, context) for step in self.steps]

    def scaled_for(self, blocks: list[Array]) -> Self:
        if self.is_raw:
            return self
        count = np.clip(MEASURED_CELLS // max(1, sum(block[0].size for block in blocks)), *MEASURED_ROWS)
        rows = np.unique(np.linspace(0, len(blocks[0]) - 1, count).astype(int))
        samples = [block[rows].reshape(len(rows), -1).astype(np.float64) for block in blocks]
        centre = np.concatenate([sample.mean(0) for sample in samples])
        spread = np.concatenate([_spread(*pair) for pair in zip(self.steps, samples, strict=True)])
        return replace(self, centre=centre.astype(np.float32), spread=spread.astype(np.float32))

    def join(self, blocks: list[Array]) -> Array:
        if self.centre is None or self.spread is None:
            return blocks[0]
        features = np.empty((len(blocks[0]), len(self.centre)), np.float32)
        np.concatenate([block.reshape(len(block), -1) for block in blocks], axis=1, out=features)
        features -= self.centre
        features /= self.spread
        return features

    def to_parts(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """What JSON can hold, and the arrays."""
        plain = [{"step": type(step).__name__, **vars(step)} for step in self.steps]
        arrays = {name: array for name in ("centre", "spread") if (array := getattr(self, name)) is not None}
        for index, fields in enumerate(plain):
            for name in [name for name, value in fields.items() if isinstance(value, np.ndarray)]:
                arrays[f"{index}.{name}"] = np.ascontiguousarray(fields.pop(name))
        return {"schema": self.schema, "steps": plain}, arrays

    @classmethod
    def from_parts(cls, plain: dict[str, Any], arrays: dict[str, Array]) -> Self:
        steps: list[Step] = []
        for index, fields in enumerate(map(dict, plain["steps"])):
            fields |= {name.partition(".")[2]: array for name, array in arrays.items() if name.startswith(f"{index}.")}
            steps.append(STEPS[fields.pop("step")](**fields))
        return cls(plain["schema"], steps, arrays.get("centre"), arrays.get("spread"))
