"""The review's round trip, and `clean`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import blobs, files_in, flipped, labels_of, read, rows_of, write, write_rows
from test_corrupt import FORMS, inputs_by_label

from noisecli.noise.review import draw_sample, reviewed_rate
from noisecli.sheets import as_cell

NAMES = np.array(["-1", "=1+1", "01", "None"])


def audited(cli, noise=lambda x, y: flipped(y, 0.2), flags=""):
    x, y = blobs(800)
    noisy = noise(x, y)
    write_rows(
        "d.csv",
        {"key": [f"@r{row}" for row in range(800)], **{f"x{i}": x[:, i] for i in range(8)}, "label": NAMES[noisy]},
    )
    return cli.json(f"audit d.csv --id-column key --out a {flags}"), NAMES[y], NAMES[noisy]


def answer(answers, name="done.csv", **saving):
    """`answers` takes the rows' places in the data."""
    sheet = pd.read_csv("a/review.csv", dtype=str, keep_default_na=False)
    sheet["true_label"] = answers(sheet["id"].str.removeprefix("'@r").astype(int).to_numpy())
    sheet.to_csv(name, index=False, **saving)
    return name


def test_a_review_finds_consistent_mistakes_and_improves_the_ranking(cli):
    before, true, noisy = audited(cli, lambda x, y: np.where((y == 2) & (x[:, 7] > -1), 1, y))
    rate = (true != noisy).mean()
    assert before["interval"][1] < rate
    done = answer(lambda rows: true[rows])
    after = cli.json("audit d.csv --id-column key --out b --require-review --max-noise 0.5 --reviewed", done)
    assert (after["basis"], after["verdict"]) == ("review", "ok")
    assert after["interval"][0] < rate < after["interval"][1] < after["interval"][0] + 0.15
    unreviewed = np.array([not row["mark"].startswith("reviewed") for row in rows_of("b/rows.csv")])
    flagged = np.array([row["suspect"] == "true" for row in rows_of("b/rows.csv")])
    assert flagged[unreviewed & (true != noisy)].mean() > 0.7 > 0.1 > flagged[unreviewed & (true == noisy)].mean()


def test_sheets_hold_no_formulas_and_labels_survive_the_trip(cli):
    _, true, noisy = audited(cli)
    review, suspects = rows_of("a/review.csv"), rows_of("a/suspects.csv")
    assert (len(review), list(review[0])[:3]) == (200, ["id", "label", "true_label"])
    assert {row["label"] for row in review} == {row["suggested"] for row in suspects} == {"-1", "'=1+1", "01", "None"}
    assert not any(cell.startswith(("=", "@")) for row in review + suspects for cell in row.values())
    chances = [float(row["error_probability"]) for row in suspects]
    assert chances == sorted(chances, reverse=True)
    assert [row["label"] for row in rows_of("a/rows.csv")] == noisy.tolist()
    line = "estimate-noise d.csv --id-column key --reviewed"
    plain = cli.json(line, answer(lambda rows: true[rows]))
    as_excel_saves = {"-1": "-1", "=1+1": "'=1+1", "01": "1", "None": "none "}
    saved = cli.json(
        line, answer(lambda rows: [as_excel_saves[name] for name in true[rows]], sep=";", encoding="utf-8-sig")
    )
    assert plain["noise_rate"] == saved["noise_rate"] == pytest.approx(0.2, abs=0.01)


def test_partial_and_unsure_answers_widen_the_interval(cli):
    _, true, _ = audited(cli)
    line, order = "estimate-noise d.csv --id-column key --reviewed", np.arange(200)
    whole, part, unsure = (
        cli.json(line, answer(lambda rows, count=count, rest=rest: np.where(order < count, true[rows], rest)))
        for count, rest in ((200, ""), (40, ""), (180, "Unsure"))
    )
    assert (part["review"]["answered"], unsure["review"]["unsure"]) == (40, 20)
    for wider in (part, unsure):
        assert wider["interval"][0] < whole["interval"][0] < 0.2 < whole["interval"][1] < wider["interval"][1]


def test_faulty_reviews_are_refused(cli):
    _, true, noisy = audited(cli)
    line = "estimate-noise d.csv --id-column key --reviewed"
    assert "no answers" in cli.error(line, "a/review.csv")
    assert "'zebra' is not a class" in cli.error(line, answer(lambda rows: ["zebra", *true[rows[1:]]]))
    assert "confirms no label" in cli.error(line, answer(lambda rows: np.where(true == noisy, "", true)[rows]))
    done = answer(lambda rows: true[rows])
    cli.json("corrupt d.csv --rate 0.01 --out other.csv")
    assert "other data" in cli.error(line.replace("d.csv", "other.csv"), done)


def test_answers_are_never_overwritten(cli):
    _, true, _ = audited(cli)
    first = files_in("a")
    cli.json("audit d.csv --id-column key --out a --force")
    assert files_in("a") == first
    answers = Path(answer(lambda rows: true[rows], "a/review.csv")).read_bytes()
    assert "holds answers" in cli.error("audit d.csv --id-column key --out a --force")
    assert "answers" in cli.error("corrupt d.csv --rate 0.1 --out a/review.csv --force")
    assert cli.json("audit d.csv --id-column key --out a --force --reviewed a/review.csv")["basis"] == "review"
    assert Path("a/review.csv").read_bytes() == answers


def test_clean_drops_or_relabels_and_lists_every_change(cli):
    result, true, noisy = audited(cli)
    dropped = cli.json("clean d.csv --audit a --out dropped.csv")
    assert (dropped["dropped"], dropped["rows"]) == (result["suspects"], 800 - result["suspects"])
    gone = {row["id"].lstrip("'") for row in rows_of(dropped["changes"])}
    assert rows_of("dropped.csv") == [row for row in rows_of("d.csv") if row["key"] not in gone]
    relabelled = cli.json("clean d.csv --audit a --action relabel --out fixed.csv")
    assert (labels_of("fixed.csv") == true).mean() > 0.995
    assert (labels_of("fixed.csv") != noisy).sum() == relabelled["relabelled"] == len(rows_of(relabelled["changes"]))


def test_reviewed_labels_win(cli):
    _, _, noisy = audited(cli)
    rows = np.array([int(row["id"][3:]) for row in rows_of("a/review.csv")])
    other = NAMES[noisy[rows[1]] != NAMES][0]
    done = answer(lambda rows: ["none of these", other, *noisy[rows[2:]]])
    cli.json("clean d.csv --audit a --out c.csv --reviewed", done)
    kept = {row["key"]: row["label"] for row in rows_of("c.csv")}
    assert [kept.get(f"@r{row}") for row in rows] == [None, other, *noisy[rows[2:]]]


def test_clean_refuses_an_audit_of_other_data(cli):
    audited(cli)
    shutil.copyfile("d.csv", "moved.csv")
    cli.json("clean moved.csv --audit a --out c.csv")
    header, first, second, *rest = Path("d.csv").read_text().splitlines(keepends=True)
    for lines in ([second, first, *rest], [first.replace(".", "1.", 1), second, *rest], rest):
        assert "other data" in cli.error("clean --audit a --out no.csv", write("other.csv", header + "".join(lines)))
    assert "not a finished audit" in cli.error("clean d.csv --audit nowhere --out no.csv")


@pytest.mark.parametrize("form", FORMS)
def test_clean_writes_every_form(cli, form):
    suffix, make = FORMS[form]
    make()
    cli.json(f"audit d{suffix} --encoder none --out a")
    original, sheet = read(f"d{suffix}"), pd.read_csv("a/review.csv", dtype=str)
    labels = dict(zip(original.ids.astype(str), original.spell(original.labels), strict=True))
    gone, moved = sheet["id"][:2]
    labels[moved] = next(name for name in original.classes if name != labels[moved])
    sheet.assign(true_label=sheet["id"].map(labels | {gone: "none of these"})).to_csv("done.csv", index=False)
    result = cli.json(f"clean d{suffix} --audit a --reviewed done.csv --out c{suffix}")
    assert (result["dropped"], result["relabelled"]) == (1, 1)
    kept, copy = original.take(original.ids.astype(str) != gone), read(f"c{suffix}")
    assert inputs_by_label(copy, copy.spell(copy.labels)) == inputs_by_label(kept, [labels[str(i)] for i in kept.ids])


@pytest.mark.parametrize(("hidden", "answered"), [(0, 200), (0.02, 200), (0.3, 200), (0.05, 40)])
def test_reviews_are_unbiased_and_cover_the_truth(hidden, answered):
    random = np.random.default_rng(0)
    chances = random.beta(0.05, 0.4, 3000)
    wrong = (random.random(3000) < chances) | (random.random(3000) < hidden)
    readings = []
    for seed in range(300):
        sample = draw_sample(chances, seed)
        rows, strata = sample.rows[:answered], sample.strata[:answered]
        readings.append(reviewed_rate(sample.sizes, strata, wrong[rows], np.zeros(answered), 3000))
    assert np.mean([rate for rate, _ in readings]) == pytest.approx(wrong.mean(), abs=0.008)
    assert np.mean([low <= wrong.mean() <= high for _, (low, high) in readings]) >= 0.93


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), min_size=1, max_size=200))
def test_a_review_of_every_row_is_exact(rows):
    chances, wrong = map(np.array, zip(*rows, strict=True))
    sample = draw_sample(chances, 0)
    rate, interval = reviewed_rate(sample.sizes, sample.strata, wrong[sample.rows], np.zeros(len(rows)), len(rows))
    assert (rate, *interval) == pytest.approx([wrong.mean()] * 3)


@given(st.text("=+-@ \t\r\n'1.a", max_size=6))
def test_a_cell_is_a_number_or_starts_no_formula(text):
    cell = as_cell(text)
    assert cell in (text, "'" + text)
    if cell.strip().startswith(tuple("=+-@")):
        float(cell)
