"""Time `godali train` beside PyTorch: the same model, subwords, corpus, batch size, threads and optimiser.

Both use Adam, clipping and the preset's dropout and label smoothing. godali's figure covers its whole loop after the
first step. PyTorch gets every advantage: batches are sorted by length and built beforehand, more warm-up steps are not
timed, freed memory is kept, and each precision is tried with padded and with packed sentences.

The ceiling is the speed at which the products with the weights alone would run, at the device's best large product.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import random
import string
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch

from torch_lstm import Recurrent
from torch_model import BOS, EOS, Shape, Transformer, make_side

Pair = tuple[list[int], list[int]]
MAX_LENGTH = 128
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "17179869184"}
Recipe = dict[str, Any]  # as `godali train --json` prints it


class Job(NamedTuple):
    """How a preset is timed."""

    vocabulary: int
    batch_tokens: int  # 0 for the preset's 64 sentences
    steps: int
    flags: tuple[str, ...] = ()


JOBS = {
    "small": Job(8000, 2500, 40, ("--dropout=0.1",)),
    "transformer": Job(32000, 8096, 8),
    "lstm": Job(32000, 0, 24),
    "kyoto": Job(32000, 0, 8, ("--ensemble=false",)),
}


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


def token_flops(recipe: Recipe, pairs: list[Pair]) -> float:
    """Return the operations, for each target token, of a step's three products with each weight."""
    with torch.device("meta"):
        model = build(recipe)
    ratio = sum(len(s) for s, _ in pairs) / sum(len(t) for _, t in pairs)
    total = model.embedding.weight.numel() if isinstance(model, Transformer) else 0  # it is the output layer too
    for name, weight in model.named_parameters():
        if weight.dim() == 2 and "embedding" not in name:
            reads_source = name.startswith(("encoder", "keys")) or ".memory." in name
            total += weight.numel() * (ratio if reads_source else 1)
    return 6 * total


def peak_mib(process: int | str) -> int:
    """Return a process's peak resident memory, which unlike getrusage's owes nothing to its parent; 0 once it ends."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) >> 10


def time_torch(
    args: argparse.Namespace, recipe: Recipe, batches: list[list[Pair]], precision: str, layout: str
) -> tuple[float, int]:
    """Return PyTorch's target tokens a second and its peak memory. It needs a process of its own."""
    torch.set_num_threads(args.threads)
    model = build(recipe).to(args.device)
    forward = torch.compile(model, dynamic=True) if args.compile else model
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, betas=(0.9, 0.98), fused=True)
    prepared = [[make_side(side, layout == "packed", args.device) for side in zip_sides(batch)] for batch in batches]

    def now() -> float:
        if args.device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    start, tokens = now(), 0
    for step in range(-args.warmup, len(batches)):
        source, target, labels = prepared[step % len(batches)]
        if step == 0:
            start, tokens = now(), 0
        with torch.autocast(args.device, torch.bfloat16, enabled=precision == "bf16"):
            loss = forward(source, target, labels.ids)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), recipe["clip_norm"])
        optimiser.step()
        optimiser.zero_grad()
        tokens += sum(len(t) for _, t in batches[step % len(batches)])
        if time.perf_counter() - start > args.limit and (step >= 0 or not args.compile):
            break
    return tokens / (now() - start), peak_mib("self")


def zip_sides(batch: list[Pair]) -> list[list[list[int]]]:
    """Return the sources, the decoder's inputs and the labels."""
    return [[s for s, _ in batch], [[BOS, *t[:-1]] for _, t in batch], [t for _, t in batch]]


def run_godali(args: argparse.Namespace, *command: str) -> tuple[Any, int]:
    """Return what a command prints as JSON, and its peak memory."""
    flags = ["--json", f"--device={args.device}", f"--threads={args.threads}"]
    environment, peak = {name: value for name, value in os.environ.items() if name not in KEEP_MEMORY}, 0
    with tempfile.TemporaryFile() as printed:
        with subprocess.Popen([args.godali, *command, *flags], stdout=printed, env=environment) as process:
            while process.poll() is None:
                peak = peak_mib(process.pid) or peak
                time.sleep(0.05)
        if process.returncode != 0:
            sys.exit(f"godali {command[0]} failed")
        printed.seek(0)
        return json.load(printed), peak


def peak_products(args: argparse.Namespace) -> float:
    """Return the operations a second of the device's best large product, which every `godali bench` measures."""
    results = run_godali(args, "bench", "csls", "--words=100")[0]["results"]
    wanted = args.precisions[0]
    return 1e9 * max(r["rate"] for r in results if r["name"].startswith("peak/") and r["precision"] in (wanted, "fp32"))


def compare(args: argparse.Namespace, preset: str, folder: Path, products: float) -> str:
    """Print a preset's rows of the table, and return its verdict."""
    job = JOBS[preset]
    size, steps = args.vocab_size or job.vocabulary, args.steps or job.steps
    batch_tokens, tokenizer = args.batch_tokens or job.batch_tokens, folder / f"subwords-{size}.json"
    if not tokenizer.exists():
        subprocess.run([args.godali, "bpe", "learn", *args.corpus, f"--size={size}", "--out", tokenizer], check=True)
    pairs = read_pairs(args, tokenizer)
    settings = {
        **(args.shape._asdict() if args.shape else {}),
        **({"batch_tokens": batch_tokens} if batch_tokens else {}),
        "preset": preset,
        "langs": "src-tgt",
        "train": ",".join(map(str, args.corpus)),
        "tokenizer": tokenizer,
        "out": folder / "model",
        "train_tokens": (1 + steps) * (batch_tokens or 64 * sum(len(t) for _, t in pairs) // len(pairs)),
        "max_length": MAX_LENGTH,
    }
    flags = [*job.flags, *(f"--{name.replace('_', '-')}={value}" for name, value in settings.items())]
    modes = [("adam", precision) for precision in args.precisions]
    modes += [("muon", args.precisions[0])] * (preset == "small")
    rates: list[float] = []
    for optimizer, precision in (mode for mode in modes if mode[0] in args.optimizers):
        log = folder / f"{preset}-{len(rates)}.jsonl"
        run, peak = run_godali(
            args, "train", *flags, f"--optimizer={optimizer}", f"--precision={precision}", f"--log={log}"
        )
        first, *_, last = (e for e in map(json.loads, log.read_text().splitlines()) if e["event"] == "step")
        rates.append((last["tokens"] - first["tokens"]) / (last["elapsed"] - first["elapsed"]))
        mode = f"{optimizer}, {run['precision']}, {run['products']} products"
        print(f"| `{preset}` | godali | {mode} | {rates[-1]:,.0f} | {peak:,} |", flush=True)
    recipe, best = run["recipe"], 0.0
    batches = sample_batches(pairs, recipe, steps)
    for precision, layout in itertools.product(args.precisions, args.layouts):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rate, peak = process.submit(time_torch, args, recipe, batches, precision, layout).result()
        best, mode = max(best, rate), f"adam, {precision}, {layout}" + ", compiled" * args.compile
        print(f"| `{preset}` | PyTorch {torch.__version__} | {mode} | {rate:,.0f} | {peak:,} |", flush=True)
    ceiling = products / token_flops(recipe, pairs)
    print(f"| `{preset}` | ceiling | {products / 1e9:,.0f} GFLOP/s | {ceiling:,.0f} | |", flush=True)
    times, share = rates[0] / best, rates[0] / ceiling
    return f"{preset}: godali's first row is {times:.2f} times PyTorch's best, and {share:.0%} of the ceiling"


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    text = parser.add_mutually_exclusive_group(required=True)
    text.add_argument("--corpus", type=Path, nargs=2, help="source and target file")
    text.add_argument("--generate", type=int, metavar="PAIRS", help="use a made-up corpus of this size")
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--presets", nargs="+", choices=JOBS, default=["small", "transformer", "lstm"])
    models.add_argument(
        "--shape",
        type=lambda text: Shape(*map(int, text.split(","))),
        help="time `small` at another size: " + ",".join(Shape._fields),
    )
    parser.add_argument("--vocab-size", type=int)
    parser.add_argument("--batch-tokens", type=int)
    parser.add_argument("--steps", type=int, help="timed steps")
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
    products = peak_products(args)
    print("| Model | Program | Mode | Target tokens/s | Peak host MiB |\n|---|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        args.corpus = args.corpus or generate_corpus(Path(folder), args.generate, args.vocab_size or 32000)
        verdicts = [compare(args, name, Path(folder), products) for name in (["small"] if args.shape else args.presets)]
    print("", *verdicts, sep="\n")


if __name__ == "__main__":
    main()
