"""Ways to look at rows, in which simple models can tell classes apart."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from noisecli.noise.neighbours import squared_distances

# The widths that the linear model, and distances, are computed at.
LINEAR_WIDTH, COMPACT_WIDTH = 1024, 256
MEASURED_ROWS = 10_000
LANDMARKS = 1024
# The kernel falls to exp(-SHARPNESS) at the distance that takes in a tenth of the landmarks.
SHARPNESS = 1.5
DIRECTIONS, GRID = 8, 7


def stroke_features(images: Tensor) -> Tensor:
    """How much edge runs in each direction, and the mean colour, in each cell of a coarse grid."""
    angles = torch.arange(DIRECTIONS, device=images.device)[:, None, None] * (2 * math.pi / DIRECTIONS)
    cell = [max(1, side // GRID) for side in images.shape[1:3]]
    blocks = []
    for part in images.split(256):
        planes = part.permute(0, 3, 1, 2).float() / 255
        down, across = torch.gradient(planes.mean(1, keepdim=True), dim=(2, 3))
        edges = (across * angles.cos() + down * angles.sin() - 0.7 * torch.hypot(across, down)).clamp_min_(0)
        cells = functional.avg_pool2d(torch.cat([edges, planes / 50], 1), cell)
        blocks.append(functional.avg_pool2d(cells, 2, 1, 1).sqrt().flatten(1))
    return torch.cat(blocks)


def narrowed(x: Tensor, width: int, random: np.random.Generator) -> Tensor:
    """Centred rows, on their `width` main axes if they have more."""
    x = x - x.mean(0)
    if x.shape[1] <= width:
        return x
    sample = x[random.permutation(len(x))[:MEASURED_ROWS]]
    if x.shape[1] <= LINEAR_WIDTH:
        return x @ torch.linalg.eigh((sample.T @ sample).double())[1][:, -width:].float()
    return x @ torch.svd_lowrank(sample, min(width, len(sample)))[2]


def kernel_features(x: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Each row's centred likeness to some landmark rows, and the landmarks' to each other."""
    landmarks = x[random.permutation(len(x))[:LANDMARKS]]
    between = squared_distances(landmarks, landmarks)
    reach = between.kthvalue(max(2, len(landmarks) // 10), 1)[0].median()
    rate = -SHARPNESS / max(float(reach), float(between.mean()) / 1000, 1e-12)
    # Far rows are cut off at a likeness that is next to 0, since subnormal numbers are slow.
    features = squared_distances(x, landmarks).mul_(rate).clamp_min_(-30).exp_()
    return features.sub_(features.mean(0)), between.mul_(rate).clamp_min_(-30).exp_()
