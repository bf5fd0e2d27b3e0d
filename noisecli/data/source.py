"""What every reader returns: the splits, and the way to write a changed copy in the same format."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from noisecli.config import Reading
from noisecli.errors import InputError, listing
from noisecli.records import Array, Dataset, Listener, Note, Schema, ignore

SPLIT_NAMES = {
    "train": "train", "training": "train",
    "val": "val", "valid": "val", "validation": "val", "dev": "val",
    "test": "test", "testing": "test",
}  # fmt: skip


@dataclass(frozen=True)
class Request:
    """How to read. With a `schema`, tables must give those columns, so that new rows match a model's."""

    options: Reading
    on: Listener = ignore
    schema: Schema | None = None
    group_column: str | None = None

    def note(self, text: str) -> None:
        self.on(Note(text))


@dataclass(frozen=True)
class Edit:
    """For each row of a split: its label's name in the copy, whether that is new, and whether it stays."""

    split: str
    labels: Array
    changed: Array
    keep: Array


@dataclass(frozen=True)
class Source:
    """`write` returns the kept rows' new ids where the copy renames them, and else None."""

    splits: dict[str, Dataset]
    write: Callable[[Path, Edit], Array | None]
    # The endings that a copy's name may have; none for a folder.
    suffixes: tuple[str, ...] = ()
    # Files that the data refers to, and the folder or file itself.
    paths: list[Path] = field(default_factory=list)
    holds_labels: bool = True
    is_table: bool = False

    def split(self, name: str) -> str:
        """The split that a user's name means."""
        key = SPLIT_NAMES.get(name.lower(), name)
        if key not in self.splits:
            raise InputError(f"DATA has no {name!r} split, only {listing(self.splits)}.")
        return key


def is_clutter(name: str) -> bool:
    """Whether an operating system or an editor left this here."""
    return name.startswith((".", "~$")) or name.lower() in (
        "__macosx",
        "__pycache__",
        "thumbs.db",
        "desktop.ini",
        "@eadir",
    )


def entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_clutter(path.name))


def copy_folder(folder: Path, out: Path, without: set[Path]) -> None:
    """Copy contents and not permissions, so that a copy of read-only data can be changed."""
    out.mkdir()
    for path in folder.iterdir():
        if not path.is_dir():
            if path not in without and path.exists():
                shutil.copyfile(path, out / path.name)
        elif not loops_back(path):
            copy_folder(path, out / path.name, without)


def loops_back(folder: Path) -> bool:
    """Whether this is a link to a folder that we are already inside."""
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.absolute().parents)


def decode(content: bytes, encoding: str, name: object) -> str:
    try:
        return content.decode(encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{name}, line {line}: the text is not {encoding}. Name its encoding with --encoding, "
            "such as cp1252 or utf-16."
        ) from None
