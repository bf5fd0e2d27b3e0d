"""A damaged file is read, or refused with exit 2. It never ends in a traceback or a bug report."""

import gzip
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from making import write

FRAME = pd.DataFrame(
    {
        "size": np.arange(12) / 4,
        "day": pd.date_range("2020-01-20", periods=12).astype(str),
        "note": ['a "b"\nc', "é"] * 6,
        "label": ["x", "y", "z"] * 4,
    }
)
CODES = np.arange(4, dtype=np.uint8) % 2
IDX_LABELS = b"\0\0\x08\x01\0\0\0\x04" + CODES.tobytes()
IDX_IMAGES = b"\0\0\x08\x03" + np.array([4, 2, 2], ">u4").tobytes() + bytes(range(16))


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


WHOLE = {
    "d.csv": FRAME.to_csv(index=False).encode(),
    "d.tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "d.jsonl": FRAME.assign(vector=[[1.5, 2]] * 12).to_json(orient="records", lines=True).encode(),
    "d.parquet": saved(FRAME.to_parquet),
    "d.xlsx": saved(FRAME.to_excel),
    "d.npz": saved(lambda file: np.savez(file, x=np.eye(4), y=CODES)),
    "d/train-images-idx3-ubyte": IDX_IMAGES,
    "d/train-images-idx3-ubyte.gz": gzip.compress(IDX_IMAGES, mtime=0),
    "d/data_batch_1.bin": np.column_stack([CODES, np.zeros((4, 3072), np.uint8)]).tobytes(),
    "d/data_batch_1": pickle.dumps({"labels": CODES.tolist(), "data": np.zeros((4, 3072), np.uint8)}, protocol=2),
}
# Where, as a share of the file; how many bytes go; and what comes in their place.
EDITS = st.tuples(
    st.floats(0, 1) | st.floats(0, 0.02) | st.floats(0.98, 1),
    st.sampled_from([0, 1, 2, 10**6]),
    st.binary(max_size=2) | st.sampled_from([b'"', b",", b"\n", b"\r", b"{", b"]", b"null", b"9e999", b"-"]),
)


@pytest.mark.parametrize("name", WHOLE)
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edits=st.lists(EDITS, min_size=1, max_size=3))
def test_damage_is_never_a_crash(cli, name, edits):
    content = WHOLE[name]
    for share, length, new in edits:
        place = int(share * len(content))
        content = content[:place] + new + content[place + length :]
    if "idx3" in name:
        write("d/train-labels-idx1-ubyte", IDX_LABELS)
    data = Path(write(name, content)).parts[0]
    ended = cli(f"corrupt {data} --rate 0.5 --force --out copy-{data}")
    assert ended.code in (0, 2), ended.err
    assert Path(name).read_bytes() == content
