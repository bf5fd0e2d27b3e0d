"""The docs' examples and the sample configs run, on generated data."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from making import blobs, flipped, rows_of, save_pictures, sentences, write, write_rows

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = ["corrupt", "estimate-noise", "audit", "clean", "tune-o", "train", "predict"]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands_in(page):
    lines = (line.removeprefix("$ ") for block in blocks(page, "(?:sh|console)") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("noisecli ")]


@pytest.fixture
def examples():
    x, y = blobs(400, 2, 4)
    noisy, names = flipped(y, 0.1), np.array(["leaves", "stays"])
    pd.DataFrame(x).add_prefix("x").assign(label=names[noisy]).to_csv("customers.csv", index=False)
    np.save("embeddings.npy", x)
    write_rows("labels.csv", {"label": names[noisy]})
    write_rows("probs.csv", {"leaves": 0.9 - 0.8 * y, "stays": 0.1 + 0.8 * y})
    texts, topics = sentences()
    write_rows("tickets.csv", {"ticket": range(len(texts)), "text": texts, "label": topics})
    save_pictures("photos", 10)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.name)
def test_the_examples_run(cli, examples, page):
    for words in commands_in(page):
        if "--reviewed" in words:
            rows = rows_of(sheet := words[words.index("--reviewed") + 1])
            write_rows(sheet, {name: [row[name.removeprefix("true_")] for row in rows] for name in rows[0]})
        ended = cli("", *words)
        assert ended.code == 0, (words, ended.err)


def test_the_python_example_runs(examples):
    names = {}
    exec(blocks(ROOT / "docs" / "python.md", "python")[0], names)
    assert len(names["kept"]) < len(names["predictions"]) == 400


def test_every_flag_is_documented_and_no_other(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    real = {flag for command in ["", *COMMANDS, "cache"] for flag in FLAG.findall(cli(f"{command} --help").out)}
    assert set(FLAG.findall((ROOT / "docs" / "options.md").read_text())) == real - {"--show-completion"}


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower()


def test_each_commands_sample_config_runs(cli):
    results = {name: cli.json(name, "--config", ROOT / "sample_configs" / f"{name}.yaml") for name in COMMANDS}
    assert results["audit"]["truth"]["f1"] > 0.9
    assert results["predict"]["accuracy"] > 0.9


@pytest.mark.parametrize("config", sorted((ROOT / "sample_configs" / "papers").iterdir()), ids=lambda path: path.stem)
def test_each_papers_config_takes_a_step(cli, config):
    settings, labels = yaml.safe_load(config.read_text()), np.arange(20) % 10
    more = ["--o", 9.9] if settings.get("o") == "auto" else []
    if settings["data"].startswith("sample:"):
        np.savez("d.npz", x=np.random.default_rng(0).integers(0, 255, (20, 16, 16, 1), np.uint8), y=labels)
        more += ["--image-size", 16]
    else:
        np.savez("d.npz", x=sentences(20)[0], y=labels % (2 if "glove" in settings else 10))
        more += ["--glove", write("vectors.txt", "and 1 2\n")] * ("glove" in settings)
    assert cli.json("train d.npz --epochs 1 --config", config, *more)["epochs_run"] == 1
