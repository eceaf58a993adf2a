"""Time to a given quality: a fixed reference recipe in PyTorch beside `godali train`, on the same text and subwords.

The recipe is `small` on lower-cased text: dropout and label smoothing 0.1, batches of 2,500 target tokens, Adam
(0.9, 0.98), clipping at 1, and a rate that rises to 0.002 over the first tenth of 14M tokens and falls linearly to 0.

Each call adds a run to the work folder and prints the table of them all; a stopped run resumes. PyTorch's clock covers
only its steps, on batches sorted by length. godali's covers the whole command, reading and validation included.
"""

import argparse
import itertools
import json
import os
import random
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from harness.bench import KEEP_MEMORY
from harness.peers.training import Pair, encode, sorted_batches, usable_pairs, zip_sides
from harness.peers.transformer import BOS, EOS, PAD, Shape, Side, Transformer, make_side

SHAPE, VOCABULARY, BATCH_TOKENS, RATE, WARMUP = Shape(3, 3, 256, 1024, 4), 8000, 2500, 0.002, 0.1
MAX_LENGTH, CHECKPOINT_SECONDS = 128, 120
Run = dict[str, Any]


class Workspace:
    """The folder that holds the lower-cased corpora, their subwords, the models and the results."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.folder: Path = args.work
        self.godali: Path = args.godali
        self.tokenizer = self.folder / "subwords.json"
        self.ids: dict[bytes, int] = {}
        self.folder.mkdir(parents=True, exist_ok=True)
        self.scored = ["dev", *(name for name, _ in args.test)]
        for name, prefix in [("train", args.train), ("dev", args.dev), *args.test]:
            for language, path in zip(args.langs.split("-"), self.files(name), strict=True):
                lines = Path(f"{prefix}.{language}").read_bytes().decode().removesuffix("\n").split("\n")
                text = "".join(line.strip().lower() + "\n" for line in lines).encode()
                if not path.exists():
                    path.write_bytes(text)
                elif path.read_bytes() != text:
                    sys.exit(f"{self.folder} holds runs on another {name} corpus: choose another --work")
        if not self.tokenizer.exists():
            self.call("bpe", "learn", *self.files("train"), f"--vocab-size={VOCABULARY}", "--out", self.tokenizer)

    def files(self, name: str) -> list[Path]:
        """Return a corpus's source and target file."""
        return [self.folder / f"{name}.{side}" for side in ("src", "tgt")]

    def call(self, *arguments: str | Path, text: bytes = b"") -> bytes:
        """Run godali and return its output."""
        return subprocess.run([self.godali, *arguments], input=text, stdout=subprocess.PIPE, check=True).stdout

    def encode(self, name: str) -> list[list[list[int]]]:
        """Return a corpus's sources and targets."""
        sides = (self.call("bpe", "apply", self.tokenizer, text=path.read_bytes()) for path in self.files(name))
        return [encode(pieces, self.ids) for pieces in sides]

    def decode(self, sentences: list[list[int]]) -> bytes:
        """Return the text of sentences."""
        pieces = {number: piece for piece, number in self.ids.items()}
        lines = (b" ".join(pieces[number] for number in s if number in pieces) + b"\n" for s in sentences)
        return self.call("bpe", "undo", self.tokenizer, text=b"".join(lines))

    def bleu(self, name: str, translations: bytes) -> float:
        """Score the translations of a corpus."""
        return float(json.loads(self.call("score", "--json", self.files(name)[1], text=translations))["bleu"])


def endless_batches(pairs: list[Pair]) -> Iterator[list[Pair]]:
    """Yield batches, regrouped and reordered on each pass."""
    draw = random.Random(1)
    while True:
        batches = sorted_batches(draw.sample(pairs, len(pairs)), BATCH_TOKENS)
        yield from draw.sample(batches, len(batches))


def encoder_output(model: Transformer, source: Side) -> Tensor:
    """Run the encoder."""
    return model.encoder_norm(model.run(model.encoder, source, source, None))


def logits(model: Transformer, states: Tensor) -> Tensor:
    """Turn the decoder's states into scores of the next subword."""
    return functional.linear(model.decoder_norm(states), model.embedding.weight).float()


def dev_loss(model: Transformer, pairs: list[Pair]) -> float:
    """Return the unsmoothed loss, in nats a token."""
    total = 0.0
    for batch in sorted_batches(pairs, BATCH_TOKENS):
        source, target, labels = (make_side(side, True, "cpu") for side in zip_sides(batch))
        states = model.run(model.decoder, target, source, encoder_output(model, source))
        total += functional.cross_entropy(logits(model, states), labels.ids, reduction="sum").item()
    return total / sum(len(t) for _, t in pairs)


def greedy(model: Transformer, sources: list[list[int]]) -> list[list[int]]:
    """Translate under godali's length cap. Each step reads the whole prefix again, as this is not timed."""
    outputs = [[BOS] for _ in sources]
    order = sorted((i for i, s in enumerate(sources) if len(s) > 1), key=lambda i: len(sources[i]))
    for start in range(0, len(order), 32):
        live = order[start : start + 32]
        source = make_side([sources[i] for i in live], False, "cpu")
        encoded = encoder_output(model, source).view(*source.mask.shape, -1)
        while live:
            target = make_side([outputs[i] for i in live], False, "cpu")
            states = model.run(model.decoder, target, source, encoded.flatten(0, 1))
            scores = logits(model, states.view(*target.mask.shape, -1)[:, -1])
            scores[:, [PAD, BOS]] = -torch.inf
            going = []
            for row, (i, best) in enumerate(zip(live, scores.argmax(1).tolist(), strict=True)):
                outputs[i].append(best)
                if best != EOS and len(outputs[i]) <= min(1.5 * len(sources[i]) + 10, 1024):
                    going.append(row)
            live, encoded, source = (
                [live[row] for row in going],
                encoded[going],
                source._replace(mask=source.mask[going]),
            )
    return outputs


def run_torch(args: argparse.Namespace, work: Workspace) -> Run:
    """Train by the reference recipe, or go on from its checkpoint, and score the model."""
    torch.set_num_threads(args.threads)
    torch.manual_seed(1)
    pairs, dev = (usable_pairs(work.encode(name), MAX_LENGTH) for name in ("train", "dev"))
    model = Transformer(SHAPE, VOCABULARY)
    optimiser = torch.optim.Adam(model.parameters(), betas=(0.9, 0.98), fused=True)
    autocast = torch.autocast("cpu", torch.bfloat16, enabled=args.precision == "bf16")
    settings = f"{args.precision}, {args.layout}, {args.train_tokens} tokens, --threads {args.threads}"
    run: Run = {"program": f"PyTorch {torch.__version__}", "settings": settings, "validations": []}
    run |= dict.fromkeys(["steps", "tokens", "cpu_seconds", "wall_seconds"], 0)
    path = work.folder / f"{args.name}.pt"
    if path.exists():
        state = torch.load(path)
        if (run := state["run"])["settings"] != settings:
            sys.exit(f"{path} is a run with {run['settings']}: choose another --name")
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["random"])

    batches, saved = itertools.islice(endless_batches(pairs), run["steps"], None), time.monotonic()
    while run["tokens"] < args.train_tokens:
        batch = next(batches)
        tokens = sum(len(t) for _, t in batch)
        source, target, labels = (make_side(side, args.layout == "packed", "cpu") for side in zip_sides(batch))
        done = (run["tokens"] + tokens / 2) / args.train_tokens
        optimiser.param_groups[0]["lr"] = RATE * max(0, min(done / WARMUP, (1 - done) / (1 - WARMUP)))
        cpu, wall = time.process_time(), time.perf_counter()
        with autocast:
            loss = model(source, target, labels.ids)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        run["cpu_seconds"] += time.process_time() - cpu
        run["wall_seconds"] += time.perf_counter() - wall
        run["steps"] += 1
        run["tokens"] += tokens
        if 10 * run["tokens"] // args.train_tokens > 10 * (run["tokens"] - tokens) // args.train_tokens:
            with torch.no_grad(), autocast:
                run["dev_loss"] = dev_loss(model.eval(), dev)
            model.train()
            run["validations"].append({key: run[key] for key in ("tokens", "cpu_seconds", "dev_loss")})
            print(run["validations"][-1], file=sys.stderr)
        if time.monotonic() - saved > CHECKPOINT_SECONDS or run["tokens"] >= args.train_tokens:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "random": torch.get_rng_state()}
            torch.save(state | {"run": run}, path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
            saved = time.monotonic()
            print(f"saved at {run['tokens']:,} tokens, {run['cpu_seconds']:,.0f} CPU s", file=sys.stderr)

    with torch.no_grad(), autocast:
        outputs = {name: greedy(model.eval(), work.encode(name)[0]) for name in work.scored}
    return run | {"bleu": {name: work.bleu(name, work.decode(output)) for name, output in outputs.items()}}


def run_godali(args: argparse.Namespace, work: Workspace) -> Run:
    """Train with godali's defaults and the given flags, and score the model."""
    model = work.folder / args.name
    if model.with_name(f"{args.name}.checkpoints").exists():
        sys.exit(f"the time of a resumed godali run is not known: remove {model}.checkpoints")
    flags = [*args.flags, f"--precision={args.precision}", f"--threads={args.threads}", "--device=cpu"]
    corpora = [f"--{name}={','.join(map(str, work.files(name)))}" for name in ("train", "dev")]
    fixed = [*corpora, "--langs=src-tgt", f"--subwords={work.tokenizer}", f"--max-length={MAX_LENGTH}", "--json"]

    def children_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu, wall = children_seconds(), time.perf_counter()
    summary = json.loads(work.call("train", *fixed, *flags, f"--train-tokens={args.train_tokens}", "--out", model))
    run = {
        "program": "godali",
        "settings": " ".join(flags),
        "cpu_seconds": children_seconds() - cpu,
        "wall_seconds": time.perf_counter() - wall,
        "tokens": summary["tokens"],
        "dev_loss": min(validation["loss"] for validation in summary["validations"]),
    }
    search = ["translate", str(model), "--beam=1", *flags[-3:]]
    outputs = {name: work.call(*search, text=work.files(name)[0].read_bytes()) for name in work.scored}
    return run | {"bleu": {name: work.bleu(name, output) for name, output in outputs.items()}}


def print_table(folder: Path) -> None:
    """Print every run. Its gain in CPU time over the longest PyTorch run is its gain in speed times that in tokens."""
    runs = {p.name.removesuffix(".run.json"): json.loads(p.read_text()) for p in sorted(folder.glob("*.run.json"))}
    peer = max((r for r in runs.values() if r["program"] != "godali"), key=lambda r: r["tokens"], default=None)
    print("| Run | Program | Settings | Tokens | CPU s | Wall s | Dev loss | Greedy BLEU | Speed × tokens = gain |")
    print("|---|---|---|--:|--:|--:|--:|---|--:|")
    for name, run in runs.items():
        gain = ""
        if peer:
            total, fewer = peer["cpu_seconds"] / run["cpu_seconds"], peer["tokens"] / run["tokens"]
            gain = f"{total / fewer:.2f} × {fewer:.2f} = {total:.2f}"
        bleu = ", ".join(f"{corpus} {score:.1f}" for corpus, score in run["bleu"].items())
        costs = " | ".join(f"{run[key]:,.0f}" for key in ("tokens", "cpu_seconds", "wall_seconds"))
        print(f"| {name} | {run['program']} | {run['settings']} | {costs} | {run['dev_loss']:.3f} | {bleu} | {gain} |")


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--langs", required=True, help="as in de-en")
    parser.add_argument("--train", required=True, metavar="PREFIX", help="of two plain files, as in PREFIX.de")
    parser.add_argument("--dev", required=True, metavar="PREFIX", help="for the loss, and for BLEU")
    parser.add_argument("--test", nargs=2, action="append", default=[], metavar=("NAME", "PREFIX"), help="for BLEU")
    parser.add_argument("--work", type=Path, required=True, help="folder for text, models and results")
    parser.add_argument("--godali", type=Path, default=Path(__file__).parent.parent / "bin/godali", help="the program")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--precision", choices=["bf16", "fp32"], default="bf16")
    modes = parser.add_subparsers(required=True)
    peer, ours = modes.add_parser("torch", help=run_torch.__doc__), modes.add_parser("godali", help=run_godali.__doc__)
    for mode, function in (peer, run_torch), (ours, run_godali):
        mode.set_defaults(function=function)
        mode.add_argument("--name", required=True, help="of the run")
        mode.add_argument("--train-tokens", type=int, default=14_000_000)
    peer.add_argument("--layout", choices=["padded", "packed"], default="padded")
    ours.add_argument("flags", nargs="*", help="for `godali train`, after --")
    modes.add_parser("table", help="Only print the table.").set_defaults(function=None)
    return parser.parse_args()


def main() -> None:
    """Make one run and print the table."""
    if any(name not in os.environ for name in KEEP_MEMORY):  # glibc reads them as a process starts
        os.execve(sys.executable, sys.orig_argv, KEEP_MEMORY | os.environ)
    args = parse_flags()
    if args.function:
        run = args.function(args, Workspace(args))
        (args.work / f"{args.name}.run.json").write_text(json.dumps(run, indent=2))
    print_table(args.work)


if __name__ == "__main__":
    main()
