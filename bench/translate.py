"""Time `godali translate` beside CTranslate2: the same model, sentences, threads, beam, batch size and length cap.

godali is timed from outside, through a pipe, from raw text to raw text. CTranslate2 gets every advantage: its input is
already subwords, its int8 weights are rounded beforehand, its start-up leaves out Python's, and for each precision and
batch size its back end, packing, instruction set, allocator and division of threads are first tuned on a sample.
Its length cap is one for a batch, so it gets that of the batch's longest sentence.

With --forced, for a model that is hardly trained, every translation is exactly as long as its source, and each batch
holds sentences of one length, so that both sides take the same steps.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

PEER = Path(__file__).with_name("translate_peer.py")
STARTS = 5  # the fastest counts, as it does of --repeats
FORCED_LENGTHS = (12, 20, 28, 36)
# Each is kept if it is faster than the best so far.
PEER_SETTINGS = (
    {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "1"},
    {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "0", "CT2_USE_EXPERIMENTAL_PACKED_GEMM": "0"},
    {"CT2_USE_MKL": "0"},
    {"CT2_FORCE_CPU_ISA": "AVX512"},
    {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "17179869184"},
)


@dataclass(frozen=True)
class Run:
    """What one process did with some lines."""

    seconds: float
    megabytes: float
    output: list[str]
    start_up: float = 0
    note: str = ""


def godali(args: argparse.Namespace, *words: object, lines: list[str]) -> list[str]:
    """Pass lines through a command of godali."""
    text = "".join(line + "\n" for line in lines).encode()
    done = subprocess.run([args.godali, *map(str, words)], input=text, capture_output=True)
    if done.returncode != 0:
        sys.exit(done.stderr.decode())
    return done.stdout.decode().split("\n")[:-1]


def peak_megabytes(pid: int) -> float:
    """Return a running process's most resident memory."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) / 1024


def time_godali(args: argparse.Namespace, lines: list[str], precision: str, batch: int) -> Run:
    """Time the lines once a batch of them has warmed the process up, and a fresh process's first line."""
    command = ["translate", args.model, "--device", "cpu", "--threads", args.threads, "--precision", precision]
    command += ["--beam", args.beam, "--batch", batch, "--length-cap", args.length_cap]
    starts = []
    for _ in range(STARTS):
        began = time.perf_counter()
        godali(args, *command, lines=lines[:1])
        starts.append(time.perf_counter() - began)
    pipe = subprocess.PIPE
    with subprocess.Popen([args.godali, *map(str, command)], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as p:
        assert p.stdin is not None and p.stdout is not None
        stdin, stdout = p.stdin, p.stdout

        def send(some: list[str]) -> None:
            stdin.write("".join(line + "\n" for line in some).encode())
            stdin.flush()

        def ask(some: list[str]) -> tuple[float, list[str]]:
            began = time.perf_counter()
            threading.Thread(target=send, args=(some,)).start()
            output = [stdout.readline().decode().removesuffix("\n") for _ in some]
            return time.perf_counter() - began, output

        ask(lines[:batch])
        seconds, output = min(ask(lines) for _ in range(args.repeats))
        return Run(seconds, peak_megabytes(p.pid), output, min(starts))


def run_peer(request: dict[str, Any], settings: dict[str, str]) -> Run | None:
    """Run translate_peer.py, or return None if CTranslate2 cannot work that way here."""
    done = subprocess.run(
        [sys.executable, PEER], input=json.dumps(request), env=os.environ | settings, capture_output=True, text=True
    )
    if done.returncode != 0:
        print(f"CTranslate2 failed with {settings}: {done.stderr.strip()[-200:]}", file=sys.stderr)
        return None
    return Run(**json.loads(done.stdout))


def time_peer(args: argparse.Namespace, folder: Path, pieces: list[str], precision: str, batch: int) -> Run | None:
    """Tune CTranslate2 on a sample, then time it."""
    request = {"folder": str(folder), "precision": precision, "beam": args.beam, "batch": batch, "repeats": 1}
    request |= {"length_cap": args.length_cap, "forced": args.forced, "workers": 1, "threads": args.threads}
    sample = pieces[: max(32, 2 * args.threads * batch) // (2 if args.forced else 1)]
    settings: dict[str, str] = {}
    best = run_peer(request | {"lines": sample}, settings)
    if best is None:
        return None
    # A single sentence is a matter of latency, which sentences side by side do not help; fewer threads may.
    division = {"workers": args.threads if batch > 1 else 1, "threads": 1}
    trials: list[tuple[dict[str, int], dict[str, str]]] = [(division, {})] if args.threads > 1 else []
    for change, more in trials + [({}, more) for more in PEER_SETTINGS]:
        run = run_peer(request | change | {"lines": sample}, settings | more)
        if run is not None and run.seconds < best.seconds:
            best, request, settings = run, request | change, settings | more
    # Start-up is tuned apart: packing and starting threads cost time.
    first = request | {"lines": pieces[:1], "repeats": 0, "workers": 1, "threads": args.threads}
    ways = [(first, settings), (first, {}), (first | {"threads": 1}, {})]
    starts = [run_peer(*way) for way in ways * STARTS]
    best = run_peer(request | {"lines": pieces, "repeats": args.repeats}, settings)
    if best is None:
        return None
    note = " ".join([f"{request['workers']}x{request['threads']}", *(f"{k}={v}" for k, v in settings.items())])
    output = godali(args, "bpe", "undo", args.model, lines=best.output)
    return replace(best, output=output, start_up=min(s.start_up for s in starts if s), note=note)


def choose_lines(args: argparse.Namespace, pieces: list[str], longest: int) -> list[int]:
    """Number the lines to translate: those that neither side would split, or with --forced 32 of each length."""
    by_length = defaultdict(list)
    for i, line in enumerate(pieces):
        by_length[len(line.split()) + 1].append(i)
    if not args.forced:
        return sorted(i for length, some in by_length.items() if 1 < length <= longest for i in some)[: args.lines]
    if missing := [length for length in FORCED_LENGTHS if not by_length[length]]:
        sys.exit(f"{args.source} has no sentence of {missing[0]} subwords")
    order = sorted(FORCED_LENGTHS, key=lambda length: abs(length - 25))  # start-up takes the first line
    return [i for length in order for i in (by_length[length] * 32)[:32]]


def main() -> None:
    """Print a table for each batch size."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="a Transformer with one vocabulary of godali's subwords")
    parser.add_argument("source", type=Path, help="plain text")
    parser.add_argument("--reference", type=Path, help="its translation, for BLEU")
    parser.add_argument("--forced", action="store_true")
    parser.add_argument("--godali", default="bin/godali")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--length-cap", type=float, help="default: 2, or 1 with --forced")
    parser.add_argument("--batch", type=int, nargs="+", default=[32, 1])
    parser.add_argument("--lines", type=int, default=2000, help="at most; with --forced, 128, or 8 one at a time")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--precisions", nargs="*", default=["fp32", "bf16", "int8"])
    parser.add_argument("--peer-precisions", nargs="*", default=["float32", "int8"], help="also int16 or bfloat16")
    args = parser.parse_args()
    args.length_cap = args.length_cap or (1 if args.forced else 2)

    source = args.source.read_text().split("\n")[:-1]
    pieces = godali(args, "bpe", "apply", args.model, lines=source)
    chosen = choose_lines(args, pieces, json.loads((args.model / "config.json").read_text())["max_length"])
    with tempfile.TemporaryDirectory() as name:
        exported, rounded, reference = Path(name, "float32"), Path(name, "int8"), Path(name, "reference")
        godali(args, "export", args.model, "--format", "ctranslate2", "--out", exported, lines=[])
        subprocess.run([sys.executable, PEER, exported, rounded], check=True)
        if args.reference:
            references = args.reference.read_text().split("\n")
            reference.write_text("".join(references[i] + "\n" for i in chosen))

        def report(side: str, precision: str, run: Run) -> None:
            bleu = ""
            if args.reference and not args.forced:
                score = json.loads("".join(godali(args, "score", reference, "--json", lines=run.output)))
                bleu = f"{score['bleu']:.2f}"
            print(
                f"| {side} | {precision} | {len(run.output) / run.seconds:.1f} | {run.megabytes:.0f} "
                f"| {1000 * run.start_up:.0f} | {bleu} | {run.note} |",
                flush=True,
            )

        for batch in args.batch:
            some = chosen[::16] if args.forced and batch == 1 else chosen
            print(f"\n{len(some)} sentences, {batch} a batch, beam {args.beam}, {args.threads} thread(s)\n")
            print("| | Precision | Sentences/s | Peak MiB | Start-up, ms | BLEU | Workers x threads, settings |")
            print("|---|---|--:|--:|--:|--:|---|")
            for precision in args.precisions:
                report("godali", precision, time_godali(args, [source[i] for i in some], precision, batch))
            for precision in args.peer_precisions:
                folder = rounded if precision == "int8" else exported
                if run := time_peer(args, folder, [pieces[i] for i in some], precision, batch):
                    report("CTranslate2", precision, run)


if __name__ == "__main__":
    main()
