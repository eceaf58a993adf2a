"""Word alignments: reading them, joining two directions, and their error rate."""

import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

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
