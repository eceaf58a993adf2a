"""Reading and writing corpora, vectors and lexicons."""

import gzip
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from harness import corpora
from harness.bench import Bench
from harness.contest import Contest, Entrants, Result
from harness.corpora import GENERAL, ZH_EN, ZH_JA, Corpus, megabytes
from harness.generate import spellings, write
from harness.peaks import READING
from harness.row import row


def store(corpus: Corpus, form: str, folder: Path) -> None:
    """Write a corpus in another format."""
    pairs = list(zip(*map(corpora.read, corpus.sides), strict=True))
    if form == "tsv":
        write(folder / "text.tsv", ["\t".join(side.replace("\t", " ") for side in pair) for pair in pairs])
    elif form == "tmx":
        variants = (f'<tuv xml:lang="{lang}"><seg>{{}}</seg></tuv>' for lang in corpus.langs.split("-"))
        unit, controls = "<tu>\n  {}\n  {}\n</tu>".format(*variants), dict.fromkeys(range(32))
        units = [unit.format(*(escape(side.translate(controls)) for side in pair)) for pair in pairs]
        head = ['<?xml version="1.0" encoding="UTF-8"?>', '<tmx version="1.4"><header/><body>']
        write(folder / "text.tmx", [*head, *units, "</body></tmx>"])
    else:
        import zstandard

        compress = partial(gzip.compress, compresslevel=6) if form == "gz" else zstandard.compress
        for path in corpus.sides:
            (folder / f"{path.name}.{form}").write_bytes(compress(path.read_bytes()))


def reading(result: Result, paths: list[Path]) -> Result:
    """Compare a run with the speed at which the kernel gives its files."""
    return result.against(READING, 1e6 * megabytes(*paths))


def read_pairs(b: Bench, form: str = "", name: str = GENERAL, lines: int = 290_000) -> Contest:
    """Read every pair of a corpus. The amount is that of its text."""
    corpus = corpora.pairs(b, name, b.size(lines), fill=True)
    paths = corpus.sides
    if form:
        paths = sorted(b.made(f"{name}-{lines}-{form}", partial(store, corpus, form)).glob("text.*"))
    peers = {"lxml": "lxml"} if form == "tmx" else {"Polars": "polars", "Python": "python"}
    return Contest(
        corpus.megabytes,
        "MB",
        {"API": lambda: reading(b.api("read-pairs", paths=paths, langs=corpus.langs.split("-")), paths)},
        {peer: partial(b.python, f"files.{job}_pairs", paths=paths) for peer, job in peers.items()},
        lambda result: f"{result.value:,} pairs",
        exact=True,
    )


def vector_file(b: Bench, form: str, dim: int) -> Path:
    """Return a file of 50,000 vectors, or a fastText model."""
    count = b.size(50_000, 10)

    def make(folder: Path) -> None:
        path = folder / f"vectors.{form}"
        if form == "bin":
            text = corpora.pairs(b, GENERAL, b.size(60_000, 500), tokens=True).sides[0]
            quickly = {"epoch": 1, "ws": 1, "neg": 1, "minCount": 1, "bucket": 4 * count}
            b.once().python("words.fasttext", path=text, out=path, dim=dim, **quickly)
            return
        words = spellings("de")[:count]
        matrix = np.random.default_rng(1).standard_normal((count, dim), np.float32) / 4
        if form == "npy":
            np.save(path, matrix)
            write(path.with_suffix(".words"), words)
        elif form == "vec":
            layout = "%s " + "%.5g " * dim  # as fastText writes it
            rows = [layout % (word, *values.tolist()) for word, values in zip(words, matrix, strict=True)]
            write(path, [f"{count} {dim}", *rows])
        else:
            entries = (f"{word} ".encode() + values.tobytes() for word, values in zip(words, matrix, strict=True))
            path.write_bytes(b"\n".join([b"%d %d" % matrix.shape, *entries, b""]))

    return b.made(f"vectors-{dim}-{form}", make) / f"vectors.{form}"


def summary(result: Result) -> str:
    """Describe the vectors that were read."""
    return "{:,} words, mean size {:.5g}".format(*result.value)


def read_vectors(b: Bench, form: str, peers: list[str], dim: int = 300) -> Contest:
    """Read a file of vectors."""
    path = vector_file(b, form, dim)
    return Contest(
        megabytes(path),
        "MB",
        {"API": lambda: reading(b.api("read-vectors", paths=[path]), [path])},
        {peer: partial(b.python, f"files.{peer.lower()}_vectors", path=path) for peer in peers},
        summary,
        exact=True,
    )


def write_vectors(b: Bench, form: str, peer: str) -> Contest:
    """Write vectors through to the disk. The amount is their size in memory."""
    path, out = vector_file(b, "npy", 300), f"out.{form}"
    return Contest(
        megabytes(path),
        "MB",
        {"API": lambda: b.api("write-vectors", paths=[path], out=out)},
        {peer: lambda: b.python("files.write_vectors", path=path, out=out)},
        lambda result: summary(b.once().api("read-vectors", paths=[result.folder / out])),
        exact=True,
    )


def lexicon_file(b: Bench, shift: int = 0) -> Path:
    """Return a lexicon of 200,000 rows, in which a shift changes every third translation."""

    def make(folder: Path) -> None:
        sources, targets = (spellings(lang)[: b.size(200_000, 10)] for lang in ("de", "en"))
        scores = np.random.default_rng(1).random(len(sources), np.float32)
        rows = [f"{word}\t{targets[i - shift * (i % 3 == 0)]}\t{scores[i]!s}" for i, word in enumerate(sources)]
        write(folder / "lexicon.tsv", [text.lower() for text in rows])

    return b.made(f"lexicon-{shift}", make) / "lexicon.tsv"


def lexicon(b: Bench, writing: bool) -> Contest:
    """Read or write a lexicon."""
    path = lexicon_file(b)
    ours: Entrants = {"API": lambda: reading(b.api("read-lexicon", paths=[path]), [path])}
    if writing:
        ours = {"API": lambda: b.api("write-lexicon", paths=[path], out="out.tsv")}
    return Contest(
        megabytes(path),
        "MB",
        ours,
        {"Polars": lambda: b.python("files.polars_lexicon", path=path, out="out.tsv" * writing)},
        lambda result: f"{len(corpora.read(result.folder / 'out.tsv')) if writing else result.value:,} rows",
        exact=True,
    )


ROWS = [
    row("read/plain", read_pairs),
    row("read/plain", read_pairs).one_thread(),
    row("read/plain-tiny", read_pairs, lines=10),
    row("read/plain-zh-en", read_pairs, name=ZH_EN, lines=100_000),
    row("read/plain-zh-ja", read_pairs, name=ZH_JA),
    row("read/gzip", read_pairs, form="gz"),
    row("read/zstd", read_pairs, form="zst"),
    row("read/tsv", read_pairs, form="tsv"),
    row("read/tmx", read_pairs, form="tmx", lines=100_000),
    row("read/vec", read_vectors, form="vec", peers=["Polars", "gensim"]),
    row("read/vec-37", read_vectors, form="vec", peers=["Polars", "gensim"], dim=37).one_thread(),
    row("read/word2vec", read_vectors, form="w2v", peers=["gensim"]),
    row("read/fasttext", read_vectors, form="bin", peers=["fastText"]),
    row("read/npy", read_vectors, form="npy", peers=["NumPy"]),
    row("read/lexicon", lexicon, writing=False),
    row("write/vec", write_vectors, form="vec", peer="Polars"),
    row("write/npy", write_vectors, form="npy", peer="NumPy"),
    row("write/lexicon", lexicon, writing=True),
]
