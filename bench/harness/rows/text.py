"""Start-up, tokens, subwords and scores."""

import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import corpora
from harness.bench import Bench
from harness.contest import RUN, Contest, Entrants, Result
from harness.corpora import GENERAL, ZH_EN, ZH_JA, megabytes
from harness.generate import write
from harness.row import row

SUBWORD_PEERS = {"SentencePiece": "sentencepiece", "HF tokenizers": "tokenizers"}


def start(b: Bench) -> Contest:
    """Start and stop. The rows whose name ends in "tiny" time each feature's own start."""
    peers: Entrants = {"an empty Python program": lambda: b.run(sys.executable, "-SIc", "")}
    return Contest(1, RUN, {"command": lambda: b.godali("--help")}, peers, lambda _: "")


def tokenize(b: Bench, name: str) -> Contest:
    """Split the source side into tokens."""
    path = corpora.pairs(b, name, b.size(200_000), fill=True).sides[0]
    return Contest(
        megabytes(path),
        "MB",
        {"API": lambda: b.api("tokenize", paths=[path])},
        {
            "Polars": lambda: b.python("text.polars_tokens", path=path),
            "OpenNMT Tokenizer": lambda: b.python("text.opennmt_tokens", path=path),
        },
        lambda result: f"{result.value:,} tokens",
    )


def cut_words(b: Bench) -> Contest:
    """Learn the words of Chinese text, and cut it into them."""
    path = corpora.pairs(b, ZH_EN, b.size(36_000, 100)).sides[0]
    return Contest(
        megabytes(path),
        "MB",
        {"API": lambda: b.api("cut-words", paths=[path])},
        {"SentencePiece": lambda: b.python("text.cut_words", path=path, size=16_000)},
        lambda result: f"{result.value:,} tokens",
    )


def both_sides(b: Bench, name: str, lines: int) -> Path:
    """Return one file of a corpus's sources and targets."""
    sides = corpora.pairs(b, name, b.size(lines, 100)).sides
    text = b.made(f"{name}-{lines}-both", lambda to: (to / "text").write_bytes(b"".join(map(Path.read_bytes, sides))))
    return text / "text"


def learners(b: Bench, path: Path, size: int) -> Entrants:
    """Return the runs that learn subwords, each of which leaves a model in its folder."""
    ours = partial(b.godali, "bpe", "learn", path, f"--vocab-size={size}", "--out=godali.json")
    peers = {peer: partial(b.python, f"text.learn_{job}", path=path, size=size) for peer, job in SUBWORD_PEERS.items()}
    return {"command": ours, **peers}


def apply(b: Bench, entrant: str, folder: Path, path: Path) -> Result:
    """Split a text by the model in a folder. The value is the number of subwords."""
    if entrant == "API":
        return b.api("encode", paths=[path], model=folder / "godali.json")
    if entrant == "command":
        result = b.godali("bpe", "apply", folder / "godali.json", stdin=path)
        return replace(result, value=len(result.output.read_bytes().split()))
    return b.python(f"text.apply_{SUBWORD_PEERS[entrant]}", path=path, folder=folder)


def learn_subwords(b: Bench, name: str = GENERAL, size: int = 8000) -> Contest:
    """Learn subwords. The fewer that a sample of the text then takes, the better."""
    path, sample = both_sides(b, name, 290_000), both_sides(b, name, 5000)

    def learn(entrant: str) -> Result:
        return replace(learners(b, path, size)[entrant](), value=entrant)

    return Contest(
        megabytes(path),
        "MB",
        {"command": partial(learn, "command")},
        {peer: partial(learn, peer) for peer in SUBWORD_PEERS},
        lambda result: f"{apply(b.once(), result.value, result.folder, sample).value:,} subwords",
    )


def apply_subwords(b: Bench, name: str = GENERAL, size: int = 8000, lines: int = 150_000) -> Contest:
    """Split text into subwords, with the loading of the model. Only godali's command writes them."""
    path = both_sides(b, name, lines)

    def run(entrant: str) -> Result:
        learner = "command" if entrant == "API" else entrant
        learn = learners(b.once(), both_sides(b, name, 50_000), size)[learner]
        folder = b.made(f"{name}-{size}-{learner}", lambda to: shutil.copytree(learn().folder, to, dirs_exist_ok=True))
        return apply(b, entrant, folder, path)

    return Contest(
        megabytes(path),
        "MB",
        {way: partial(run, way) for way in ("command", "API")},
        {peer: partial(run, peer) for peer in SUBWORD_PEERS},
        lambda result: f"{result.value:,} subwords",
    )


def damaged(b: Bench, reference: Path, step: int) -> Path:
    """Return translations that lack a few characters of each reference line, every so many."""

    def make(folder: Path) -> None:
        lines = corpora.read(reference)
        write(folder / "text", ["".join(line[i : i + step - 2] for i in range(0, len(line), step)) for line in lines])

    return b.made(f"{reference.parent.name}-{reference.suffix}-damaged-{step}", make) / "text"


def score(b: Bench, name: str = GENERAL, lines: int = 20_000, side: int = 1, paired: bool = False) -> Contest:
    """Give BLEU and chrF, perhaps with the paired bootstrap of 1,000 samples."""
    corpus = corpora.pairs(b, name, b.size(lines, 10), fill=True)
    reference, lang = corpus.sides[side], corpus.langs.split("-")[side]
    output, baseline = damaged(b, reference, 30), damaged(b, reference, 20) if paired else None

    def command() -> Result:
        more = [f"--baseline={baseline}"] if paired else []
        result = b.godali("score", reference, f"--langs=xx-{lang}", "--json", *more, stdin=output)
        return replace(result, value=json.loads(result.output.read_text()))

    ours: Entrants = {"command": command}
    if not paired:
        ours["API"] = lambda: b.api("score", paths=[output, reference], langs=["xx", lang])
    files = {"hypotheses": output, "reference": reference, "baseline": baseline}
    tokenizer = {"zh": "zh", "ja": "char"}.get(lang, "13a")
    return Contest(
        corpus.lines,
        "lines",
        ours,
        {"sacreBLEU": lambda: b.python("text.sacrebleu", tokenize=tokenizer, **files)},
        lambda result: "BLEU {bleu:.4f}, chrF {chrf:.4f}".format(**result.value),
        exact=True,
    )


ROWS = [
    row("start/help", start),
    row("tokenize/de", tokenize, name=GENERAL),
    row("tokenize/de", tokenize, name=GENERAL).one_thread(),
    row("tokenize/zh", tokenize, name=ZH_EN),
    row("tokenize/zh-words", cut_words),
    row("subwords/learn", learn_subwords),
    row("subwords/learn-zh-ja", learn_subwords, name=ZH_JA, size=6001).one_thread(),
    row("subwords/apply", apply_subwords),
    row("subwords/apply-zh-en", apply_subwords, name=ZH_EN, size=12_000).one_thread(),
    row("subwords/apply-tiny", apply_subwords, lines=5).with_start_up(),
    row("score/en", score),
    row("score/en", score, lines=5000).one_thread(),
    row("score/zh", score, name=ZH_EN, lines=5000, side=0),
    row("score/ja", score, name=ZH_JA, lines=5000),
    row("score/bootstrap", score, lines=2000, paired=True),
    row("score/tiny", score, lines=10).with_start_up(),
]
