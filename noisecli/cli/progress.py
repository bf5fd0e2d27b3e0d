"""Progress on standard error: live on a terminal, and plain lines anywhere else."""

import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from noisecli.records import Advance, Epoch, Event, Note, Trial

# Control characters, and those that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
LOG_SECONDS = 10


def printable(text: str, lines: bool = False) -> str:
    """Users' text with nothing in it that a terminal would obey."""
    return UNPRINTABLE.sub(lambda found: found[0] if lines and found[0] == "\n" else ascii(found[0])[1:-1], text)


def _cells(event: Epoch | Trial) -> dict[str, str]:
    """A row of the table. A column whose value is None is not shown."""
    row: dict[str, tuple[Any, str]]
    if isinstance(event, Trial):
        row = {"o": (event.o, "g"), "steps": (event.steps, ","), "loss": (event.loss, ".4f")}
        row |= {
            "reserved": (event.reservation, ".4f"),
            "result": ("learned" if event.learned else "collapsed", ""),
        }
    else:
        row = {
            "epoch": (event.epoch, "d"),
            "o": (event.o, "g"),
            "loss": (event.loss, ".4f"),
            "threshold": ("warm-up", "") if event.warmup else (event.threshold, ".4f"),
            "stage": (event.stage, ""),
            "clean": (event.clean_loss, ".3f"),
            "corrupt": (event.corrupt_loss, ".3f"),
            "accuracy": (event.train_accuracy, ".1%"),
            "held-out": (event.validation_accuracy, ".1%"),
            "test": (event.test_accuracy, ".1%"),
            "rows/s": (event.rows_per_second, ",.0f"),
        }
    return {name: format(value, spec) for name, (value, spec) in row.items() if value is not None}


class Display:
    def __init__(self, quiet: bool) -> None:
        self.quiet, self.console = quiet, Console(stderr=True, markup=False, highlight=False, emoji=False)
        self.animated = sys.stderr.isatty() and not self.console.is_dumb_terminal
        self.live: Live | None = None
        self.showing: object = None
        self.rows: list[dict[str, str]] = []
        self.logged = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Note):
            if not (self.quiet and event.routine):
                self._stop()
                self._say(("" if event.routine else "Note: ") + printable(event.text, lines=True))
        elif self.quiet:
            return
        elif isinstance(event, Advance):
            self._advance(event)
        elif self.animated:
            self._show(type(event), self._table)
            self.rows.append(_cells(event))
        else:
            self._say("  ".join(f"{name} {cell}" for name, cell in _cells(event).items()))

    def _say(self, line: str) -> None:
        with suppress(BrokenPipeError):
            print(line, file=sys.stderr, flush=True)

    def _advance(self, event: Advance) -> None:
        if self.animated:
            if self.showing != event.task:
                self.bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=self.console)
                self.task = self.bar.add_task(event.task)
                self._show(event.task, lambda: self.bar)
            self.bar.update(self.task, completed=event.done, total=event.total)
        elif event.done == event.total or time.monotonic() > self.logged + LOG_SECONDS:
            self.logged = time.monotonic()
            self._say(f"{event.task}: {event.done:,} of {event.total:,}")

    def _show(self, subject: object, render: Callable[[], RenderableType]) -> None:
        if self.showing != subject:
            self._stop()
            self.showing, self.rows = subject, []
            self.live = Live(get_renderable=render, console=self.console, redirect_stdout=False)
            self.live.start()

    def _table(self) -> Table:
        """The latest rows that fit the screen."""
        rows = self.rows[-max(3, self.console.height - 4) :]
        names = max((list(row) for row in rows), key=len, default=[])
        table = Table(box=None, pad_edge=False, collapse_padding=True)
        for name in names:
            table.add_column(name, justify="right", no_wrap=True)
        for row in rows:
            style = {"gap": "green", "memorisation": "red"}.get(row.get("stage", ""))
            table.add_row(*(row.get(name, "") for name in names), style=style)
        return table

    def _stop(self) -> None:
        if self.live:
            self.live.stop()
        self.live = self.showing = None
