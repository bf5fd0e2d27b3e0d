"""What each column of a table is, and its values as a model takes them."""

import re
import unicodedata
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisecli.data import cells
from noisecli.data.folders import IMAGE_SUFFIXES
from noisecli.data.source import Request
from noisecli.data.table import Table
from noisecli.errors import InputError
from noisecli.records import Array, Column, Kind

IMAGE_PATH = rf"(?i)^[^\n]*({'|'.join(re.escape(suffix) for suffix in IMAGE_SUFFIXES)})$"
# A column of words with no more different values than this is a category.
FEW_VALUES = 50
# Scripts without spaces count a word for every two characters.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|\S+?(\s|$)"


class Columns:
    """Typed access to one table."""

    def __init__(self, table: Table, folder: Path, request: Request) -> None:
        self.table, self.folder, self.request = table, folder, request
        self._samples: dict[str, pa.Array] = {}
        self._shares: dict[str, dict[str, float]] = {}

    def sample(self, name: str) -> pa.Array:
        if name not in self._samples:
            self._samples[name] = cells.probe(self.table.columns[name])
        return self._samples[name]

    def notations(self, name: str) -> dict[str, float]:
        if name not in self._shares:
            self._shares[name] = cells.notation_shares(self.sample(name))
        return self._shares[name]

    def words(self, name: str) -> float:
        """The mean length of a column's cells, in words."""
        return pc.mean(pc.count_substring_regex(pc.utf8_slice_codeunits(self.sample(name), 0, 300), WORD)).as_py() or 0

    def kind(self, name: str) -> Kind | None:
        """None for a column that no model can use."""
        held = self.table.columns[name].type
        if pa.types.is_nested(held):
            item = getattr(held, "value_type", pa.null())
            return "vector" if pa.types.is_floating(item) or pa.types.is_integer(item) else None
        if pa.types.is_binary(held) or pa.types.is_large_binary(held):
            return None
        if pa.types.is_integer(held) or pa.types.is_floating(held) or pa.types.is_decimal(held):
            return "number"
        sample = self.sample(name)
        if self._is_date(name) or max(self.notations(name).values()) >= cells.TYPE_SHARE:
            return "number"
        if cells.share(sample, cells.LIST) >= cells.TYPE_SHARE:
            return "vector"
        if cells.share(sample, IMAGE_PATH) >= cells.TYPE_SHARE and cells.share(sample, "^https?://") < 0.5:
            return "image"
        varied = len(pc.unique(sample)) > min(FEW_VALUES, len(sample) / 2)
        return "text" if self.words(name) >= (2 if varied else 8) else "category"

    def read(self, name: str, kind: Kind) -> Column:
        raw, where = self.table.columns[name], f"{self.table.name}, column {name!r}"
        if kind == "vector":
            if self.kind(name) != "vector":
                raise InputError(f"{where} should hold lists of numbers, as it does in the training data.")
            return Column(name, kind, cells.to_vectors(raw, where))
        if pa.types.is_nested(raw.type):
            raise InputError(f"{where} holds nested values, and should hold one {kind} in each row.")
        if kind == "number":
            return Column(name, kind, self._numbers(name, where))
        if kind == "category":
            spellings, codes = cells.distinct(cells.as_text(raw))
            spellings = [unicodedata.normalize("NFKC", spelling) for spelling in spellings]
            tidy = pc.fill_null(pc.utf8_lower(cells.filled(pa.array(spellings, pa.string()))), "")
            return Column(name, kind, tidy.to_numpy(zero_copy_only=False)[codes])
        texts = pc.utf8_trim_whitespace(cells.as_text(raw)).to_numpy(zero_copy_only=False)
        return Column(name, kind, self._paths(texts) if kind == "image" else texts)

    def _is_date(self, name: str) -> bool:
        return cells.share(self.sample(name), cells.DATE) >= cells.TYPE_SHARE

    def _numbers(self, name: str, where: str) -> Array:
        raw = self.table.columns[name]
        if pa.types.is_temporal(raw.type) or (cells.is_text(raw) and self._is_date(name)):
            values = cells.to_days(raw, self.request.options.date_order, where)
        else:
            values = cells.to_numbers(raw, self._decimal(name, where) if cells.is_text(raw) else ".")
        values = np.where(np.isfinite(values), values, np.nan)
        odd = cells.filled(raw.filter(np.isnan(values))).drop_null()
        if len(odd) > len(raw) / 2:
            raise InputError(f"{where} should hold numbers, and holds values such as {odd[0].as_py()[:40]!r}.")
        if len(odd):
            self.request.note(f"{where}: {len(odd):,} cells such as {odd[0].as_py()[:40]!r} are read as blank.")
        return values

    def _decimal(self, name: str, where: str) -> str:
        if mark := self.request.options.decimal or self._evident_decimal(name):
            return mark
        unclear = self.sample(name).filter(pc.match_substring_regex(self.sample(name), r"[.,]"))
        if not len(unclear):
            whole = self.table.columns[name]  # the sample may have missed a rare mark
            unclear = whole.filter(pc.match_substring(whole, ","))[: cells.PROBE_CELLS]
            shares = cells.notation_shares(unclear)
            if shares["."] != shares[","] or not shares[","]:
                return "," if shares[","] > shares["."] else "."
        if mark := self._table_decimal:
            return mark
        if cells.share(unclear, ",") == 0 and self.table.decimal != ",":
            return "."
        # Where every cell has its one mark, the two readings differ by a scale, which no model sees.
        if cells.share(self.sample(name), r"^[^.,]*[.,][^.,]*$") == 1 or self.table.decimal == ".":
            return self.table.decimal or "."
        raise InputError(
            f"{where} has numbers such as {unclear[0].as_py()!r}, where the mark could be a decimal one or "
            "could group thousands. Pass --decimal . or --decimal , to say which is the decimal mark."
        )

    def _evident_decimal(self, name: str) -> str | None:
        shares = self.notations(name)
        best = max(shares, key=shares.__getitem__)
        return best if shares["."] != shares[","] and shares[best] >= cells.TYPE_SHARE else None

    @cached_property
    def _table_decimal(self) -> str | None:
        """The mark that the table's other columns show."""
        marks = {self._evident_decimal(name) for name, raw in self.table.columns.items() if cells.is_text(raw)}
        marks.discard(None)
        return marks.pop() if len(marks) == 1 else None

    def _paths(self, texts: Array) -> Array:
        """Paths start at --image-root, or else where most of them are found."""
        texts = np.array([text.replace("\\", "/") for text in texts], dtype=object)
        given = self.request.options.image_root
        roots = [given] if given else [self.folder, self.folder / "images", Path()]
        root = max(roots, key=lambda root: sum((root / text).is_file() for text in texts[:100]))
        return np.array([str(root / text) for text in texts], dtype=object)
