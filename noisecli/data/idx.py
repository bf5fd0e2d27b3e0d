"""MNIST's IDX files."""

import re
from math import prod
from pathlib import Path

import numpy as np

from noisecli.data.arrays import array_dataset, edited_labels
from noisecli.data.packed import read_packed, write_packed
from noisecli.data.source import Edit, Request, Source, copy_folder, entries
from noisecli.errors import InputError
from noisecli.records import Array

NAME = re.compile(r"(?:.*-)?(train|t10k|test)-(images|labels)[-.]idx\d-ubyte(?:\.gz)?")
UNSIGNED_BYTES = b"\0\0\x08"


def idx_files(folder: Path) -> dict[tuple[str, str], list[Path]]:
    """By split and role. torchvision keeps each file twice, packed and not."""
    found: dict[tuple[str, str], list[Path]] = {}
    for path in entries(folder):
        if (name := NAME.fullmatch(path.name.lower())) and path.is_file():
            found.setdefault(("train" if name[1] == "train" else "test", name[2]), []).append(path)
    return found


def _read(path: Path) -> Array:
    content = read_packed(path)
    start = 4 + 4 * content[3] if len(content) > 3 else 0
    if not content.startswith(UNSIGNED_BYTES) or not 4 < start <= min(len(content), 20):
        raise InputError(f"{path} is not an IDX file of bytes.")
    shape = np.frombuffer(content[4:start], ">u4").tolist()
    if len(content) - start != prod(shape):
        raise InputError(f"{path} has {len(content) - start:,} of its {prod(shape):,} bytes. Fetch it again.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape).copy()


def _write(path: Path, values: Array) -> None:
    shape = np.array(values.shape, ">u4").tobytes()
    write_packed(path, UNSIGNED_BYTES + bytes([values.ndim]) + shape + values.tobytes())


def idx_source(root: Path, folder: Path, request: Request) -> Source:
    files = idx_files(folder)
    for (split, role), paths in files.items():
        if len({path.name.removesuffix(".gz").replace(".", "-") for path in paths}) > 1:
            raise InputError(f"{folder} has several sets of {split} {role}. Put the one you mean in its own folder.")
        if (split, other := "labels" if role == "images" else "images") not in files:
            raise InputError(f"{folder} has {paths[0].name} and no file of {other} to go with it.")
    arrays = {key: _read(paths[0]) for key, paths in files.items()}

    def write(out: Path, edit: Edit) -> None:
        new = {"labels": edited_labels(arrays[edit.split, "labels"], edit)}
        if not edit.keep.all():
            new["images"] = arrays[edit.split, "images"][edit.keep]
        copy_folder(root, out, without=set())
        for role, values in new.items():
            for path in files[edit.split, role]:
                _write(out / path.relative_to(root), values)

    splits = {
        split: array_dataset(arrays[split, "images"], arrays[split, "labels"], str(folder), request)
        for split in ("train", "test")
        if (split, "images") in arrays
    }
    return Source(splits, write)
