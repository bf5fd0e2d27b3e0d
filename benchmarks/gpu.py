"""What a GPU changes. It needs no download: MNIST is used if it is in the data folder, and generated digits if not."""

from unittest.mock import patch

import generated
import numpy as np
import timm
from common import Bench, header, row, timed
from encoding import encoded
from timm.models._hub import save_for_hf

import noisecli
from noisecli.workflows import tune_o


def digits(bench):
    if (bench.data / "mnist").exists():
        noisecli.corrupt(bench.data / "mnist", rate=0.5, out=bench.scratch / "labels.csv", force=True)
        return {"data": bench.data / "mnist", "labels": bench.scratch / "labels.csv"}
    images, truth = generated.digits(60_000)
    np.savez(bench.scratch / "clean.npz", x=images, y=truth)
    noisecli.corrupt(bench.scratch / "clean.npz", rate=0.5, out=bench.scratch / "digits.npz", force=True)
    return {"data": bench.scratch / "digits.npz"}


def to_the_stop(bench):
    """The first run also pays for loading cuDNN's kernels."""
    paper = {"warmup": 0, "augment": False, "average": False, "stop": "aes"}
    settings = [("first in its process", paper), ("the paper's AES", paper), ("with warm-up and shifts", {})]
    data = digits(bench) | {"loss": "gambler", "eps": 0.5, "out": bench.scratch / "run", "force": True}
    header(f"{data['data'].name}, r = 0.5", "epochs", "training, s", "the whole call, s", "test accuracy")
    for name, options in settings:
        seconds, run = timed(noisecli.train, **data, **options)
        row(name, run.epochs_run, run.train_seconds, seconds, str(run.test_accuracy))


def trials(bench):
    data = digits(bench)
    header("tune-o, trials side by side", "seconds", "trials", "critical o")
    for lanes in (1, tune_o.GPU_LANES):
        with patch.object(tune_o, "GPU_LANES", lanes):
            seconds, found = min((timed(noisecli.tune_o, **data) for _ in range(3)), key=lambda each: each[0])
        row(lanes, seconds, len(found.trials), found.o_critical)


def audit(bench):
    header("estimate-noise, 20% wrong", "device", "seconds", "rate read")
    for rows, width, devices in ((50_000, 768, ("cuda", "cuda", "cpu")), (1_000_000, 384, ("cuda",))):
        x, labels, _ = generated.embeddings(bench.scratch, rows, width, 10)
        for device in devices:
            seconds, result = timed(noisecli.estimate_noise, x, labels=labels, device=device)
            row(f"{rows:,} x {width}", device, seconds, result.noise_rate)


def photos(bench):
    """The default encoder's layers with random weights, which take as long."""
    model = timm.create_model("vit_small_patch14_dinov2.lvd142m")
    save_for_hf(model, str(bench.scratch / "encoder"), safe_serialization=True)
    folder = generated.photos(bench.scratch / "photos", 5000)
    header("5,000 JPEGs", "images/s, with the encoder's loading")
    for device in ("cuda", "cpu"):
        row(device, 5000 / timed(encoded, folder, encoder=str(bench.scratch / "encoder"), device=device)[0])


if __name__ == "__main__":
    Bench(__doc__, [to_the_stop, trials, audit, photos])
