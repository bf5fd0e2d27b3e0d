"""`corrupt --kind`, beyond symmetric and pairflip."""

from collections import Counter

import numpy as np
import pytest
from making import blobs, labels_of, write, write_rows

NAMES = ["cat", "deer", "dog"] * 100


@pytest.fixture(autouse=True)
def animals(own_folder):
    write_rows("d.csv", {"size": np.arange(300) / 7, "label": NAMES})


def slips(cli, flags):
    result = cli.json(f"corrupt d.csv --out noisy.csv --force {flags}")
    counts = Counter(pair for pair in zip(NAMES, labels_of("noisy.csv"), strict=True) if pair[0] != pair[1])
    assert result["changed"] == counts.total()
    return counts


@pytest.mark.parametrize(
    "content",
    [
        "0.7,0.1,0.2\n0,1,0\n0.4,0,0.6\n",
        "7e-01 1e-01 2e-01\n0 1 0\n0.4 0 0.6\n",
        "cat,deer,dog\n0.7,0.1,0.2\n0,1,0\n0.4,0,0.6\n",
        "\ufeff;dog;cat;deer\r\ndeer;0;0;1\r\ncat;0,2;0,7;0,1\r\n\r\ndog;0,6;0,4;0\r\n",
        "CAT,Deer,DOG,\n0.7,0.1,0.2,\n0,1,0,\n0.4,0,0.6,\n",
    ],
)
def test_a_matrix_is_followed_exactly_however_it_is_saved(cli, content):
    write("m.csv", content)
    assert slips(cli, "--kind matrix --matrix m.csv") == {("cat", "deer"): 10, ("cat", "dog"): 20, ("dog", "cat"): 40}


def test_a_rate_scales_a_matrix(cli):
    np.save("m.npy", [[0.8, 0.2, 0], [0, 1, 0], [0.4, 0, 0.6]])
    assert slips(cli, "--kind matrix --matrix m.npy --rate 0.1") == {("cat", "deer"): 10, ("dog", "cat"): 20}


def test_a_map_changes_only_the_classes_it_names(cli):
    assert slips(cli, "--kind map --map cat:dog,dog:cat --rate 0.3") == {("cat", "dog"): 30, ("dog", "cat"): 30}


@pytest.mark.parametrize(
    ("flags", "content", "words"),
    [
        ("--kind matrix --matrix m.csv", "0.7,0.1,0.1\n0,1,0\n0,0,1\n", "'cat' sums to 0.9"),
        ("--kind matrix --matrix m.csv", "cat,deer,dog\n1.5,-0.5,0\n0,1,0\n0,0,1\n", "not stochastic"),
        ("--kind matrix --matrix m.csv", "cat,deer,fox\n1,0,0\n0,1,0\n0,0,1\n", "'fox'"),
        ("--kind matrix --matrix m.csv", "1,0\n0,1\n", "3 classes"),
        ("--kind matrix --matrix m.csv --rate 0.9", "0.5,0.5,0\n0,1,0\n0,0,1\n", "at most 0.333"),
        ("--kind matrix", "", "--matrix"),
        ("--kind map --map cat:fox --rate 0.1", "", "'fox'"),
        ("--kind map --map cat --rate 0.1", "", "pairs"),
        ("--kind map --map cat:cat --rate 0.1", "", "itself"),
        ("--map cat:dog --rate 0.1", "", "--kind map"),
    ],
)
def test_faulty_matrices_and_maps_are_refused(cli, flags, content, words):
    write("m.csv", content)
    assert words in cli.error(f"corrupt d.csv --out noisy.csv {flags}")


@pytest.mark.parametrize("kind", ["nonuniform", "instance"])
def test_row_noise_follows_the_features(cli, kind):
    x, y = blobs(4000, 4, 1, gap=0)
    np.savez("d.npz", x=x, y=y)
    assert cli.json("corrupt d.npz --rate 0.3 --out noisy.npz --kind", kind)["changed"] == 1200
    noisy, high = np.load("noisy.npz")["y"], x[:, 0] > 0
    assert abs((noisy != y)[high].mean() - (noisy != y)[~high].mean()) > 0.2
    shares = [
        np.bincount(noisy[(noisy != y) & side], minlength=4) / ((noisy != y) & side).sum() for side in (high, ~high)
    ]
    assert (abs(shares[0] - shares[1]).max() > 0.2) == (kind == "instance")


@pytest.mark.parametrize(
    ("flags", "is_past"),
    [
        ("--rate 0.66", False),
        ("--rate 0.67", True),
        ("--kind pairflip --rate 0.49", False),
        ("--kind pairflip --rate 0.5", True),
        ("--kind map --map cat:dog --rate 0.4", False),
        ("--kind map --map cat:dog --rate 0.6", True),
        ("--kind nonuniform --rate 0.2", False),
        ("--kind nonuniform --rate 0.55", True),
    ],
)
def test_a_rate_past_the_theorems_bound_is_named(cli, flags, is_past):
    assert ("bound" in "".join(cli.json(f"corrupt d.csv --out noisy.csv {flags}")["notes"])) == is_past
