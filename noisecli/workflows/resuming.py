"""`train --resume`: the options and the result of a run that was begun before."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from noisecli.config import Computing, TrainOptions
from noisecli.errors import InputError
from noisecli.report import run_folder
from noisecli.workflows.results import Training

# Where a run happens does not change what it is. Its data is recognised by content.
MAY_CHANGE = {"data", *(name.replace("_", "-") for name in Computing.model_fields.keys() - {"seed"})}


def resumed_options(data: Any, options: TrainOptions, folder: Path) -> tuple[Any, TrainOptions]:
    stored, given = run_folder.read_config(folder), options.to_config(data)
    for name in sorted({name.replace("_", "-") for name in options.model_fields_set} & given.keys() - MAY_CHANGE):
        if given[name] not in (stored.get(name), "auto"):
            was = f"--{name} {stored[name]}" if name in stored else f"no --{name}"
            raise InputError(f"{folder} was begun with {was}. Drop --{name} to resume it, or start a new run.")
    automatic = {name: stored[name] for name in given if given[name] == "auto" and name in stored.keys() - MAY_CHANGE}
    options = options.inheriting(stored, TrainOptions.model_fields).model_copy(update=automatic)
    return stored.get("data") if data is None else data, options


def finished_result(folder: Path) -> Training | None:
    if not (folder / "run.json").exists():
        return None
    record: dict[str, Any] = run_folder.open_run(folder).record | {"run": folder, "history": []}
    return Training(**{item.name: record[item.name] for item in fields(Training) if item.name in record})
