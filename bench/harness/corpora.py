"""Plain files of the sizes that the rows need, cut from real or generated corpora."""

import itertools
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from harness.bench import Bench
from harness.contest import Missing
from harness.generate import generate, write

GENERAL, DEV = "de-en/general/train", "de-en/general/dev"
DOMAIN, DOMAIN_DEV, DOMAIN_MONO = "de-en/it/train", "de-en/it/dev", "de-en/it/mono"
ZH_EN, ZH_JA = "zh-en/general/train", "zh-ja/it/train"
# Tokens that godali does not split further. A Han or kana character is one.
TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|\d+|\S")


class Corpus(NamedTuple):
    """Two files of a prefix."""

    prefix: Path
    langs: str
    lines: int

    @property
    def sides(self) -> list[Path]:
        """The source's file and the target's."""
        return [self.prefix.with_suffix(f".{lang}") for lang in self.langs.split("-")]

    @property
    def megabytes(self) -> float:
        """The size of both."""
        return megabytes(*self.sides)


def megabytes(*paths: Path) -> float:
    """Return the size of files."""
    return sum(path.stat().st_size for path in paths) / 1e6


def read(path: Path) -> list[str]:
    """Return a file's lines, which only LF ends. It may be compressed, with .zst after its name."""
    if path.exists():
        data = path.read_bytes()
    elif (packed := Path(f"{path}.zst")).exists():
        import zstandard

        with zstandard.open(packed) as file:
            data = file.read()
    else:
        raise Missing(f"no file {path}")
    return data.decode().removesuffix("\n").split("\n")


def locate(b: Bench, name: str) -> Path:
    """Return the path that a name such as de-en/general/train has among the corpora."""
    if b.data:
        return b.data / name
    pair, _, rest = name.partition("/")
    return b.made(f"generated-{pair}", lambda folder: generate(folder, pair, b.scale)) / rest


def tokenized(line: str) -> str:
    """Return the lower-cased tokens of a line, between spaces."""
    return " ".join(TOKEN.findall(unicodedata.normalize("NFC", line.lower())))


def pairs(b: Bench, name: str, lines: int, tokens: bool = False, fill: bool = False, joined: int = 1) -> Corpus:
    """Return a corpus's first pairs, less those with a blank side.

    With `fill` a short corpus is repeated, and `joined` makes each line of that many.
    """
    langs = name.partition("/")[0]

    def make(folder: Path) -> None:
        sides = [read(locate(b, f"{name}.{lang}")) for lang in langs.split("-")]
        kept = (pair for pair in zip(*sides, strict=False) if all(side.strip() for side in pair))
        chosen = list(itertools.islice(itertools.cycle(kept) if fill else kept, lines * joined))
        for path, side in zip(Corpus(folder / "text", langs, 0).sides, zip(*chosen, strict=True), strict=True):
            text = [" ".join(side[i : i + joined]) for i in range(0, len(side), joined)]
            write(path, list(map(tokenized, text)) if tokens else text)

    folder = b.made(f"{name}-{lines}x{joined}" + "-tokens" * tokens + "-filled" * fill, make)
    corpus = Corpus(folder / "text", langs, 0)
    return corpus._replace(lines=corpus.sides[0].read_bytes().count(b"\n"))


def all_tokens(b: Bench, lang: str) -> Path:
    """Return the tokens of one language's general and monolingual text."""

    def make(folder: Path) -> None:
        domains = sorted({path.parent for path in locate(b, "de-en/general").parent.glob("*/mono.*")})
        paths = [locate(b, f"{GENERAL}.{lang}"), *(domain / f"mono.{lang}" for domain in domains)]
        texts = (read(path) for path in paths)
        write(folder / "text", [tokenized(line) for text in texts for line in text[: b.size(len(text))]])

    return b.made(f"all-tokens-{lang}", make) / "text"


def plain(b: Bench, name: str) -> Path:
    """Return an uncompressed copy of one file."""
    return b.made(name, lambda folder: write(folder / "text", read(locate(b, name)))) / "text"
