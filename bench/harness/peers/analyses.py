"""The analyses as one would write them in Polars, or in plain Python where that suits better.

No tool makes these tables, so these stand in. Each gives the figures that its row's judge takes from godali's result.
"""

from collections import defaultdict
from functools import partial

import polars as pl

from harness.clock import Timed, fastest
from harness.peers.files import TABS, durably
from harness.peers.text import TOKEN, WORD, lines_of

GRAM = 8
PARAGRAPH = 200  # bytes above which a line is also split into sentences
ABBREVIATION, END = r"(?:^|[\W_])(?:\p{L}|\p{Lu}\p{L}{1,2}|\d\d?)\.", r"""[.!?]+[)\]"'“”»«]*"""
SENTENCE = rf"(?:{ABBREVIATION}|[^.!?]|{END}\s+\p{{Ll}}|\.\s*\d|{END}[\w,;:/-])+"


def sentences(path: str, pattern: str = WORD) -> pl.LazyFrame:
    """Return each line's number, text and case-folded words."""
    words = pl.col("line").str.to_lowercase().str.extract_all(pattern)
    return pl.scan_lines(path).with_row_index("number").with_columns(word=words)


def paragraph_sentences(path: str) -> pl.LazyFrame:
    """Return the case-folded words of each sentence of the long lines, which are split nearly as godali does."""
    long = pl.scan_lines(path).filter(pl.col("line").str.len_bytes() > PARAGRAPH)
    return long.select(word=pl.col("line").str.extract_all(SENTENCE).explode().str.to_lowercase().str.extract_all(WORD))


def running(path: str) -> pl.LazyFrame:
    """Return a row for each word of a text."""
    return sentences(path).select("number", "word").explode("word").drop_nulls()


def vocabulary(path: str) -> pl.DataFrame:
    """Count the words of a text."""
    return running(path).group_by("word").len().collect(engine="streaming")


def lexicon(path: str) -> pl.DataFrame:
    """Return the distinct, case-folded pairs."""
    table = pl.read_csv(path, infer_schema=False, **TABS)
    return table.select(word=pl.nth(0).str.to_lowercase(), target=pl.nth(1).str.to_lowercase()).unique()


def covered(words: pl.DataFrame, known: pl.DataFrame) -> float:
    """Return the percentage of the running words that are known."""
    return 100 * words.join(known, on="word", how="semi")["len"].sum() / max(words["len"].sum(), 1)


def oov(corpora: list[list[str]]) -> Timed:
    """Give the first corpus's number of source words, and how many of the second's it lacks."""

    def work() -> list[int]:
        tables = []
        for paths in zip(*corpora, strict=True):
            counted = [vocabulary(path) for path in paths]
            tables.append([[len(a), *(len(b.join(a, on="word", how="anti")) for b in counted)] for a in counted])
        return tables[0][0][::2]

    return fastest(work)


def overlap(train: str, domain: str) -> Timed:
    """Give how much of a domain's text the general corpus covers."""
    return fastest(lambda: [covered(vocabulary(domain), vocabulary(train))])


def coverage(train: str, test: str, pseudo: str) -> Timed:
    """Give how much of a test set a pseudo corpus covers, and how much of its unseen words."""

    def work() -> list[float]:
        words, known = vocabulary(test), vocabulary(pseudo)
        return [covered(words, known), covered(words.join(vocabulary(train), on="word", how="anti"), known)]

    return fastest(work)


def test_overlap(tests: list[str], texts: list[str]) -> Timed:
    """Count the test pairs that occur exactly, and the others that do nearly."""

    def joined(text: pl.LazyFrame) -> pl.DataFrame:
        whole = text.with_columns(exact=pl.col("word").list.join(" ")).drop("word").filter(pl.col("exact") != "")
        return whole.with_columns(masked=pl.col("exact").str.replace_all(r"\d+([.,]\d+)*", "0")).collect()

    def keys(path: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        lines = joined(sentences(path).drop("line"))
        words = lines.lazy().select("number", word=pl.col("masked").str.split(" ")).explode("word")
        gram = pl.sum_horizontal(pl.col("hash").shift(i) * (2 * i + 3) for i in range(GRAM))
        hashed = words.select("number", hash=pl.col("word").hash()).with_columns(gram=gram)
        return lines, hashed.filter(pl.col("number") == pl.col("number").shift(GRAM - 1)).drop("hash").collect()

    def work() -> list[int]:
        found: dict[str, set[int]] = {"exact": set(), "masked": set()}
        for test, text in zip(tests, texts, strict=True):
            (lines, grams), (other_lines, other_grams) = keys(test), keys(text)
            other_lines = pl.concat([other_lines.drop("number"), joined(paragraph_sentences(text))])
            for key, numbers in found.items():
                numbers.update(lines.join(other_lines, on=key, how="semi")["number"])
            grams = grams.unique().with_columns(size=pl.len().over("number"))
            shared = grams.join(other_grams, on="gram").unique().group_by("number", "number_right", "size").len()
            found["masked"].update(shared.filter(2 * pl.col("len") >= pl.col("size"))["number"])
        return [len(found["exact"]), len(found["masked"] - found["exact"])]

    return fastest(work)


def split(paths: list[str]) -> Timed:
    """Write the halves, and count the groups of pairs that share a sentence."""
    import numpy as np
    from scipy.sparse import coo_array, csgraph

    def work() -> list[int]:
        key = pl.col("word").list.join("")
        sides = [sentences(path).select("line", key=key.hash(), filled=key != "").collect() for path in paths]
        sides = [side.filter(sides[0]["filled"] & sides[1]["filled"]) for side in sides]
        n, ids = len(sides[0]), [side["key"].rank("dense").to_numpy() - 1 for side in sides]
        graph = coo_array((np.ones(n, bool), (ids[0], n + ids[1])), (2 * n, 2 * n))
        groups = csgraph.connected_components(graph, directed=False)[1][ids[0]]
        halves = np.random.default_rng(1).integers(2, size=2 * n)[groups]
        for i, side in enumerate(sides):
            half = side.filter(halves == i).select("line")
            durably(f"half{i}", partial(half.write_csv, include_header=False, quote_style="never"))
        return [len(np.unique(groups))]

    return fastest(work)


def hits(train: str, test: list[str], output: str, reference: str) -> Timed:
    """Count the unseen words whose translation is in the reference, and in the output."""

    def work() -> list[int]:
        unseen = running(test[0]).collect().unique().join(vocabulary(train), on="word", how="anti")
        wanted = unseen.join(lexicon(reference), on="word")
        targets = (running(path).rename({"word": "target"}).collect() for path in (test[1], output))
        found = (wanted.join(words, on=["number", "target"], how="semi") for words in targets)
        return [rows.n_unique(["number", "word"]) for rows in found]

    return fastest(work)


def lexicon_overlap(paths: list[str]) -> Timed:
    """Count the pairs that two lexicons share."""
    return fastest(lambda: [len(lexicon(paths[0]).join(lexicon(paths[1]), on=["word", "target"]))])


def precision(path: str, gold: str) -> Timed:
    """Give the percentage of the gold words with a row whose first row is right."""

    def work() -> list[float]:
        right = defaultdict(set)
        for line in lines_of(gold):
            source, target = line.split("\t")[:2]
            right[source].add(target)
        first = pl.read_csv(path, infer_schema=False, **TABS).select(s=pl.nth(0), t=pl.nth(1)).unique("s", keep="first")
        marks = [target in right[source] for source, target in first.iter_rows() if source in right]
        return [100 * sum(marks) / len(marks)]

    return fastest(work)


def tokenize(path: str) -> Timed:
    """Write the file tokens, for KenLM."""
    lines = sentences(path, TOKEN).select(pl.col("word").list.join(" "))
    return fastest(lambda: lines.sink_csv("tokens", include_header=False, quote_style="never"))
