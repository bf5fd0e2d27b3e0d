"""Measure, find and train through wrong labels.

Each command is a function. It takes DATA, then the command's flags as keywords (`noise_rate=0.2`), and
returns a result with the JSON keys as attributes. `on` is called with each step of progress. Faults are
raised as InputError or RunError. A workflow is imported when it is called, since torch is slow to load.
"""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from noisecli import config
from noisecli.errors import InputError, NoiseError, RunError
from noisecli.records import Listener, Notebook, ignore

if TYPE_CHECKING:
    from noisecli.workflows import results

__all__ = [
    "InputError",
    "NoiseError",
    "RunError",
    "audit",
    "cache",
    "clean",
    "corrupt",
    "estimate_noise",
    "predict",
    "train",
    "tune_o",
]


def _run(name: str, options: config.Options, on: Listener, *arguments: Any) -> Any:
    notebook = Notebook(on)
    result = getattr(import_module(f"noisecli.workflows.{name}"), name)(*arguments, options, notebook)
    return replace(result, notes=notebook.notes)


def corrupt(data: Any, *, on: Listener = ignore, **options: Any) -> results.Corruption:
    """Write a copy of DATA with a known share of wrong labels."""
    return _run("corrupt", config.CorruptOptions.parse(options), on, data)


def train(data: Any, *, on: Listener = ignore, **options: Any) -> results.Training:
    """Train a classifier that withstands wrong labels, and stop before it memorises them."""
    return _run("train", config.TrainOptions.parse(options), on, data)


def predict(run: Any, data: Any, *, on: Listener = ignore, **options: Any) -> results.Prediction:
    """Apply a trained model, abstaining where it is unsure."""
    return _run("predict", config.PredictOptions.parse(options), on, run, data)


def estimate_noise(data: Any = None, *, on: Listener = ignore, **options: Any) -> results.Estimate:
    """Say what share of the labels is wrong."""
    return _run("estimate_noise", config.EstimateOptions.parse(options), on, data)


def audit(data: Any = None, *, on: Listener = ignore, **options: Any) -> results.Audit:
    """Say how many labels are wrong, which ones, and what they should be, and write a report."""
    return _run("audit", config.AuditOptions.parse(options), on, data)


def clean(data: Any, *, on: Listener = ignore, **options: Any) -> results.Cleaning:
    """Write a copy of DATA with an audit's suspects dropped or relabelled."""
    return _run("clean", config.CleanOptions.parse(options), on, data)


def tune_o(data: Any, *, on: Listener = ignore, **options: Any) -> results.Tuning:
    """Find the critical payoff o, and the one to train with."""
    return _run("tune_o", config.TuneOptions.parse(options), on, data)


def cache(*, on: Listener = ignore, **options: Any) -> results.CacheState:
    """Show where encoded features are kept, or clear them."""
    return _run("cache", config.CacheOptions.parse(options), on)
