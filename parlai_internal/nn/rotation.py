"""Rotations that spread a few very large features over all, so that eight bits suffice (Ashkboos et al., 2024)."""

from functools import cache
from math import isqrt, pi

import torch
from torch import Tensor

_ROTATED_TOGETHER = 32


@cache
def flat_rotation(size: int) -> Tensor:
    """Orthogonal, with no large entry: Hartley's transform, after fixed random signs."""
    angles = 2 * pi / size * torch.outer(*[torch.arange(size, dtype=torch.float64)] * 2)
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(size)) * 2 - 1
    return (signs * (angles.cos() + angles.sin()) / size**0.5).float()


def largest_factor(size: int, limit: int) -> int:
    return next(factor for factor in range(min(limit, size), 0, -1) if size % factor == 0)


def block_size(features: int) -> int:
    """For a rotation that is paid for at every step."""
    return largest_factor(features, _ROTATED_TOGETHER)


def in_blocks(x: Tensor, size: int) -> Tensor:
    """Each run of `size` features on the last axis, rotated."""
    return (x.reshape(-1, size) @ flat_rotation(size)).view(x.shape)


def rotated(x: Tensor, *, back: bool = False) -> Tensor:
    """The whole last axis, as two small rotations of a grid."""
    rows = largest_factor(x.shape[-1], isqrt(x.shape[-1]))
    left, right = flat_rotation(rows), flat_rotation(x.shape[-1] // rows)
    left, right = (left.T, right.T) if back else (left, right)
    return (left @ (x.reshape(-1, len(right)) @ right).view(-1, rows, len(right))).view(x.shape)
