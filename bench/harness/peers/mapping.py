"""The steps of MUSE (Conneau et al. 2018) and VecMap (Artetxe et al. 2018), in PyTorch.

They follow godali's schedules, which are far shorter than those programs' own, so both sides do the same work.
A rotation w takes the rows of x to x @ w.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from harness.clock import Timed, fastest, total
from harness.peers.csls import K
from harness.peers.files import durably
from harness.peers.torch_csls import mutual

REFINEMENT_WORDS, STARTING_WORDS, LEARNING_WORDS, ADVERSARY_WORDS = 15_000, 4000, 20_000, 15_000
TILE_ROWS, ATTEMPTS, PLAINLY_MUTUAL, LEAST_AGREED = 512, 6, 0.9, 0.6
Dictionary = tuple[Tensor, Tensor]  # source and target rows


def normalised(x: Tensor) -> Tensor:
    """Give unit length, zero mean, and unit length again."""
    x = functional.normalize(x)
    return functional.normalize(x - x.mean(0))


def procrustes(x: Tensor, y: Tensor, pairs: Dictionary) -> Tensor:
    """Return the rotation that best fits the pairs."""
    u, _, vt = torch.linalg.svd(x[pairs[0]].T @ y[pairs[1]])
    return u @ vt


def neighbours(x: Tensor, y: Tensor, keep: float = 1) -> tuple[Tensor, Tensor, float]:
    """Return each side's best word by CSLS, and the mean cosine of the best. A candidate is kept with that chance.

    Where the scores fit in memory with ease, one product serves all four passes.
    """
    whole = x @ y.T if len(x) * len(y) <= STARTING_WORDS**2 else None
    sides = [(x, y, whole), (y, x, None if whole is None else whole.T.contiguous())]

    def tiles(a: Tensor, b: Tensor, scores: Tensor | None) -> Iterator[Tensor]:
        return (tile @ b.T for tile in a.split(TILE_ROWS)) if scores is None else iter(scores.split(TILE_ROWS))

    penalties = [torch.cat([t.topk(K, sorted=False).values.mean(1) for t in tiles(*side)]) / 2 for side in sides]
    chosen, cosine = [], 0.0
    for side, penalty in zip(sides, penalties[::-1], strict=True):
        choices = 1 if keep == 1 else K
        best = [tile.sub_(penalty).topk(choices) for tile in tiles(*side)]
        scores, ids = torch.cat([b.values for b in best]), torch.cat([b.indices for b in best])
        cosine += (scores[:, 0] + penalty[ids[:, 0]]).mean().item() / 2
        passed = torch.zeros(len(ids), 1) if keep == 1 else torch.empty(len(ids), 1).geometric_(keep) - 1
        chosen.append(ids.gather(1, passed.long() % choices)[:, 0])
    return chosen[0], chosen[1], cosine


def trial(x: Tensor, y: Tensor, w: Tensor) -> tuple[float, Dictionary, bool]:
    """Return a rotation's mean cosine, its mutual pairs, and whether those are nearly all."""
    forward, backward, cosine = neighbours(functional.normalize(x[:REFINEMENT_WORDS] @ w), y[:REFINEMENT_WORDS])
    sources = mutual(forward, backward)
    return cosine, (sources, forward[sources]), len(sources) >= PLAINLY_MUTUAL * len(forward)


def refine(x: Tensor, y: Tensor, w: Tensor, rounds: int) -> Tensor:
    """Solve Procrustes again on the mutual neighbours, and return the best rotation."""
    best, highest = w, -math.inf
    for left in range(rounds, -1, -1) if rounds else []:
        cosine, pairs, _ = trial(x, y, w)
        if cosine > highest:
            best, highest = w, cosine
        if left:
            w = procrustes(x, y, pairs)
    return best


def principal(x: Tensor) -> Tensor:
    """Return the rows along their principal axes, each pointing the way of its longer tail."""
    turned: Tensor = x @ torch.linalg.eigh(x.T @ x).eigenvectors.flip(1)
    return turned * turned.pow(3).sum(0).sign()


def adversarial(x: Tensor, y: Tensor, first: bool) -> Tensor:
    """Play along the first principal axes, then take in the others by turns."""
    d, turned = x.shape[1], [principal(m[:ADVERSARY_WORDS]) for m in (x, y)]
    axes = min(d, 40)
    a, b = (functional.normalize(m[:, :axes]) for m in turned)
    pairs = play(a, b, first)
    step = max(8, math.ceil((d - axes) / 15))
    while axes < d:
        axes = min(d, axes + step)
        a, b = (functional.normalize(m[:STARTING_WORDS, :axes]) for m in turned)
        _, pairs, _ = trial(a, b, procrustes(a, b, pairs))
    return procrustes(x, y, pairs)


def play(x: Tensor, y: Tensor, first: bool) -> Dictionary:
    """Train a rotation against a discriminator, and return the mutual pairs of the best epoch."""
    d, batch, hidden = x.shape[1], 128, 128
    w = torch.eye(d, requires_grad=True)
    judge = nn.Sequential(nn.Linear(d, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1))
    for layer in judge[::2]:
        nn.init.normal_(layer.weight, std=layer.in_features**-0.5)
        nn.init.zeros_(layer.bias)
    judging = torch.optim.Adam(judge.parameters(), 0.004, (0.5, 0.99), fused=True)
    turning = torch.optim.Adam([w], 0.8 / d, (0.5, 0.99), fused=True)
    labels = torch.tensor([0.9] * batch + [0.1] * batch)[:, None]

    def draw(words: Tensor) -> Tensor:
        return words[torch.randint(len(words), (batch,))]

    def step(optimiser: torch.optim.Optimizer, rows: Tensor, wanted: Tensor) -> None:
        optimiser.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(judge(rows), wanted)
        loss.backward(inputs=optimiser.param_groups[0]["params"])
        optimiser.step()

    epochs = []
    for steps in [0] * first + [200] * 10:
        for _ in range(steps):
            for _ in range(2):
                step(judging, torch.cat([draw(x) @ w.detach(), draw(y)]), labels)
            step(turning, draw(x) @ w, labels[batch:])
            w.data = torch.addmm(w.data, w.data, w.data.T @ w.data, beta=1.1, alpha=-0.1)
        cosine, pairs, right = trial(x[:STARTING_WORDS], y[:STARTING_WORDS], w.detach())
        epochs.append((cosine, pairs))
        if right:
            break
    return max(epochs, key=lambda epoch: epoch[0])[1]


def both_ways(x: Tensor, y: Tensor, keep: float = 1) -> tuple[Dictionary, float]:
    """Give each word of either side a translation."""
    forward, backward, cosine = neighbours(x, y, keep)
    return (torch.cat([torch.arange(len(x)), backward]), torch.cat([forward, torch.arange(len(y))])), cosine


def power(x: Tensor, exponent: float) -> Tensor:
    """Return a power of xᵀ x."""
    values, vectors = torch.linalg.eigh(x.T @ x)
    return vectors * values.clamp(min=1e-8) ** exponent @ vectors.T


def alike_in_structure(x: Tensor, y: Tensor) -> Dictionary:
    """Pair the words whose sorted similarities to their own language are alike."""
    n = min(STARTING_WORDS, len(x), len(y))
    profiles = (torch.from_numpy(np.sort((m @ power(m, -0.5) @ m.T).numpy())) for m in (x[:n], y[:n]))
    return both_ways(*map(normalised, profiles))[0]


def self_learn(x: Tensor, y: Tensor, pairs: Dictionary, keep: float) -> Tensor:
    """Alternate between a rotation and a dictionary, doubling the chance to keep a candidate up to 1."""
    words, patience = (LEARNING_WORDS, 1) if keep == 1 else (STARTING_WORDS, 25)
    highest, idle = -math.inf, 0
    while idle < patience:
        pairs, cosine = both_ways(x[:words] @ procrustes(x, y, pairs), y[:words], keep)
        highest, idle = (cosine, 0) if cosine > highest + 1e-4 else (highest, idle + 1)
    return procrustes(x, y, pairs) if keep == 1 else self_learn(x, y, pairs, min(1, 2 * keep))


def whitened(x: Tensor, y: Tensor, w: Tensor) -> tuple[Tensor, Tensor]:
    """Whiten, rotate, re-weight and de-whiten both sides."""
    (sources, targets), _ = both_ways(x[:LEARNING_WORDS] @ w, y[:LEARNING_WORDS])
    a, b = x[sources], y[targets]
    u, s, vt = torch.linalg.svd(power(a, -0.5) @ (a.T @ b) @ power(b, -0.5))
    first, second = (power(m, -0.5) @ v * s.sqrt() @ v.T @ power(m, 0.5) @ v for m, v in ((a, u), (b, vt.T)))
    return x @ first, y @ second


def unseeded(x: Tensor, y: Tensor, method: str, refinements: int) -> Tensor:
    """Start afresh until nearly all neighbours are mutual, or two attempts agree."""
    earlier: list[set[tuple[int, int]]] = []
    alike = alike_in_structure(x, y) if method == "self-learning" else None
    for _ in range(ATTEMPTS):
        w = self_learn(x, y, alike, 0.1) if alike else refine(x, y, adversarial(x, y, not earlier), refinements)
        _, (sources, targets), right = trial(x, y, w)
        pairs = set(zip(sources.tolist(), targets.tolist(), strict=True))
        if right or any(len(pairs & other) >= LEAST_AGREED * len(pairs) for other in earlier):
            break
        earlier.append(pairs)
    return w


def solve(paths: list[str], method: str, refinements: int) -> Timed:
    """Map two spaces, with any seed of a third path, and save src.npy and tgt.npy.

    The time is that of the work in memory, and the value that of reading and writing the files.
    """
    reading, (source, target) = fastest(lambda: [torch.from_numpy(np.load(path)) for path in paths[:2]], False)
    seed = tuple(torch.from_numpy(np.loadtxt(paths[2], int)).T) if paths[2:] else None
    if method == "adversarial":
        torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports much of PyTorch, which is not the work

    def work() -> list[Tensor]:
        torch.manual_seed(1)
        x, y = normalised(source), normalised(target)
        if not seed:
            w = unseeded(x, y, method, refinements)
        elif method == "procrustes":
            w = refine(x, y, procrustes(x, y, seed), refinements)
        else:
            w = self_learn(x, y, seed, 1)
        return [functional.normalize(m) for m in (whitened(x, y, w) if method == "self-learning" else (x @ w, y))]

    def save() -> None:
        for name, vectors in zip(("src.npy", "tgt.npy"), mapped, strict=True):
            durably(name, partial(np.save, arr=vectors.numpy()))

    timing, mapped = fastest(work, False)
    return timing, total([reading, fastest(save)[0]])
