"""Each fast path beside the plain code that it replaces, in one run."""

import tempfile

import numpy as np
import pandas as pd
import timm
import torch
from common import Bench, header, row, timed
from PIL import Image
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.preprocessing import normalize
from torch import nn
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from noisecli.config import TrainOptions
from noisecli.features import image_encoder, text_encoder
from noisecli.hardware import pick_device
from noisecli.records import ignore
from noisecli.training.engine import Engine
from noisecli.training.objectives import Plain
from noisecli.training.plan import make_plan
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import load

DEVICE = pick_device("auto")


class TutorialImages(torch.utils.data.Dataset):
    """What torchvision's MNIST does for each row."""

    def __init__(self, x, y):
        self.x, self.y = x, y
        self.transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1307,), (0.3081,))])

    def __len__(self):
        return len(self.y)

    def __getitem__(self, row):
        return self.transform(Image.fromarray(self.x[row, ..., 0])), int(self.y[row])


def epoch(bench):
    dataset = load(bench.data / "mnist", TrainOptions(), ignore).dataset
    x, y = dataset.columns[0].values, dataset.labels
    model = nn.Sequential(
        nn.Conv2d(1, 20, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(20, 50, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(800, 500), nn.ReLU(), nn.Linear(500, 11),
    ).to(DEVICE)  # fmt: skip
    optimizer, loader = torch.optim.Adam(model.parameters()), DataLoader(TutorialImages(x, y), 128, shuffle=True)

    def tutorial():
        total = 0
        for images, labels in loader:
            optimizer.zero_grad()
            chances = model(images.to(DEVICE)).softmax(1)
            loss = -(chances.gather(1, labels.to(DEVICE)[:, None])[:, 0] + chances[:, -1] / 9.9).log().mean()
            loss.backward()
            optimizer.step()
            total += loss.item()

    engine = Engine(x, Plain(y, "gambler"), make_plan(TrainOptions(), x.shape, 10), DEVICE)
    turns = [(timed(tutorial)[0], timed(engine.train, engine.batches.shuffle(), 9.9)[0]) for _ in range(3)]
    plain, ours = np.median(turns, 0)
    header("DataLoader loop, s", "noisecli, with shifts and averaging, s", "ratio")
    row(plain, ours, plain / ours)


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
    Bench(__doc__, [epoch, photos, text, csv])
