"""`godali analyze`, beside the same figures from Polars and KenLM."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from harness import corpora
from harness.bench import Bench, flags
from harness.clock import total
from harness.contest import RUN, Contest, Entrants, Result
from harness.corpora import DOMAIN, DOMAIN_DEV, GENERAL, ZH_EN, Corpus
from harness.row import row
from harness.rows import ngram
from harness.rows.files import lexicon_file
from harness.rows.text import damaged

Figures = Callable[[Any], list[float]]  # picks them from godali's JSON


def analysis(b: Bench, command: Sequence[object], figures: Figures, layout: str, peers: Entrants) -> Contest:
    """Run an analysis, whose figures are shown in a layout."""

    def ours() -> Result:
        result = b.godali("analyze", *command, "--json")
        return replace(result, value=figures(json.loads(result.output.read_text())))

    return Contest(1, RUN, {"command": ours}, peers, lambda result: layout.format(*result.value))


def polars(b: Bench, job: str, **settings: object) -> Entrants:
    """Return the usual peer."""
    return {"Polars": partial(b.python, f"analyses.{job}", **settings)}


def inputs(b: Bench, name: str = GENERAL, lines: int = 290_000) -> tuple[Corpus, Corpus]:
    """Return a general corpus and a domain's. Chinese is cut into characters; tokenize/zh-words times its words."""
    domain, cut = name.replace("general", "it"), name == ZH_EN
    return corpora.pairs(b, name, b.size(lines, 10), cut), corpora.pairs(b, domain, b.size(lines // 3, 10), cut)


def test_set(b: Bench) -> Corpus:
    """Return the domain's dev set."""
    return corpora.pairs(b, DOMAIN_DEV, b.size(2000, 200))


def oov(b: Bench, name: str = GENERAL, lines: int = 290_000) -> Contest:
    """Compare the words of two corpora, in both languages."""
    general, domain = inputs(b, name, lines)
    return analysis(
        b,
        ["oov", f"--langs={general.langs}", general.prefix, domain.prefix] + ["--tokenized"] * (name == ZH_EN),
        lambda result: [result["source"][0]["words"], result["source"][0]["missing"][1]],
        "{:,} words, {:,} lacking",
        polars(b, "oov", corpora=[general.sides, domain.sides]),
    )


def overlap(b: Bench) -> Contest:
    """Measure a domain's overlap with the general corpus."""
    general, domain = inputs(b)
    return analysis(
        b,
        ["overlap", *flags(langs="de-en", train=general.prefix), domain.prefix],
        lambda result: [result[0]["words"]["tokens"]["percent"]],
        "{:.1f}% known",
        polars(b, "overlap", train=general.sides[0], domain=domain.sides[0]),
    )


def coverage(b: Bench) -> Contest:
    """The domain's pairs stand in for pseudo pairs."""
    (general, domain), test = inputs(b), test_set(b)
    return analysis(
        b,
        ["coverage", *flags(langs="de-en", train=general.prefix, test=test.prefix, pseudo=domain.prefix)],
        lambda result: [result[0][part]["tokens"]["percent"] for part in ("all", "unseen")],
        "{:.1f}%, {:.1f}% of unseen",
        polars(b, "coverage", train=general.sides[0], test=test.sides[0], pseudo=domain.sides[0]),
    )


def test_overlap(b: Bench) -> Contest:
    """Look for a domain's dev set in its pairs."""
    text, test = corpora.pairs(b, DOMAIN, b.size(150_000, 10)), test_set(b)
    return analysis(
        b,
        ["test-overlap", *flags(langs="de-en", test=test.prefix), text.prefix],
        lambda result: [len(result["exact"]), len(result["near"])],
        "{} exact, {} near",
        polars(b, "test_overlap", tests=test.sides, texts=text.sides),
    )


def split(b: Bench) -> Contest:
    """This also times the writing of a corpus."""
    general, _ = inputs(b)
    command = ["split", *flags(langs="de-en", out="half"), general.prefix]
    return analysis(
        b, command, lambda result: [result["groups"]], "{:,} groups", polars(b, "split", paths=general.sides)
    )


def hits(b: Bench) -> Contest:
    """Count the hits of damaged references, by the gold dictionary."""
    (general, _), test = inputs(b), test_set(b)
    entries = ["\t".join(line.split()) for line in corpora.read(corpora.locate(b, "de-en/gold/dictionary.txt"))]
    gold = b.texts("gold-with-tabs", gold=entries) / "gold"
    output = damaged(b, test.sides[1], 30)
    return analysis(
        b,
        ["hits", *flags(langs="de-en", train=general.prefix, test=test.prefix, gold=gold), output],
        lambda result: [result["systems"][0][name] for name in ("valid", "hits")],
        "{} valid, {} hits",
        polars(b, "hits", train=general.sides[0], test=test.sides, output=output, reference=gold),
    )


def lexicon(b: Bench) -> Contest:
    """Score a lexicon."""
    path, gold = lexicon_file(b, 1), lexicon_file(b)
    command, peer = ["lexicon", path, f"--gold={gold}"], polars(b, "precision", path=path, gold=gold)
    return analysis(b, command, lambda result: [result["all"]["p_at_1"]], "P@1 {:.1f}%", peer)


def lexicon_overlap(b: Bench) -> Contest:
    """Compare two lexicons."""
    paths = [lexicon_file(b), lexicon_file(b, 1)]
    peer = polars(b, "lexicon_overlap", paths=paths)
    return analysis(b, ["lexicon-overlap", *paths], lambda result: [result["both"]["count"]], "{:,} in both", peer)


def shift(b: Bench) -> Contest:
    """Give the perplexity of the domain's text under a model of the general one, among all four."""
    both = inputs(b, lines=90_000)

    def peer() -> Result:
        splits = [b.once().python("analyses.tokenize", path=corpus.sides[1]) for corpus in both]
        models = [ngram.lmplz(b.once(), run.folder / "tokens") for run in splits]
        binaries = [b.once().run("build_binary", "probing", run.output, "model") for run in models]
        scores = [ngram.query(b.once(), m.folder / "model", t.folder / "tokens") for m in binaries for t in splits]
        runs = splits + models + binaries + scores
        timing, peak = total([run.call for run in runs]), max(run.peak_mb for run in runs)
        return replace(scores[1], call=timing, peak_mb=peak, value=[scores[1].value])

    command = ["shift", "--langs=de-en", *(corpus.prefix for corpus in both)]
    peers: Entrants = {"Polars and KenLM": peer}
    return analysis(b, command, lambda result: [result["rows"][1][0]["perplexity"]], "perplexity {:.0f}", peers)


ROWS = [
    row("analyze/oov", oov),
    row("analyze/oov", oov).one_thread(),
    row("analyze/oov-zh-en", oov, name=ZH_EN),
    row("analyze/oov-tiny", oov, lines=30).with_start_up(),
    row("analyze/overlap", overlap),
    row("analyze/coverage", coverage),
    row("analyze/test-overlap", test_overlap),
    row("analyze/split", split),
    row("analyze/hits", hits),
    row("analyze/lexicon", lexicon),
    row("analyze/lexicon-overlap", lexicon_overlap),
    row("analyze/shift", shift),
]
