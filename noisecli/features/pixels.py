"""Images as they are, for a convolutional network."""

import errno
import shutil
from dataclasses import dataclass
from math import prod
from tempfile import TemporaryFile
from typing import Self

import numpy as np
import torch

from noisecli.config import Encoding
from noisecli.features.context import Context
from noisecli.features.images import BadImageError, decode_batches, open_image
from noisecli.hardware import fits
from noisecli.records import SMALL_SIDE, Advance, Array, Column, Dataset

# The paper's networks need about this much, so smaller images are enlarged; larger ones are cut down to CIFAR's.
LEAST_SIDE, CIFAR_SIDE = 28, 32
# A pretrained network is fine-tuned on photos of this size.
PHOTO_SIDE = 128
SURVEYED = 200


@dataclass(frozen=True)
class Survey:
    """The usual size of a column's images, and whether all are grey."""

    height: int
    width: int
    grey: bool

    @property
    def small(self) -> bool:
        return max(self.height, self.width) <= SMALL_SIDE

    @classmethod
    def of(cls, column: Column) -> Self:
        sizes, grey = [], True
        for row in np.unique(np.linspace(0, len(column.values) - 1, SURVEYED).astype(int)):
            try:
                image = np.atleast_3d(np.asarray(open_image(column.values[row], SMALL_SIDE + 1)))
            except BadImageError:
                continue  # reported when all are decoded
            sizes.append(image.shape[:2])
            grey = grey and bool((image == image[..., :1]).all())
            if len(sizes) >= 10 and not grey:
                break
        height, width = np.median(sizes or [(1, 1)], axis=0).astype(int).tolist()
        return cls(height, width, grey)


@dataclass(frozen=True)
class Pixels:
    column: str
    height: int
    width: int
    channels: int

    @classmethod
    def fit(cls, column: Column, survey: Survey, side: int | None, fine_tuned: bool) -> Self:
        height, width = survey.height, survey.width
        if side or not survey.small:
            height = width = side or (PHOTO_SIDE if fine_tuned else CIFAR_SIDE)
        elif (scale := LEAST_SIDE / min(height, width)) > 1:
            height, width = round(height * scale), round(width * scale)
        is_photo = fine_tuned and max(height, width) > SMALL_SIDE
        return cls(column.name, height, width, 1 if survey.grey and not is_photo else 3)

    def describe(self) -> str:
        return f"{'grey' if self.channels == 1 else 'colour'} pixels at {self.width} x {self.height}"

    def apply(self, dataset: Dataset, context: Context) -> Array:
        sources, shape = dataset.column(self.column).values, (self.height, self.width, self.channels)
        if sources.shape[1:] == shape:
            return sources
        pixels = _room_for((len(sources), *shape), context.options)
        # Small files are parsed in Python, where threads only contend for the interpreter.
        threads = 1 if Survey.of(dataset.column(self.column)).small else None
        for rows, batch, faults in decode_batches(sources, np.arange(len(sources)), shape, 256, threads):
            pixels[rows] = batch
            context.faults |= faults
            context.on(Advance("Reading images", int(rows[-1]) + 1, len(sources)))
        return pixels


def _room_for(shape: tuple[int, ...], options: Encoding) -> Array:
    """In memory, or else mapped from a file in the cache, which has no name and so cannot outlive the command."""
    if fits(prod(shape), torch.device("cpu"), options.max_memory):
        return np.empty(shape, np.uint8)
    options.cache_folder.mkdir(parents=True, exist_ok=True)
    with TemporaryFile(dir=options.cache_folder) as file:
        # A mapped write to a full disk would kill the process.
        if shutil.disk_usage(options.cache_folder).free < prod(shape):
            raise OSError(errno.ENOSPC, "no room for the images")
        return np.memmap(file, np.uint8, "w+", shape=shape)
