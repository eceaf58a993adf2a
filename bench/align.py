"""Time `godali align` beside eflomal and fast_align, and score their links against a gold alignment.

All align the same lower-cased tokens, the gold sentences and then the corpus, in both directions on the same cores.
Every time is of whole processes, from text on disk to links on disk. A peer's two directions are then joined, untimed,
in whichever way scores best. eflomal runs with its defaults, and again on the first five characters of each word, as
godali shares counts between such words; it samples, so its error rate varies a little from run to run.
fast_align is built from https://github.com/clab/fast_align, and runs only if --fast-align names it.
"""

import argparse
import itertools
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skipgram import read_lines, tokenize
from text import Cost, measure

Links = set[tuple[int, int]]
TUNING_PAIRS = 100  # the first gold pairs, on which godali's constants were chosen
NEIGHBOURS = (-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)


class Gold(NamedTuple):
    """The links that people gave one pair."""

    sure: Links
    possible: Links  # the sure ones too


def parse_links(line: str, marks: str = "-", first: int = 0) -> Links:
    """Read the links that are written with one of the marks, and whose positions count from first."""
    return {(int(i) - first, int(j) - first) for i, j in re.findall(rf"(\d+)[{marks}](\d+)", line)}


def grow_diag_final_and(forward: Links, backward: Links) -> Links:
    """Grow the common links into neighbours that reach an unlinked word, then add links between two such words."""
    links, either = forward & backward, forward | backward
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        links.add((i, j))
        sources.add(i)
        targets.add(j)

    size = -1
    while size != len(links):
        size = len(links)
        for (i, j), (down, right) in itertools.product(sorted(links), NEIGHBOURS):
            if (i + down, j + right) in either and (i + down not in sources or j + right not in targets):
                add(i + down, j + right)
    for i, j in sorted(forward) + sorted(backward):
        if i not in sources and j not in targets:
            add(i, j)
    return links


JOINS: dict[str, Callable[[Links, Links], Links]] = {
    "intersect": lambda forward, backward: forward & backward,
    "grow-diag-final-and": grow_diag_final_and,
    "forward": lambda forward, _: forward,
    "backward": lambda _, backward: backward,
}


def error_rate(found: list[Links], gold: list[Gold]) -> float:
    """Return the alignment error rate in percent, past the tuning pairs."""
    pairs = list(zip(found, gold, strict=True))[TUNING_PAIRS:]
    right = sum(len(links & g.sure) + len(links & g.possible) for links, g in pairs)
    return 100 - 100 * right / sum(len(links) + len(g.sure) for links, g in pairs)


def prepare(args: argparse.Namespace, folder: Path) -> tuple[int, list[Gold]]:
    """Write the files source, target and joint. Return the number of pairs and the gold links."""
    *sides, link_lines = (list(read_lines([path])) for path in args.gold)
    if not len(sides[0]) == len(sides[1]) == len(link_lines) > TUNING_PAIRS:
        sys.exit(f"the three --gold files need the same number of lines, and more than {TUNING_PAIRS}")
    pairs = [(source.lower().split(), target.lower().split()) for source, target in zip(*sides, strict=True)]
    corpus = itertools.islice(
        zip(*(map(tokenize, read_lines([path])) for path in args.corpus), strict=True), args.lines
    )
    lines = [(" ".join(source), " ".join(target)) for source, target in itertools.chain(pairs, filter(all, corpus))]
    for name, layout in ("source", "{0}\n"), ("target", "{1}\n"), ("joint", "{0} ||| {1}\n"):
        (folder / name).write_text("".join(layout.format(*pair) for pair in lines), encoding="utf-8")
    return len(lines), [Gold(parse_links(line, "-", 1), parse_links(line, "-p?", 1)) for line in link_lines]


def peer_commands(args: argparse.Namespace) -> dict[str, list[str]]:
    """Return commands that write the files forward and backward."""
    eflomal = [str(Path(sys.executable).with_name("eflomal-align")), "--overwrite"]
    eflomal += ["-s", "source", "-t", "target", "-f", "forward", "-r", "backward"]
    commands = {"eflomal": eflomal, "eflomal, prefixes": [*eflomal, "--source-prefix=5", "--target-prefix=5"]}
    if args.fast_align:  # parts of it use one thread, so its directions run side by side
        program = shlex.quote(str(args.fast_align.resolve()))
        run = f"OMP_NUM_THREADS={(args.threads + 1) // 2} {program} -i joint -d -o -v"
        commands["fast_align"] = ["sh", "-c", f"{run} >forward 2>log & {run} -r >backward 2>log && wait $!"]
    return commands


def compare(args: argparse.Namespace, folder: Path) -> None:
    """Run each program and print a table."""
    pairs, gold = prepare(args, folder)

    def read(name: str) -> list[Links]:
        with (folder / name).open() as lines:
            return [parse_links(line) for line in itertools.islice(lines, len(gold))]

    def report(name: str, cost: Cost, rate: float, join: str) -> None:
        figures = f"{cost.wall_s:.1f} | {cost.cpu_s:.1f} | {cost.wall_s / ours.wall_s:.1f} | {rate:.1f}"
        print(f"| {name} | {figures} | {join} |", flush=True)

    print(f"{pairs:,} pairs, {args.threads} thread(s); AER on the last {len(gold) - TUNING_PAIRS} gold pairs\n")
    print("| Program | Wall s | CPU s | Wall / godali's | AER | Links |\n|---|--:|--:|--:|--:|---|")
    command = [str(args.godali.resolve()), "align", "--tokenized", "--langs=de-en", "source,target"]
    ours = measure([*command, f"--threads={args.threads}"], folder, "joint", "ours")
    report("godali", ours, error_rate(read("ours"), gold), "its own")
    for name, command in peer_commands(args).items():
        cost = measure(command, folder, "joint", "peer.log")
        forward, backward = read("forward"), read("backward")
        report(name, cost, *min((error_rate(list(map(f, forward, backward)), gold), way) for way, f in JOINS.items()))


def main() -> None:
    """Read the flags and run the comparison in a temporary folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, nargs=2, required=True, help="raw source and target text, plain or .zst")
    gold_help = "tokenised source and target text, and their links from 1: i-j if sure, ipj or i?j if possible"
    parser.add_argument("--gold", type=Path, nargs=3, required=True, help=gold_help)
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--fast-align", type=Path, help="the fast_align program")
    parser.add_argument("--lines", type=int, help="use only this many pairs of the corpus")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    with tempfile.TemporaryDirectory() as folder:
        compare(args, Path(folder))


if __name__ == "__main__":
    main()
