"""An examination's finding for every row of the split, with a review's answers laid over it."""

import numpy as np
import pandas as pd

from noisecli.data.answers import NONE_FITS
from noisecli.noise.estimator import pick_suspects
from noisecli.noise.recalibration import recalibrated
from noisecli.records import UNLABELLED
from noisecli.workflows.examining import Examination

REVIEWED, NO_CLASS = "reviewed", "fits no class"


def row_findings(examination: Examination) -> pd.DataFrame:
    """The columns of rows.csv. A row that was not judged has no probability, and a `mark` that says why."""
    whole, used, judged = examination.loaded.dataset, examination.dataset, examination.judged
    assert judged
    count, places = len(whole), used.positions[judged.rows]
    chances, other_chances = np.full(count, np.nan), np.zeros(count)
    others, suspects, marks = (
        np.full(count, UNLABELLED),
        np.zeros(count, bool),
        np.full(count, "not sampled", object),
    )
    marks[whole.labels == UNLABELLED] = "unlabelled"
    if skipped := examination.fields.get("skipped_ids"):
        marks[pd.Index(whole.ids.astype(str)).isin(skipped)] = "unreadable"
    marks[used.positions] = "class too small to judge"
    marks[places] = "inconclusive"
    answers = examination.answers
    if findings := judged.findings:
        chances[used.positions] = findings.rate
        chances[places], other_chances[places] = findings.chances, findings.other_chances
        others[places] = np.append(judged.classes, UNLABELLED)[findings.others]
        marks[places] = np.where(findings.strangers, NO_CLASS, "")
        if answers and (known := answers.settled & np.isin(answers.positions, places)).any():
            rows = np.searchsorted(used.positions, answers.positions[known])
            wrong = answers.codes[known] != used.labels[rows]
            learned = recalibrated(chances[used.positions], used.labels, examination.x, rows, wrong)[judged.rows]
            # A mistake that only the review shows says nothing of which class is right.
            other_chances[places] *= np.minimum(1, learned / findings.chances.clip(1e-12))
            chances[places] = learned
        suspects[places] = pick_suspects(chances[places], examination.fields["interval"][0])
        suspects[places[findings.strangers]] = True
    if answers:
        rows, codes = answers.positions[answers.settled], answers.codes[answers.settled]
        chances[rows] = suspects[rows] = codes != whole.labels[rows]
        others[rows], other_chances[rows] = np.maximum(codes, UNLABELLED), codes != NONE_FITS
        marks[rows] = np.where(codes == NONE_FITS, f"{REVIEWED}: {NO_CLASS}", REVIEWED)
    changing = suspects | (other_chances > 1 - chances)
    sureness = np.where(changing, other_chances, 1 - chances)
    return pd.DataFrame(
        {
            "id": whole.ids,
            "label": whole.spell(whole.labels),
            "suggested": whole.spell(np.where(changing, others, np.where(np.isnan(chances), UNLABELLED, whole.labels))),
            "error_probability": chances,
            "suspect": suspects,
            "suggested_probability": sureness,
            "mark": marks,
        }
    )
