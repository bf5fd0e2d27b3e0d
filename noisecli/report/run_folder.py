"""A run on disk. docs/formats.md describes its files."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml
from safetensors import SafetensorError
from safetensors.numpy import load, save

from noisecli.errors import InputError
from noisecli.outputs import holds_only, staged
from noisecli.records import Array, Epoch
from noisecli.report.curves import draw_curves
from noisecli.report.files import read_record, write_csv, write_record, write_text

FORMAT_VERSION = 1
# The record comes first, so that a folder being emptied stops looking whole at once.
FILES = (
    "run.json",
    "weights.safetensors",
    "features.safetensors",
    "config.yaml",
    "history.csv",
    "curves.svg",
)


@dataclass(frozen=True)
class SavedRun:
    record: dict[str, Any]
    weights: dict[str, Array]
    feature_arrays: dict[str, Array]


def is_run_folder(folder: Path) -> bool:
    return holds_only(FILES)(folder) and (folder / "config.yaml").is_file()


def start_run(folder: Path, config: dict[str, Any]) -> None:
    for name in FILES:
        (folder / name).unlink(missing_ok=True)
    write_text(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def write_history(folder: Path, history: Sequence[Epoch]) -> None:
    columns = {field.name: [getattr(epoch, field.name) for epoch in history] for field in fields(Epoch)}
    del columns["eps"], columns["flat"], columns["rebound"]
    columns["warmup"] = [str(warming).lower() for warming in columns["warmup"]]
    write_csv(folder / "history.csv", columns)


def finish_run(folder: Path, run: SavedRun, history: Sequence[Epoch]) -> None:
    for name, arrays in (("weights", run.weights), ("features", run.feature_arrays)):
        with staged(folder / f"{name}.safetensors") as draft:
            draft.write_bytes(save(arrays))
    draw_curves(folder / "curves.svg", history)
    write_record(folder / "run.json", FORMAT_VERSION, run.record)


def open_run(folder: Path) -> SavedRun:
    record = read_record(folder / "run.json", FORMAT_VERSION, "run")
    try:
        weights, arrays = (load((folder / f"{name}.safetensors").read_bytes()) for name in ("weights", "features"))
    except (OSError, SafetensorError) as error:
        raise InputError(f"The run {folder} is damaged: {error}. Restore it, or train again.") from None
    return SavedRun(record, weights, arrays)
