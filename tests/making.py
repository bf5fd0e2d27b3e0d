"""Small data sets for the tests, and ways to look at files."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from noisecli.config import Reading
from noisecli.workflows.loading import load

TOPICS = {
    "food": ["pasta", "soup", "bread", "cheese", "salad", "curry", "cake", "rice"],
    "sport": ["football", "tennis", "rugby", "cricket", "hockey", "golf", "boxing", "rowing"],
}
FRAMES = ["we talked about {} and {} today", "is {} better than {} for you", "she likes {} but not {} at all"]


def blobs(rows=600, classes=4, width=8, gap=8.0, seed=0):
    """Gaussian classes whose centres are about `gap` deviations apart."""
    random = np.random.default_rng(seed)
    centres = np.linalg.qr(np.random.default_rng(0).normal(size=(max(width, classes),) * 2))[0][:classes, :width]
    y = np.arange(rows) % classes
    return (centres[y] * gap / 2**0.5 + random.normal(size=(rows, width))).astype(np.float32), y


def flipped(y, rate, pair=False, seed=1):
    random, classes = np.random.default_rng(seed), y.max() + 1
    wrong = random.permutation(len(y)) < round(rate * len(y))
    return np.where(wrong, (y + (1 if pair else random.integers(1, classes, len(y)))) % classes, y)


def save_blobs(name="d.npz", rate=0.0, pair=False, **shape):
    """Returns the true labels and the saved ones. The test split is clean."""
    x, y = blobs(**shape)
    x_test, y_test = blobs(**shape | {"seed": 9})
    np.savez(name, x_train=x, y_train=(noisy := flipped(y, rate, pair)), x_test=x_test, y_test=y_test)
    return y, noisy


def sentences(count=60, seed=0):
    random = np.random.default_rng(seed)
    topics = [list(TOPICS)[row % 2] for row in range(count)]
    return [random.choice(FRAMES).format(*random.choice(TOPICS[topic], 2, replace=False)) for topic in topics], topics


def picture(colour, seed=0, size=(80, 72)):
    speckle = np.random.default_rng(seed).integers(-25, 25, (size[1], size[0], 3))
    return Image.fromarray((np.array(Image.new("RGB", size, colour)) + speckle).clip(0, 255).astype(np.uint8))


def save_pictures(root, count=6, classes=("red", "blue"), suffix=".jpg"):
    for index, name in enumerate(classes):
        Path(root, name).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            seed = [index, number, *str(root).encode()]
            picture(("red", "blue", "green")[index], seed).save(Path(root, name, f"{number:03}{suffix}"))


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def write_rows(name, columns):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return name


def rows_of(name):
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def read(data, notes=None, **options):
    """The training split, as every command reads it."""
    return load(data, Reading.parse(options), lambda note: notes is not None and notes.append(note.text)).dataset


def labels_of(data, **options):
    dataset = read(data, **options)
    return dataset.spell(dataset.labels).tolist()


def contents(dataset):
    columns = [(column.name.lower(), column.kind, str(column.values.tolist())) for column in dataset.columns]
    return dataset.ids.tolist(), dataset.spell(dataset.labels).tolist(), columns
