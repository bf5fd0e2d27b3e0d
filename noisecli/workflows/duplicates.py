"""Copies within the split that is judged, and across splits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisecli.data.fingerprint import row_keys
from noisecli.noise.neighbours import join
from noisecli.records import Array, Dataset, Listener, Note
from noisecli.workflows.loading import Loaded


@dataclass(frozen=True)
class Duplicates:
    """`table` has the columns set, split, id and label, and a row for each row that has a copy."""

    table: pd.DataFrame
    counts: dict[str, int]


def find_duplicates(loaded: Loaded, dataset: Dataset, keys: Array | None, pairs: Array, on: Listener) -> Duplicates:
    """`pairs` are the copies within `dataset`. Other splits are searched for exact ones, if there are `keys`."""
    sets = join(np.arange(len(dataset)), pairs)

    def listed(split: str, rows: Dataset, picked: Array, numbers: Array) -> pd.DataFrame:
        columns = {
            "set": numbers,
            "split": split,
            "id": rows.ids[picked],
            "label": rows.spell(rows.labels[picked]),
        }
        return pd.DataFrame(columns)

    elsewhere = []
    if keys is not None:
        distinct, firsts = np.unique(keys[dataset.positions], return_index=True)
        for split, other in loaded.source.splits.items():
            if split != loaded.split:
                places = pd.Index(distinct).get_indexer(row_keys(other))
                elsewhere.append(listed(split, other, places >= 0, sets[firsts[places[places >= 0]]]))
    shared = np.concatenate([np.zeros(0, int), *(part["set"] for part in elsewhere)])
    picked = (np.bincount(sets)[sets] > 1) | np.isin(sets, shared)
    within = listed(loaded.split, dataset, picked, sets[picked])
    counts = {
        "copies": len(dataset) - int(sets.max()) - 1,
        "conflicting": int((within.groupby("set")["label"].transform("nunique") > 1).sum()),
        "across_splits": len(shared),
    }
    sayings = {
        "copies": "rows that are copies or near copies of others",
        "conflicting": "rows that have a copy with a different label",
        "across_splits": "rows of other splits that are copies of rows in this one",
    }
    if found := [f"{sayings[name]}: {count:,}" for name, count in counts.items() if count]:
        on(Note(f"Found {'; '.join(found)}. An audit lists them in copies.csv."))
    return Duplicates(pd.concat([within, *elsewhere]).sort_values("set", kind="stable"), counts)
