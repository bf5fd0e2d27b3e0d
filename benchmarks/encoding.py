"""Reading and encoding, beside the plain code that they replace, in one run."""

import tempfile

import numpy as np
import pandas as pd
import timm
import torch
from common import Bench, header, row, timed
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.preprocessing import normalize
from torch.utils.data import DataLoader
from torchvision import datasets

from noisecli.config import TrainOptions
from noisecli.features import image_encoder, text_encoder
from noisecli.hardware import pick_device
from noisecli.records import ignore
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import load

DEVICE = pick_device("auto")


def encoded(data, **settings):
    with tempfile.TemporaryDirectory() as empty:
        options = TrainOptions(cache_dir=empty, **settings)
        return featurise([load(data, options, ignore).dataset], options, False, ignore)[0].x


def probe(x, y):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=5 if len(y) < 1000 else 1, random_state=0)
    return cross_val_score(LogisticRegression(C=10, max_iter=300), normalize(x - x.mean(0)), y, cv=folds).mean()


def photos(bench):
    def plain(folder):
        model = timm.create_model(f"hf-hub:{image_encoder.DEFAULT}", pretrained=True, num_classes=0, img_size=224)
        settings = timm.data.resolve_model_data_config(model) | {"input_size": (3, 224, 224)}
        images, model = datasets.ImageFolder(folder, timm.data.create_transform(**settings)), model.eval().to(DEVICE)
        with torch.no_grad():
            return torch.cat(
                [model(batch.to(DEVICE)).cpu() for batch, _ in DataLoader(images, 32)]
            ).numpy(), images.targets

    folder = bench.data / "photos"
    encoded(folder, image_size=28)  # so that neither side pays for the download
    seconds, (x, y) = timed(plain, folder)
    header("encoder, with its loading", "images/s", "ratio", "probe accuracy")
    row("timm, fp32, 224 pixels", len(y) / seconds, 1.0, probe(x, y))
    for side in (112, 126, 140, 168):
        ours, x = timed(encoded, folder, image_size=side)
        row(f"noisecli, {side} pixels", len(y) / ours, seconds / ours, probe(x, y))


def text(bench):
    header("data", "rows", "encode(), rows/s", "noisecli, rows/s", "ratio", "its accuracy", "ours")
    SentenceTransformer(text_encoder.DEFAULT)
    for name, file, rows in (("banking77", "data.csv", 5000), ("newsgroups", "train.csv", 800)):
        frame = pd.read_csv(bench.data / name / file).sample(rows, random_state=0)
        plain, theirs = timed(
            lambda texts: SentenceTransformer(text_encoder.DEFAULT).encode(texts), list(frame["text"])
        )
        ours, x = timed(encoded, frame)
        row(
            name, rows, rows / plain, rows / ours, plain / ours, probe(theirs, frame["label"]), probe(x, frame["label"])
        )


def csv(bench):
    header("1,000,000 rows like", "pandas.read_csv, s", "noisecli, s", "ratio of times")
    for name in ("adult", "dry_bean", "banking77"):
        path = bench.scratch / f"million-{name}.csv"
        if not path.exists():
            frame = pd.read_csv(bench.data / name / "data.csv", dtype=str)
            frame.sample(1_000_000, replace=True, random_state=0).to_csv(path, index=False)
        turns = [(timed(pd.read_csv, path)[0], timed(load, path, TrainOptions(), ignore)[0]) for _ in range(3)]
        plain, ours = np.median(turns, 0)
        row(name, plain, ours, ours / plain)


if __name__ == "__main__":
    Bench(__doc__, [photos, text, csv])
