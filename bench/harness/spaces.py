"""Generated word vectors of two languages: source.npy, target.npy, and truth.txt, which pairs their row numbers."""

from pathlib import Path

import numpy as np

from harness.bench import Bench
from harness.generate import write


def draw_spaces(words: int, dim: int, noise: float, turn: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw vectors that resemble word vectors, and the source row of each target row.

    Variance falls from axis to axis before a rotation, and words gather round topics of unequal size. A target word
    is a source word of about the same rank plus noise that grows with the rank. At a noise of 1, three in ten share
    only its topic. A turn of 1 then rotates the targets by about 45 degrees, and a large one anywhere.
    """
    rng = np.random.default_rng(1)
    spectrum = (np.arange(dim) + 5.0) ** -0.35
    basis = (spectrum[:, None] / np.linalg.norm(spectrum) * np.linalg.qr(rng.normal(size=(dim, dim))).Q).astype("f4")

    def draw(rows: int) -> np.ndarray:
        return rng.standard_normal((rows, dim), dtype=np.float32) @ basis

    topic_count = words // 50 + 1
    topics = 0.8 * draw(topic_count)[(topic_count * rng.random(words) ** 2).astype(int)]
    x = topics + draw(words)
    y = np.where(rng.random((words, 1)) < 0.3 * noise**2, topics + draw(words), x)
    y += noise * np.linspace(0.6, 1.6, words, dtype=np.float32)[:, None] * draw(words)
    order = np.argsort(np.arange(words) * rng.lognormal(0, 0.3 * noise, words))
    if turn:
        u, _, vt = np.linalg.svd(np.eye(dim) + turn * rng.normal(size=(dim, dim)) / np.sqrt(dim))
        y = y @ (u @ vt).astype("f4")
    return x, y[order], order


def spaces(b: Bench, words: int, dim: int, noise: float = 1, turn: float = 0) -> tuple[Path, Path, Path]:
    """Return the three files."""

    def make(folder: Path) -> None:
        x, y, order = draw_spaces(words, dim, noise, turn)
        np.save(folder / "source.npy", x)
        np.save(folder / "target.npy", y)
        write(folder / "truth.txt", [f"{source} {target}" for target, source in enumerate(order.tolist())])

    folder = b.made(f"spaces-{words}x{dim}-{noise}-{turn}", make)
    return folder / "source.npy", folder / "target.npy", folder / "truth.txt"
