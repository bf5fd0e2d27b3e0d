"""CIFAR-10 and CIFAR-100, in their binary form and in the pickled one that torchvision saves."""

import pickle
import pickletools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from noisecli.data.arrays import array_dataset
from noisecli.data.packed import read_packed, write_packed
from noisecli.data.source import Edit, Request, Source, copy_folder, decode, entries
from noisecli.errors import InputError, listing
from noisecli.records import Array

NAME = re.compile(r"(data_batch_\d+|test_batch|train|test)(\.bin)?(\.gz)?")
IMAGE_BYTES = 3 * 32 * 32
LABEL_KEYS = ("fine_labels", "labels")
ROW_KEYS = (*LABEL_KEYS, "coarse_labels", "filenames")
KEYS = (
    *ROW_KEYS,
    "data",
    "batch_label",
    "label_names",
    "fine_label_names",
    "coarse_label_names",
    "num_cases_per_batch",
    "num_vis",
)
# Python 3 writes bytes into an old pickle as a call with these words.
BYTES_CALL = ("_codecs", "encode", "latin1")


@dataclass(frozen=True)
class Batch:
    """`extras` are a binary record's coarse label, or a pickle's other lists."""

    path: Path
    planes: Array
    labels: Array
    extras: dict[str, Any]


def cifar_files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if NAME.fullmatch(path.name) and path.is_file()]


def _scan_pickle(path: Path) -> dict[str, list[Any]]:
    """The constants that follow each key. Nothing is unpickled, so the file cannot run code."""
    fields: dict[str, list[Any]] = {}
    current: list[Any] = []
    try:
        for op, value, _ in pickletools.genops(read_packed(path)):
            if op.name == "NEWTRUE" or (op.stack_after and op.arg and not re.search("GET|GLOBAL|INST|EXT", op.name)):
                value = value.decode("latin1") if isinstance(value, bytes | bytearray) else value
                if value in KEYS:
                    current = fields.setdefault(value, [])
                elif value not in BYTES_CALL:
                    current.append(True if op.name == "NEWTRUE" else value)
    except ValueError as error:
        raise InputError(f"{path} is not a whole CIFAR file: {error}. Fetch it again.") from None
    return fields


def _read_pickled(path: Path) -> Batch:
    fields = _scan_pickle(path)
    key = next((key for key in LABEL_KEYS if key in fields), "labels")
    labels, data = fields.get(key, []), fields.get("data", [])
    size = len(labels) * IMAGE_BYTES
    place = next((i for i, value in enumerate(data) if isinstance(value, str) and len(value) == size), None)
    if place is None or not labels or not all(isinstance(label, int) for label in labels):
        raise InputError(f"{path} is not a CIFAR batch: it needs `data` of bytes, and a list of `labels` to match.")
    by_column = data[place - 1] is True or "F" in data[place:]
    planes = np.frombuffer(data[place].encode("latin1"), np.uint8)
    planes = planes.reshape(len(labels), IMAGE_BYTES, order="F" if by_column else "C")
    return Batch(path, planes, np.array(labels), {key: fields[key] for key in ROW_KEYS if key in fields})


def _read_binary(path: Path) -> Batch:
    content, label_bytes = read_packed(path), 1 if "batch" in path.name else 2
    if not content or len(content) % (IMAGE_BYTES + label_bytes):
        raise InputError(f"{path} is not a whole number of CIFAR records. Fetch it again.")
    records = np.frombuffer(content, np.uint8).reshape(-1, IMAGE_BYTES + label_bytes)
    return Batch(path, records[:, label_bytes:], records[:, label_bytes - 1], {"coarse": records[:, : label_bytes - 1]})


def _write(batch: Batch, out: Path, labels: Array, keep: Array) -> None:
    if ".bin" in batch.path.suffixes:
        records = np.hstack([batch.extras["coarse"], labels[:, None].astype(np.uint8), batch.planes])
        write_packed(out, records[keep].tobytes())
        return
    lists = {key: labels if key in LABEL_KEYS else np.array(values) for key, values in batch.extras.items()}
    fields = {key: values[keep].tolist() for key, values in lists.items() if len(values) == len(keep)}
    write_packed(out, pickle.dumps({"data": batch.planes[keep], **fields}, protocol=4))


def _class_names(folder: Path) -> list[str]:
    for name in ("batches.meta.txt", "fine_label_names.txt"):
        if (folder / name).is_file():
            return decode((folder / name).read_bytes(), "utf-8-sig", folder / name).split()
    for name in ("batches.meta", "meta"):
        if (folder / name).is_file():
            fields = _scan_pickle(folder / name)
            return [str(name) for name in fields.get("fine_label_names", fields.get("label_names", []))]
    return []


def cifar_source(root: Path, folder: Path, request: Request) -> Source:
    batches: dict[str, list[Batch]] = {"train": [], "test": []}
    for path in cifar_files(folder):
        if path.suffix != ".gz" or not path.with_suffix("").exists():
            read = _read_binary if ".bin" in path.suffixes else _read_pickled
            batches["test" if path.name.startswith("test") else "train"].append(read(path))
    names = _class_names(folder)
    names += map(str, range(len(names), 256))
    splits = {}
    for split, parts in batches.items():
        if parts:
            x = np.concatenate([part.planes for part in parts]).reshape(-1, 3, 32, 32)
            y = np.array(names).take(np.concatenate([part.labels for part in parts]), mode="clip")
            splits[split] = array_dataset(x, y, str(folder), request)

    def write(out: Path, edit: Edit) -> None:
        if unknown := set(edit.labels) - set(names):
            raise InputError(f"{folder} has no class {listing(sorted(unknown))}. Write a .csv of labels instead.")
        labels, start = np.array([names.index(label) for label in edit.labels]), 0
        copy_folder(root, out, without={part.path.with_name(f"{part.path.name}.gz") for part in batches[edit.split]})
        for part in batches[edit.split]:
            rows = slice(start, start := start + len(part.labels))
            _write(part, out / part.path.relative_to(root), labels[rows], edit.keep[rows])

    return Source(splits, write)
