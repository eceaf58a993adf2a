"""Time exact mutual CSLS (k = 10) on the CPU beside faiss and fp32 PyTorch, and check that the lexicons agree.

godali is timed as the whole `godali csls` command, from .npy files to the lexicon on disk, and as the call lexind.CSLS,
which needs Go to build. A peer's time is that of its search alone, once it has started, loaded the vectors and
warmed up. faiss makes four flat inner-product searches; PyTorch
searches as in torch_csls.py. The exit status is 1 if the lexicons differ by more than near-ties explain.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from text import measure

PEERS = {"faiss": "faiss", "four_passes": "PyTorch, four passes", "two_passes": "PyTorch, two passes"}
CHECKED_WORDS = 5000  # a side, where a peer searches only a share and so makes no whole lexicon
NEAR_TIES = 2e-4  # the share of pairs that may differ, as the programs round differently


def tune_environment(threads: int) -> None:
    """Give the peers their best settings."""
    os.environ.update(OMP_NUM_THREADS=str(threads), MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(1 << 34))
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    os.environ.pop("OPENBLAS_CORETYPE", None)
    # The OpenBLAS in faiss's wheel falls back to SSE on a CPU that is newer than itself.
    flags = Path("/proc/cpuinfo").read_text().split()
    for flag, kernels in ("avx2", "Haswell"), ("avx512vl", "SkylakeX"):
        if flag in flags:
            os.environ["OPENBLAS_CORETYPE"] = kernels


def run_job(folder: Path, job: str, **settings: object) -> tuple[Any, float]:
    """Return the result and the peak megabytes of a job of csls_jobs.py.

    Whatever holds vectors runs there, as a process's peak memory counts what its parent held when it started.
    """
    command = [sys.executable, str(Path(__file__).resolve().with_name("csls_jobs.py")), job, json.dumps(settings)]
    cost = measure(command, folder, os.devnull, "job.json")
    return json.loads((folder / "job.json").read_text()), cost.peak_mb


def run_godali(args: argparse.Namespace, folder: Path, *flags: str) -> tuple[float, float, set[tuple[int, int]]]:
    """Return the seconds and the peak megabytes of `godali csls`, and its lexicon."""
    plain = ["env", "-u", "MALLOC_MMAP_MAX_", "-u", "MALLOC_TRIM_THRESHOLD_", str(args.godali.resolve())]
    command = [*plain, "csls", "source.npy", "target.npy", "--device=cpu", f"--threads={args.threads}", *flags]
    cost = min(measure(command, folder, os.devnull, "ours.tsv") for _ in range(args.repeats))
    with (folder / "ours.tsv").open() as lines:
        return cost.wall_s, cost.peak_mb, {(int(source), int(target)) for source, target, _ in map(str.split, lines)}


def time_call(args: argparse.Namespace, folder: Path) -> float:
    """Return the seconds of lexind.CSLS."""
    command = ["go", "run", "./cslstime", f"-threads={args.threads}", f"-repeats={args.repeats}"]
    files = [folder / "source.npy", folder / "target.npy"]
    return float(subprocess.check_output([*command, *files], cwd=Path(__file__).parent))


def compare(args: argparse.Namespace, folder: Path, words: int | None, dim: int | None) -> bool:
    """Print the rows of one size, and return whether the lexicons agree."""
    if args.vectors:
        shape, _ = run_job(folder, "convert", paths=[str(path.resolve()) for path in args.vectors], words=words)
    else:
        shape, _ = run_job(folder, "generate", words=words, dim=dim)
    size = " x ".join(f"{n:,}" for n in shape)
    whole, peak, lexicon = run_godali(args, folder)
    ours = time_call(args, folder)
    print(f"| {size} | lexind.CSLS | {ours:.3f} | | 1.0 | |")
    print(f"| {size} | godali csls | {whole:.3f} | {peak:.0f} | {whole / ours:.1f} | {len(lexicon):,} pairs |")
    checked = None
    if args.peer_share < 1:
        checked = CHECKED_WORDS
        _, _, lexicon = run_godali(args, folder, f"--max-vocab={checked}")
    agree = True
    for peer in args.peers:
        settings = {name: getattr(args, name) for name in ("threads", "repeats", "peer_share", "tile_rows")}
        result, peak = run_job(folder, "time_peer", peer=peer, checked=checked, **settings)
        differences = len(lexicon ^ {(source, target) for source, target in result["pairs"]})
        agree &= differences <= NEAR_TIES * len(lexicon)
        figures = f"{result['seconds']:.3f} | {peak:.0f} | {result['seconds'] / ours:.1f}"
        print(f"| {size} | {PEERS[peer]} {result['version']} | {figures} | {differences} differ |", flush=True)
    return agree


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--words", type=int, nargs="+", help="on each side; default 5000 50000, or all of --vectors")
    origin = parser.add_mutually_exclusive_group()
    origin.add_argument("--dims", type=int, nargs="+", default=[300, 512], help="of generated vectors")
    origin.add_argument("--vectors", type=Path, nargs=2, help="mapped vectors instead: .npy, or .vec with a header")
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), default=list(PEERS))
    parser.add_argument("--peer-share", type=float, default=1.0, help="time peers on this share of the query rows")
    parser.add_argument("--repeats", type=int, default=1, help="take the best of this many times, for every program")
    parser.add_argument("--tile-rows", type=int, default=1024, help="of PyTorch's products")
    args = parser.parse_args()
    if not 0 < args.peer_share <= 1:
        parser.error("--peer-share must be above 0 and at most 1")
    return args


def main() -> None:
    """Run the comparison at each size in a temporary folder."""
    args = parse_flags()
    tune_environment(args.threads)
    print(f"{args.threads} thread(s); OpenBLAS kernels: {os.environ.get('OPENBLAS_CORETYPE', 'its own choice')}")
    if args.peer_share < 1:
        print(f"Peers are timed on {args.peer_share:.1%} of the query rows, and their times scaled up.")
        print(f"Lexicons are compared on the first {CHECKED_WORDS:,} words a side.")
    print("\n| Words x words x dimensions | Program | Wall s | Peak MB | Wall / the call's | Lexicon |")
    print("|---|---|--:|--:|--:|--:|", flush=True)
    sizes = (args.words or [None], [None]) if args.vectors else (args.words or [5000, 50_000], args.dims)
    with tempfile.TemporaryDirectory() as folder:
        agreements = [compare(args, Path(folder), words, dim) for words, dim in itertools.product(*sizes)]
    if not all(agreements):
        sys.exit("the lexicons differ")


if __name__ == "__main__":
    main()
