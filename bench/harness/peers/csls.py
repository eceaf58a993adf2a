"""Exact mutual CSLS, from vectors in memory.

A peer that searches only a share of the query rows makes no whole lexicon, and gives that of the first words instead.
"""

import math

import numpy as np

from harness.clock import Timed, Timing, fastest, now, patience, repeated, total

K, CHECKED_WORDS = 10, 3000
Pairs = list[list[int]]


def faiss(paths: list[str], share: float) -> Timed:
    """Make four flat inner-product searches. Only they are timed."""
    import faiss as peer

    peer.cvar.distance_compute_blas_threshold = 1  # a small share of the queries is searched as all would be
    x, y = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in map(np.load, paths))

    def work(x: np.ndarray, y: np.ndarray, share: float) -> tuple[Timing, Pairs]:
        searches: list[Timing] = []

        def search(queries: np.ndarray, base: np.ndarray, k: int) -> list[np.ndarray]:
            """Return scores and indices, repeated to stand in for the queries that are left out."""
            start = now()
            results = peer.knn(queries[: math.ceil(share * len(queries))], base, k, peer.METRIC_INNER_PRODUCT)
            searches.append(start.elapsed())
            return [np.resize(result, (len(queries), k)) for result in results]

        def best(a: np.ndarray, b: np.ndarray) -> np.ndarray:  # one more dimension takes off the penalty
            penalty = search(b, a, min(K, len(a)))[0].mean(axis=1, keepdims=True) / 2
            return search(np.hstack([a, np.ones_like(a[:, :1])]), np.hstack([b, -penalty]), 1)[1][:, 0]

        forward, backward = best(x, y).tolist(), best(y, x).tolist()
        pairs = [[source, target] for source, target in enumerate(forward) if backward[target] == source]
        return total(searches), pairs

    timing, pairs = min(repeated(lambda: work(x, y, share), patience()))
    return timing, work(x[:CHECKED_WORDS], y[:CHECKED_WORDS], 1)[1] if share < 1 else pairs


def pytorch(paths: list[str], share: float, passes: int, device: str) -> Timed:
    """Search from the host's memory to the host's. Each pass covers that share of all pairs."""
    import torch

    from harness.peers.torch_csls import search

    torch.set_float32_matmul_precision("highest")
    x, y = (torch.from_numpy(np.load(path)) for path in paths)

    def work(x: torch.Tensor, y: torch.Tensor) -> Pairs:
        return search(x.to(device), y.to(device), passes, 1024 if device == "cpu" else 4096)

    small = work(x[:CHECKED_WORDS], y[:CHECKED_WORDS]) if share < 1 or device != "cpu" else []  # warms a card up too
    timing, pairs = fastest(lambda: work(x[: math.ceil(share * len(x))], y))
    return timing, small if share < 1 else pairs
