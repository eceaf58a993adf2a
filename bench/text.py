"""Time `godali bpe` beside SentencePiece and `godali score` beside sacreBLEU.

Every figure is of a whole process, from plain text on disk to its result. The peers
may use all cores. Scoring compares each of the last lines of the text with the one before it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

SENTENCEPIECE_LEARN = """
import sys, sentencepiece
sentencepiece.SentencePieceTrainer.train(
    input="text", model_prefix="peer", model_type="bpe", vocab_size=int(sys.argv[1]), num_threads=int(sys.argv[2]),
    byte_fallback=True, split_digits=True, normalization_rule_name="identity", remove_extra_whitespaces=False,
    minloglevel=2)
"""

SENTENCEPIECE_APPLY = """
import sys, sentencepiece
model = sentencepiece.SentencePieceProcessor(model_file="peer.model", num_threads=int(sys.argv[1]))
while lines := sys.stdin.readlines(1 << 18):
    batch = model.encode([line.rstrip("\\n") for line in lines], out_type=str)
    sys.stdout.writelines(" ".join(pieces) + "\\n" for pieces in batch)
"""


class Cost(NamedTuple):
    """What one process took."""

    wall_s: float
    cpu_s: float
    peak_mb: float


def measure(command: list[str], folder: Path, stdin: str, stdout: str) -> Cost:
    """Run a command in folder, between two files of that folder."""
    with (folder / stdin).open("rb") as source, (folder / stdout).open("wb") as sink:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdin=source, stdout=sink)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command[0]} ended with status {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def prepare(paths: list[Path], folder: Path, scored: int) -> None:
    """Write the files text, hyp and ref."""
    last: deque[bytes] = deque(maxlen=scored + 1)
    with (folder / "text").open("wb") as text:
        for path in paths:
            with path.open("rb") as lines:
                for line in lines:
                    last.append(line.rstrip(b"\r\n") + b"\n")
                    text.write(last[-1])
    (folder / "hyp").write_bytes(b"".join(list(last)[1:]))
    (folder / "ref").write_bytes(b"".join(list(last)[:-1]))


def count_pieces(path: Path) -> int:
    """Count the space-separated pieces in a file."""
    with path.open("rb") as lines:
        return sum(len(line.split()) for line in lines)


def compare(godali: str, folder: Path, size: int) -> None:
    """Run each job with both programs and print a table."""
    python, cores = sys.executable, str(len(os.sched_getaffinity(0)))
    jobs = {
        "learn": (
            "text",
            [godali, "bpe", "learn", "text", "--size", str(size), "--out", "ours.json"],
            [python, "-c", SENTENCEPIECE_LEARN, str(size), cores],
        ),
        "apply": ("text", [godali, "bpe", "apply", "ours.json"], [python, "-c", SENTENCEPIECE_APPLY, cores]),
        "score": (
            "hyp",
            [godali, "score", "ref", "--json"],
            [python, "-m", "sacrebleu", "ref", "--metrics", "bleu", "chrf", "--score-only", "--width", "4"],
        ),
    }
    print("| Job | Program | Wall s | CPU s | Peak MB | Wall / godali's |\n|---|---|--:|--:|--:|--:|")
    for job, (stdin, our_command, peer_command) in jobs.items():
        ours = measure(our_command, folder, stdin, f"ours.{job}")
        peer = measure(peer_command, folder, stdin, f"peer.{job}")
        for name, cost in ("godali", ours), ("sacreBLEU" if job == "score" else "SentencePiece", peer):
            figures = f"{cost.wall_s:.2f} | {cost.cpu_s:.2f} | {cost.peak_mb:.0f} | {cost.wall_s / ours.wall_s:.1f}"
            print(f"| {job} | {name} | {figures} |", flush=True)

    our_pieces, peer_pieces = count_pieces(folder / "ours.apply"), count_pieces(folder / "peer.apply")
    print(f"\nPieces: godali {our_pieces:,}, SentencePiece {peer_pieces:,}")
    scores, peer_scores = (json.loads((folder / name).read_text()) for name in ("ours.score", "peer.score"))
    print(f"BLEU and chrF: godali [{scores['bleu']:.4f}, {scores['chrf']:.4f}], sacreBLEU {peer_scores}")


def main() -> None:
    """Read the flags and run the comparison in a temporary folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, nargs="+", required=True, help="plain UTF-8 files, a sentence a line")
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--size", type=int, default=8000, help="number of pieces")
    parser.add_argument("--score-lines", type=int, default=20000, help="number of lines to score")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        prepare(args.text, Path(folder), args.score_lines)
        compare(str(args.godali.resolve()), Path(folder), args.size)


if __name__ == "__main__":
    main()
