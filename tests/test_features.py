"""The real encoders on a few rows, and their cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from making import save_pictures, sentences, write, write_rows

import noisecli
from noisecli.features import hub, image_encoder
from noisecli.features.cache import through_cache
from noisecli.records import Advance, ignore


def save_texts():
    Path("d").mkdir()
    for split, seed in (("train", 0), ("test", 1)):
        texts, topics = sentences(seed=seed)
        write_rows(f"d/{split}.csv", {"text": texts, "label": topics})


@pytest.mark.parametrize(("encoder", "words"), [("auto", "dinov2"), ("resnet18.a1_in1k", "resnet18")])
def test_photos_are_encoded(cli, encoder, words):
    save_pictures("d/train")
    save_pictures("d/test", 2)
    result = cli.json("train d --encoder", encoder)
    assert words in result["features"]
    assert result["test_accuracy"] == 1


@pytest.mark.parametrize(("encoder", "words"), [("auto", "MiniLM"), ("none", "TF-IDF")])
def test_text_is_encoded(cli, encoder, words):
    save_texts()
    result = cli.json("train d --encoder", encoder)
    assert words in result["features"]
    assert result["test_accuracy"] > 0.95


def test_a_local_folder_is_an_encoder(cli):
    save_pictures("d")
    Path("mine").mkdir()
    for name in ("config.json", hub.WEIGHTS):
        shutil.copyfile(hub.fetch(image_encoder.DEFAULT, name), f"mine/{name}")
    assert "mine" in cli.json("train d --encoder mine --epochs 2")["features"]


def test_mixed_columns_are_joined(cli):
    texts, topics = sentences()
    write_rows("d.csv", {"text": texts, "size": np.arange(60) % 7, "shop": "xyz" * 20, "label": topics})
    features = cli.json("train d.csv --feature-column * --encoder none --epochs 2")["features"]
    assert all(words in features for words in ("TF-IDF", "1 number column", "1 category column"))


def test_the_share_of_text_cut_short_is_reported_even_from_the_cache(cli):
    texts, topics = sentences(9)
    write_rows("d.csv", {"text": [*texts, "soup " * 900], "label": [*topics, "food"]})
    for _ in range(2):
        assert "1 of 10 texts (10.0%)" in cli.json("train d.csv --epochs 2")["notes"][0]


@pytest.mark.parametrize(
    ("make", "library"), [(lambda: save_pictures("d"), "timm"), (save_texts, "sentence_transformers")]
)
def test_a_relabelled_copy_loads_no_encoder_and_needs_no_network(cli, make, library):
    make()
    cli.json("train d --epochs 2")
    cli.json("corrupt d --rate 0.2 --out noisy")
    script = f"import sys, noisecli; noisecli.train('noisy', epochs=2); assert {library!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"HF_HUB_OFFLINE": "1"}, check=True)


def test_a_missing_model_says_how_to_go_on():
    save_pictures("d")
    command = [sys.executable, "-m", "noisecli", "train", "d"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "no-models"}
    ended = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "--encoder none" in ended.stderr


def test_a_download_works_with_timeouts_of_decades():
    decades = dict.fromkeys(("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), "1500000000")
    script = "from noisecli.features import hub; print(hub.fetch('timm/resnet18.a1_in1k', 'config.json').read_text())"
    empty = os.environ | decades | {"HF_HUB_CACHE": "no-models"}
    assert "resnet18" in subprocess.check_output([sys.executable, "-c", script], env=empty, text=True)


def test_only_new_content_or_settings_are_encoded_again():
    def encoded(**options):
        events = []
        noisecli.train("d", epochs=2, on=events.append, **options)
        return max((event.total for event in events if isinstance(event, Advance)), default=0)

    save_pictures("d")
    assert [encoded(), encoded()] == [12, 0]
    save_pictures("other", 1)
    shutil.copyfile("other/red/000.jpg", "d/red/000.jpg")
    assert [encoded(), encoded(image_size=56)] == [1, 12]


def test_encoding_picks_up_where_it_was_interrupted():
    asked = []

    def encode(rows):
        asked.append(rows.tolist())
        for row in rows:
            if row == 2 and len(asked) == 1:
                raise KeyboardInterrupt
            yield np.array([row]), np.full((1, 3), row, np.float32)

    keys = [b"a", b"b", b"c", b"a", b"d"]
    with pytest.raises(KeyboardInterrupt):
        through_cache(Path("c.sqlite"), keys, encode, "", ignore)
    assert through_cache(Path("c.sqlite"), keys, encode, "", ignore)[:, 0].tolist() == [0, 1, 2, 0, 4]
    assert asked == [[0, 1, 2, 4], [2, 4]]


def test_the_cache_can_be_found_and_cleared_without_touching_other_files(cli):
    save_pictures("d", 2)
    cli.json("train d --epochs 2")
    write("cache/features/mine.txt", "keep")
    assert cli.json("cache")["files"] == 1
    assert cli.json("cache --clear")["folder"] == str(Path("cache").resolve())
    assert [path.name for path in Path("cache/features").iterdir()] == ["mine.txt"]
