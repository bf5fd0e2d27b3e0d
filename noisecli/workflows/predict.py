"""`predict`: a saved run on new rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisecli import ranks
from noisecli.config import Encoding, PredictOptions
from noisecli.data.labels import labels_in
from noisecli.errors import InputError
from noisecli.features.recipe import Recipe
from noisecli.hardware import pick_device
from noisecli.outputs import check_output
from noisecli.records import UNLABELLED, Listener
from noisecli.report.files import as_texts, write_csv
from noisecli.report.run_folder import open_run
from noisecli.training.engine import logits_of
from noisecli.training.models import build_model
from noisecli.workflows.copying import refuse_answers
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import input_paths, load_new_rows
from noisecli.workflows.results import Prediction

# How a table is laid out carries over from training. How its file is saved need not.
INHERITED = ("label_column", "id_column", "label_case")


def predict(run: Path | str | None, data: Any, options: PredictOptions, on: Listener) -> Prediction:
    if run is None or data is None:
        raise InputError("Give a RUN folder, and then DATA.")
    device, saved = pick_device(options.device), open_run(Path(run))
    if options.out:
        refuse_answers(options.out)
        check_output(options.out, input_paths(options, run, data), options.force)
    record, recipe = saved.record, Recipe.from_parts(saved.record["recipe"], saved.feature_arrays)
    options = options.inheriting(record["options"], INHERITED)
    loaded = load_new_rows(data, options, on, recipe.schema, options.split, options.labels)
    encoding = Encoding(cache_dir=options.cache_dir, device=options.device, max_memory=options.max_memory)
    [rows] = featurise([loaded.dataset], encoding, options.skip_bad, on, recipe)
    ranks.disband()

    model = build_model(record["model"], tuple(record["shape"]), record["outputs"], saved.weights)
    classes = record["classes"]
    logits = logits_of(model.to(device), rows.x).double()
    predicted, chances = logits[:, : len(classes)].argmax(1).numpy(), logits.softmax(1).numpy()
    confidence = 1 - chances[:, -1] if record["outputs"] > len(classes) else chances.max(1)
    abstained = np.argsort(np.argsort(-confidence, kind="stable")) >= round(options.coverage * len(confidence))
    names = np.array(classes, dtype=object)[predicted]
    table = pd.DataFrame(
        {"id": rows.dataset.ids, "prediction": names, "confidence": confidence, "abstained": abstained}
    )
    if options.out:
        write_csv(options.out, as_texts(table))

    labels = labels_in(rows.dataset, classes, options.label_case, "DATA")
    accuracy, covered = (
        float((predicted == labels)[judged].mean()) if judged.any() else None
        for judged in (labels != UNLABELLED, (labels != UNLABELLED) & ~abstained)
    )
    return Prediction(
        **rows.facts(loaded) | {"classes": classes},
        abstained=int(abstained.sum()),
        accuracy=accuracy,
        covered_accuracy=covered,
        out=options.out,
        table=table,
    )
