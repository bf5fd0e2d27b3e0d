"""The one examination behind `estimate-noise` and `audit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisecli import ranks
from noisecli.config import Computing, Judging, Learning, Scheduling, flag
from noisecli.data.answers import BLANK, NOT_SURE, Answers, read_answers
from noisecli.data.fingerprint import fingerprint, row_keys
from noisecli.data.sidecars import open_sidecar
from noisecli.data.table import Table
from noisecli.hardware import pick_device
from noisecli.noise.review import reviewed_rate
from noisecli.noise.theorem import check_payoff, clean_rate
from noisecli.records import Array, Dataset, Listener, Note
from noisecli.workflows.duplicates import Duplicates, find_duplicates
from noisecli.workflows.featurising import featurise
from noisecli.workflows.loading import Loaded, load, sampled
from noisecli.workflows.plateau_run import read_plateau
from noisecli.workflows.results import PlateauReading
from noisecli.workflows.scoring import (
    NO_PAIRS,
    Judged,
    exact_copies,
    groups_of,
    judge_by_features,
    judge_by_probabilities,
)
from noisecli.workflows.verdicts import concluded, unreadable

# An interval wider than this says too little to quote a rate from.
WIDEST_INTERVAL = 0.5
TOO_WIDE = "The classes overlap so much that almost any rate explains the labels. A review can settle it."


@dataclass(frozen=True)
class Examination:
    """`dataset` holds the rows that were read and used. `fields` are those of an Estimate."""

    loaded: Loaded
    dataset: Dataset
    x: Array | None
    fingerprint: str
    judged: Judged | None
    answers: Answers | None
    duplicates: Duplicates
    fields: dict[str, Any]


def load_for_judging(data: Any, options: Judging, on: Listener) -> Loaded:
    """With --probs, --labels alone will do for DATA."""
    if data is None and options.probs is not None and options.labels is not None:
        labels = open_sidecar(options.labels, "--labels", options)
        data = options.labels if isinstance(labels, Table) else pd.DataFrame({"label": np.zeros(len(labels), int)})
    return load(data, options, on, options.split, options.group_column)


def examine(data: Any, options: Judging, on: Listener, rows_wanted: bool) -> Examination:
    pick_device(options.device)
    loaded = load_for_judging(data, options, on)
    if options.o:
        check_payoff(options.o, len(loaded.dataset.classes))
    for_training = {*Learning.model_fields, *Scheduling.model_fields, "o"} - Computing.model_fields.keys()
    trains = options.model_fields_set & for_training
    if trains and options.method != "plateau":
        on(Note(f"Only --method plateau trains a network, and so uses {', '.join(map(flag, sorted(trains)))}."))
    whole, keys = loaded.dataset, row_keys(loaded.dataset)
    mark = fingerprint(whole, keys)
    answers = None if options.reviewed is None else read_answers(options.reviewed, whole, mark, options)
    dataset, featured = sampled(whole.labelled(), options.sample, options.seed), None
    if options.probs is None:
        [featured] = featurise(
            [dataset], options, options.skip_bad, on, model=options.model if options.method == "plateau" else "auto"
        )
        dataset, fields = featured.dataset, featured.facts(loaded)
    else:
        fields = {"rows": len(dataset), "classes": list(dataset.classes), "unlabelled": loaded.unlabelled}
    ranks.disband()
    copies = exact_copies(dataset, keys[dataset.positions])
    groups, judged = groups_of(dataset, copies), None
    if featured is None:
        judged = judge_by_probabilities(dataset, whole, groups, options, on)
    elif options.method == "auto" or rows_wanted:
        judged = judge_by_features(featured, groups, options, on)
    if judged and judged.findings and np.ptp(judged.findings.interval) > WIDEST_INTERVAL:
        judged = Judged(judged.rows, judged.classes, None, TOO_WIDE, judged.near_copies)
    if judged:
        fields |= _by_model(judged, len(dataset), options)
    if featured and options.method == "plateau":
        fields |= read_plateau(featured, options, on)
    if answers:
        fields |= _by_review(answers, whole, len(whole) - loaded.unlabelled - fields.get("skipped", 0), options)
    pairs = [part for part in (NO_PAIRS, copies, judged.near_copies if judged else None) if part is not None]
    duplicates = find_duplicates(loaded, dataset, None if copies is None else keys, np.hstack(pairs), on)
    fields["duplicates"] = duplicates.counts
    return Examination(loaded, dataset, featured.x if featured else None, mark, judged, answers, duplicates, fields)


def _by_model(judged: Judged, rows: int, options: Judging) -> dict[str, Any]:
    if not (findings := judged.findings):
        return unreadable(judged.reason, options) | {"method": "auto", "plateau": None}
    o, unjudged = len(judged.classes), 1 - len(judged.rows) / rows
    low, high = findings.interval
    interval = low * (1 - unjudged), high * (1 - unjudged) + unjudged
    plateau = PlateauReading(findings.loss, float(o), 1 - clean_rate(findings.loss, o))
    return concluded(findings.rate, interval, options) | {"method": "auto", "plateau": plateau}


def _by_review(answers: Answers, whole: Dataset, population: int, options: Judging) -> dict[str, Any]:
    answered = answers.codes != BLANK
    strata = np.array([key.stratum for key in answers.keys])
    wrong = answers.settled & (answers.codes != whole.labels[answers.positions])
    unsure = answers.codes == NOT_SURE
    rate, interval = reviewed_rate(
        answers.keys[0].sizes, strata[answered], wrong[answered], unsure[answered], population
    )
    review = {"answered": int(answered.sum()), "wrong": int(wrong.sum()), "unsure": int(unsure.sum())}
    return concluded(rate, interval, options, "review") | {"review": review}
