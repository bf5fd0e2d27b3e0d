"""The rate, the interval and the suspects, on labels and probabilities as people bring them."""

import numpy as np
import pandas as pd
import pytest
from making import blobs, flipped, rows_of, save_blobs, write_rows
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import noisecli
from noisecli.noise import scoring


def assert_reads(result, rate, within=0.02):
    assert result["noise_rate"] == pytest.approx(rate, abs=within)
    assert result["interval"][0] <= rate <= result["interval"][1]


@pytest.mark.parametrize(
    ("rate", "pair", "classes"), [(0.1, False, 2), (0.6, False, 6), (0.4, True, 4), (0.2, False, 12)]
)
def test_the_rate_rows_and_routes_of_known_noise_are_found(cli, rate, pair, classes):
    true, _ = save_blobs(rate=rate, pair=pair, rows=1200, classes=classes, width=12)
    result = cli.json("audit d.npz --out a --truth", write_rows("truth.csv", {"label": true}))
    assert_reads(result, rate)
    assert result["truth"]["f1"] > 0.96
    assert np.mean([int(row["suggested"]) for row in rows_of("a/rows.csv")] == true) > 0.97
    transition = np.array(result["transition"])
    assert transition.sum(1) == pytest.approx(1, abs=1e-4)
    assert np.roll(transition, -1, 1).diagonal().mean() == pytest.approx(rate / (1 if pair else classes - 1), abs=0.03)
    assert result["plateau"]["noise_rate"] == pytest.approx(0.2 if pair else rate, abs=0.05)


@pytest.mark.parametrize("seed", range(10))
def test_one_wrong_label_is_found_among_fewer_rows_than_columns(seed):
    labels, random = np.arange(40) % 2, np.random.default_rng(seed)
    x = random.normal(size=(40, 384)) + random.normal(size=(2, 384))[labels]
    labels[0] = 1
    assert noisecli.audit(x, labels=labels, seed=seed).table["suspect"].tolist() == [True] + [False] * 39


def test_chances_are_calibrated():
    x, y = blobs(3000, 5, gap=4)
    noisy = flipped(y, 0.3)
    chances = noisecli.audit(x, labels=noisy).table["error_probability"].to_numpy()
    for low, high in ((0, 0.1), (0.1, 0.9), (0.9, 1.1)):
        rows = (low <= chances) & (chances < high)
        assert (noisy != y)[rows].mean() == pytest.approx(chances[rows].mean(), abs=0.08)


@pytest.mark.parametrize(
    ("flags", "verdict", "code"),
    [
        ("--max-noise 0.3", "ok", 0),
        ("--max-noise 0.1", "too_noisy", 1),
        ("--max-noise 0.2", "inconclusive", 1),
        ("--max-noise 0.3 --require-review", "inconclusive", 1),
    ],
)
def test_the_gate_needs_the_whole_interval(cli, flags, verdict, code):
    save_blobs(rate=0.2, rows=300)
    result = cli.json(f"estimate-noise d.npz {flags}", code=code)
    assert result["verdict"] == verdict
    assert verdict != "inconclusive" or "review" in result["reason"]
    assert "Consistent mistakes" in cli(f"estimate-noise d.npz {flags}").out


@pytest.mark.parametrize("gap", [3, 8])
def test_clean_imbalanced_data_has_next_to_no_suspects(gap):
    x, y = blobs(3000, 3, gap=gap)
    keep = np.arange(3000) < np.array([3000, 300, 36])[y]
    result = noisecli.audit(x[keep], labels=y[keep])
    assert result.noise_rate < 0.01
    assert result.suspects <= 3


@pytest.mark.parametrize(("classes", "gap"), [(2, 1.5), (4, 2)])
def test_overlapping_classes_are_not_called_noise(classes, gap):
    results = [noisecli.audit(x, labels=y) for x, y in (blobs(800, classes, 4, gap, seed) for seed in range(3))]
    assert all(result.interval[0] < 0.01 and result.interval[1] > 0.05 for result in results)
    assert np.mean([result.table["error_probability"] > 0.9 for result in results]) < 0.01


def test_rows_of_no_class_are_marked_and_never_relabelled(cli):
    x, y = blobs(600, width=80)
    x[:6] = np.random.default_rng(0).normal(size=(6, 80)) * 4
    np.savez("d.npz", x=x, y=y)
    assert cli.json("audit d.npz --out a")["no_class"] == 6
    marked = {(row["suggested"], row["suspect"], row["mark"]) for row in rows_of("a/rows.csv")[:6]}
    assert marked == {("", "true", "fits no class")}
    result = cli.json("clean d.npz --audit a --action relabel --out c.npz")
    assert (result["relabelled"], result["left"]) == (0, 6)


def test_tiny_classes_and_blank_labels_are_named_and_kept(cli):
    x, y = blobs(300)
    write_rows("d.csv", {"e": x.tolist(), "label": ["rare", "rare", "", *y[3:]]})
    result = cli.json("audit d.csv --out a")
    assert any("Too small" in note and "'rare'" in note for note in result["notes"])
    assert (result["rows"], result["unlabelled"], result["suspects"]) == (299, 1, 0)
    rows = rows_of("a/rows.csv")
    assert [row["id"] for row in rows] == list(map(str, range(300)))
    assert [row["mark"] for row in rows[:4]] == ["class too small to judge"] * 2 + ["unlabelled", ""]
    assert cli.json("clean d.csv --audit a --out c.csv")["rows"] == 300


def test_many_small_tight_classes_are_not_taken_for_copies():
    x, y = blobs(600, 60, 80, gap=40)
    assert_reads(noisecli.estimate_noise(x, labels=flipped(y, 0.1)).to_dict(), 0.1)


def test_mismatched_and_broken_arrays_are_refused(cli):
    x, y = blobs(50)
    np.save("d.npy", x)
    message = cli.error("audit d.npy --labels", write_rows("y.csv", {"label": y[:49]}))
    assert "49" in message and "50" in message
    assert "50 rows and 1 class" in cli.error("audit d.npy --labels", write_rows("y.csv", {"label": [1] * 50}))
    for bad in (np.nan, np.inf):
        x[17, 2] = bad
        np.savez("d.npz", x=x, y=y)
        assert "row 17" in cli.error("audit d.npz")


@pytest.mark.parametrize(("blur", "flags"), [(0, ""), (0.02, ""), (0.6, "--group-column patient")])
def test_copies_and_groups_cannot_vouch_for_each_other(cli, blur, flags):
    x, y = blobs(200, width=80, gap=12)
    x = x.repeat(5, 0) + np.random.default_rng(0).normal(0, blur, (1000, 80))
    labels = flipped(y, 0.2).repeat(5)
    pd.DataFrame({"e": x.tolist(), "patient": np.arange(1000) // 5, "label": labels}).to_parquet("d.parquet")
    result = cli.json(f"estimate-noise d.parquet {flags or '--ignore-column patient'}")
    assert_reads(result, 0.2, 0.03)
    assert flags or result["duplicates"]["copies"] == 800


def test_conflicting_copies_and_copies_across_splits_are_listed(cli):
    x, y = blobs(200)
    x[1] = x[0]
    np.savez("d.npz", x_train=x, y_train=y, x_test=x[7:9], y_test=y[7:9])
    assert cli.json("audit d.npz --out a")["duplicates"] == {"copies": 1, "conflicting": 2, "across_splits": 2}
    listed = [f"{row['split']} {row['id']}" for row in rows_of("a/copies.csv")]
    assert listed == ["train 0", "train 1", "train 7", "test 0", "train 8", "test 1"]


def test_a_table_with_few_possible_rows_is_not_all_copies(cli):
    a, b = np.random.default_rng(0).integers(0, 2, (2, 800))
    write_rows("d.csv", {"a": a, "b": b, "label": flipped(a ^ b, 0.1)})
    result = cli.json("estimate-noise d.csv")
    assert_reads(result, 0.1)
    assert result["duplicates"]["copies"] == 0


@pytest.mark.parametrize(("rows", "width"), [(8, 4), (40, 4), (200, 500), (1500, 8)])
def test_unrelated_labels_are_inconclusive_and_fail_a_gate(cli, rows, width):
    x, y = blobs(rows, 2, width)
    np.savez("d.npz", x=x, y=np.random.default_rng(3).permutation(y))
    result = cli.json("audit d.npz --out a --max-noise 0.9", code=1)
    assert (result["verdict"], result["noise_rate"], result["suspects"]) == ("inconclusive", None, 0)
    assert "inconclusive" in cli.error("clean d.npz --audit a --out c.npz")


def test_a_sample_and_another_split_can_be_judged(cli):
    save_blobs(rate=0.3, rows=1500)
    result = cli.json("estimate-noise d.npz --sample 400")
    assert result["rows"] == 400
    assert_reads(result, 0.3, 0.06)
    assert_reads(cli.json("estimate-noise d.npz --split test --sample 400"), 0)


def test_blocks_and_searched_cells_give_the_same_rows(monkeypatch):
    monkeypatch.setattr(scoring, "BLOCK_ROWS", 7000)
    x, y = blobs(13_000, 3, 70)
    noisy = flipped(y, 0.2)
    assert (noisecli.audit(x, labels=noisy).table["suspect"] == (noisy != y)).mean() > 0.998


@pytest.fixture
def probabilities():
    x, y = blobs(900, 3, gap=6)
    names = np.array(["ant", "bee", "cat"])[flipped(y, 0.2)]
    write_rows("d.csv", {"e": x.tolist(), "label": names})
    return x, names, cross_val_predict(LogisticRegression(), x, names, method="predict_proba")


def test_probabilities_are_matched_by_name_and_id(cli, probabilities):
    _, names, p = probabilities
    np.save("p.npy", p)
    plain = cli.json("estimate-noise d.csv --probs p.npy")
    assert_reads(plain, 0.2)
    columns = {"cat": p[::-1, 2], "id": range(899, -1, -1), "unseen": [0] * 900, "ant": p[::-1, 0], "bee": p[::-1, 1]}
    assert cli.json("estimate-noise d.csv --probs", write_rows("p.csv", columns))["noise_rate"] == pytest.approx(
        plain["noise_rate"]
    )
    assert noisecli.estimate_noise(labels=names, probs=p).noise_rate == pytest.approx(plain["noise_rate"])


def test_probabilities_in_another_order_are_refused(cli, probabilities):
    np.save("p.npy", probabilities[2][:, [2, 0, 1]])
    assert "'cat', 'ant', 'bee'" in cli.error("estimate-noise d.csv --probs p.npy")


def test_rounding_and_a_column_for_an_absent_class_are_accepted():
    x, y = blobs(300, 3)
    p = softmax(10 * np.eye(4)[np.array([0, 1, 3])[y]] + x[:, 3:7], 1)
    p[0] = [1.0000001, 0, 0, 0]
    result = noisecli.estimate_noise(labels=np.array([0, 1, 3])[flipped(y, 0.1)], probs=p)
    assert_reads(result.to_dict(), 0.1)


@pytest.mark.parametrize(
    ("change", "words"), [(lambda p: p[1:], "899"), (np.log, "softmax"), (lambda p: p * np.nan, "row 0")]
)
def test_broken_probabilities_are_refused(cli, probabilities, change, words):
    np.save("p.npy", change(probabilities[2]))
    assert words in cli.error("estimate-noise d.csv --probs p.npy")


def test_memorised_probabilities_are_inconclusive(cli, probabilities):
    x, names, _ = probabilities
    np.save("p.npy", RandomForestClassifier(random_state=0).fit(x, names).predict_proba(x))
    for data in ("d.csv", write_rows("labels.csv", {"label": names})):
        result = cli.json("estimate-noise --probs p.npy --max-noise 0.05", data, code=1)
        assert (result["verdict"], result["noise_rate"]) == ("inconclusive", None)
        assert "memorised" in result["reason"]


def test_honest_probabilities_of_clean_easy_data_are_not_called_memorised():
    x, y = blobs(300)
    p = cross_val_predict(LogisticRegression(), x, y, method="predict_proba")
    assert noisecli.estimate_noise(x, labels=y, probs=p, max_noise=0.05).verdict == "ok"


def test_many_classes_that_neighbours_cannot_tell_apart_do_not_read_as_noise(cli):
    """A few loud directions decide who is near, and only a linear model hears the quiet ones."""
    x, y = blobs(rows=7500, classes=150, width=150, gap=7)
    random = np.random.default_rng(3)
    loud = random.normal(size=(len(x), 30)) @ random.normal(size=(30, 150)) * 3
    np.savez("d.npz", x=(x + loud).astype(np.float32), y=flipped(y, 0.2))
    result = cli.json("estimate-noise d.npz")
    assert result["interval"][0] <= 0.2 <= result["interval"][1]
    assert result["noise_rate"] == pytest.approx(0.2, abs=0.08)


def test_probabilities_with_a_separator_after_each_row_read_the_same(cli):
    truth = np.arange(200) % 2
    write_rows("labels.csv", {"label": flipped(truth, 0.1)})
    chances = {"0": 0.9 - 0.8 * truth, "1": 0.1 + 0.8 * truth}
    files = write_rows("plain.csv", chances), write_rows("trailing.csv", chances | {"": [""] * 200})
    rates = [cli.json("estimate-noise --labels labels.csv --probs", file)["noise_rate"] for file in files]
    assert rates[0] == rates[1] == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("rate", [0, 0.2])
def test_a_true_class_far_down_a_long_list_does_not_read_as_noise(cli, rate):
    x, y = blobs(rows=9000, classes=300, width=300, gap=6)
    np.savez("d.npz", x=x, y=flipped(y, rate))
    assert cli.json("estimate-noise d.npz")["noise_rate"] == pytest.approx(rate, abs=0.05)
