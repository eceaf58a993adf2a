"""Training in PyTorch, with every advantage: batches are sorted by length and built beforehand."""

import random
from pathlib import Path
from typing import Any

import torch

from harness.clock import Timed, Timing, now
from harness.peers.lstm import Recurrent
from harness.peers.transformer import BOS, EOS, Shape, Transformer, make_side

Pair = tuple[list[int], list[int]]
Recipe = dict[str, Any]  # as `godali train --json` prints it


def encode(pieces: bytes, ids: dict[bytes, int]) -> list[list[int]]:
    """Read lines of godali's subwords, which `ids` numbers as they first occur, and end each."""
    return [[ids.setdefault(p, len(ids) + EOS + 1) for p in line.split()] + [EOS] for line in pieces.split(b"\n")[:-1]]


def usable_pairs(sides: list[list[list[int]]], longest: int) -> list[Pair]:
    """Pair sources with targets, leaving out the pairs that godali does."""
    return [(s, t) for s, t in zip(*sides, strict=True) if 1 < len(s) <= longest and 1 < len(t) <= longest]


def sorted_batches(pairs: list[Pair], batch_tokens: int) -> list[list[Pair]]:
    """Group pairs of like length into batches, in random order."""
    batches: list[list[Pair]] = [[]]
    tokens = 0
    for pair in sorted(pairs, key=lambda p: (max(map(len, p)), len(p[1]), len(p[0]))):
        tokens += len(pair[1])
        if tokens > batch_tokens:
            batches.append([])
            tokens = len(pair[1])
        batches[-1].append(pair)
    random.Random(1).shuffle(batches)
    return batches


def sample_batches(pairs: list[Pair], recipe: Recipe, count: int) -> list[list[Pair]]:
    """Return that many batches of like pairs, spread evenly over the lengths, in random order."""
    if size := recipe.get("batch_sentences"):
        ordered = sorted(pairs, key=lambda p: (len(p[1]), len(p[0])))
        batches = [ordered[i : i + size] for i in range(0, len(ordered), size)]
    else:
        batches = sorted(sorted_batches(pairs, recipe["batch_tokens"]), key=len)
    return random.Random(1).sample([batches[(2 * i + 1) * len(batches) // (2 * count)] for i in range(count)], count)


def build(recipe: Recipe) -> Transformer | Recurrent:
    """Make the model that godali made."""
    shape = recipe["shape"]
    if shape.get("recurrent"):
        return Recurrent(shape, recipe["vocab_size"], recipe["dropout"], recipe["label_smoothing"])
    return Transformer(Shape(**shape), recipe["vocab_size"])


def zip_sides(batch: list[Pair]) -> list[list[list[int]]]:
    """Return the sources, the decoder's inputs and the labels."""
    return [[s for s, _ in batch], [[BOS, *t[:-1]] for _, t in batch], [t for _, t in batch]]


def train(
    paths: list[str], recipe: Recipe, device: str, precision: str, layout: str, steps: int, warmup: int, limit: float
) -> Timed:
    """Time that many steps with Adam, or as many as fit the limit in seconds, and give their target tokens.

    The layout is padded, packed, or compiled, which is padded.
    """
    ids: dict[bytes, int] = {}
    pairs = usable_pairs([encode(Path(path).read_bytes(), ids) for path in paths], recipe["max_length"])
    batches, model = sample_batches(pairs, recipe, steps), build(recipe).to(device)
    forward = torch.compile(model, dynamic=True) if layout == "compiled" else model
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, betas=(0.9, 0.98), fused=True)
    prepared = [[make_side(side, layout == "packed", device) for side in zip_sides(batch)] for batch in batches]

    def settled() -> Timing:
        if device != "cpu":
            torch.cuda.synchronize()
        return now()

    start, tokens = now(), 0
    for step in range(-warmup, steps):
        source, target, labels = prepared[step % steps]
        if step == 0:
            start, tokens = settled(), 0
        with torch.autocast(device, torch.bfloat16, enabled=precision == "bf16"):
            loss = forward(source, target, labels.ids)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_norm"])
        optimiser.step()
        optimiser.zero_grad()
        tokens += sum(len(t) for _, t in batches[step % steps])
        if step >= 0 and start.elapsed().wall > limit:
            break
    settled()
    return start.elapsed(), tokens
