"""Time exact mutual CSLS (k = 10) beside PyTorch, and compare the two lexicons.

Each target vector is a source vector plus as much noise again. PyTorch multiplies in true fp32, a tile of rows at a
time, in two ways: four passes that reduce only along rows, or two passes that reduce along rows and columns.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

K, DIMENSIONS = 10, 300
Lexicon = set[tuple[int, int]]
Search = Callable[[Tensor, Tensor, int], tuple[Tensor, Tensor]]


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


def time_torch(args: argparse.Namespace, search: Search, x: Tensor, y: Tensor) -> tuple[float, float, Lexicon]:
    """Return the seconds from vectors on the device, the seconds from host to host, and the lexicon."""

    def now() -> float:
        if args.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    start = now()
    x, y = x.to(args.device), y.to(args.device)
    uploaded = now()
    forward, backward = search(functional.normalize(x), functional.normalize(y), args.tile_rows)
    sources = (backward[forward] == torch.arange(len(x), device=args.device)).nonzero().squeeze(1)
    searched = now()
    pairs = torch.stack([sources, forward[sources]], 1).cpu()
    return searched - uploaded, now() - start, {(s, t) for s, t in pairs.tolist()}


def run_godali(args: argparse.Namespace, *words: str | Path) -> str:
    """Return the output of a godali command."""
    flags = [f"--device={args.device}", f"--threads={args.threads}"]
    return subprocess.run([args.godali, *words, *flags], stdout=subprocess.PIPE, check=True, text=True).stdout


def time_command(args: argparse.Namespace, x: Tensor, y: Tensor) -> tuple[float, Lexicon]:
    """Return the seconds that `godali csls` takes from start to exit, and its lexicon."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("source.npy", "target.npy")]
        for path, vectors in zip(paths, (x, y), strict=True):
            np.save(path, vectors.numpy())
        start = time.perf_counter()
        output = run_godali(args, "csls", *paths)
        seconds = time.perf_counter() - start
    return seconds, {(int(source), int(target)) for source, target, _ in map(str.split, output.splitlines())}


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--words", type=int, default=20_000, help="on each side")
    parser.add_argument("--tile-rows", type=int, default=4096, help="of PyTorch's products")
    return parser.parse_args()


def main() -> None:
    """Run both programs and print a table. The exit status is 1 if their lexicons differ."""
    args = parse_flags()
    torch.set_num_threads(args.threads)
    torch.set_float32_matmul_precision("highest")
    torch.manual_seed(1)
    x = torch.randn(args.words, DIMENSIONS)
    y = (x + torch.randn_like(x))[torch.randperm(args.words)]

    # `godali bench` draws its own vectors in the same way, and leaves out reading them.
    report = json.loads(run_godali(args, "bench", "csls", f"--words={args.words}", "--samples=3", "--json"))
    ours = report["results"][-1]["seconds"]
    whole, lexicon = time_command(args, x, y)
    print(f"| CSLS, {args.words:,} words | On the device, s | Host to host, s | Pairs that differ |\n|---|--:|--:|--:|")
    print(f"| godali | | {ours:.3f} | |\n| godali, whole command on files | | {whole:.3f} | |", flush=True)
    best, differences = torch.inf, 0
    for search in (four_passes, two_passes):
        time_torch(args, search, x[: args.tile_rows], y)  # warms up
        resident, seconds, theirs = time_torch(args, search, x, y)
        best, differences = min(best, seconds), max(differences, len(lexicon ^ theirs))
        name = f"PyTorch {torch.__version__}, {search.__name__.replace('_', ' ')}"
        print(f"| {name} | {resident:.3f} | {seconds:.3f} | {len(lexicon ^ theirs)} |", flush=True)
    print(f"\nFrom host to host, godali is {best / ours:.2f} times as fast as PyTorch's best")
    if differences:
        raise SystemExit("the lexicons differ")


if __name__ == "__main__":
    main()
