"""`audit`: the estimate, the suspects, a sample to review, and the report."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisecli.config import AuditOptions
from noisecli.data.answers import holds_answers
from noisecli.errors import InputError
from noisecli.features.previews import previews
from noisecli.noise.review import draw_sample
from noisecli.outputs import check_output, new_folder
from noisecli.records import UNLABELLED, Array, Notebook
from noisecli.report import audit_folder
from noisecli.report.page import listed_suspects, render_page
from noisecli.sheets import KEY_COLUMN, SampleKey
from noisecli.workflows.examining import Examination, examine
from noisecli.workflows.loading import input_paths, true_labels
from noisecli.workflows.results import Audit
from noisecli.workflows.row_findings import row_findings


def audit(data: Any, options: AuditOptions, on: Notebook) -> Audit:
    _check_folder(data, options)
    examination = examine(data, options, on, rows_wanted=True)
    whole, table = examination.loaded.dataset, row_findings(examination)
    truth = None if options.truth is None else _against(table, whole.labels, true_labels(whole, options.truth, options))
    review, counts = _review_sheet(examination, table, options.seed), _counts(examination)
    listed = listed_suspects(table, pictures=bool({"image", "pixels"} & set(whole.schema.values())))
    shown = previews(whole, np.union1d(listed, review.index)) if options.previews else {}

    keeps_review = _check_folder(data, options)  # again, since a reviewer may have saved answers meanwhile
    folder = options.out or new_folder(Path("audits"), input_paths(options, data))
    result = Audit(
        **examination.fields,
        suspects=int(table["suspect"].sum()),
        no_class=int(table["mark"].str.endswith("no class").sum()),
        per_class=_per_class(table, whole.labels, whole.classes),
        transition=None if counts is None else (counts / counts.sum(1, keepdims=True)).round(6).tolist(),
        truth=truth,
        audit=folder,
        report=folder / "report.html",
        table=table,
        notes=on.notes,
    )
    summary = result.to_dict()
    name = Path(data).resolve().name if isinstance(data, str | Path) and data != "-" else "your data"
    sheet = audit_folder.review_sheet(review, shown)
    page = render_page(name, summary, counts, table.loc[listed], review, sheet, shown)
    record = {"fingerprint": examination.fingerprint, "options": options.to_config(data)}
    files = audit_folder.AuditFiles(table, examination.duplicates.table, None if keeps_review else sheet, shown, page)
    audit_folder.write_audit(folder, files, summary | record)
    return result


def _check_folder(data: Any, options: AuditOptions) -> bool:
    """Whether the output folder holds the very review that was passed, which then stays as it is."""
    if not options.out:
        return False
    sheet, reviewed = options.out / "review.csv", options.reviewed
    reviewed = Path(reviewed).resolve() if isinstance(reviewed, str | Path) else None
    is_passed = sheet.resolve() == reviewed
    if holds_answers(sheet) and not is_passed:
        raise InputError(
            f"{sheet} holds answers, so it is never replaced. Pass it as --reviewed, or choose another --out."
        )
    inputs = [path for path in input_paths(options, data) if path.resolve() != reviewed]
    check_output(options.out, inputs, options.force, audit_folder.is_audit_folder, folder=True)
    return is_passed


def _review_sheet(examination: Examination, table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Indexed by position. A review that has begun keeps its sample."""
    if answers := examination.answers:
        keys, answered = answers.keys, answers.spelled(examination.dataset.classes)
    else:
        positions = examination.dataset.positions
        sample = draw_sample(np.nan_to_num(table["error_probability"].to_numpy()[positions], nan=0.5), seed)
        pairs = zip(positions[sample.rows].tolist(), sample.strata.tolist(), strict=True)
        keys = [SampleKey(examination.fingerprint, position, stratum, sample.sizes) for position, stratum in pairs]
        answered = [""] * len(keys)
    rows = table.loc[[key.position for key in keys], ["id", "label"]]
    return rows.assign(true_label=answered, **{KEY_COLUMN: list(map(str, keys))})


def _counts(examination: Examination) -> Array | None:
    """Rows by true class and label, over all classes. One that was too small to judge is taken as it is."""
    judged, dataset = examination.judged, examination.dataset
    if not judged or not judged.findings:
        return None
    counts = np.diag(np.bincount(dataset.labels, minlength=len(dataset.classes)).astype(float))
    counts[np.ix_(judged.classes, judged.classes)] = judged.findings.counts
    return counts + 1e-9 * np.eye(len(counts))


def _per_class(table: pd.DataFrame, labels: Array, classes: tuple[str, ...]) -> list[dict[str, Any]]:
    """By given label. The rate is the share of that label's rows that are wrong."""
    rates = table["error_probability"].mask(table["mark"].str.startswith("class too small"))
    rates, by_label = rates.groupby(labels).mean(), table["suspect"].groupby(labels)
    sizes, suspects = by_label.size(), by_label.sum()
    return [
        {
            "class": name,
            "rows": int(sizes[code]),
            "noise_rate": None if np.isnan(rates[code]) else float(rates[code]),
            "suspects": int(suspects[code]),
        }
        for code, name in enumerate(classes)
    ]


def _against(table: pd.DataFrame, labels: Array, truth: Array) -> dict[str, float | None]:
    known = (
        (labels != UNLABELLED) & (truth != UNLABELLED) & ~table["mark"].isin(["not sampled", "unreadable"]).to_numpy()
    )
    wrong, flagged = (labels != truth)[known], table["suspect"].to_numpy()[known]
    found = (wrong & flagged).sum()
    shares = {
        "noise_rate": (wrong.sum(), known.sum()),
        "precision": (found, flagged.sum()),
        "recall": (found, wrong.sum()),
        "f1": (2 * found, flagged.sum() + wrong.sum()),
    }
    return {name: float(part / whole) if whole else None for name, (part, whole) in shares.items()}
