"""Time `godali embed` beside fastText's skip-gram, on the same tokens, settings and threads.

Every figure is of a whole process, from tokenised text on disk to a NumPy matrix on disk. Given a second language, a
seed and a gold dictionary, it also scores each program's vectors through the same mapping. Install fastText from
source, which builds it for the machine at hand: pip install --no-binary fasttext -r bench/requirements.txt
"""

import argparse
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from text import measure

FASTTEXT = """
import json, sys, fasttext, numpy
model = fasttext.train_unsupervised("text", model="skipgram", verbose=0, **json.loads(sys.argv[1]))
words = [word for word in model.words if word != "</s>"]
numpy.save(sys.argv[2] + ".npy", numpy.array([model[word] for word in words]))
open(sys.argv[2] + ".words", "w", encoding="utf-8").writelines(word + "\\n" for word in words)
"""

# Tokens that godali does not split further.
TOKEN = re.compile(r"[^\W\d_]+|\d+|\S")


def read_lines(paths: list[Path]) -> Iterator[str]:
    """Yield the lines of plain or zstd files."""
    for path in paths:
        data = subprocess.check_output(["zstd", "-dc", path]) if path.suffix == ".zst" else path.read_bytes()
        yield from data.decode().rstrip("\n").split("\n")


def tokenize(line: str) -> list[str]:
    """Return the lower-cased tokens of a line."""
    return TOKEN.findall(unicodedata.normalize("NFC", line.lower()))


def prepare(paths: list[Path], lines: int | None, out: Path) -> int:
    """Write the text as lower-cased tokens between spaces, and count them."""
    count = 0
    with out.open("w", encoding="utf-8") as text:
        for line in itertools.islice(read_lines(paths), lines):
            tokens = tokenize(line)
            count += len(tokens)
            print(*tokens, file=text)
    return count


def compare(args: argparse.Namespace, folder: Path, paths: list[Path], side: str) -> None:
    """Run both programs on one language and print a table."""
    tokens = prepare(paths, args.lines, folder / "text")
    settings = {  # godali's name: fastText's name and the value
        "dim": ("dim", args.dim),
        "window": ("ws", args.window),
        "negatives": ("neg", args.negatives),
        "epochs": ("epoch", args.epochs),
        "min-count": ("minCount", args.min_count),
        "subsample": ("t", args.subsample),
        "threads": ("thread", args.threads),
        "min-n": ("minn", 3),
        "max-n": ("maxn", 6),
    }
    flags = [f"--{name}={value}" for name, (_, value) in settings.items()]
    command = [str(args.godali.resolve()), "embed", "text", "--device=cpu", f"--out=godali-{side}.npy", *flags]
    ours = measure(command, folder, "text", "log")
    command = [sys.executable, "-c", FASTTEXT, json.dumps(dict(settings.values())), f"fastText-{side}"]
    peer = measure(command, folder, "text", "log")

    print(f"\n{tokens:,} tokens, {' '.join(flags)}\n")
    print("| Program | Words | Wall s | CPU s | Peak MB | Wall / godali's |\n|---|--:|--:|--:|--:|--:|")
    for name, cost in ("godali", ours), ("fastText", peer):
        words = (folder / f"{name}-{side}.words").read_bytes().count(b"\n")
        figures = f"{cost.wall_s:.1f} | {cost.cpu_s:.1f} | {cost.peak_mb:.0f} | {cost.wall_s / ours.wall_s:.1f}"
        print(f"| {name} | {words:,} | {figures} |", flush=True)


def score(args: argparse.Namespace, folder: Path) -> None:
    """Map each program's two languages by Procrustes, and print the precision of forward CSLS."""
    print("\n| Program | Gold file | Covered words | P@1 | P@10 |\n|---|---|--:|--:|--:|")
    for name in "godali", "fastText":
        sides, mapped = [folder / f"{name}-{side}.npy" for side in ("source", "target")], folder / name
        flags = [f"--seed-lexicon={args.seed_lexicon}", "--refinements=0", "--format=npy", f"--out={mapped}"]
        subprocess.run([args.godali, "map", *sides, *flags], check=True)
        for gold in args.gold:
            command = [args.godali, "analyze", "lexicon", mapped, "--gold", gold, "--json"]
            result = json.loads(subprocess.check_output(command))["all"]
            figures = f"{result['covered']:,} | {result['p_at_1']:.1f} | {result['p_at_10']:.1f}"
            print(f"| {name} | {gold.name} | {figures} |")


def main() -> None:
    """Read the flags and run the comparison in a temporary folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, nargs="+", required=True, help="UTF-8 files, plain or .zst")
    parser.add_argument("--target-text", type=Path, nargs="+", help="of a second language, to score the vectors")
    parser.add_argument("--seed-lexicon", type=Path, help="for the mapping")
    parser.add_argument("--gold", type=Path, nargs="+", help="dictionaries to score on")
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--lines", type=int, help="use only this many lines")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    for name, default in ("dim", 300), ("window", 10), ("negatives", 10), ("epochs", 10), ("min-count", 5):
        parser.add_argument(f"--{name}", type=int, default=default, help="default %(default)s")
    parser.add_argument("--subsample", type=float, default=1e-4, help="default %(default)s")
    args = parser.parse_args()
    if not bool(args.target_text) == bool(args.seed_lexicon) == bool(args.gold):
        parser.error("--target-text, --seed-lexicon and --gold go together")
    with tempfile.TemporaryDirectory() as folder:
        compare(args, Path(folder), args.text, "source")
        if args.target_text:
            compare(args, Path(folder), args.target_text, "target")
            score(args, Path(folder))


if __name__ == "__main__":
    main()
