"""Data of any size that needs no download, with a fifth of its labels wrong."""

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.datasets import load_digits, make_classification

from noisecli.noise.corruption import Noise, corrupt_labels


def noisy(truth):
    return corrupt_labels(truth, Noise("symmetric", truth.max() + 1, 0.2), 0)[0]


def embeddings(folder, rows, width, classes):
    """Like an encoder's output: each class is a few clusters, and the variance falls off along the axes.

    Returns the paths of the rows, their labels and the truth.
    """
    random, paths = np.random.default_rng(0), [folder / f"{name}.npy" for name in ("x", "labels", "truth")]
    scales = (4 / np.arange(1, width + 1) ** 0.5).astype(np.float32)
    mixing = scales[:, None] * np.linalg.qr(random.standard_normal((width, width)))[0].astype(np.float32)
    centres = random.standard_normal((classes, 1, width)) + 0.7 * random.standard_normal((classes, 4, width))
    centres = (centres * 4.5 / width**0.5).astype(np.float32)
    truth = random.integers(classes, size=rows)
    x = np.lib.format.open_memmap(paths[0], "w+", np.float32, (rows, width))
    for part in np.array_split(np.arange(rows), 1 + rows // 50_000):
        around = centres[truth[part], random.integers(4, size=len(part))]
        x[part] = (around + random.standard_normal(around.shape, np.float32)) @ mixing
    x.flush()
    np.save(paths[1], noisy(truth))
    np.save(paths[2], truth)
    return paths


def digits(rows, side=28):
    """scikit-learn's digits, enlarged, turned and moved. Returns the images and their true labels."""
    random, source = np.random.default_rng(0), load_digits()
    large = [
        Image.fromarray((each * 15).astype(np.uint8)).resize((side, side), Image.BICUBIC) for each in source.images
    ]
    picks = random.integers(len(large), size=rows)
    moves = random.uniform(-side / 10, side / 10, (rows, 2)).tolist()
    turns = zip(picks, random.uniform(-20, 20, rows), moves, strict=True)
    images = [large[pick].rotate(angle, Image.BILINEAR, translate=move) for pick, angle, move in turns]
    return np.stack(images), source.target[picks]


def photos(folder, rows):
    """Coloured digits as JPEGs of 320 pixels, in a folder for each class."""
    images, truth = digits(rows, 32)
    tints = np.random.default_rng(0).uniform(0.3, 1, (rows, 3))
    for number, (image, tint, label) in enumerate(zip(images, tints, noisy(truth), strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        coloured = Image.fromarray((image[..., None] * tint).astype(np.uint8)).resize((320, 320), Image.BILINEAR)
        coloured.save(folder / str(label) / f"{number}.jpg")
    return folder


def table(rows):
    x, truth = make_classification(rows, 20, n_informative=10, n_classes=5, class_sep=2, flip_y=0, random_state=0)
    frame = pd.DataFrame(x.round(3)).add_prefix("x")
    for name in frame.columns[:4]:
        frame[name] = pd.qcut(frame[name], 6, labels=list("abcdef"))
    return frame.assign(label=noisy(truth))


def texts(rows):
    random = np.random.default_rng(0)
    topics = "card refund invoice payment fee/parcel courier address delay box/password login account code email"
    topics = [topic.split() for topic in topics.split("/")]
    common = "my the is was has not why when please help again today still with about from and new last wrong"
    truth = random.integers(len(topics), size=rows)
    words = (random.choice(common.split() + 3 * topics[topic], random.integers(8, 30)) for topic in truth)
    return pd.DataFrame({"text": list(map(" ".join, words)), "label": noisy(truth)})
