"""Time `godali train` beside PyTorch: the same model, subwords, corpus, batch size, threads and optimiser.

Both use Adam, clipping, dropout 0.1 and label smoothing. godali's figure covers its whole loop from the first step.
PyTorch gets every advantage: batches are sorted by length and built beforehand, warm-up steps are not timed, freed
memory is kept, and each precision is tried with padded and with packed sentences.
"""

import argparse
import itertools
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from torch_model import BOS, EOS, Shape, Transformer, make_side

Pair = tuple[list[int], list[int]]
MAX_LENGTH = 128
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "17179869184"}


def generate_corpus(folder: Path, pairs: int, vocabulary: int) -> list[Path]:
    """Write pairs of about 25 subwords a side, of made-up words that follow Zipf's law, and return the two files."""
    draw = random.Random(1)
    words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 6))) for _ in range(vocabulary)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, vocabulary + 1)))
    lengths = [draw.lognormvariate(3, 0.5) for _ in range(pairs)]
    paths = [folder / "generated.src", folder / "generated.tgt"]
    for path in paths:
        lines = (draw.choices(words, cum_weights=weights, k=1 + int(n * draw.uniform(0.9, 1.1))) for n in lengths)
        path.write_text("".join(" ".join(line) + "\n" for line in lines))
    return paths


def encode(godali: Path, tokenizer: Path, path: Path, ids: dict[bytes, int]) -> list[list[int]]:
    """Split a file's lines into godali's subwords, which `ids` numbers as they first occur, and end each."""
    with path.open("rb") as text:
        pieces = subprocess.run([godali, "bpe", "apply", tokenizer], stdin=text, stdout=subprocess.PIPE, check=True)
    lines = pieces.stdout.split(b"\n")[:-1]
    return [[ids.setdefault(p, len(ids) + EOS + 1) for p in line.split()] + [EOS] for line in lines]


def read_pairs(args: argparse.Namespace, tokenizer: Path) -> list[Pair]:
    """Encode the corpus with godali's subwords."""
    ids: dict[bytes, int] = {}
    return usable_pairs(*(encode(args.godali, tokenizer, path, ids) for path in args.corpus))


def usable_pairs(*sides: list[list[int]]) -> list[Pair]:
    """Pair sources with targets, leaving out the pairs that godali does."""
    return [(s, t) for s, t in zip(*sides, strict=True) if 1 < len(s) <= MAX_LENGTH and 1 < len(t) <= MAX_LENGTH]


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


def time_torch(args: argparse.Namespace, batches: list[list[Pair]], precision: str, layout: str) -> float:
    """Return PyTorch's target tokens a second."""
    model = Transformer(args.shape, args.vocab_size).to(args.device)
    forward = torch.compile(model, dynamic=True) if args.compile else model
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, betas=(0.9, 0.98), fused=True)
    chosen = batches[: args.warmup + args.steps]
    prepared = [[make_side(side, layout == "packed", args.device) for side in zip_sides(batch)] for batch in chosen]

    def now() -> float:
        if args.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    start, tokens = now(), 0
    for step in range(args.warmup + args.steps):
        source, target, labels = prepared[step % len(chosen)]
        if step == args.warmup:
            start, tokens = now(), 0
        with torch.autocast(args.device, torch.bfloat16, enabled=precision == "bf16"):
            loss = forward(source, target, labels.ids)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        tokens += sum(len(t) for _, t in chosen[step % len(chosen)])
        if time.perf_counter() - start > args.limit and (step >= args.warmup or not args.compile):
            break
    return tokens / (now() - start)


def zip_sides(batch: list[Pair]) -> list[list[list[int]]]:
    """Return the sources, the decoder's inputs and the labels."""
    return [[s for s, _ in batch], [[BOS, *t[:-1]] for _, t in batch], [t for _, t in batch]]


def time_godali(args: argparse.Namespace, tokenizer: Path, optimizer: str, precision: str) -> tuple[str, float]:
    """Return a description of godali's run and its target tokens a second."""
    settings = {
        **args.shape._asdict(),
        "langs": "src-tgt",
        "train": ",".join(map(str, args.corpus)),
        "tokenizer": tokenizer,
        "out": tokenizer.parent / "model",
        "train_tokens": args.steps * args.batch_tokens,
        "batch_tokens": args.batch_tokens,
        "max_length": MAX_LENGTH,
        "dropout": 0.1,
        "optimizer": optimizer,
        "precision": precision,
        "device": args.device,
        "threads": args.threads,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    run = json.loads(
        subprocess.run([args.godali, "train", "--json", *flags], stdout=subprocess.PIPE, check=True).stdout
    )
    return f"{optimizer}, {run['precision']}, {run['products']} products", run["tokens"] / run["seconds"]


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("--corpus", type=Path, nargs=2, help="source and target file")
    text.add_argument("--generate", type=int, metavar="PAIRS", help="use a made-up corpus of this size")
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--shape",
        type=lambda text: Shape(*map(int, text.split(","))),
        default="3,3,256,1024,4",
        help=",".join(Shape._fields),
    )
    parser.add_argument("--vocab-size", type=int, default=8000)
    parser.add_argument("--batch-tokens", type=int, default=2500)
    parser.add_argument("--steps", type=int, default=40, help="timed steps")
    parser.add_argument("--warmup", type=int, default=3, help="PyTorch's untimed steps")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a PyTorch run is cut short")
    parser.add_argument("--precisions", nargs="+", choices=["bf16", "fp32"], default=["bf16", "fp32"])
    parser.add_argument("--optimizers", nargs="+", choices=["adam", "muon"], default=["adam", "muon"], help="godali's")
    parser.add_argument("--layouts", nargs="+", choices=["padded", "packed"], default=["padded", "packed"])
    parser.add_argument("--compile", action="store_true", help="use torch.compile")
    return parser.parse_args()


def main() -> None:
    """Run every mode and print a table."""
    if any(name not in os.environ for name in KEEP_MEMORY):  # glibc reads them as a process starts
        os.execve(sys.executable, sys.orig_argv, KEEP_MEMORY | os.environ)
    args = parse_flags()
    torch.set_num_threads(args.threads)
    with tempfile.TemporaryDirectory() as folder:
        args.corpus = args.corpus or generate_corpus(Path(folder), args.generate, args.vocab_size)
        tokenizer = Path(folder) / "subwords.json"
        subprocess.run(
            [args.godali, "bpe", "learn", *args.corpus, f"--size={args.vocab_size}", "--out", tokenizer], check=True
        )
        batches = sorted_batches(read_pairs(args, tokenizer), args.batch_tokens)
        modes = [*(("adam", precision) for precision in args.precisions), ("muon", args.precisions[0])]
        ours = [time_godali(args, tokenizer, *mode) for mode in modes if mode[0] in args.optimizers]
    print("| Program | Mode | Target tokens/s |\n|---|---|--:|")
    for mode, rate in ours:
        print(f"| godali | {mode} | {rate:,.0f} |", flush=True)
    best = 0.0
    for precision, layout in itertools.product(args.precisions, args.layouts):
        rate = time_torch(args, batches, precision, layout)
        best = max(best, rate)
        mode = f"adam, {precision}, {layout}" + ", compiled" * args.compile
        print(f"| PyTorch {torch.__version__} | {mode} | {rate:,.0f} |", flush=True)
    print(f"\ngodali's first row is {ours[0][1] / best:.2f} times PyTorch's best")


if __name__ == "__main__":
    main()
