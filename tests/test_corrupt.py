"""`corrupt` writes every form back as it came."""

import gzip
import json
import pickle
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from making import blobs, files_in, labels_of, read, rows_of, save_pictures, sentences, write, write_rows

ROWS = 20
IMAGES = np.random.default_rng(0).integers(0, 255, (ROWS, 3072), dtype=np.uint8)
CODES = np.arange(ROWS, dtype=np.uint8) % 3
FRAME = pd.DataFrame({"size": np.arange(ROWS) / 4, "label": CODES.astype(int), "zip": ["007", "010"] * 10})


def idx(suffix=""):
    pack = gzip.compress if suffix else bytes
    for split in ("train", "t10k"):
        header = b"\0\0\x08\x03" + np.array([ROWS, 28, 28], ">u4").tobytes()
        write(f"d/{split}-images-idx3-ubyte{suffix}", pack(header + IMAGES[:, :784].tobytes()))
        write(f"d/{split}-labels-idx1-ubyte{suffix}", pack(b"\0\0\x08\x01\0\0\0\x14" + CODES.tobytes()))


def cifar_binary():
    records = np.column_stack([CODES, IMAGES])
    for name, part in (
        ("data_batch_1", records[:10]),
        ("data_batch_2", records[10:]),
        ("test_batch", records),
    ):
        write(f"d/{name}.bin", part.tobytes())
    write("d/batches.meta.txt", "plane\ncar\nbird\n")


def cifar_pickled():
    for name in ("data_batch_1", "test_batch"):
        write(
            f"d/cifar-10-batches-py/{name}",
            pickle.dumps({b"labels": CODES.tolist(), b"data": IMAGES}, protocol=2),
        )
    write("d/cifar-10-batches-py/batches.meta", pickle.dumps({"label_names": ["plane", "car", "bird"]}))


def texts():
    for row, (text, topic) in enumerate(zip(*sentences(ROWS), strict=True)):
        write(f"d/{topic}/{row // 2}.txt", text)


def table_folder():
    write("d/test.csv", FRAME.to_csv(index=False))
    FRAME.to_csv("d/train.csv", index=False)


FORMS = {
    "idx": ("", idx),
    "idx.gz": ("", lambda: idx(".gz")),
    "cifar": ("", cifar_binary),
    "torchvision's cifar": ("", cifar_pickled),
    "images": ("", lambda: (save_pictures("d/train", 10), save_pictures("d/test", 2))),
    "texts": ("", texts),
    "tables": ("", table_folder),
    "npz": (".npz", lambda: np.savez("d.npz", x=IMAGES.reshape(-1, 32, 32, 3), y=CODES)),
    "npz of names": (".npz", lambda: np.savez("d.npz", x=IMAGES / 9, y=np.array(["a", "bb", "ccc"])[CODES])),
    "npz, one-hot": (".npz", lambda: np.savez("d.npz", x_train=IMAGES / 9, y_train=np.eye(3)[CODES])),
    "csv": (".csv", lambda: FRAME.to_csv("d.csv", index=False)),
    "tsv": (".tsv", lambda: FRAME.to_csv("d.tsv", index=False, sep="\t")),
    "jsonl": (".jsonl", lambda: FRAME.to_json("d.jsonl", orient="records", lines=True)),
    "parquet": (".parquet", lambda: FRAME.to_parquet("d.parquet")),
    "parquet, categories": (
        ".parquet",
        lambda: FRAME.astype({"label": str}).astype({"label": "category"}).to_parquet("d.parquet"),
    ),
    "xlsx": (".xlsx", lambda: FRAME.to_excel("d.xlsx", index=False)),
}


def inputs_by_label(dataset, labels):
    """Each row's content with a label, in no order."""
    columns = [
        [Path(v).read_bytes() if c.kind == "image" else np.asarray(v).tobytes() for v in c.values]
        for c in dataset.columns
    ]
    return sorted(zip(labels, *columns, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_only_the_training_labels_change(cli, form):
    suffix, make = FORMS[form]
    make()
    before = files_in(".")
    result = cli.json(f"corrupt d{suffix} --rate 0.35 --out noisy{suffix}")
    assert (result["rows"], result["changed"], result["noise_rate"]) == (ROWS, 7, 0.35)
    truth = {row["id"]: row["label"] for row in rows_of(result["truth"])}
    original, noisy = read(f"d{suffix}"), read(f"noisy{suffix}")
    restored = [truth[str(name)] for name in noisy.ids]
    assert (noisy.spell(noisy.labels) != restored).sum() == 7
    assert inputs_by_label(noisy, restored) == inputs_by_label(original, original.spell(original.labels))
    after = files_in(".")
    assert before.items() <= after.items()
    assert all(after["noisy" + name[1:]] == before[name] for name in before if "test" in name or "t10k" in name)


def test_a_csv_keeps_every_other_byte(cli):
    content = '\ufeffMy title\r\n\r\nnote; Label ;x\r\n"a;""b""\nc";{};1,50\r\n;;\r\n plain ;"{}";007'
    cli.json("corrupt --rate 1 --out noisy.csv", write("d.csv", content.format("cat", "dog")))
    assert Path("noisy.csv").read_bytes() == content.format("dog", "cat").encode()


def test_json_lines_keep_every_other_byte(cli):
    content = '{"meta": {"label": 5},  "label":%d, "x": 1.50}\n\n{"label": %d, "x": 2e0}'
    cli.json("corrupt --rate 1 --out noisy.jsonl", write("d.jsonl", content % (0, 1)))
    assert Path("noisy.jsonl").read_text() == content % (1, 0)


def test_a_workbook_keeps_its_formulas_and_other_sheets(cli):
    book = openpyxl.Workbook()
    for row in (["Survey"], [], ["x", "label", "sum"], [1, "a", "=A4+1"], [2, "b", "=A5+1"]):
        book.active.append(row)
    book.create_sheet("notes")["A1"] = "keep"
    book.save("d.xlsx")
    cli.json("corrupt d.xlsx --rate 1 --out noisy.xlsx")
    copy = openpyxl.load_workbook("noisy.xlsx")
    assert list(copy.active.values)[3:] == [(1, "b", "=A4+1"), (2, "a", "=A5+1")]
    assert copy["notes"]["A1"].value == "keep"


def test_standard_input_is_a_csv(cli):
    cli.json("corrupt - --rate 1 --out noisy.csv", stdin=b"x,label\n1,a\n2,b\n")
    assert Path("noisy.csv").read_text() == "x,label\n1,b\n2,a\n"


def test_the_seed_decides_which_labels_change(cli):
    FRAME.to_csv("d.csv", index=False)
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        cli.json(f"corrupt d.csv --rate 0.5 --out {name}.csv --seed {seed}")
    assert labels_of("a.csv") == labels_of("b.csv") != labels_of("c.csv")


def test_labels_alone_can_be_written_and_used(cli):
    save_pictures("d")
    cli.json("corrupt d --rate 1 --out noisy.csv")
    assert labels_of("d", labels="noisy.csv") == ["red"] * 6 + ["blue"] * 6
    shuffled = rows_of("noisy.csv")[::-1]
    write_rows("keyed.csv", {key: [row[key] for row in shuffled] for key in ("label", "id")})
    assert labels_of("d", labels="keyed.csv") == labels_of("d", labels="noisy.csv")


def test_an_npy_gets_its_labels_beside_it(cli):
    x, y = blobs(ROWS)
    np.save("d.npy", x)
    assert "--labels" in cli.error("corrupt d.npy --rate 0.5 --out noisy.npy")
    result = cli.json("corrupt d.npy --rate 0.5 --out noisy.npy --labels", write_rows("y.csv", {"label": y}))
    assert (read("noisy.npy", labels=result["labels"]).labels != y).sum() == 10


def test_outputs_that_would_do_harm_are_refused(cli):
    save_pictures("d")
    write("mine/thesis.txt", "mine")
    before = files_in(".")
    assert "inside" in cli.error("corrupt d --rate 0.5 --out d/noisy")
    assert "input" in cli.error("corrupt d --rate 0.5 --out . --force")
    assert "--force" in cli.error("corrupt d --rate 0.5 --out mine")
    assert "did not write" in cli.error("corrupt d --rate 0.5 --out mine --force")
    assert "own format" in cli.error("corrupt d --rate 0.5 --out noisy.npz")
    write_rows("up.csv", {"label": ["../x", "a/b"] * 6})
    assert "folder's name" in cli.error("corrupt d --labels up.csv --rate 0.5 --out noisy")
    assert files_in(".").keys() - before.keys() == {"up.csv"}


def test_force_replaces_an_earlier_copy(cli):
    save_pictures("d")
    cli.json("corrupt d --rate 0.5 --out noisy")
    cli.json("corrupt d --rate 0 --out noisy --force")
    assert files_in("noisy") == files_in("d")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_no_file_is_unpickled(cli):
    np.savez("d.npz", x=np.array([Trap(), Trap()]), y=[0, 1])
    write("cifar/data_batch_1", pickle.dumps({"data": Trap(), "labels": [0, 1]}))
    assert "pickled" in cli.error("corrupt d.npz --rate 0.5 --out noisy.npz")
    assert "not a CIFAR batch" in cli.error("corrupt cifar --rate 0.5 --out noisy")
    assert not Path("unpickled").exists()


def test_json_labels_keep_their_type(cli):
    write("d.jsonl", "".join(json.dumps({"x": row, "label": bool(row % 2)}) + "\n" for row in range(4)))
    cli.json("corrupt d.jsonl --rate 1 --out noisy.jsonl")
    assert [json.loads(line)["label"] for line in Path("noisy.jsonl").read_text().splitlines()] == [
        True,
        False,
    ] * 2
