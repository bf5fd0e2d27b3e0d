"""Writing a changed copy of DATA, in its own format, and the files that stand beside it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from noisecli.config import Reading
from noisecli.data.answers import holds_answers
from noisecli.data.labels import labels_in
from noisecli.data.source import Edit
from noisecli.data.tables import READERS
from noisecli.errors import InputError
from noisecli.outputs import check_output, staged
from noisecli.records import Array, Listener, Note
from noisecli.report.files import write_csv
from noisecli.workflows.loading import Loaded

DATA_SUFFIXES = (*READERS, ".npz", ".npy")
Columns = Mapping[str, Iterable[Any]]


def beside(out: Path, role: str) -> Path:
    out = out if out.name not in ("", "..") else out.resolve()
    return out.with_name(f"{out.stem if out.suffix.lower() in DATA_SUFFIXES else out.name}.{role}.csv")


def refuse_answers(out: Path) -> None:
    if holds_answers(out):
        raise InputError(f"{out} holds a review's answers, so it is never replaced. Choose another --out.")


class Copy:
    """A copy at `out`, with a record of it in a file for `role`. Making one checks that it may be written."""

    def __init__(self, loaded: Loaded, out: Path, role: str, inputs: list[Path], force: bool) -> None:
        source, suffix = loaded.source, out.suffix.lower() if out.suffix.lower() in DATA_SUFFIXES else ""
        self.loaded, self.out, self.record = loaded, out, beside(out, role)
        self.only_labels = suffix == ".csv" and not source.is_table
        self.labels_file = None if source.holds_labels or self.only_labels else beside(out, "labels")
        if suffix not in (source.suffixes or ("",)) and not self.only_labels:
            forms = [f"a name ending in {ending}" if ending else "a folder" for ending in source.suffixes or ("",)]
            forms += [] if source.is_table else ["a .csv name for the labels alone"]
            raise InputError(f"--out {out}: the copy has DATA's own format, so give {', or '.join(forms)}.")
        refuse_answers(out)
        check_output(out, inputs, force, lambda folder: self.record.is_file())
        for path in filter(None, (self.record, self.labels_file)):
            check_output(path, inputs, force)

    def write(
        self, labels: Array, keep: Array, record: Callable[[Array], Columns], options: Reading, on: Listener
    ) -> None:
        """`labels` are the new codes of all rows. `record` is given the kept rows' ids in the copy."""
        dataset, source = self.loaded.dataset, self.loaded.source
        own = source.splits[self.loaded.split]
        names, ids = dataset.spell(labels), dataset.ids[keep]
        if self.only_labels:
            names = np.where(keep, names, "")  # --labels needs every row, and a blank label drops one
            with staged(self.out) as draft:
                write_csv(draft, {"id": dataset.ids, "label": names})
                write_csv(self.record, record(ids))
            return
        changed = labels_in(own, dataset.classes, options.label_case or "keep", "DATA") != labels
        with staged(self.out) as draft:
            renamed = source.write(draft, Edit(self.loaded.split, names, changed, keep))
            ids = np.arange(keep.sum()) if renamed is None else renamed
            if self.labels_file:
                write_csv(self.labels_file, {"id": ids, "label": names[keep]})
            write_csv(self.record, record(ids))
        if source.is_table and "image" in own.schema.values() and source.suffixes and source.paths:
            home = source.paths[0].resolve().parent
            if home != self.out.resolve().parent and not options.image_root:
                on(Note(f"The copy keeps its image paths as they were. Read it with --image-root {home}"))
