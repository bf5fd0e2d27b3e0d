"""What commands return. A field that is shown in a result's repr is also a key of its JSON."""

from dataclasses import asdict, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

from noisecli.records import Epoch, StopReason, Trial, Verdict


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(value) if value and isinstance(value[0], float | str) else [_plain(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    return str(value) if isinstance(value, Path) else value


@dataclass(frozen=True, kw_only=True)
class Result:
    notes: list[str] = field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return 0

    def to_dict(self) -> dict[str, Any]:
        shown = sorted((item for item in fields(self) if item.repr), key=lambda item: item.name == "notes")
        return {item.name: _plain(getattr(self, item.name)) for item in shown}


@dataclass(frozen=True, kw_only=True)
class DataResult(Result):
    """`rows` counts the labelled rows that were used. `skipped_ids` are those that --skip-bad left out."""

    rows: int | None = None
    classes: list[str] | None = None
    unlabelled: int = 0
    skipped: int = 0
    skipped_ids: list[str] = field(default_factory=list)
    features: str | None = None


@dataclass(frozen=True, kw_only=True)
class Corruption(DataResult):
    changed: int
    noise_rate: float
    eps: float
    out: Path
    truth: Path
    labels: Path | None


@dataclass(frozen=True, kw_only=True)
class Training(DataResult):
    """`history`, `epochs_run` and `stop_reason` are the main stage's. `train_seconds` counts every stage."""

    model: str
    loss: str
    method: str = "plain"
    o: float | None
    eps: float | None
    noise_rate: float | None
    rate_source: Literal["given", "audit", "plateau"] | None
    threshold: float | None
    epochs_run: int
    refit_epochs: int = 0
    stop_reason: StopReason
    test_accuracy: float | None
    train_seconds: float
    device: str
    run: Path
    history: list[Epoch] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Prediction(DataResult):
    """`covered_accuracy` leaves out the rows abstained on. `table` is the CSV, as a DataFrame."""

    abstained: int
    accuracy: float | None
    covered_accuracy: float | None
    out: Path | None
    table: Any = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """With no file to hold them, the predictions are part of it."""
        return super().to_dict() | ({} if self.out else {"predictions": self.table.to_dict("records")})


@dataclass(frozen=True, kw_only=True)
class Tuning(DataResult):
    o: float
    o_critical: float
    trials: list[Trial]


@dataclass(frozen=True)
class PlateauReading:
    loss: float
    o: float
    noise_rate: float


@dataclass(frozen=True, kw_only=True)
class Estimate(DataResult):
    noise_rate: float | None
    eps: float | None
    interval: tuple[float, float]
    verdict: Verdict
    reason: str
    max_noise: float | None
    gated: bool
    basis: Literal["model", "review"]
    caveat: str | None
    method: str
    plateau: PlateauReading | None
    review: dict[str, int] | None = None
    duplicates: dict[str, int] | None = None

    @property
    def exit_code(self) -> int:
        return int(self.gated and self.verdict != "ok")


@dataclass(frozen=True, kw_only=True)
class Audit(Estimate):
    """`transition[y][j]` is the chance that true class y is labelled j. `table` is rows.csv, as a DataFrame."""

    suspects: int
    no_class: int
    per_class: list[dict[str, Any]]
    transition: list[list[float]] | None
    truth: dict[str, float | None] | None
    audit: Path
    report: Path
    table: Any = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Cleaning(Result):
    """`rows` are those in the copy. `left` are the suspects that `relabel` was too unsure to change."""

    rows: int
    input_rows: int
    dropped: int
    relabelled: int
    left: int
    out: Path
    changes: Path
    labels: Path | None


@dataclass(frozen=True, kw_only=True)
class CacheState(Result):
    folder: Path
    files: int
    bytes: int
    cleared: bool
