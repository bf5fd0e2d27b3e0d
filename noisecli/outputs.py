"""Writing that never harms the input, and never leaves half a file under a final name."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from noisecli.errors import InputError


def check_output(
    out: Path,
    inputs: Iterable[Path],
    force: bool,
    is_ours: Callable[[Path], bool] | None = None,
    folder: bool = False,
) -> None:
    """Refuse an output that would touch an input, or replace something without leave.

    A folder with content is replaced only if `is_ours` recognises it. An output that is a `folder`
    filled file by file cannot take the place of a file.
    """
    target = out.resolve()
    for source in inputs:
        if target.is_relative_to(source.resolve()):
            raise InputError(f"The output {out} is, or is inside, the input {source}. Choose another --out.")
        if source.resolve().is_relative_to(target):
            raise InputError(f"The output {out} holds the input {source}. Choose another --out.")
    if blocker := next((parent for parent in target.parents if parent.is_file()), None):
        raise InputError(f"{blocker} is a file, so {out} cannot be made in it. Choose another --out.")
    holder = target if folder and target.is_dir() else next(filter(Path.exists, target.parents), target)
    if not os.access(holder, os.W_OK):
        raise InputError(f"{holder} is read-only, so {out} cannot be made in it. Choose another --out.")
    if not os.path.lexists(out) or (out.is_dir() and not any(out.iterdir())):
        return
    if folder and not out.is_dir():
        raise InputError(f"{out} already exists, and is not a folder. Choose another --out.")
    if not force:
        raise InputError(f"{out} already exists. Choose another --out, or pass --force to replace it.")
    if out.is_dir() and not (is_ours and is_ours(out)):
        raise InputError(
            f"{out} holds files that this command did not write, so --force will not replace it. Choose another --out."
        )


def holds_only(names: Iterable[str]) -> Callable[[Path], bool]:
    """Recognise a folder of ours by its files. Hidden ones are a desktop's, or our own unfinished writes."""
    known = {*names, ".DS_Store"}
    return lambda folder: all(entry.name in known or entry.name.startswith(".noisecli-") for entry in folder.iterdir())


def new_folder(parent: Path, inputs: Iterable[Path]) -> Path:
    """Make a folder named after the time, which no other process can also claim."""
    stamp = datetime.now().strftime("%Y%m%d-%H%M%S")
    if holder := next((source for source in inputs if parent.resolve().is_relative_to(source.resolve())), None):
        raise InputError(f"The default output, in {parent}/, would be inside the input {holder}. Pass --out.")
    for attempt in count(1):
        folder = parent / (stamp if attempt == 1 else f"{stamp}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if not folder.exists():
                raise InputError(f"{parent} is not a folder. Pass --out.") from None
        else:
            return folder
    raise AssertionError


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A path to write a file or folder to. It takes the place of `out` once the block ends well."""
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=".noisecli-", dir=out.parent))
    try:
        draft = stage / out.name
        yield draft
        if out.is_dir() or (draft.is_dir() and out.exists()):
            out.rename(stage / f"{out.name}.old")
        draft.replace(out)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
