"""The `sample:` data sets. A copy is an .npz, or else a folder of PNG files."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from noisecli.config import SAMPLES_FOLDER
from noisecli.data.arrays import arrays_source
from noisecli.data.folders import class_folder
from noisecli.data.source import Edit, Request, Source
from noisecli.errors import InputError, listing
from noisecli.records import Array

DOWNLOADED = {"mnist": "MNIST", "cifar10": "CIFAR10", "cifar100": "CIFAR100"}


def _digits() -> dict[str, Array]:
    """scikit-learn's 8 x 8 digits, with every fifth held out."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    x, held_out = (
        (digits.images * (255 / 16)).round().astype(np.uint8),
        np.arange(len(digits.target)) % 5 == 4,
    )
    y = digits.target
    return {"x_train": x[~held_out], "y_train": y[~held_out], "x_test": x[held_out], "y_test": y[held_out]}


def _download(name: str, folder: Path) -> dict[str, Array]:
    from torchvision import datasets

    arrays = {}
    for split in ("train", "test"):
        try:
            part = getattr(datasets, DOWNLOADED[name])(folder, train=split == "train", download=True)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"sample:{name} could not be downloaded ({str(error).splitlines()[0]}). Pass a folder that "
                "holds its files, or use sample:digits, which needs no download."
            ) from None
        labels = np.asarray(part.targets)
        arrays[f"x_{split}"] = np.asarray(part.data)
        arrays[f"y_{split}"] = labels if name == "mnist" else np.array(part.classes)[labels]
    return arrays


def sample_source(name: str, request: Request) -> Source:
    if name != "digits" and name not in DOWNLOADED:
        raise InputError(f"There is no sample:{name}. The samples are {listing(['digits', *DOWNLOADED])}.")
    arrays = _digits() if name == "digits" else _download(name, request.options.cache_folder / SAMPLES_FOLDER)
    source = arrays_source(arrays, f"sample:{name}", request)

    def write(out: Path, edit: Edit) -> Array | None:
        if out.suffix.lower() == ".npz":
            return source.write(out, edit)
        ids = {}
        for split, dataset in source.splits.items():
            labels = edit.labels if split == edit.split else dataset.spell(dataset.labels)
            rows = np.flatnonzero(edit.keep) if split == edit.split else np.arange(len(dataset))
            ids[split] = [f"{split}/{class_folder(labels[row])}/{row:05}.png" for row in rows]
            for row, file in zip(rows, ids[split], strict=True):
                (out / file).parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(dataset.columns[0].values[row].squeeze()).save(out / file)
        return np.array(ids[edit.split], dtype=object)

    return replace(source, write=write, suffixes=(".npz", ""))
