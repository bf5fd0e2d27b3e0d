"""Scoring each row by models that have seen neither its label nor any label of its group.

A second round learns from labels that the first has cleaned. A row's label must not come back to it
through its neighbours' cleaned ones, so the labels are cleaned anew for each fold, with that fold hidden.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from noisecli.hardware import keep_freed_memory
from noisecli.noise import views
from noisecli.noise.evidence import Evidence, Scored, spread
from noisecli.noise.fitting import BY_CLASS, fit_latent
from noisecli.noise.forest import column_weights, forest_scores
from noisecli.noise.latent import believe
from noisecli.noise.neighbours import Neighbours, find_neighbours, join, near_copies
from noisecli.noise.ridge import FoldedRidge
from noisecli.noise.strangers import stranger_chances
from noisecli.records import Advance, Array, Listener

FOLDS = 10
# A neighbour's vote fades by a factor of e over this many ranks. Each is a scorer.
VOTE_REACHES = (2, 10)
# Rows times classes, past which the second round's memory, and a forest's, outgrow their gain.
SECOND_ROUND_CELLS, FOREST_CLASSES, FOREST_WIDTH = 8_000_000, 100, 1000
# Larger data is scored in blocks that stand alone, so time grows with the rows and memory does not.
BLOCK_ROWS, BLOCK_CELLS = 100_000, 70_000_000


def _folds(labels: Array, groups: Array, random: np.random.Generator) -> Array:
    """Whole groups, dealt out in turn by class, so that every fold has the same mix."""
    firsts = np.unique(groups, return_index=True)[1]
    order = np.lexsort((random.random(len(firsts)), labels[firsts]))
    return (np.argsort(order) % FOLDS)[groups]


def _votes(neighbours: Neighbours, targets: Tensor, heard: Tensor | None = None) -> list[Tensor]:
    counted = (
        neighbours.distances.isfinite() if heard is None else neighbours.distances.isfinite() & heard[neighbours.rows]
    )
    ranks = torch.arange(counted.shape[1], device=counted.device)
    weights = [functional.normalize(counted * (-ranks / reach).exp(), p=1) for reach in VOTE_REACHES]
    return [functional.embedding_bag(neighbours.rows, targets, per_sample_weights=each, mode="sum") for each in weights]


def _second_round(
    first: list[Tensor],
    ridges: list[FoldedRidge],
    neighbours: Neighbours,
    labels: Tensor,
    targets: Tensor,
    folds: Tensor,
) -> list[Tensor]:
    scales, rows = list(map(spread, first)), torch.arange(len(labels), device=labels.device)
    model = fit_latent(Evidence.of([part.clone() for part in first], labels), BY_CLASS, iterations=25)
    hidden = [ridge.scores_without_each_fold() for ridge in ridges]
    cleaned, votes = torch.zeros_like(hidden[0]), []
    for fold in range(cleaned.shape[1]):
        heard = folds != fold
        parts = [scores[:, fold].contiguous() for scores in hidden] + _votes(neighbours, targets, heard)
        evidence = Evidence.of(parts, labels, scales)
        beliefs = believe(evidence, model)
        chances = torch.where(heard, beliefs.posterior, beliefs.prior)
        own = torch.zeros_like(targets).scatter_(1, evidence.candidates.T, chances[:-1].T)
        own[rows, labels] += heard * evidence.given[-1] * (1 - beliefs.wrong)
        cleaned[:, fold] = own.sub_(own.mean(0))
        votes.append(_votes(Neighbours(neighbours.rows[~heard], neighbours.distances[~heard]), own))
    return [ridge.refitted_scores(cleaned) for ridge in ridges] + [torch.cat(each) for each in zip(*votes, strict=True)]


def _score_block(
    x: Array,
    labels: Array,
    classes: int,
    groups: Array,
    is_table: bool,
    second_round: bool,
    seed: int,
    device: torch.device,
) -> Scored:
    random = np.random.default_rng([seed, *b"score"])
    torch.manual_seed(seed)
    with_forest = is_table and classes <= FOREST_CLASSES and x.shape[1] <= FOREST_WIDTH
    wide = torch.as_tensor(x, device=device)
    wide = views.narrowed(views.stroke_features(wide) if x.ndim == 4 else wide, views.LINEAR_WIDTH, random)
    weighed = wide * torch.as_tensor(column_weights(x, labels, seed), device=device) if with_forest else wide
    compact = views.narrowed(weighed, views.COMPACT_WIDTH, random)
    neighbours = find_neighbours(compact, groups, random)
    groups = join(groups, copies := near_copies(neighbours, labels))
    if copies.size:
        neighbours = find_neighbours(compact, groups, random, neighbours)

    folds = _folds(labels, groups, random)
    order = torch.as_tensor(np.argsort(folds, kind="stable"), device=device)
    back, sizes = order.argsort(), np.bincount(folds).tolist()
    near = Neighbours(back[neighbours.rows[order]], neighbours.distances[order])
    given = torch.as_tensor(labels, device=device)[order]
    targets = torch.zeros(len(x), classes, device=device).scatter_(1, given[:, None], 1)
    targets -= targets.mean(0)
    ridges = [
        FoldedRidge(wide[order], torch.eye(wide.shape[1], device=device), targets, sizes),
        FoldedRidge(*views.kernel_features(compact[order], random), targets, sizes),
    ]
    parts = [ridge.scores() for ridge in ridges] + _votes(near, targets)
    instability = 0.0
    if second_round and len(sizes) > 2:
        second = _second_round(parts, ridges, near, given, targets, torch.as_tensor(folds, device=device)[order])
        instability = float((parts[1].argmax(1) != second[1].argmax(1)).float().mean())
        parts += second
    elif second_round:  # every block needs the same scorers
        parts += [part.clone() for part in parts]
    if with_forest:
        parts.append(torch.as_tensor(forest_scores(x, labels, classes, folds, seed), device=device)[order])
    evidence = Evidence.of(parts, given).take(back)
    return Scored(
        evidence,
        stranger_chances(compact, neighbours, evidence, is_table),
        copies,
        int(groups.max()) + 1,
        instability,
    )


def score_rows(
    x: Array,
    labels: Array,
    classes: int,
    groups: Array,
    is_table: bool,
    seed: int,
    device: torch.device,
    on: Listener,
) -> Scored:
    """`x` is a float32 matrix, or uint8 images."""
    count = -(-len(x) // min(BLOCK_ROWS, BLOCK_CELLS // classes))
    codes = np.unique(groups, return_inverse=True)[1]
    count = max(1, min(count, (codes.max() + 1) // FOLDS))
    block_of = (np.random.default_rng([seed, *b"blocks"]).permutation(codes.max() + 1) % count)[codes]
    second_round = len(x) // count * classes <= SECOND_ROUND_CELLS
    if count == 1:  # over many blocks it would raise the peak
        keep_freed_memory()
    members, blocks = [np.flatnonzero(block_of == block) for block in range(count)], []
    for rows in members:
        part = x[rows] if count > 1 else np.require(x, requirements="W")
        blocks.append(_score_block(part, labels[rows], classes, codes[rows], is_table, second_round, seed, device))
        if count > 1:
            on(Advance("Scoring blocks of rows", len(blocks), count))
    back = np.argsort(np.concatenate(members))
    return Scored(
        Evidence.joined([block.evidence for block in blocks]).take(torch.as_tensor(back)),
        np.concatenate([block.stranger_chances for block in blocks])[back],
        np.hstack([rows[block.copies] for rows, block in zip(members, blocks, strict=True)]),
        sum(block.groups for block in blocks),
        max(block.instability for block in blocks),
    )
