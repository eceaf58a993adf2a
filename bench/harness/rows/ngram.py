"""The 5-gram model, beside KenLM."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

from harness import corpora
from harness.bench import Bench
from harness.contest import Contest, Result
from harness.corpora import GENERAL, ZH_EN
from harness.row import row


def lmplz(b: Bench, text: Path) -> Result:
    """Estimate a model, which is the run's output. Memory for sorting is ample, but no more, as it costs time."""
    memory = max(50, round(40 * corpora.megabytes(text)))
    settings = ["--discount_fallback", "--skip_symbols", f"--memory={memory}M", "--vocab_estimate=100000"]
    return b.run("lmplz", "--order=5", *settings, "--temp_prefix=./", stdin=text)


def query(b: Bench, model: Path, text: Path) -> Result:
    """Score a text. The value is its perplexity."""
    result = b.run("query", "-v", "summary", model, stdin=text)
    return replace(result, value=float(re.findall(r"including OOVs:\s*(\S+)", result.output.read_text())[0]))


def perplexity(result: Result) -> str:
    """Give three digits, as KenLM sums in single precision."""
    return f"perplexity {result.value:.3g}"


def texts(b: Bench, name: str, lines: int) -> tuple[Path, Path, int]:
    """Return tokenised training text, held-out text, and the former's lines."""
    corpus = corpora.pairs(b, name, b.size(lines, 10), tokens=True)
    return corpus.sides[0], corpora.pairs(b, name.replace("train", "dev"), 1000, tokens=True).sides[0], corpus.lines


def train(b: Bench, name: str = GENERAL, lines: int = 290_000) -> Contest:
    """Estimate and save a model: godali in its own format, and KenLM as ARPA text."""
    text, held_out, count = texts(b, name, lines)

    def judge(result: Result) -> str:
        if (ours := result.folder / "model").exists():
            return perplexity(b.once().api("query-ngrams", paths=[held_out], model=ours))
        return perplexity(query(b.once(), result.output, held_out))

    return Contest(
        count,
        "lines",
        {"API": lambda: b.api("train-ngrams", paths=[text], out="model")},
        {"KenLM lmplz": lambda: lmplz(b, text)},
        judge,
    )


def score(b: Bench) -> Contest:
    """Load a model of a third of a text, and score all of it. KenLM has its fastest structure, in its binary format."""
    (part, _, _), (text, _, count) = texts(b, GENERAL, 100_000), texts(b, GENERAL, 290_000)

    def ours() -> Result:
        folder = b.made("ngrams", lambda to: b.once().api("train-ngrams", paths=[part], out=to / "model"))
        return b.api("query-ngrams", paths=[text], model=folder / "model")

    def build(folder: Path) -> None:
        shutil.move(
            b.once().run("build_binary", "probing", lmplz(b.once(), part).output, "model").folder / "model", folder
        )

    peer = {"KenLM query": lambda: query(b, b.made("ngrams-kenlm", build) / "model", text)}
    return Contest(count, "lines", {"API": ours}, dict(peer), perplexity)


ROWS = [
    row("ngram/train", train),
    row("ngram/train-zh", train, name=ZH_EN).one_thread(),
    row("ngram/train-tiny", train, lines=100).with_start_up(),
    row("ngram/query", score),
    row("ngram/query", score).one_thread(),
]
