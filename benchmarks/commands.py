"""Every command on every kind of data, at a usual size and at ten times that, as a process and from Python."""

import tempfile
from pathlib import Path

import generated
import numpy as np
from common import Bench, header, process, row, timed

import noisecli

COMMANDS = ("corrupt", "estimate-noise", "audit", "clean", "train", "predict", "tune-o")


def as_csv(frame, folder):
    frame.to_csv(folder / "data.csv", index=False)
    return folder / "data.csv"


def as_npz(x, labels, folder):
    np.savez(folder / "data.npz", x=x, y=labels)
    return folder / "data.npz"


def digits(folder, rows):
    images, truth = generated.digits(rows)
    return as_npz(images, generated.noisy(truth), folder)


KINDS = {
    "table": (10_000, lambda folder, rows: as_csv(generated.table(rows), folder)),
    "embeddings": (
        10_000,
        lambda folder, rows: as_npz(*map(np.load, generated.embeddings(folder, rows, 384, 10)[:2]), folder),
    ),
    "text": (2000, lambda folder, rows: as_csv(generated.texts(rows), folder)),
    "photos": (300, lambda folder, rows: generated.photos(folder / "data", rows)),
    "grey images": (3000, digits),
}


def as_process(command, *arguments, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return process("-m", "noisecli", command, *arguments, *flags, "--json", "--quiet")[0]


def from_python(command, *arguments, **options):
    return timed(getattr(noisecli, command.replace("-", "_")), *arguments, **options)[0]


def each_command(call, data, folder):
    """The cache starts empty, so the estimate pays for the encoding."""
    cache = {"cache_dir": folder / "cache"}
    return [
        call("corrupt", data, rate=0.1, out=folder / f"noisy{data.suffix}"),
        call("estimate-noise", data, **cache),
        call("audit", data, out=folder / "audit", **cache),
        call("clean", data, audit=folder / "audit", out=folder / f"cleaned{data.suffix}"),
        call("train", data, out=folder / "run", **cache),
        call("predict", folder / "run", data, out=folder / "predictions.csv", **cache),
        call("tune-o", data, **cache),
    ]


def every_command(bench):
    def measure(make, rows):
        data = make(Path(tempfile.mkdtemp(dir=bench.scratch)), rows)
        return [
            each_command(call, data, Path(tempfile.mkdtemp(dir=bench.scratch))) for call in (as_process, from_python)
        ]

    header("seconds, as a process / from Python", "rows", *COMMANDS)
    for kind, (usual, make) in KINDS.items():
        for rows in (usual, 10 * usual):
            times = bench.once(f"commands-{kind}-{rows}", measure, make, rows)
            row(kind, f"{rows:,}", *(f"{cli:.1f} / {api:.1f}" for cli, api in zip(*times, strict=True)))


if __name__ == "__main__":
    Bench(__doc__, [every_command])
