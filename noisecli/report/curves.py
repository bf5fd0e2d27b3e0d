"""The picture of a training history."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from noisecli.outputs import staged
from noisecli.records import Epoch

STAGE_COLOURS = {"fast": "#ffffff", "gap": "#e6f4ea", "memorisation": "#fdecea"}
PANELS = {
    "loss": {
        "loss": "all rows",
        "clean_loss": "clean rows",
        "corrupt_loss": "corrupt rows",
        "threshold": "threshold",
    },
    "accuracy": {
        "train_accuracy": "given labels",
        "validation_accuracy": "held-out labels",
        "test_accuracy": "test",
    },
}


def draw_curves(path: Path, history: Sequence[Epoch]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.14, top=0.9)
    for axes, (title, lines) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        for stage, group in groupby(history, lambda epoch: epoch.stage):
            numbers = [epoch.epoch for epoch in group]
            axes.axvspan(numbers[0] - 0.5, numbers[-1] + 0.5, color=STAGE_COLOURS[stage], linewidth=0)
            axes.text(numbers[0] - 0.5, 1.02, stage, transform=axes.get_xaxis_transform(), color="#555555")
        for field, label in lines.items():
            if points := [(epoch.epoch, value) for epoch in history if (value := getattr(epoch, field)) is not None]:
                axes.plot(*zip(*points, strict=True), "k--" if field == "threshold" else ".-", label=label)
        axes.set(xlabel="epoch", ylabel=title, xlim=(0.5, len(history) + 0.5))
        axes.locator_params(axis="x", integer=True)
        axes.legend(frameon=False, loc="best")
    # A fixed salt and no date, so that the same history gives the same file.
    with staged(path) as draft, rc_context({"svg.hashsalt": "noisecli", "svg.fonttype": "none"}):
        figure.savefig(draft, format="svg", metadata={"Date": None})
