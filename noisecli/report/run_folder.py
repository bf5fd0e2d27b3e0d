"""A run on disk. docs/formats.md describes its files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from noisecli.errors import InputError
from noisecli.outputs import holds_only, staged
from noisecli.records import Epoch, Weights
from noisecli.report.curves import draw_curves
from noisecli.report.files import read_record, write_csv, write_record, write_text

FORMAT_VERSION = 1
# Each stage's history file. A recovery starts the main stage again.
STAGES = {"main": "history.csv", "recovery": "history.csv", "first-stage": "first-stage.csv", "refit": "refit.csv"}
CHECKPOINTS = {stage: f"checkpoint-{stage}.safetensors" for stage in STAGES}
# The record comes first, so that a folder being emptied stops looking whole at once.
FILES = (
    "run.json",
    "weights.safetensors",
    "features.safetensors",
    "curves.svg",
    *STAGES.values(),
    *CHECKPOINTS.values(),
    "config.yaml",
)


@dataclass(frozen=True)
class SavedRun:
    record: dict[str, Any]
    weights: Weights
    feature_arrays: Weights


def is_run_folder(folder: Path) -> bool:
    return (folder / "config.yaml").is_file() and holds_only(FILES)(folder)


def start_run(folder: Path, config: dict[str, Any]) -> None:
    for name in FILES:
        (folder / name).unlink(missing_ok=True)
    write_text(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load((folder / "config.yaml").read_bytes()))
    except (yaml.YAMLError, TypeError, ValueError):
        raise _damaged(folder, "its config.yaml cannot be read") from None


def _damaged(folder: Path, cause: object) -> InputError:
    return InputError(f"The run {folder} is damaged: {cause}. Restore it, or train again.")


def write_checkpoint(folder: Path, stage: str, state: Weights, history: Sequence[Epoch], fingerprint: str) -> None:
    with staged(folder / CHECKPOINTS[stage]) as draft:
        draft.write_bytes(save(state, {"history": json.dumps(list(map(vars, history))), "fingerprint": fingerprint}))


def open_checkpoint(folder: Path, stage: str, fingerprint: str) -> tuple[Weights, list[Epoch]] | None:
    if not (path := folder / CHECKPOINTS[stage]).exists():
        return None
    try:
        with safe_open(path, "numpy") as file:
            notes = file.metadata()
        state = load(path.read_bytes())
    except SafetensorError as error:
        raise _damaged(folder, error) from None
    if notes["fingerprint"] != fingerprint:
        raise InputError(f"{folder} was begun on other rows or labels. Pass those, or start a new run.")
    return state, [Epoch(**epoch) for epoch in json.loads(notes["history"])]


def write_history(path: Path, history: Sequence[Epoch]) -> None:
    columns = {field.name: [getattr(epoch, field.name) for epoch in history] for field in fields(Epoch)}
    del columns["eps"], columns["flat"], columns["rebound"]
    columns["warmup"] = [str(warming).lower() for warming in columns["warmup"]]
    write_csv(path, columns)


def finish_run(folder: Path, run: SavedRun, history: Sequence[Epoch]) -> None:
    for name, arrays in (("weights", run.weights), ("features", run.feature_arrays)):
        with staged(folder / f"{name}.safetensors") as draft:
            draft.write_bytes(save(arrays))
    draw_curves(folder / "curves.svg", history)
    write_record(folder / "run.json", FORMAT_VERSION, run.record)
    for name in CHECKPOINTS.values():
        (folder / name).unlink(missing_ok=True)


def open_run(folder: Path) -> SavedRun:
    record = read_record(folder / "run.json", FORMAT_VERSION, "run")
    try:
        weights, arrays = (load((folder / f"{name}.safetensors").read_bytes()) for name in ("weights", "features"))
    except (OSError, SafetensorError) as error:
        raise _damaged(folder, error) from None
    return SavedRun(record, weights, arrays)
