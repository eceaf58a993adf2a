"""The jobs of csls.py that hold vectors, each run as a process in the folder of source.npy and target.npy.

The arguments are the job's name and its settings as JSON. The result goes to standard output, as JSON too.
"""

import argparse
import itertools
import json
import math
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np

K = 10
WARM_UP_WORDS = 1000
Lexicon = set[tuple[int, int]]
# Takes source and target vectors and the share of the query rows; gives seconds and, for a share of 1, the lexicon.
Peer = Callable[[np.ndarray, np.ndarray, float], tuple[float, Lexicon]]


def save(x: np.ndarray, y: np.ndarray) -> list[int]:
    """Write both files, and return their numbers of words and the dimensions."""
    np.save("source.npy", x)
    np.save("target.npy", y)
    return [len(x), *y.shape]


def generate(words: int, dim: int) -> list[int]:
    """Draw vectors that resemble mapped word vectors.

    Variance falls from axis to axis before a rotation, and words gather round topics of unequal size. A target word
    is a source word of about the same rank plus noise that grows with the rank; three in ten share only its topic.
    """
    rng = np.random.default_rng(1)
    spectrum = (np.arange(dim) + 5.0) ** -0.35
    basis = (spectrum[:, None] / np.linalg.norm(spectrum) * np.linalg.qr(rng.normal(size=(dim, dim))).Q).astype("f4")

    def draw(rows: int) -> np.ndarray:
        return rng.standard_normal((rows, dim), dtype=np.float32) @ basis

    topic_count = words // 50 + 1
    topics = 0.8 * draw(topic_count)[(topic_count * rng.random(words) ** 2).astype(int)]
    x = topics + draw(words)
    y = np.where(rng.random((words, 1)) < 0.3, topics + draw(words), x)
    y += np.linspace(0.6, 1.6, words, dtype=np.float32)[:, None] * draw(words)
    return save(x, y[np.argsort(np.arange(words) * rng.lognormal(0, 0.3, words))])


def convert(paths: list[str], words: int | None) -> list[int]:
    """Take the first words of two .npy or .vec files, less those whose vectors are zero."""

    def load(path: str) -> np.ndarray:
        if path.endswith(".npy"):
            vectors = np.ascontiguousarray(np.load(path, mmap_mode="r")[:words], dtype=np.float32)
        else:
            with open(path, "rb") as lines:
                next(lines)
                numbers = (line.partition(b" ")[2].decode() for line in itertools.islice(lines, words))
                vectors = np.loadtxt(numbers, dtype=np.float32, ndmin=2)
        return vectors[vectors.any(axis=1)]

    return save(*map(load, paths))


def faiss_peer(threads: int) -> tuple[str, Peer]:
    """Return faiss's version and its search."""
    import faiss

    faiss.omp_set_num_threads(threads)
    faiss.cvar.distance_compute_blas_threshold = 1  # a small share of the queries is searched as all would be

    def peer(x: np.ndarray, y: np.ndarray, share: float) -> tuple[float, Lexicon]:
        searching = 0.0

        def search(queries: np.ndarray, base: np.ndarray, k: int) -> list[np.ndarray]:
            """Return scores and indices, repeated to stand in for the queries that are left out."""
            nonlocal searching
            index, rows = faiss.IndexFlatIP(base.shape[1]), math.ceil(share * len(queries))
            index.add(base)
            start = time.perf_counter()
            results = index.search(queries[:rows], k)
            searching += (time.perf_counter() - start) * len(queries) / rows
            return [np.resize(result, (len(queries), k)) for result in results]

        def best(a: np.ndarray, b: np.ndarray) -> np.ndarray:  # one more dimension takes off the penalty
            penalty = search(b, a, min(K, len(a)))[0].mean(axis=1, keepdims=True) / 2
            return search(np.hstack([a, np.ones_like(a[:, :1])]), np.hstack([b, -penalty]), 1)[1][:, 0]

        x, y = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (x, y))
        forward, backward = best(x, y).tolist(), best(y, x).tolist()
        return searching, {(source, target) for source, target in enumerate(forward) if backward[target] == source}

    return faiss.__version__, peer


def torch_peer(name: str, tile_rows: int, threads: int) -> tuple[str, Peer]:
    """Return PyTorch's version and the search of torch_csls.py that has this name."""
    import torch

    import torch_csls

    torch.set_num_threads(threads)
    torch.set_float32_matmul_precision("highest")
    run = partial(
        torch_csls.time_torch, argparse.Namespace(device="cpu", tile_rows=tile_rows), getattr(torch_csls, name)
    )

    def peer(x: np.ndarray, y: np.ndarray, share: float) -> tuple[float, Lexicon]:
        rows = min(max(math.ceil(share * len(x)), tile_rows), len(x))  # each pass covers that share of all pairs
        seconds, _, lexicon = run(torch.from_numpy(x[:rows]), torch.from_numpy(y))
        return seconds * len(x) / rows, lexicon

    return torch.__version__, peer


def time_peer(
    peer: str, threads: int, repeats: int, peer_share: float, tile_rows: int, checked: int | None
) -> dict[str, object]:
    """Return a peer's version, its best time and its lexicon, which is of the first checked words if that is given."""
    version, search = faiss_peer(threads) if peer == "faiss" else torch_peer(peer, tile_rows, threads)
    x, y = np.load("source.npy"), np.load("target.npy")
    _, small = search(x[: checked or WARM_UP_WORDS], y[: checked or WARM_UP_WORDS], 1)
    seconds, whole = min((search(x, y, peer_share) for _ in range(repeats)), key=lambda result: result[0])
    return {"version": version, "seconds": seconds, "pairs": sorted(small if checked else whole)}


if __name__ == "__main__":
    jobs: dict[str, Callable[..., object]] = {"generate": generate, "convert": convert, "time_peer": time_peer}
    json.dump(jobs[sys.argv[1]](**json.loads(sys.argv[2])), sys.stdout)
