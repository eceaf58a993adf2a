"""Tokens, subwords and scores."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.clock import Timed, fastest

WORD = r"[\p{L}\p{M}]+(?:['’]\p{L}{1,2}\b)?|\d+(?:[.,]\d+)*"  # nearly as godali has it
TOKEN = WORD + r"|\S"


def threads() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0))


def lines_of(path: str) -> list[str]:
    """Read a file whose lines end in LF."""
    return Path(path).read_bytes().decode().split("\n")[:-1]


def batches(path: str) -> Iterator[list[str]]:
    """Stream a file's lines, many at a time."""
    with open(path, newline="\n") as file:
        while lines := file.readlines(1 << 18):
            yield [line[:-1] for line in lines]


def polars_tokens(path: str) -> Timed:
    """Split lines by a regular expression."""
    import polars as pl

    count = pl.col("line").str.extract_all(TOKEN).list.len().sum()
    return fastest(lambda: pl.scan_lines(path).select(count).collect(engine="streaming").item())


def opennmt_tokens(path: str) -> Timed:
    """Split a file with OpenNMT's tokeniser."""
    import pyonmttok

    tokenizer = pyonmttok.Tokenizer("aggressive")
    timing, _ = fastest(lambda: tokenizer.tokenize_file(path, "tokens", num_threads=threads()))
    return timing, len(Path("tokens").read_bytes().split())


def learn_sentencepiece(path: str, size: int) -> Timed:
    """Write sentencepiece.model."""
    import sentencepiece

    like_godali = {"model_type": "bpe", "byte_fallback": True, "split_digits": True, "hard_vocab_limit": False}
    like_godali |= {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "minloglevel": 2}
    settings = {"input": path, "model_prefix": "sentencepiece", "vocab_size": size, "num_threads": threads()}
    return fastest(lambda: sentencepiece.SentencePieceTrainer.train(**settings, **like_godali))


def apply_sentencepiece(path: str, folder: str) -> Timed:
    """Count a text's subwords."""
    import sentencepiece

    def work() -> int:
        model = sentencepiece.SentencePieceProcessor(f"{folder}/sentencepiece.model", num_threads=threads())
        return sum(sum(map(len, model.encode(lines))) for lines in batches(path))

    return fastest(work)


def cut_words(path: str, size: int) -> Timed:
    """Learn the words of a script without spaces, and count them."""
    return fastest(lambda: (learn_sentencepiece(path, size), apply_sentencepiece(path, "."))[1][1])


def learn_tokenizers(path: str, size: int) -> Timed:
    """Write tokenizers.json, with the last release that can learn. peers.sh keeps it apart."""
    sys.path.insert(0, f"{sys.prefix}/learner")
    from tokenizers import ByteLevelBPETokenizer

    def work() -> None:
        model = ByteLevelBPETokenizer()
        model.train([path], vocab_size=size, show_progress=False)
        model.save("tokenizers.json")

    return fastest(work)


def apply_tokenizers(path: str, folder: str) -> Timed:
    """Count a text's subwords."""
    from tokenizers import Tokenizer

    def work() -> int:
        model = Tokenizer.from_file(f"{folder}/tokenizers.json").compile()
        return sum(sum(map(len, model.encode_batch(lines))) for lines in batches(path))

    return fastest(work)


def sacrebleu(hypotheses: str, reference: str, tokenize: str, baseline: str | None = None) -> Timed:
    """Give BLEU and chrF, and with a baseline make the paired bootstrap too."""
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF
    from sacrebleu.significance import PairedTest

    def work() -> dict[str, Any]:
        references = [lines_of(reference)]
        metrics = {
            "bleu": BLEU(tokenize=tokenize, force=True, references=references),
            "chrf": CHRF(references=references),
        }
        if not baseline:
            return {name: metric.corpus_score(lines_of(hypotheses), None).score for name, metric in metrics.items()}
        systems: list[tuple[str, Sequence[str]]] = [("baseline", lines_of(baseline)), ("system", lines_of(hypotheses))]
        results: dict[str, Any] = dict(PairedTest(systems, metrics, None, test_type="bs", n_jobs=1)()[1])
        return {"bleu": results["BLEU"][1].score, "chrf": results["chrF2"][1].score}

    return fastest(work)
