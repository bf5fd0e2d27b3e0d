"""Out-of-sample scores for a data set: from its features, or from the user's probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from noisecli.config import Computing, Judging
from noisecli.data.copies import copy_pairs, repeats_by_chance
from noisecli.data.fingerprint import row_keys
from noisecli.data.probabilities import read_probabilities
from noisecli.errors import InputError, listing
from noisecli.hardware import pick_device
from noisecli.noise.estimator import Findings, find_noise, has_signal
from noisecli.noise.neighbours import join
from noisecli.noise.probabilities import better_order, look_memorised, scored_by
from noisecli.noise.scoring import score_rows
from noisecli.records import Array, Dataset, Listener, Note, ignore
from noisecli.workflows.featurising import Featured, featurise
from noisecli.workflows.loading import sampled

LEAST_CLASS_ROWS, LEAST_GROUPS, MOST_CLASSES = 3, 10, 5000
# Arrays no wider than this are taken for tables, whose columns may be of any worth.
TABLE_WIDTH = 64
CROSS_CHECKED_ROWS = 5000
NO_PAIRS = np.zeros((2, 0), int)
NO_SIGNAL = "The labels cannot be predicted from the rows, so noise cannot be told from signal. A review can settle it."
MEMORISED = (
    "The probabilities look memorised: they back labels that no model could predict unseen. "
    "Pass cross-validated ones, or drop --probs."
)


@dataclass(frozen=True)
class Judged:
    """`findings` are for the `rows` in classes large enough to judge, whose codes are `classes`."""

    rows: Array
    classes: Array
    findings: Findings | None
    reason: str = ""
    near_copies: Array | None = None


def _judgeable(dataset: Dataset, groups: Array, on: Listener) -> tuple[Judged, Array]:
    """The rows to judge, and their labels among the classes that are left."""
    counts = np.bincount(dataset.labels, minlength=len(dataset.classes))
    classes = np.flatnonzero(counts >= LEAST_CLASS_ROWS)
    if small := [dataset.classes[code] for code in np.flatnonzero((counts > 0) & (counts < LEAST_CLASS_ROWS))]:
        on(Note(f"Too small to judge, at under {LEAST_CLASS_ROWS} rows, and so kept: {listing(small, 30)}."))
    if len(classes) > MOST_CLASSES:
        raise InputError(f"DATA has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}. Audit it in parts.")
    rows, reason = np.flatnonzero(counts[dataset.labels] >= LEAST_CLASS_ROWS), ""
    if len(classes) < 2 or len(np.unique(groups[rows])) < LEAST_GROUPS:
        reason = f"Too little to judge: it takes 2 classes and {LEAST_GROUPS} rows that are not copies or one group."
    return Judged(rows, classes, None, reason), np.searchsorted(classes, dataset.labels[rows])


def judge_by_features(featured: Featured, groups: Array, options: Computing, on: Listener) -> Judged:
    judged, labels = _judgeable(featured.dataset, groups, on)
    if judged.reason:
        return judged
    x = featured.x if len(judged.rows) == len(featured.x) else featured.x[judged.rows]
    is_table = featured.recipe.is_tabular or (x.ndim == 2 and x.shape[1] <= TABLE_WIDTH)
    device = pick_device(options.device)
    scored = score_rows(x, labels, len(judged.classes), groups[judged.rows], is_table, options.seed, device, on)
    # In a table, rows that are close are just similar cases.
    judged = replace(judged, near_copies=None if is_table else judged.rows[scored.copies])
    return replace(judged, findings=find_noise(scored)) if has_signal(scored) else replace(judged, reason=NO_SIGNAL)


def judge_by_probabilities(dataset: Dataset, whole: Dataset, groups: Array, options: Judging, on: Listener) -> Judged:
    """`dataset` is the labelled part of `whole`, which the probabilities are for."""
    probabilities = read_probabilities(options.probs, whole, options)[dataset.positions]
    if (order := better_order(probabilities, dataset.labels)) is not None:
        raise InputError(
            f"The columns of --probs fit far better in the order {listing(dataset.spell(order), 40)} than as "
            f"{listing(dataset.classes, 40)}. Reorder them, or save them as a CSV with the right names in its header."
        )
    judged, labels = _judgeable(dataset, groups, on)
    if judged.reason:
        return judged
    if _memorised(dataset, probabilities, groups, options):
        return replace(judged, reason=MEMORISED)
    distinct = len(np.unique(groups[judged.rows]))
    if distinct < len(labels):
        on(Note("Copies and groups vouch for each other in --probs, unless your folds kept each of them together."))
    scored = scored_by(probabilities[np.ix_(judged.rows, judged.classes)], labels, distinct)
    return replace(judged, findings=find_noise(scored)) if has_signal(scored) else replace(judged, reason=NO_SIGNAL)


def _memorised(dataset: Dataset, probabilities: Array, groups: Array, options: Judging) -> bool:
    """Checked against a sample of the rows themselves, in features that need no download."""
    sample = sampled(replace(dataset, positions=np.arange(len(dataset))), CROSS_CHECKED_ROWS, options.seed)
    try:
        [featured] = featurise([sample], options.model_copy(update={"encoder": "none"}), True, ignore)
    except InputError:  # DATA may be the labels alone
        return look_memorised(probabilities, dataset.labels, None)
    rows = featured.dataset.positions
    own = judge_by_features(featured, groups[rows], options, ignore)
    rows = rows[own.rows] if own.findings else np.arange(len(dataset))
    return look_memorised(probabilities[rows], dataset.labels[rows], own.findings)


def groups_of(dataset: Dataset, copies: Array | None) -> Array:
    groups = np.arange(len(dataset)) if dataset.groups is None else dataset.groups
    return join(groups, NO_PAIRS if copies is None else copies)


def exact_copies(dataset: Dataset, keys: Array) -> Array | None:
    """Pairs of rows, from the `keys` of these rows. None where equal rows are just like cases."""
    return copy_pairs(keys) if dataset.columns and not repeats_by_chance(dataset) else None


def beliefs_of(featured: Featured, options: Computing, on: Listener) -> tuple[float, Array, Array] | None:
    """The noise rate, and for every row a few classes with the chance of each. None if the labels cannot be judged."""
    dataset = featured.dataset
    if len(dataset.classes) > MOST_CLASSES:
        return None
    judged = judge_by_features(featured, groups_of(dataset, exact_copies(dataset, row_keys(dataset))), options, on)
    if not (findings := judged.findings):
        return None
    places = findings.candidates.shape[1]
    classes, chances = np.repeat(dataset.labels[:, None], places, 1), np.full((len(dataset), places), 1 / places)
    classes[judged.rows], chances[judged.rows] = judged.classes[findings.candidates], findings.beliefs
    return findings.rate, classes, chances
