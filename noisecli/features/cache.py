"""Encoded rows by content. SQLite makes each batch durable, and lets commands share the file."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import xxhash

from noisecli import ranks
from noisecli.config import SAMPLES_FOLDER
from noisecli.errors import RunError
from noisecli.records import Advance, Array, Listener

# Raise this when decoding or pooling changes, so that old vectors are not mixed with new ones.
VERSION = 1
LOOKUP_ROWS = 900

# Takes the rows that need encoding, and yields batches of (rows, vectors). It may leave rows out.
Encode = Callable[[Array], Iterator[tuple[Array, Array]]]


def cache_file(folder: Path, encoder: str, *settings: object) -> Path:
    name = re.sub(r"[^\w.-]", "_", Path(encoder).name)[:60]
    return folder / "features" / f"{name}-{xxhash.xxh3_64_hexdigest(repr((VERSION, settings)).encode())}.sqlite"


def through_cache(path: Path, keys: Sequence[bytes], encode: Encode, task: str, on: Listener) -> Array:
    """A vector for each key. Equal keys are encoded once, and a row that `encode` leaves out is NaN."""
    index: dict[bytes, int] = {}
    firsts = np.array([index.setdefault(key, row) for row, key in enumerate(keys)])
    vectors = np.full((len(keys), 1), np.nan, np.float32)

    def fill(rows: Array | list[int], batch: Array) -> None:
        nonlocal vectors
        if vectors.shape[1] != batch.shape[1]:
            vectors = np.full((len(keys), batch.shape[1]), np.nan, np.float32)
        vectors[rows] = batch

    def look_up(store: sqlite3.Connection) -> None:
        wanted = list(index)
        for start in range(0, len(wanted), LOOKUP_ROWS):
            part = wanted[start : start + LOOKUP_ROWS]
            query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(part))})"
            if found := store.execute(query, part).fetchall():
                batch = np.frombuffer(b"".join(vector for _, vector in found), np.float32)
                fill([index.pop(key) for key, _ in found], batch.reshape(len(found), -1))

    def encode_and_store(store: sqlite3.Connection, missing: list[int]) -> None:
        done = 0
        for rows, batch in encode(np.array(missing)) if missing else ():
            with store:
                pairs = zip((keys[row] for row in rows), map(bytes, batch), strict=True)
                store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", pairs)
            fill(rows, batch)
            on(Advance(task, done := done + len(rows), len(missing)))

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=120)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            look_up(store)
            if ranks.count > 1:
                # By key, since ranks that look at different moments find different rows missing.
                own = [row for key, row in index.items() if int.from_bytes(key) % ranks.count == ranks.rank]
                encode_and_store(store, own)
                ranks.wait_for_all()
                look_up(store)
            encode_and_store(store, list(index.values()))
    except sqlite3.Error as error:
        raise RunError(
            f"The cache {path} failed: {error}. Free some space, run `noisecli cache --clear`, or pass --cache-dir."
        ) from None
    copies = np.flatnonzero(firsts != np.arange(len(keys)))
    vectors[copies] = vectors[firsts[copies]]
    return vectors


def cached_files(folder: Path) -> list[Path]:
    """The folder may be one that the user keeps other things in, so these are only our own."""
    downloads = [path for path in (folder / SAMPLES_FOLDER).rglob("*") if path.is_file()]
    return [*(folder / "features").glob("*-" + "[0-9a-f]" * 16 + ".sqlite*"), *downloads]
