"""A folder for each class, of images or text files, perhaps below a folder for each split."""

import os
import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np
import pyarrow as pa
from PIL import Image

from noisecli.data.labels import make_dataset
from noisecli.data.source import (
    SPLIT_NAMES,
    Edit,
    Request,
    Source,
    copy_folder,
    decode,
    entries,
    is_clutter,
    loops_back,
)
from noisecli.errors import InputError, listing
from noisecli.records import IMAGE_FORMATS, Array, Column, Dataset, Kind

# Formats with no decoder are here too: such a file is a row that fails, and not one to pass over.
IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm",
    ".pgm", ".pbm", ".pnm", ".jp2", ".heic", ".heif", ".jxl",
)  # fmt: skip


def _walk(folder: Path, prefix: str) -> Iterator[str]:
    """Files below a folder, as paths relative to DATA."""
    with os.scandir(folder) as found:
        listed = sorted((entry.name, entry.is_dir()) for entry in found if not is_clutter(entry.name))
    for name, is_folder in listed:
        if not is_folder:
            yield prefix + name
        elif not loops_back(folder / name):
            yield from _walk(folder / name, f"{prefix}{name}/")


def _kind(root: Path, file: str) -> Kind | None:
    name = file.lower()
    if name.endswith(IMAGE_SUFFIXES):
        return "image"
    if name.endswith(".txt"):
        return "text"
    if not (root / file).is_file():
        return None
    try:
        with Image.open(root / file, formats=IMAGE_FORMATS):
            return "image"
    except (OSError, Image.DecompressionBombError):
        return None


def _split_prefixes(root: Path) -> dict[str, str]:
    """Folders with the names of splits are classes if no split has folders of its own, or there is no train."""
    folders = [path for path in entries(root) if path.is_dir()]
    named = {SPLIT_NAMES[path.name.lower()]: path for path in folders if path.name.lower() in SPLIT_NAMES}
    has_classes = "train" in named and any(path.is_dir() for path in entries(named["train"]))
    if has_classes or (named and len(named) == len(folders)):
        return {split: f"{named[split].name}/" for split in sorted(named, key=lambda split: split != "train")}
    return {"train": ""}


def _class_of(file: str, prefix: str) -> str:
    folder, slash, _ = file.removeprefix(prefix).partition("/")
    return folder if slash else ""


class Layout:
    """The files of a folder, sorted into rows and the rest."""

    def __init__(self, root: Path) -> None:
        self.root, self.prefixes = root, _split_prefixes(root)
        kinds = {file: _kind(root, file) for file in _walk(root, "")}
        nested = [kind for file, kind in kinds.items() if "/" in file] or list(kinds.values())
        # Images often come with a text file each, such as a caption.
        self.kind: Kind = "image" if 2 * nested.count("image") >= max(1, nested.count("text")) else "text"
        self.rows: dict[str, list[str]] = {}
        for split, prefix in self.prefixes.items():
            files = [file for file, kind in kinds.items() if kind == self.kind and file.startswith(prefix)]
            in_classes = [file for file in files if _class_of(file, prefix)]
            # A text file beside the classes is a readme. An image there is a row without a label.
            if files := (in_classes or files) if self.kind == "text" else files:
                self.rows[split] = files
        rows = {file for files in self.rows.values() for file in files}
        self.others = [file for file in kinds if file not in rows]

    def class_count(self) -> int:
        return len({_class_of(file, self.prefixes[split]) for split in self.rows for file in self.rows[split]} - {""})


def _read_split(layout: Layout, split: str, request: Request) -> Dataset:
    files, prefix = layout.rows[split], layout.prefixes[split]
    if unnamable := [
        file for file in files if any("\ud800" <= letter <= "\udfff" for letter in file) if not file.isascii()
    ]:
        raise InputError(f"These file names are not valid Unicode. Rename them: {listing(unnamable)}.")
    values = [f"{layout.root}/{file}" for file in files]
    if layout.kind == "text":
        encoding = request.options.encoding
        values = [decode(Path(path).read_bytes(), encoding, path).lstrip("\ufeff").strip() for path in values]
    column = Column(layout.kind, layout.kind, np.array(values, dtype=object))
    labels = pa.array([_class_of(file, prefix) for file in files])
    where = str(layout.root / prefix)
    return make_dataset([column], labels, request.options.label_case, where, ids=np.array(files, dtype=object))


def class_folder(label: str) -> str:
    if label.startswith(".") or any(character in label for character in "/\\\0"):
        raise InputError(f"The class {label!r} cannot be a folder's name. Rename it, or write a .csv of labels.")
    return label


def _free_name(path: PurePosixPath, taken: set[str]) -> str:
    """Names are compared without case, as some file systems do."""
    names = (str(path.with_stem(f"{path.stem}_{number}") if number else path) for number in count())
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name


def class_folders_source(layout: Layout, request: Request) -> Source:
    root = layout.root
    if layout.others:
        request.note(f"Not rows, so passed over: {len(layout.others):,} files, {listing(layout.others, 5)}.")

    def write(out: Path, edit: Edit) -> Array:
        files, prefix = np.array(layout.rows[edit.split], dtype=object), layout.prefixes[edit.split]
        copy_folder(root, out, without={root / file for file in files[edit.changed | ~edit.keep]})
        folders = {_class_of(file, prefix).strip(): _class_of(file, prefix) for file in files}
        taken = {file.casefold() for file in (*files, *layout.others)}
        for row in np.flatnonzero(edit.changed & edit.keep):
            file, label = files[row], edit.labels[row]
            within = file.removeprefix(prefix).split("/", 1)[-1]
            files[row] = _free_name(PurePosixPath(prefix, folders.get(label) or class_folder(label), within), taken)
            (out / files[row]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(root / file, out / files[row])
        return files[edit.keep]

    return Source({split: _read_split(layout, split, request) for split in layout.rows}, write)
