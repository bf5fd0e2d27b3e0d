"""Rows that belong to no class, such as a logo among product photos."""

import torch
from torch import Tensor

from noisecli.noise.evidence import Evidence
from noisecli.noise.neighbours import CHUNK_ROWS, Neighbours, squared_distances
from noisecli.records import Array

CLOSEST, NEARBY = 3, 10
# In robust deviations of the log of a distance.
FAR = 5.0
# An encoder puts every row about as far from the middle, so there a stranger is not far out. It is adrift:
# its neighbours are nearer than other rows by only this share of the usual margin.
ADRIFT, LEAST_USUAL_MARGIN = 0.3, 0.1
FAR_CHANCE, ADRIFT_CHANCE = 0.9, 0.5


def _is_far(distances: Tensor) -> Tensor:
    logs = distances.clamp(1e-6, 1e18).log()
    middle, upper = logs.median(), logs.kthvalue(max(1, round(0.75 * len(logs))))[0]
    return logs - middle > FAR * ((upper - middle) / 0.674).clamp_min(0.05)


def stranger_chances(x: Tensor, neighbours: Neighbours, evidence: Evidence, is_table: bool) -> Array:
    """For centred rows. 0 for a row that fits in, and for one whose closest rows share its label."""
    labels, classes = evidence.labels, evidence.classes
    # Rows whose label is plausible make the centres. Every row counts a little, for classes with none.
    weights = (evidence.candidates[0] == labels) + 0.01
    totals = x.new_zeros(classes).index_add_(0, labels, weights)
    centres = (x.new_zeros(classes, x.shape[1]).index_add_(0, labels, x * weights[:, None]) / totals[:, None])[
        totals > 0
    ]
    far = _is_far(torch.cat([squared_distances(part, centres).amin(1) for part in x.split(CHUNK_ROWS)]).sqrt())
    squares = x.square().sum(1)
    closest, nearby = (
        1 - neighbours.distances[:, rank - 1] / (squares + squares.mean()).sqrt() for rank in (CLOSEST, NEARBY)
    )
    least_margin = ADRIFT * nearby.median()
    adrift = (nearby < least_margin) & nearby.isfinite() & (nearby.median() > LEAST_USUAL_MARGIN)
    vouched = (labels[neighbours.rows[:, :CLOSEST]] == labels[:, None]).all(1) & (closest >= least_margin)
    vouched &= ~(far & _is_far(neighbours.distances[:, CLOSEST - 1]))
    # A table's extreme values are ordinary, so there the label need only be the likeliest.
    if is_table:
        vouched |= (evidence.candidates[0] == labels) & ~adrift
    return (torch.where(far, FAR_CHANCE, adrift * ADRIFT_CHANCE) * ~vouched).cpu().numpy()
