"""Decoding: upright, in the right colours, at the size wanted, in threads that run ahead of the caller."""

import os
import warnings
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from noisecli.records import IMAGE_FORMATS, Array

# Pillow warns at half of its limit, which a phone's camera can pass.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# Faults by row, such as {3: "not an image"}.
Faults = dict[int, str]


class BadImageError(Exception):
    pass


def open_image(source: str | Array, least_side: int) -> Image.Image:
    """A file or an array as an L or RGB image. A large JPEG is decoded only as finely as `least_side` needs."""
    if not isinstance(source, str):
        return Image.fromarray(source[..., 0] if source.shape[2] == 1 else source)
    try:
        with Image.open(source, formats=IMAGE_FORMATS) as image:
            image.draft(None, (least_side, least_side))
            ImageOps.exif_transpose(image, in_place=True)
            return _eight_bits(image)
    except UnidentifiedImageError:
        raise BadImageError("no decoder knows its content" if Path(source).stat().st_size else "empty") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many types on damaged files
        raise BadImageError(getattr(error, "strerror", None) or str(error)) from None


def _eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        tops = (65535,) if image.mode.startswith("I") else (1, 255, 65535)
        top = next((top for top in tops if values.max() <= top), values.max())
        return Image.fromarray((values.clip(0) * (255 / top)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _decode(sources: Array, rows: Array, shape: tuple[int, int, int]) -> tuple[Array, Faults]:
    height, width, channels = shape
    pixels, faults = np.zeros((len(rows), *shape), np.uint8), {}
    for index, row in enumerate(rows):
        try:
            image = open_image(sources[row], max(height, width))
        except BadImageError as error:
            faults[int(row)] = str(error)
            continue
        if image.size != (width, height):
            image = ImageOps.fit(image, (width, height), Image.Resampling.BICUBIC)
        pixels[index] = np.atleast_3d(np.asarray(image.convert("L") if channels == 1 and image.mode != "L" else image))
    return pixels, faults


def decode_batches(
    sources: Array, rows: Array, shape: tuple[int, int, int], batch: int, threads: int | None = None
) -> Iterator[tuple[Array, Array, Faults]]:
    """Batches of (rows, pixels, faults), cropped to the centre. A faulty row's pixels are black."""
    threads = threads or min(os.cpu_count() or 1, 16)
    ahead: deque[tuple[Array, Future[tuple[Array, Faults]]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(rows), batch):
            part = rows[start : start + batch]
            ahead.append((part, pool.submit(_decode, sources, part, shape)))
            if len(ahead) > threads:
                done, future = ahead.popleft()
                yield done, *future.result()
        for done, future in ahead:
            yield done, *future.result()
