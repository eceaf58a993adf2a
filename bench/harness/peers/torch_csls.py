"""Exact CSLS in PyTorch, in true fp32, a tile of rows at a time."""

import torch
from torch import Tensor
from torch.nn import functional

from harness.peers.csls import K, Pairs


def four_passes(x: Tensor, y: Tensor, rows: int) -> tuple[Tensor, Tensor]:
    """Return each source's best target and each target's best source."""

    def mean_similarity(a: Tensor, b: Tensor) -> Tensor:
        return torch.cat([(tile @ b.T).topk(K, sorted=False).values.mean(1) for tile in a.split(rows)])

    def best(a: Tensor, b: Tensor) -> Tensor:
        penalty = -mean_similarity(b, a) / 2
        return torch.cat([torch.addmm(penalty, tile, b.T).argmax(1) for tile in a.split(rows)])

    return best(x, y), best(y, x)


def two_passes(x: Tensor, y: Tensor, rows: int) -> tuple[Tensor, Tensor]:
    """Return the same, using each tile for both directions."""
    means, nearest = [], y.new_full((K, len(y)), -torch.inf)
    for tile in x.split(rows):
        cosines = tile @ y.T
        means.append(cosines.topk(K, sorted=False).values.mean(1))
        of_tile = cosines.topk(min(K, len(tile)), dim=0, sorted=False).values
        nearest = torch.cat([nearest, of_tile]).topk(K, dim=0, sorted=False).values
    penalty, forward, backward = -nearest.mean(0) / 2, [], []
    for tile, mean in zip(x.split(rows), means, strict=True):
        scores = torch.addmm(penalty, tile, y.T).sub_(mean[:, None] / 2)
        forward.append(scores.argmax(1))
        backward.append(scores.max(0))
    tiles = torch.stack([b.values for b in backward]).argmax(0)
    return torch.cat(forward), tiles * rows + torch.stack([b.indices for b in backward]).gather(0, tiles[None])[0]


def mutual(forward: Tensor, backward: Tensor) -> Tensor:
    """Return the sources that are their best target's best source."""
    return (backward[forward] == torch.arange(len(forward), device=forward.device)).nonzero().squeeze(1)


def search(x: Tensor, y: Tensor, passes: int, rows: int) -> Pairs:
    """Return the mutual pairs."""
    way = {2: two_passes, 4: four_passes}[passes]
    forward, backward = way(functional.normalize(x), functional.normalize(y), rows)
    sources = mutual(forward, backward)
    return torch.stack([sources, forward[sources]], 1).tolist()
