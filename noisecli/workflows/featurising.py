"""From rows to the arrays that a model takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from noisecli.config import Encoding
from noisecli.errors import InputError
from noisecli.features.context import Context
from noisecli.features.recipe import Recipe, choose_steps
from noisecli.hardware import pick_device
from noisecli.records import Array, Dataset, Listener, Note, Schema
from noisecli.workflows.loading import Loaded, check_classes


@dataclass(frozen=True)
class Featured:
    """`dataset` and `x` hold the same rows, less the `skipped` ones."""

    dataset: Dataset
    x: Array
    recipe: Recipe
    skipped: list[str]

    def facts(self, loaded: Loaded) -> dict[str, Any]:
        """The fields that every result about data has."""
        return {
            "rows": len(self.dataset),
            "classes": list(self.dataset.classes),
            "unlabelled": loaded.unlabelled,
            "skipped": len(self.skipped),
            "skipped_ids": self.skipped,
            "features": self.recipe.describe(),
        }


def _conformed(dataset: Dataset, schema: Schema) -> Dataset:
    """A lone input may come in another form, under another name: a folder of images for an array of them."""

    def family(kinds: Schema) -> list[str]:
        return ["image" if kind == "pixels" else kind for kind in kinds.values()]

    if family(dataset.schema) != family(schema):
        raise InputError(
            f"The model takes {', '.join(dict.fromkeys(family(schema)))} data, and these rows hold "
            f"{', '.join(dict.fromkeys(family(dataset.schema)))} data. Pass data of the kind that it is trained on."
        )
    columns = tuple(replace(column, name=name) for column, name in zip(dataset.columns, schema, strict=True))
    return replace(dataset, columns=columns)


def featurise(
    datasets: Sequence[Dataset],
    options: Encoding,
    skip_bad: bool,
    on: Listener,
    recipe: Recipe | None = None,
    model: str = "auto",
) -> list[Featured]:
    """Without a `recipe`, one is fitted to the first data set. Every bad image is found before any is refused."""
    pick_device(options.device)
    fitting = recipe is None
    if recipe is None:
        recipe = Recipe(datasets[0].schema, choose_steps(datasets[0], Context(options, on), model))
        on(Note(f"Features: {recipe.describe()}.", routine=True))
    datasets = [_conformed(dataset, recipe.schema) for dataset in datasets]
    contexts = [Context(options, on, skip_bad) for _ in datasets]
    blocks = [recipe.blocks(*pair) for pair in zip(datasets, contexts, strict=True)]
    faults = [
        f"\n  {_image_path(dataset, row)}: {reason}"
        for dataset, context in zip(datasets, contexts, strict=True)
        for row, reason in sorted(context.faults.items())
    ]
    if faults and not skip_bad:
        raise InputError(
            f"{len(faults):,} images cannot be read. Mend them, or leave them out with --skip-bad:{''.join(faults)}"
        )
    if faults:
        on(Note(f"Left out {len(faults):,} images that cannot be read:{''.join(faults)}"))
    featured: list[Featured] = []
    for dataset, context, parts in zip(datasets, contexts, blocks, strict=True):
        good = ~np.isin(np.arange(len(dataset)), list(context.faults))
        if not good.any():
            raise InputError(f"None of these {len(dataset):,} images can be read.")
        parts = [_only(part, np.flatnonzero(good)) for part in parts] if context.faults else parts
        if fitting and not featured:
            check_classes(dataset.take(good))
            recipe = recipe.scaled_for(parts)
        featured.append(Featured(dataset.take(good), recipe.join(parts), recipe, list(map(str, dataset.ids[~good]))))
    return featured


def _only(block: Array, rows: Array) -> Array:
    """A block that is mapped from disk may not fit in memory, so its rows are moved up where they lie."""
    if not isinstance(block, np.memmap):
        return block[rows]
    for place, row in enumerate(rows):
        block[place] = block[row]
    return block[: len(rows)]


def _image_path(dataset: Dataset, row: int) -> str:
    return next(str(column.values[row]) for column in dataset.columns if column.kind == "image")
