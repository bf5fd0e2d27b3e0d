"""Each row's nearest rows, in time that grows with the rows and not with their square."""

from contextlib import nullcontext
from dataclasses import dataclass
from math import log

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from noisecli.hardware import rough_products
from noisecli.records import Array

COUNT = 32
# Rows are sorted into cells of about this size, and searched for in the few cells nearest to them.
CELL_ROWS, CELLS_SEARCHED, MOST_CELLS = 500, 4, 2048
# A crowded cell offers a sample of its rows.
MOST_CANDIDATES = 6000
CHUNK_ROWS, ROUGH_WIDTH = 4096, 128
# A near copy is at most this share of the usual distance to the last neighbour, and so near that rows
# come this close by accident for only this share of the data.
COPY_DISTANCE, ACCIDENTS = 0.4, 0.02
# A chain of near rows that holds more than this share of the data is a dense region, and one that holds
# more than this share of a class is a tight class. Neither is a set of copies.
MOST_COPIES, CLASS_SHARE = 0.02, 0.25


@dataclass(frozen=True)
class Neighbours:
    """(rows, COUNT), nearest first. A missing neighbour is at an infinite distance."""

    rows: Tensor
    distances: Tensor


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Wide rows are rounded first, which moves them by a thousandth and makes rough products of them exact."""
    if rough := a.shape[1] >= ROUGH_WIDTH:
        a, b = a.bfloat16().float(), b.bfloat16().float()
    with rough_products() if rough else nullcontext():
        products = a @ (-2 * b).T
    return products.add_(b.square().sum(1)).add_(a.square().sum(1, keepdim=True)).clamp_min_(0)


def _nearest_cells(x: Tensor, random: np.random.Generator) -> Tensor:
    count = min(MOST_CELLS, len(x) // CELL_ROWS)
    if len(x) <= MOST_CANDIDATES:
        return torch.zeros(len(x), 1, dtype=torch.long, device=x.device)
    sample = x[random.permutation(len(x))[: 40 * count]]
    centres = sample[:count]
    for _ in range(3):
        nearest = torch.cat([squared_distances(part, centres).argmin(1) for part in sample.split(CHUNK_ROWS)])
        sizes = nearest.bincount(minlength=count)[:, None]
        centres = centres.index_add(0, nearest, sample) / (sizes + 1)
    return torch.cat(
        [squared_distances(part, centres).topk(CELLS_SEARCHED, largest=False)[1] for part in x.split(CHUNK_ROWS)]
    )


def _members(cells: Tensor, count: int) -> tuple[Tensor, ...]:
    flat = cells.flatten()
    return (flat.argsort(stable=True) // cells.shape[1]).split(flat.bincount(minlength=count).tolist())


def find_neighbours(
    x: Tensor, groups: Array, random: np.random.Generator, earlier: Neighbours | None = None
) -> Neighbours:
    """A row's own group is left out. With an `earlier` result, only rows whose groups have since grown are searched."""
    cells, group_of = _nearest_cells(x, random), torch.as_tensor(groups, device=x.device)
    rows = torch.zeros(len(x), COUNT, dtype=torch.long, device=x.device)
    distances, wanted = torch.full((len(x), COUNT), torch.inf, device=x.device), rows[:, 0] == 0
    if earlier:
        rows, wanted = earlier.rows.clone(), (group_of[earlier.rows] == group_of[:, None]).any(1)
        distances[~wanted] = earlier.distances[~wanted]
    count, grouped = int(cells.max()) + 1, len(np.unique(groups)) < len(groups)
    for queries, candidates in zip(_members(cells[:, :1], count), _members(cells, count), strict=True):
        if len(candidates) > MOST_CANDIDATES:
            candidates = candidates[np.sort(random.permutation(len(candidates))[:MOST_CANDIDATES])]
        if not len(queries := queries[wanted[queries]]):
            continue
        # Measured from the cell's middle, so that rounding does not swamp small distances.
        middle, found = x[queries].mean(0), min(COUNT, len(candidates))
        offered = x[candidates] - middle
        for part in queries.split(CHUNK_ROWS // 4):
            apart = squared_distances(x[part] - middle, offered)
            if grouped:
                apart.masked_fill_(group_of[part, None] == group_of[candidates], torch.inf)
            else:
                places = torch.searchsorted(candidates, part).clamp_max(len(candidates) - 1)
                own = candidates[places] == part
                apart[own, places[own]] = torch.inf
            near, picks = apart.topk(found, largest=False)
            rows[part, :found], distances[part, :found] = candidates[picks], near.sqrt()
    return Neighbours(rows, distances)


def near_copies(neighbours: Neighbours, labels: Array) -> Array:
    """Pairs of rows, (2, pairs), that are far closer than neighbours come by chance."""
    half, last = (float(neighbours.distances[:, rank].median()) for rank in (COUNT // 2 - 1, -1))
    if not 0 < half < last < np.inf:
        return np.zeros((2, 0), int)
    dimension = log(2) / log(last / half)
    close = neighbours.distances < last * min(COPY_DISTANCE, (ACCIDENTS / COUNT) ** (1 / dimension))
    pairs = torch.stack([close.nonzero()[:, 0], neighbours.rows[close]]).cpu().numpy()
    chains = join(np.arange(len(close)), pairs)
    cells, sizes = np.unique(chains.astype(np.int64) * (labels.max() + 1) + labels, return_counts=True)
    cells = np.stack(np.divmod(cells, labels.max() + 1))
    is_copies = np.bincount(chains) <= max(COUNT, MOST_COPIES * len(close))
    is_copies[cells[0, sizes > np.maximum(2, CLASS_SHARE * np.bincount(labels)[cells[1]])]] = False
    return pairs[:, is_copies[chains[pairs[0]]]]


def join(groups: Array, pairs: Array) -> Array:
    """Groups numbered from 0, merged wherever a pair of rows links two."""
    codes = np.unique(groups, return_inverse=True)[1]
    links = coo_array((np.ones(pairs.shape[1], bool), tuple(codes[pairs])), shape=(codes.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][codes]
