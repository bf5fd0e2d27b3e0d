"""A run treats new rows as it treated its own."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from making import blobs, rows_of, save_blobs, save_pictures, sentences, write

STORED = Path(__file__).parent / "stored"


def save_table(name, seed):
    x, y = blobs(300, 3, 3, gap=4, seed=seed)
    texts, _ = sentences(300, seed)
    frame = pd.DataFrame({"note": texts, "p": x[:, 0], "q": x[:, 1] * 1000, "r": np.where(x[:, 2] > 0, "up", "down")})
    write(name, frame.assign(kind=np.array(["a", "01", "None"])[y]).to_csv(index=False))


def test_a_saved_run_repeats_its_test_accuracy_on_a_mixed_table(cli):
    save_table("d/train.csv", 0)
    save_table("d/test.csv", 1)
    run = cli.json("train d --label-column kind --feature-column * --encoder none --epochs 20 --out run")
    assert cli.json("predict run d --out p.csv")["accuracy"] == run["test_accuracy"] > 0.5
    new = pd.read_csv("d/test.csv", dtype=str)[["r", "q", "p", "note"]]
    printed = cli("predict run", write("new.csv", new[:5].to_csv(index=False, sep=";"))).out
    assert printed.splitlines()[0] == "id,prediction,confidence,abstained"
    predictions = [
        [row["prediction"] for row in rows] for rows in (csv.DictReader(printed.splitlines()), rows_of("p.csv")[:5])
    ]
    assert predictions[0] == predictions[1]
    assert "'q'" in cli.error("predict run", write("less.csv", new.drop(columns="q").to_csv(index=False)))


@pytest.mark.parametrize("encoder", ["none", "auto"])
def test_unlabelled_photos_are_predicted(cli, encoder):
    save_pictures("d", 10)
    save_pictures("new", 2, ["red"], ".png")
    cli.json("train d --epochs 12 --out run --encoder", encoder)
    result = cli.json("predict run new/red")
    assert ([row["prediction"] for row in result["predictions"]], result["accuracy"]) == (["red", "red"], None)
    save_blobs()
    assert "image data" in cli.error("predict run d.npz")


@pytest.mark.parametrize("loss", ["gambler", "ce"])
def test_abstaining_raises_accuracy(cli, loss):
    save_blobs(rows=2000, gap=3)
    cli.json(f"train d.npz --out run --loss {loss}" + " --o 2.5" * (loss == "gambler"))
    result = cli.json("predict run d.npz --coverage 0.6 --out p.csv")
    assert result["abstained"] == sum(row["abstained"] == "true" for row in rows_of("p.csv")) == 800
    assert result["covered_accuracy"] > result["accuracy"] + 0.05


def test_unfinished_damaged_and_newer_runs_are_refused(cli):
    save_blobs()
    cli.json("train d.npz --epochs 2 --out run")
    write("run/weights.safetensors", "cut")
    assert "damaged" in cli.error("predict run d.npz")
    write("run/run.json", '{"format_version": 99}')
    assert "newer" in cli.error("predict run d.npz")
    Path("run/run.json").unlink()
    assert "not a finished run" in cli.error("predict run d.npz")


def test_format_1_still_opens(cli):
    """These files are as that format's first release wrote them. They are never written again."""
    assert cli.json("predict", STORED / "run-1", STORED / "plants.csv")["accuracy"] == pytest.approx(0.85, abs=0.02)
    result = cli.json("clean", STORED / "plants.csv", "--audit", STORED / "audit-1", "--out", "c.csv")
    assert result["dropped"] == len(rows_of(STORED / "audit-1" / "suspects.csv")) > 0
    reviewed = cli.json("estimate-noise", STORED / "plants.csv", "--reviewed", STORED / "audit-1" / "review.csv")
    assert reviewed["noise_rate"] == pytest.approx(0.15)
