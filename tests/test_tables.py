"""Tables and text as people save them."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pyarrow.csv
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from making import blobs, contents, labels_of, read, rows_of, sentences, write, write_rows

from noisecli.data import packed

CLEAN = "size,colour,label\n1.5,red,a\n2.25,blue,b\n30,red,b\n4.125,green,a\n"
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty rows of other widths": CLEAN + ",\n  \n,,,,\n",
    "title": "Measurements, by class\n\n" + CLEAN,
    "padded title": "Measurements,,\n,,\n" + CLEAN,
    "header case and spaces": CLEAN.replace("size,colour,label", " Size,COLOUR , Label "),
    "Excel's hint": "sep=|\n" + CLEAN.replace(",", "|"),
    "no last line break": CLEAN.strip(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_reads_as_the_clean_one(way):
    assert read(write("clean.csv", CLEAN)).column("size").values.tolist() == [1.5, 2.25, 30, 4.125]
    assert contents(read(write("saved.csv", SAVED[way]))) == contents(read("clean.csv"))


def test_arrows_threads_are_lent_no_python_object(monkeypatch):
    # Freeing one during shutdown aborts the process, but only now and then.
    lent, read_csv = [], pyarrow.csv.read_csv

    def spy(rows, reading, parsing, converting):
        over_python_bytes = not rows.is_mutable
        lent.append(over_python_bytes or (reading.use_threads and parsing.invalid_row_handler))
        return read_csv(rows, reading, parsing, converting)

    monkeypatch.setattr(pyarrow.csv, "read_csv", spy)
    assert len(read(write("d.csv", SAVED["empty rows of other widths"])).labels) == 4
    assert lent
    assert not any(lent)


def test_other_encodings_must_be_named(cli):
    write("d.csv", "x,label\n1,café\n2,thé\n".encode("cp1252"))
    assert "--encoding" in cli.error("train d.csv")
    assert labels_of("d.csv", encoding="cp1252") == ["café", "thé"]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["None", "NA", "null", "01", "1"], {"None", "NA", "null", "01", "1"}),
        (["1", "1", "1.0", "cat", "cat "], {"1", "cat"}),
        (["1.1", "1.10"], {"1.1", "1.10"}),
    ],
)
def test_spellings_become_the_right_classes(cli, labels, classes):
    write_rows("d.csv", {"x": range(len(labels)), "label": labels})
    result = cli.json("corrupt d.csv --rate 0 --out copy.csv")
    assert set(result["classes"]) == {row["label"] for row in rows_of(result["truth"])} == classes


def test_case_is_the_users_choice(cli):
    write_rows("d.csv", {"x": range(4), "label": ["Cat", "cat", "cat", "dog"]})
    assert all(word in cli.error("train d.csv") for word in ("'Cat'", "'cat'", "--label-case"))
    assert read("d.csv", label_case="merge").classes == ("cat", "dog")
    assert read("d.csv", label_case="keep").classes == ("Cat", "cat", "dog")


def test_blank_labels_are_counted_and_never_changed(cli):
    write_rows("d.csv", {"x": [1, 5, 2, 7], "label": ["a", "", "b", " "]})
    result = cli.json("corrupt d.csv --rate 1 --out noisy.csv")
    assert (result["rows"], result["unlabelled"], result["classes"]) == (2, 2, ["a", "b"])
    assert labels_of("noisy.csv") == ["b", "", "a", ""]


def test_blanks_constants_and_dates_keep_the_row_and_the_type(cli):
    x, y = blobs(60, 2)
    sizes = ["", "?", "NaN", *x[3:, 0]]
    days = [f"2020-03-{row % 28 + 1:02}" for row in range(60)]
    write_rows("d.csv", {"size": sizes, "other": x[:, 1], "same": [7] * 60, "day": days, "label": y})
    dataset = read("d.csv")
    assert dataset.schema == {"size": "number", "other": "number", "day": "number"}
    assert np.isnan(dataset.column("size").values).sum() == 3
    assert cli.json("train d.csv --epochs 3")["rows"] == 60


@pytest.mark.parametrize("days", [("13/02/2021", "01/03/2021"), ("2/13/21", "3/1/21"), ("13 Feb 2021", "Mar 1, 2021")])
def test_dates_read_alike_in_any_spelling(days):
    write_rows("d.csv", {"day": [*days, *days], "label": "aabb"})
    assert read("d.csv").column("day").values.tolist() == [18671, 18687] * 2


def test_a_date_that_stands_for_never_is_a_date():
    write_rows("d.csv", {"until": ["1970-01-02", "9999-12-31"] * 2, "label": "aabb"})
    assert read("d.csv").column("until").values.tolist() == [1, 2932896] * 2


def test_negative_numbers_and_accents_read_alike_in_any_spelling():
    cities = ["Z\u00fcrich", "Zu\u0308rich", "Bern", "bern "]
    dataset = read(
        write_rows("d.csv", {"sum": ["-2.5", "(3)", "4-", "\u22121,200.5"], "city": cities, "label": "abab"})
    )
    assert dataset.column("sum").values.tolist() == [-2.5, -3, -4, -1200.5]
    assert len(set(dataset.column("city").values)) == 2


def test_an_ambiguous_date_is_asked_about(cli):
    write_rows("d.csv", {"day": ["01/02/2021", "03/04/2021"] * 2, "label": "aabb"})
    assert "--date-order" in cli.error("train d.csv")
    assert read("d.csv", date_order="dmy").column("day").values[0] == 18659


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("", lambda y: range(len(y)), "id or row number"),
        ("n", lambda y: range(1000, 1000 + len(y)), "id or row number"),
        ("ref", lambda y: [f"T-{row}" for row in range(len(y))], "id or row number"),
        ("name", lambda y: np.array(["w", "x", "y", "z"])[y], "copy of the label"),
        ("code", lambda y: y * 10, "copy of the label"),
    ],
)
def test_columns_that_give_the_label_away_are_left_out_and_named(name, cells, reason):
    x, y = blobs(200)
    y, notes = np.sort(y), []
    write_rows("d.csv", {name: cells(y), "size": x[:, 0], "label": y})
    assert list(read("d.csv", notes).schema) == ["size"]
    assert reason in notes[0] and name in notes[0]


def test_text_is_used_alone_unless_more_is_asked_for():
    (texts, topics), notes = sentences(), []
    write_rows("d.csv", {"team": "xyz" * 20, "ticket": texts, "hours": np.arange(60) % 7, "label": topics})
    assert read("d.csv", notes).schema == {"ticket": "text"}
    assert "'team', 'hours'" in notes[0]
    assert read("d.csv", feature_column="*").schema == {
        "team": "category",
        "ticket": "text",
        "hours": "number",
    }


def test_long_cells_line_breaks_and_any_script_are_read_whole():
    texts = ["word " * 40_000 + "end", 'two\nlines, "quoted"', "猫が好きです", "مرحبا بالعالم"]
    assert read(write_rows("d.csv", {"text": texts, "label": "abab"})).column("text").values.tolist() == texts


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("x,label\n1,a\n2,b,3\n4,a\n", "line 3"),
        ("x,y,label\n1,1,a\n2,2,b\n3,a\n", "line 4"),
        ('text,label\n"open,a\nnext,b\n"more",a\n', "line 2"),
        ("x,x,label\n1,2,a\n", "'x'"),
        ("", "empty"),
        ("x,label\n", "no rows"),
        ("x,label\n" + "".join(f"1,{row / 7}\n" for row in range(50)), "measurements"),
        ("x,y\n1,2\n", "'x', 'y'"),
        ("class,label\n1,2\n", "--label-column"),
    ],
)
def test_a_broken_table_names_the_line_or_column(cli, content, words):
    assert words in cli.error("train", write("d.csv", content))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_column_of_lists_is_an_embedding(suffix):
    x, y = blobs(20)
    frame = pd.DataFrame({"embedding": x.tolist(), "label": y})
    frame.to_csv("d.csv", index=False)
    frame.to_json("d.jsonl", orient="records", lines=True)
    frame.to_parquet("d.parquet")
    assert np.allclose(read(f"d.{suffix}").column("embedding").values, x)


def test_test_columns_and_classes_are_matched_by_name(cli):
    x, y = blobs(300, 3, 3)
    frame = pd.DataFrame(x, columns=list("pqr")).assign(label=np.array(["1", "2", "10"])[y])
    write("d/train.csv", frame.to_csv(index=False))
    write("d/test.csv", frame[y > 0][["label", "r", "q", "p"]].to_csv(index=False, sep=";"))
    assert cli.json("train d")["test_accuracy"] > 0.98
    write("d/test.csv", frame.drop(columns="q").to_csv(index=False))
    assert "'q'" in cli.error("train d")


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), max_size=12)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(CELLS, min_size=2, max_size=8), st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]))
def test_any_text_survives_reading_and_a_copy(cli, texts, delimiter, ending):
    def saved(shift):
        file = io.StringIO()
        rows = [(text, "ab"[(row + shift) % 2]) for row, text in enumerate(texts)]
        csv.writer(file, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_ALL).writerows(
            [("text", "label"), *rows]
        )
        return file.getvalue().encode()

    cli.json("corrupt --text-column text --rate 1 --out noisy.csv --force", write("d.csv", saved(0)))
    with open("noisy.csv", "rb") as file:  # noqa: PTH123
        assert file.read() == saved(1)


@pytest.mark.parametrize("form", [".gz", ".npz", ".parquet", ".xlsx"])
def test_a_file_that_unpacks_past_its_limit_is_refused(cli, monkeypatch, form):
    monkeypatch.setitem(packed.UNPACKED_LIMITS, form, 0)
    frame = pd.DataFrame({"a": [1, 2], "label": [0, 1]})
    np.savez_compressed("d.npz", x=frame[["a"]], y=frame["label"])
    frame.to_parquet("d.parquet")
    frame.to_excel("d.xlsx")
    for part in ("images-idx3", "labels-idx1"):
        write(f"d.gz/train-{part}-ubyte.gz", gzip.compress(bytes(99)))
    assert "unpacks to over the limit" in cli.error(f"train d{form}")
