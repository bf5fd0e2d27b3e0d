"""Wrong labels made on purpose, for `corrupt` and for `train --corrupt`."""

from dataclasses import replace

import numpy as np

from noisecli.config import Corrupting, Encoding, Reading
from noisecli.data.matrices import at_rate, read_map, read_matrix
from noisecli.noise.corruption import Noise, corrupt_labels
from noisecli.records import Array, Dataset, Listener, Note


def corrupted(dataset: Dataset, rate: float | None, how: Corrupting, options: Reading, on: Listener) -> Dataset:
    labelled, matrix = dataset.labelled(), None
    if how.map is not None:
        matrix = read_map(how.map, rate or 0, dataset.classes, options.label_case)
    elif how.matrix is not None:
        matrix = read_matrix(how.matrix, dataset.classes, options)
        matrix = matrix if rate is None else at_rate(matrix, labelled.labels, rate)
    x = _contents(labelled, options, on) if how.kind in ("nonuniform", "instance") else None
    labels, doubt = corrupt_labels(dataset.labels, Noise(how.kind, len(dataset.classes), rate, matrix, x), options.seed)
    if doubt:
        on(Note(f"{doubt}, so no theorem promises that even a symmetric loss (mae, rll) tolerates this noise."))
    return replace(dataset, labels=labels)


def _contents(dataset: Dataset, options: Reading, on: Listener) -> Array:
    """Centred features that need no download."""
    from noisecli.workflows.featurising import featurise  # loads torch, which the other kinds can do without

    encoding = Encoding(encoder="none", device="cpu", seed=options.seed, cache_dir=options.cache_dir)
    [rows] = featurise([dataset], encoding, options.skip_bad, on)
    x = np.zeros((len(dataset), rows.x[0].size), np.float32)
    x[np.isin(dataset.positions, rows.dataset.positions)] = rows.x.reshape(len(rows.x), -1)
    x -= x.mean(0)
    return x
