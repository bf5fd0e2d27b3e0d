"""What every step of a recipe is handed while it works."""

from dataclasses import dataclass, field
from typing import Protocol

from noisecli.config import Encoding
from noisecli.features.images import Faults
from noisecli.records import Array, Dataset, Listener


@dataclass
class Context:
    options: Encoding
    on: Listener
    skip_bad: bool = False
    faults: Faults = field(default_factory=dict)


class Step(Protocol):
    """A dataclass of plain values and arrays, so that a run can store it."""

    def apply(self, dataset: Dataset, context: Context) -> Array: ...

    def describe(self) -> str: ...
