"""Results in words, for standard output."""

import json
import sys
from collections.abc import Iterator
from functools import singledispatch

from noisecli.cli.progress import printable
from noisecli.report.files import as_texts, print_csv
from noisecli.workflows import results

STOPS = {
    "threshold": "the loss reached Theorem 1's threshold",
    "plateau": "the loss reached its plateau",
    "validation": "held-out accuracy stopped rising",
    "accuracy": "training accuracy passed eps",
    "epochs": "the limit on epochs was reached",
}
RATE_SOURCES = {
    "given": "as given",
    "audit": "by an audit",
    "plateau": "by the plateau; estimate-noise reads it better",
}
Lines = Iterator[tuple[str, object]]


def show(result: results.Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    elif isinstance(result, results.Prediction) and not result.out:
        columns = as_texts(result.table)
        if sys.stdout.isatty():
            columns = {name: list(map(printable, cells)) for name, cells in columns.items()}
        print_csv(sys.stdout, columns)
        print(_summary(result), file=sys.stderr)
    else:
        print(_summary(result))
    sys.stdout.flush()


def _summary(result: results.Result) -> str:
    lines = list(_lines(result))
    width = max(len(name) for name, _ in lines)
    return "\n".join(f"{name:<{width}}  {printable(str(text))}" for name, text in lines)


def _rate(noise_rate: float) -> str:
    return f"{noise_rate:.1%} (clean rate eps {1 - noise_rate:.3f})"


def _data(result: results.DataResult) -> Lines:
    if result.rows is not None:
        extras = [f", {count:,} {what}" for what in ("unlabelled", "skipped") if (count := getattr(result, what))]
        yield "Data", f"{result.rows:,} rows in {len(result.classes or ()):,} classes{''.join(extras)}"


@singledispatch
def _lines(result: results.Result) -> Lines:
    raise NotImplementedError


@_lines.register
def _(result: results.Corruption) -> Lines:
    yield from _data(result)
    yield "Changed", f"{result.changed:,} labels"
    yield "Noise rate", _rate(result.noise_rate)
    yield "Copy", result.out
    if result.labels:
        yield "Its labels", result.labels
    yield "True labels", result.truth


@_lines.register
def _(result: results.Training) -> Lines:
    yield from _data(result)
    method = "" if result.method in ("plain", "refit") else f", {result.method}"
    yield "Model", f"{result.model}, {result.loss} loss" + (f" at o = {result.o:g}" if result.o else "") + method
    if result.noise_rate is not None:
        yield "Noise rate", f"{_rate(result.noise_rate)}, {RATE_SOURCES[result.rate_source or 'given']}"
    if result.threshold is not None:
        yield "Threshold", f"{result.threshold:.4f}"
    yield "Stopped", f"after epoch {result.epochs_run}: {STOPS[result.stop_reason]}"
    if result.refit_epochs:
        yield "Refitted", f"for {result.refit_epochs} more epochs, on audited labels"
    yield "Time", f"{result.train_seconds:.1f} s in training steps, on {result.device}"
    if result.test_accuracy is not None:
        yield "Test accuracy", f"{result.test_accuracy:.2%}"
    yield "Run", result.run


@_lines.register
def _(result: results.Prediction) -> Lines:
    yield "Predicted", f"{result.rows:,} rows, abstaining on {result.abstained:,}"
    if result.accuracy is not None:
        yield "Accuracy", f"{result.accuracy:.2%}"
    if result.abstained and result.covered_accuracy is not None:
        yield "Where it answered", f"{result.covered_accuracy:.2%}"
    if result.out:
        yield "Predictions", result.out


@_lines.register
def _(result: results.Tuning) -> Lines:
    yield from _data(result)
    yield "Critical o", f"{result.o_critical:g}, from {len(result.trials)} trials with no warm-up"
    yield "Train with", f"--o {result.o:g}"


@_lines.register
def _estimate(result: results.Estimate) -> Lines:
    yield from _data(result)
    yield "Noise rate", "unknown" if result.noise_rate is None else _rate(result.noise_rate)
    if result.noise_rate is not None and result.interval[0] < result.interval[1]:
        yield "Interval", "{:.1%} to {:.1%}".format(*result.interval)
    if plateau := result.plateau:
        yield (
            "Theorem 1",
            f"a plateau of {plateau.loss:.4f} at o = {plateau.o:g} reads as {plateau.noise_rate:.1%}",
        )
    if review := result.review:
        yield "Review", "{answered} rows answered: {wrong} wrong, {unsure} unsure".format(**review)
    yield "Verdict", f"{result.verdict}. {result.reason}"
    if result.caveat and result.rows:
        yield "Caveat", result.caveat


@_lines.register
def _(result: results.Audit) -> Lines:
    yield from _estimate(result)
    yield (
        "Suspects",
        f"{result.suspects:,}" + (f", of which {result.no_class:,} fit no class" if result.no_class else ""),
    )
    if worst := sorted((row for row in result.per_class if row["suspects"]), key=lambda row: -(row["noise_rate"] or 0)):
        yield (
            "Worst",
            ", ".join(f"{row['class'][:40]} ({row['noise_rate'] or 0:.0%} wrong)" for row in worst[:3]),
        )
    if result.truth:
        yield (
            "By truth",
            ", ".join(f"{name} {value:.3f}" for name, value in result.truth.items() if value is not None),
        )
    yield "Report", result.report


@_lines.register
def _(result: results.Cleaning) -> Lines:
    yield (
        "Rows",
        f"{result.rows:,} of {result.input_rows:,} kept: {result.dropped:,} dropped, {result.relabelled:,} relabelled",
    )
    if result.left:
        yield "Left alone", f"{result.left:,} suspects with no likely class"
    yield "Copy", result.out
    if result.labels:
        yield "Its labels", result.labels
    yield "Changes", result.changes


@_lines.register
def _(result: results.CacheState) -> Lines:
    yield "Folder", result.folder
    yield "Cleared" if result.cleared else "Holds", f"{result.files:,} files, {result.bytes / 1e6:,.1f} MB"
