"""`clean`: a copy with the suspects dropped or relabelled."""

from typing import Any

import numpy as np

from noisecli.config import CleanOptions, Reading
from noisecli.data.answers import NONE_FITS, holds_answers, read_answers
from noisecli.data.fingerprint import fingerprint
from noisecli.data.labels import match_classes
from noisecli.errors import InputError
from noisecli.records import UNLABELLED, Array, Listener, Note
from noisecli.report.audit_folder import open_audit
from noisecli.sheets import as_cell
from noisecli.workflows.copying import Columns, Copy
from noisecli.workflows.loading import input_paths, load
from noisecli.workflows.results import Cleaning


def clean(data: Any, options: CleanOptions, on: Listener) -> Cleaning:
    record, table = open_audit(options.audit)
    # DATA is read as the audit read it, unless a flag says otherwise.
    options = options.inheriting(audited := record["options"], Reading.model_fields.keys() - {"cache_dir"})
    loaded = load(data, options, on, audited["split"], audited.get("group-column"))
    dataset = loaded.dataset
    if fingerprint(dataset) != record["fingerprint"] or len(table) != len(dataset):
        raise InputError(
            f"{options.audit} is an audit of other data, or the rows or labels have changed since. Audit DATA again."
        )
    if (table["id"].to_numpy(str) != dataset.ids.astype(str)).any():
        raise InputError(f"The ids in {options.audit / 'rows.csv'} are not DATA's, in its order. Audit DATA again.")
    copy = Copy(loaded, options.out, "changes", [*input_paths(options, data), options.audit], options.force)

    names, codes = np.unique(table["suggested"].to_numpy(str), return_inverse=True)
    suggested = match_classes(names.tolist(), dataset.classes, "keep", "rows.csv")[codes]
    if (suggested >= len(dataset.classes)).any():
        raise InputError(f"{options.audit / 'rows.csv'} suggests a class that DATA lacks. Audit DATA again.")
    suspects, reviewed = (
        table["suspect"].to_numpy(bool).copy(),
        table["mark"].str.startswith("reviewed").to_numpy(bool).copy(),
    )
    if options.reviewed is not None:
        answers = read_answers(options.reviewed, dataset, record["fingerprint"], options)
        rows, codes = answers.positions[answers.settled], answers.codes[answers.settled]
        suggested[rows], reviewed[rows] = np.where(codes == NONE_FITS, UNLABELLED, codes), True
        suspects[rows] = codes != dataset.labels[rows]
    elif record["noise_rate"] is None:
        raise InputError(f"That audit was inconclusive, so it has no suspects. {record['reason']}")
    elif not reviewed.any() and holds_answers(sheet := options.audit / "review.csv"):
        on(Note(f"{sheet} holds answers that were not used. Pass it as --reviewed."))

    likely = (options.action == "relabel") & (table["suggested_probability"].to_numpy() > 0.5)
    relabelled = suspects & (suggested != UNLABELLED) & (reviewed | likely)
    dropped = suspects & ~relabelled & (reviewed | (options.action == "drop"))
    labels, touched = np.where(relabelled, suggested, dataset.labels), np.flatnonzero(relabelled | dropped)

    def changes(kept_ids: Array) -> Columns:
        new_ids = np.full(len(dataset), "", object)
        new_ids[~dropped] = kept_ids
        columns = {
            "id": dataset.ids[touched],
            "action": np.where(dropped[touched], "drop", "relabel"),
            "label": dataset.spell(dataset.labels[touched]),
            "new_label": dataset.spell(np.where(dropped, UNLABELLED, labels)[touched]),
            "new_id": new_ids[touched],
            "basis": np.where(reviewed[touched], "review", "model"),
        }
        return {name: [as_cell(str(value)) for value in values] for name, values in columns.items()}

    copy.write(labels, ~dropped, changes, options, on)
    return Cleaning(
        rows=int((~dropped).sum()),
        input_rows=len(dataset),
        dropped=int(dropped.sum()),
        relabelled=int(relabelled.sum()),
        left=int((suspects & ~relabelled & ~dropped).sum()),
        out=options.out,
        changes=copy.record,
        labels=copy.labels_file,
    )
