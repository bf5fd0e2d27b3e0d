"""Cells as people write them: numbers in any notation, dates, lists of numbers, blanks."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisecli.errors import InputError
from noisecli.records import Array

BLANKS = pa.array(["", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "missing"])
# A column keeps its type while this share of its filled cells fits it.
TYPE_SHARE = 0.9
PROBE_CELLS = 2000
DAY_SECONDS = 86_400

DECORATION = r"[\s\x{a0}\x{202f}'’$€£¥₹%]"  # noqa: RUF001
NOTATIONS = {
    ".": r"^[-+]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?)([eE][-+]?\d+)?$",
    ",": r"^[-+]?(\d+,?\d*|,\d+|[1-9]\d{0,2}(\.\d{3})+(,\d*)?)([eE][-+]?\d+)?$",
}
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    rf"(?i)^(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}|\d\d?[-. ]+{MONTH}[-, ]+(\d\d){{1,2}}"
    rf"|{MONTH} \d\d?,? \d{{4}})(,?[ T]\d\d?:\d\d[\d:.]*( ?[ap]m)? ?(z|utc|[-+][\d:]+)?)?$"
)
DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]")
LIST = r"^[\[(]\s*([-+]?[\d.]+([eE][-+]?\d+)?|(?i:nan|-?inf))[\s,;]"


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def as_text(cells: pa.Array) -> pa.Array:
    """Any plain column as strings, with blanks empty."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    elif pa.types.is_boolean(cells.type):
        cells = pc.if_else(cells, "True", "False")
    return pc.fill_null(cells if is_text(cells) else pc.cast(cells, pa.large_string()), "")


def distinct(cells: pa.Array) -> tuple[list[str], Array]:
    """The different values, and each row's index among them."""
    encoded = pa.chunked_array(pc.dictionary_encode(cells)).combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def filled(cells: pa.Array) -> pa.Array:
    """Trimmed text, with null for every way of writing a blank."""
    trimmed = pc.utf8_trim_whitespace(as_text(cells))
    return pc.if_else(pc.is_in(pc.utf8_lower(trimmed), BLANKS.cast(trimmed.type)), None, trimmed)


def probe(cells: pa.Array) -> pa.Array:
    """Filled cells from all over a column: enough to tell its type."""
    # A mask, since picking by index would first join the column's chunks.
    spread = np.zeros(len(cells), bool)
    spread[np.linspace(0, len(cells) - 1, min(len(cells), PROBE_CELLS)).astype(int)] = True
    found = filled(cells.filter(spread)).drop_null()
    return found if len(found) > PROBE_CELLS / 10 else filled(cells).drop_null()[:PROBE_CELLS]


def share(cells: pa.Array, pattern: str) -> float:
    return pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0.0


def _bare(cells: pa.Array) -> pa.Array:
    cells = pc.replace_substring(pc.replace_substring_regex(cells, DECORATION, ""), "\u2212", "-")
    return pc.replace_substring_regex(cells, r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2")


def notation_shares(sample: pa.Array) -> dict[str, float]:
    """For each decimal mark, the share of cells that are numbers with it."""
    bare = _bare(sample)
    return {mark: share(bare, pattern) for mark, pattern in NOTATIONS.items()}


def to_numbers(cells: pa.Array, mark: str = ".") -> Array:
    """float64, with NaN where a cell is blank or no number."""
    if not is_text(cells):
        return pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if mark == ".":
        for tidy in (lambda cells: cells, filled):
            try:
                return pc.cast(tidy(cells), pa.float64()).to_numpy(zero_copy_only=False)
            except pa.ArrowInvalid:
                continue
    bare = _bare(filled(cells))
    bare = pc.if_else(pc.match_substring_regex(bare, NOTATIONS[mark]), bare, None)
    plain = pc.replace_substring(pc.replace_substring(bare, "," if mark == "." else ".", ""), ",", ".")
    return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False)


def to_days(cells: pa.Array, order: str | None, where: str) -> Array:
    """Dates as days since 1970, however they are spelled."""
    import pandas as pd

    spellings, codes = distinct(pc.fill_null(filled(cells), ""))
    pairs = [(text, int(m[1]), int(m[2])) for text in spellings if (m := DAY_OR_MONTH_FIRST.match(text))]
    day_first, month_first = any(a > 12 for _, a, _ in pairs), any(b > 12 for _, _, b in pairs)
    unclear = next((text for text, a, b in pairs if a != b and max(a, b) <= 12), None)
    if order is None and unclear and day_first == month_first:
        raise InputError(
            f"{where} has dates such as {unclear!r}, where the day or the month could come first. "
            "Pass --date-order dmy or --date-order mdy."
        )
    texts = pd.Series(spellings)
    stamps = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    rest = stamps.isna()
    with warnings.catch_warnings(action="ignore"):
        others = pd.to_datetime(
            texts[rest],
            format="mixed",
            dayfirst=order == "dmy" if order else day_first,
            errors="coerce",
            utc=True,
        )
    stamps[rest] = others.dt.as_unit("us")
    return (stamps - pd.Timestamp(0, tz="UTC").as_unit("us")).dt.total_seconds().to_numpy()[codes] / DAY_SECONDS


def to_vectors(cells: pa.Array, where: str) -> Array:
    """Lists of numbers, or their text such as `[0.1, 0.2]`, as one float32 matrix."""
    if is_text(cells):
        cells = pc.split_pattern_regex(pc.utf8_trim(cells, "[]() \n\r\t,"), r"[\s,;]+")
    widths = pc.fill_null(pc.list_value_length(cells), 0).to_numpy()
    usual = int(np.median(widths))
    if (odd := np.flatnonzero(widths != usual)).size:
        raise InputError(f"{where}, row {odd[0]}: the list does not have the {usual} numbers that others have.")
    values = pc.list_flatten(cells)
    try:
        numbers = pc.cast(values, pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        numbers = to_numbers(values).astype(np.float32)
    return require_finite(numbers.reshape(len(cells), usual), where)


def require_finite(values: Array, where: str) -> Array:
    # A sum finds the rows without a second array of the same size.
    with np.errstate(invalid="ignore"):
        totals = values.reshape(len(values), -1).sum(1, dtype=np.float64)
    if (bad := np.flatnonzero(~np.isfinite(totals))).size:
        raise InputError(
            f"{where}, row {bad[0]}: a value is NaN, infinite or no number ({bad.size:,} such rows). "
            "Mend or remove those rows."
        )
    return values
