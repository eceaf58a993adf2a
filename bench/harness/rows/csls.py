"""Exact mutual CSLS, with k = 10."""

from functools import cache, partial
from pathlib import Path

from harness.bench import KEEP_MEMORY, Bench
from harness.clock import Timing
from harness.contest import RUN, Contest, Entrants, Failed, Result
from harness.peers.csls import CHECKED_WORDS
from harness.row import row
from harness.spaces import spaces

NEAR_TIES = 2e-4  # the share of pairs that may differ, as the programs round differently
PEER_SCORES = 2.5e8  # a peer on the CPU searches a share of the query rows that has about this many


def pairs_of(path: Path) -> set[tuple[int, ...]]:
    """Read a lexicon of row numbers."""
    return {tuple(map(int, line.split()[:2])) for line in path.read_text().splitlines()}


def csls(b: Bench, words: int, dim: int, card: bool = False) -> Contest:
    """Pair the words of two spaces. The least work is one product of the two, in int8 on a CPU.

    The row for a card needs only the command and PyTorch.
    """
    words = b.size(words, 200)
    source, target, _ = spaces(b, words, dim)
    paths, on_cpu = [source, target], b.device == "cpu"
    share = min(1, PEER_SCORES * b.scale / words**2) if on_cpu and words > CHECKED_WORDS else 1

    def command(*more: str) -> Result:
        return b.godali("csls", *paths, "--out=lexicon", *b.placement, *more)

    @cache
    def expected() -> set[tuple[int, ...]]:
        return pairs_of(command(f"--max-vocab={CHECKED_WORDS if share < 1 else words}").folder / "lexicon")

    def judge(result: Result) -> str:
        if result.value is None:
            return f"{len(pairs_of(result.folder / 'lexicon')):,} pairs"
        if not result.value:
            return ""
        if (differences := len(expected() ^ set(map(tuple, result.value)))) > NEAR_TIES * len(expected()):
            raise Failed(f"{differences} pairs differ from godali's")
        return f"{differences} of {len(expected()):,} pairs differ"

    def own_benchmark() -> Result:
        """Time the call on a card, where godali draws vectors of its own."""
        report = b.ask("bench", "csls", f"--max-vocab={words}", "--samples=3", *b.placement)
        seconds = report["results"][-1]["seconds"]
        return Result(Timing(seconds, seconds), Timing(seconds, seconds), 0, b.work, value=[])

    def peer(job: str, **settings: object) -> Result:
        return b.python(f"csls.{job}", KEEP_MEMORY, paths=paths, share=share, **settings).sampled(share)

    def bounded(result: Result) -> Result:
        return result.against("int8" if on_cpu else "bf16", 2 * words**2 * dim)

    call = own_benchmark if card else partial(b.api, "csls", paths=paths, out="lexicon")
    peers: Entrants = {f"PyTorch, {n} passes": partial(peer, "pytorch", passes=n, device=b.device) for n in (2, 4)}
    if not card:
        peers["faiss"] = partial(peer, "faiss")
    return Contest(1, RUN, {"command": lambda: bounded(command()), "API": lambda: bounded(call())}, peers, judge)


ROWS = [
    row("csls/tiny", csls, words=200, dim=300).with_start_up(),
    row("csls/5k", csls, words=5000, dim=300),
    row("csls/50k", csls, words=50_000, dim=300),
    row("csls/50k", csls, words=50_000, dim=300).only_avx2(),
    row("csls/20k-257", csls, words=20_011, dim=257).one_thread(),
    *(row(f"csls/{n}k-512", csls, words=1000 * n, dim=512).on_request() for n in (5, 50, 200)),
    row("csls/200k", csls, words=200_000, dim=300).on_request(),
    row("card/csls", csls, words=200_000, dim=300, card=True).on_request(),
]
