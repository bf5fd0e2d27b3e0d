"""What the writer and the reader of review.csv agree on."""

import re
from dataclasses import dataclass
from typing import Self

UNSURE, NO_CLASS = "unsure", "none of these"
KEY_COLUMN = "sample_key"
# A spreadsheet runs a cell that starts like this, unless it is a plain number.
FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)\s*[-+=@'\t\r\uff0b\uff0d\uff1d\uff20]")


def as_cell(text: str) -> str:
    """Text that a spreadsheet shows as text."""
    return "'" + text if FORMULA.match(text) else text


@dataclass(frozen=True)
class SampleKey:
    """All that is needed to weigh a reviewed row. Its place finds it even if a spreadsheet rewrites its id."""

    fingerprint: str
    position: int
    stratum: int
    sizes: tuple[int, ...]

    def __str__(self) -> str:
        return f"v1_{self.fingerprint}_{self.position}_{self.stratum}_{'.'.join(map(str, self.sizes))}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := re.fullmatch(r"v1_(\w{16})_(\d{1,12})_(\d\d?)_(\d{1,12}(?:\.\d{1,12})*)", text.strip())):
            return None
        sizes = tuple(map(int, found[4].split(".")))
        return cls(found[1], int(found[2]), int(found[3]), sizes) if int(found[3]) < len(sizes) else None
