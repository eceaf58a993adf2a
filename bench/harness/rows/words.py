"""Word vectors and word alignment. Every program gets the same lower-cased tokens."""

import itertools
import shlex
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import corpora
from harness.bench import Bench, flags
from harness.clock import total
from harness.contest import Contest, Entrants, Missing, Result
from harness.corpora import GENERAL, ZH_EN, Corpus
from harness.generate import write
from harness.links import JOINS, Gold, Links, error_rate, parse_links
from harness.row import row

SAMPLE = 500  # pairs whose links are counted where there is no gold


def aligned_seed(b: Bench, corpus: Corpus) -> Path:
    """Return the seed lexicon of a corpus."""
    command = ["align", f"--langs={corpus.langs}", "--tokenized", corpus.prefix]
    folder = b.made(
        f"{corpus.prefix.parent.name}-seed", lambda to: b.once().godali(*command, f"--lexicon-out={to}/seed")
    )
    return folder / "seed"


def embed(b: Bench, name: str = GENERAL, lines: int = 0, dim: int = 100, window: int = 5, api: bool = False) -> Contest:
    """Train vectors of both languages, from text on disk to .npy files. With no lines given, all the text is used.

    German and English are scored by forward CSLS after Procrustes on the aligned seed.
    """
    corpus = corpora.pairs(b, name, b.size(lines or 300_000, 1000), tokens=True)
    paths = corpus.sides if lines else [corpora.all_tokens(b, lang) for lang in ("de", "en")]
    ours = {"dim": dim, "window": window, "negatives": 5, "epochs": 5, "min_count": 5, "subsample": 1e-4}
    theirs = dict(zip(("dim", "ws", "neg", "epoch", "minCount", "t"), ours.values(), strict=True))
    if b.whole or b.smoke:
        theirs["bucket"] = 20_000  # the usual 2M take seconds to fill

    def both(train: Callable[[Path], Result]) -> Result:
        runs = list(map(train, paths))
        call, process = total([run.call for run in runs]), total([run.process for run in runs])
        peak, files = max(run.peak_mb for run in runs), [run.folder / "out.npy" for run in runs]
        return replace(runs[0], call=call, process=process, peak_mb=peak, value=files)

    def judge(result: Result) -> str:
        if name != GENERAL or b.whole:
            return f"{len(corpora.read(result.folder / 'out.words')):,} words"
        settings = flags(seed_lexicon=aligned_seed(b, corpus), refinements=0, format="npy", out="mapped")
        mapped = b.once().godali("map", *result.value, *settings).folder / "mapped"
        golds = [
            corpora.plain(b, f"de-en/gold/{gold}.txt")
            for gold in ["dictionary"] + ["domain-terms"] * (not lines and not b.smoke)
        ]
        scores = [b.ask("analyze", "lexicon", mapped, f"--gold={gold}")["all"]["p_at_1"] for gold in golds]
        return "P@1 " + ", on terms ".join(f"{score:.1f}%" for score in scores)

    settings = ["--tokenized", "--out=out.npy", *flags(**ours), *b.placement]
    ways: Entrants = {"command": partial(both, lambda path: b.godali("embed", path, *settings))}
    if api:
        ways["API"] = partial(both, lambda path: b.api("embed", paths=[path], embed=ours | {"seed": 1}, out="out.npy"))
    return Contest(
        sum(len(path.read_bytes().split()) for path in paths),
        "tokens",
        ways,
        {"fastText": partial(both, lambda path: b.python("words.fasttext", path=path, out="out.npy", **theirs))},
        judge,
    )


def with_gold(b: Bench, corpus: Corpus) -> tuple[Corpus, list[Gold]]:
    """Put the gold pairs before a corpus."""
    *sides, links = (corpora.read(corpora.locate(b, f"de-en/gold/align.{end}")) for end in ("de", "en", "links"))

    def make(folder: Path) -> None:
        for gold, path in zip(sides, corpus.sides, strict=True):
            write(folder / path.name, [" ".join(line.lower().split()) for line in gold] + corpora.read(path))

    joined = Corpus(b.made(f"{corpus.prefix.parent.name}-gold", make) / "text", corpus.langs, corpus.lines + len(links))
    return joined, [Gold(parse_links(line, "-", 1), parse_links(line, "-p?", 1)) for line in links]


def fast_align(b: Bench, corpus: Corpus) -> Result:
    """Run both directions side by side, as parts of it use one thread."""
    if not shutil.which("fast_align"):
        raise Missing("not on PATH")
    joint = [" ||| ".join(pair) for pair in zip(*map(corpora.read, corpus.sides), strict=True)]
    text = b.texts(f"{corpus.prefix.parent.name}-joint", text=joint) / "text"
    run = f"OMP_NUM_THREADS={(b.threads + 1) // 2} fast_align -i {shlex.quote(str(text))} -d -o -v"
    return b.run("sh", "-c", f"{run} >forward & {run} -r >backward && wait $!")


def align(b: Bench, name: str = GENERAL, lines: int = 100_000, prefixes: bool = False) -> Contest:
    """Align in both directions. A peer's two are then joined, untimed, in whichever way scores best."""
    corpus, gold = corpora.pairs(b, name, b.size(lines, 100), tokens=True), None
    if name == GENERAL and not b.whole:
        corpus, gold = with_gold(b, corpus)
    kept = len(gold) if gold else SAMPLE

    def read(path: Path) -> list[Links]:
        with path.open() as file:
            return [parse_links(line) for line in itertools.islice(file, kept)]

    def judge(result: Result) -> str:
        if (ours := result.folder / "links").exists():
            choices = [read(ours)]
        else:
            directions = read(result.folder / "forward"), read(result.folder / "backward")
            choices = [list(map(join, *directions)) for join in JOINS.values()]
        if gold:
            return f"AER {min(error_rate(links, gold) for links in choices):.1f}%"
        return f"{sum(map(len, choices[0])) / len(choices[0]):.1f} links a pair"

    settings = flags(langs=corpus.langs, out="links", threads=b.threads)
    peers: Entrants = {
        "eflomal": lambda: b.python("words.eflomal", paths=corpus.sides),
        "Thot's fast_align": lambda: b.python("words.thot", paths=corpus.sides, kept=kept),
        "fast_align": lambda: fast_align(b, corpus),
    }
    if prefixes:  # godali shares counts between words that start alike
        peers["eflomal on prefixes"] = lambda: b.python("words.eflomal", paths=corpus.sides, prefix=5)
    ways: Entrants = {
        "command": lambda: b.godali("align", "--tokenized", corpus.prefix, *settings),
        "API": lambda: b.api("align", paths=corpus.sides, out="links"),
    }
    return Contest(corpus.lines, "pairs", ways, peers, judge)


ROWS = [
    row("embed/de-en", embed, lines=100_000, api=True),
    row("embed/de-en", embed, lines=25_000).only_avx2(),
    row("embed/zh-en-77", embed, name=ZH_EN, lines=10_000, dim=77, window=7).one_thread(),
    row("embed/tiny", embed, lines=200).with_start_up(),
    row("embed/all", embed).on_request(),
    row("align/de-en", align),
    row("align/zh-en", align, name=ZH_EN, lines=4000).one_thread(),
    row("align/tiny", align, lines=20).with_start_up(),
    row("align/all", align, lines=300_000, prefixes=True).on_request(),
]
