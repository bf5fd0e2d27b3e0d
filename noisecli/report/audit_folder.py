"""An audit on disk. docs/formats.md describes its files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisecli.errors import InputError
from noisecli.records import Preview
from noisecli.report.files import as_texts, read_record, write_csv, write_record, write_text
from noisecli.sheets import KEY_COLUMN, as_cell

FORMAT_VERSION = 1
PREVIEW_LENGTH = 500
Sheet = dict[str, list[str]]


@dataclass(frozen=True)
class AuditFiles:
    """With no `review`, the folder's own review.csv stays."""

    rows: pd.DataFrame
    copies: pd.DataFrame
    review: Sheet | None
    previews: dict[int, Preview]
    page: str


def is_audit_folder(folder: Path) -> bool:
    return (folder / "rows.csv").is_file() and any((folder / name).is_file() for name in ("audit.json", "suspects.csv"))


def _for_spreadsheets(table: pd.DataFrame, previews: dict[int, Preview] | None = None) -> Sheet:
    columns = as_texts(table)
    if previews and any(preview.text for preview in previews.values()):
        columns["preview"] = [previews[row].text[:PREVIEW_LENGTH] if row in previews else "" for row in table.index]
    return {name: list(map(as_cell, cells)) for name, cells in columns.items()}


def review_sheet(review: pd.DataFrame, previews: dict[int, Preview]) -> Sheet:
    sheet = _for_spreadsheets(review, previews)
    sheet[KEY_COLUMN] = sheet.pop(KEY_COLUMN)  # last, out of the reviewer's way
    return sheet


def write_audit(folder: Path, files: AuditFiles, record: dict[str, Any]) -> None:
    (folder / "audit.json").unlink(missing_ok=True)
    write_csv(folder / "rows.csv", as_texts(files.rows))
    suspects = files.rows[files.rows["suspect"]].sort_values("error_probability", ascending=False, kind="stable")
    write_csv(folder / "suspects.csv", _for_spreadsheets(suspects, files.previews))
    write_csv(folder / "copies.csv", _for_spreadsheets(files.copies))
    if files.review:
        write_csv(folder / "review.csv", files.review)
    write_text(folder / "report.html", files.page)
    write_record(folder / "audit.json", FORMAT_VERSION, record)


def open_audit(folder: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    """The record, and the columns of rows.csv that say what to do with each row."""
    record = read_record(folder / "audit.json", FORMAT_VERSION, "audit")
    try:
        columns = ["id", "suggested", "suspect", "suggested_probability", "mark"]
        table = pd.read_csv(folder / "rows.csv", dtype=str, keep_default_na=False, usecols=columns)
        table["suspect"] = table["suspect"].str.lower() == "true"
        table["suggested_probability"] = pd.to_numeric(table["suggested_probability"])
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / 'rows.csv'} cannot be read: {error}. Audit DATA again.") from None
    return record, table
