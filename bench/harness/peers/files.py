"""Reading and writing corpora, vectors and lexicons. No peer normalises its text, as godali does."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from harness.clock import Timed, fastest

TABS: dict[str, Any] = {"separator": "\t", "has_header": False, "quote_char": None}


def opener(path: str) -> Callable[..., IO[str]]:
    """Return the fastest way to open a text file that may be compressed."""
    if path.endswith(".gz"):
        from isal import igzip

        return igzip.open
    if path.endswith(".zst"):
        import zstandard

        return zstandard.open
    return open


def python_pairs(paths: list[str]) -> Timed:
    """Stream the pairs of two files, or of one TSV file."""
    open_text = opener(paths[0])

    def work() -> int:
        files, count = [open_text(path, "rt", newline="\n") for path in paths], 0
        for _ in zip(*files, strict=True) if len(files) == 2 else (row.split("\t") for row in files[0]):
            count += 1
        return count

    return fastest(work)


def polars_pairs(paths: list[str]) -> Timed:
    """Read the same into memory."""
    import polars as pl

    if len(paths) == 1:
        return fastest(lambda: len(pl.read_csv(paths[0], infer_schema=False, **TABS)))
    return fastest(lambda: min(len(pl.read_lines(path)) for path in paths))


def lxml_pairs(paths: list[str]) -> Timed:
    """Stream the units of a TMX file."""
    from lxml import etree

    def work() -> int:
        count = 0
        for _, unit in etree.iterparse(paths[0], tag="tu"):
            count += len([segment.text for segment in unit.iter("seg")]) == 2
            unit.getparent().remove(unit)
        return count

    return fastest(work)


def summed_up(read: Callable[[], Any]) -> Timed:
    """Time the reading of a matrix, and give its rows and the mean magnitude of a value."""
    timing, matrix = fastest(read)
    return timing, [len(matrix), float(abs(matrix).mean(dtype="f8"))]


def polars_vectors(path: str) -> Timed:
    """Read a .vec file whose rows end in a space."""
    import polars as pl

    with open(path) as file:
        columns = [f"x{i}" for i in range(int(file.readline().split()[1]))]
    layout = TABS | {
        "separator": " ",
        "schema": {"word": pl.String, **dict.fromkeys(columns, pl.Float32), "": pl.String},
    }
    return summed_up(lambda: pl.read_csv(path, skip_lines=1, **layout).select(columns).to_numpy(order="c"))


def gensim_vectors(path: str) -> Timed:
    """Read a .vec file, or word2vec's binary format."""
    from gensim.models import KeyedVectors

    return summed_up(lambda: KeyedVectors.load_word2vec_format(path, binary=not path.endswith(".vec")).vectors)


def fasttext_vectors(path: str) -> Timed:
    """Read a fastText model, and make each word's vector."""
    import fasttext
    import numpy as np

    def read() -> np.ndarray:
        model = fasttext.load_model(path)
        return np.array([model[word] for word in model.words])

    return summed_up(read)


def numpy_vectors(path: str) -> Timed:
    """Read a matrix and its list of words."""
    import numpy as np

    return summed_up(lambda: (Path(path).with_suffix(".words").read_text().split("\n"), np.load(path))[1])


def durably(path: str | Path, write: Callable[[IO[bytes]], object]) -> None:
    """Write a file through to the disk, as godali does."""
    with open(path, "wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())


def write_vectors(path: str, out: str) -> Timed:
    """Save the vectors of a .npy file as another with NumPy, or as .vec with Polars."""
    import numpy as np

    words, matrix = Path(path).with_suffix(".words").read_text().split(), np.load(path)
    if out.endswith(".npy"):

        def save() -> None:
            durably(out, lambda file: np.save(file, matrix))
            durably(Path(out).with_suffix(".words"), lambda file: file.write("\n".join([*words, ""]).encode()))

        return fastest(save)
    import polars as pl

    def write(file: IO[bytes]) -> None:
        file.write(b"%d %d\n" % matrix.shape)
        file.flush()
        table = pl.from_numpy(matrix, orient="row").insert_column(0, pl.Series("word", words))
        table.write_csv(file, separator=" ", include_header=False, quote_style="never")

    return fastest(lambda: durably(out, write))


def polars_lexicon(path: str, out: str = "") -> Timed:
    """Read a lexicon, or write it again."""
    import polars as pl

    schema = {"source": pl.String, "target": pl.String, "score": pl.Float32}
    if not out:
        return fastest(lambda: len(pl.read_csv(path, schema=schema, **TABS)))
    table = pl.read_csv(path, schema=schema, **TABS)
    layout: dict[str, Any] = {"separator": "\t", "include_header": False, "quote_style": "never"}
    return fastest(lambda: durably(out, lambda file: table.write_csv(file, **layout)))


def copy_weights(path: str) -> Timed:
    """Read a model's weights and write them again, which is the least that an export does."""
    from safetensors.numpy import load_file, save_file

    return fastest(lambda: durably("weights", lambda _: save_file(load_file(path), "weights")))
