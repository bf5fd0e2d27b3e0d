"""`corrupt`: a copy with a known share of wrong labels."""

from typing import Any

import numpy as np

from noisecli.config import CorruptOptions
from noisecli.records import Listener
from noisecli.workflows.copying import Copy
from noisecli.workflows.corrupting import corrupted
from noisecli.workflows.loading import input_paths, load
from noisecli.workflows.results import Corruption


def corrupt(data: Any, options: CorruptOptions, on: Listener) -> Corruption:
    loaded = load(data, options, on)
    dataset = loaded.dataset
    copy = Copy(loaded, options.out, "truth", input_paths(options, data), options.force)
    noisy = corrupted(dataset, options.rate, options, options, on).labels
    truth = dataset.spell(dataset.labels)
    copy.write(noisy, np.ones(len(dataset), bool), lambda ids: {"id": ids, "label": truth}, options, on)
    rows, changed = len(dataset) - loaded.unlabelled, int((noisy != dataset.labels).sum())
    return Corruption(
        rows=rows,
        classes=list(dataset.classes),
        unlabelled=loaded.unlabelled,
        changed=changed,
        noise_rate=changed / rows,
        eps=(rows - changed) / rows,
        out=options.out,
        truth=copy.record,
        labels=copy.labels_file,
    )
