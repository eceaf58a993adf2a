"""Made-up corpora, in the layout of a folder of real ones.

A sentence is a chain of meanings that follow Zipf's law, half of them chosen by the one before. Each language spells
the meanings in its own way, the rarer at greater length. A target sentence swaps some neighbours.
"""

import itertools
import random
from functools import cache
from pathlib import Path

import numpy as np

MEANINGS, SUCCESSORS, COMMON = 200_000, 8, 300
PAIRS = {"de-en": 290_000, "zh-en": 36_000, "zh-ja": 12_000}  # of general/train
HELD_OUT, GOLD_PAIRS = 2000, 500
HAN = [chr(0x4E00 + 5 * i) for i in range(3500)]
SYLLABLES = {
    "de": [c + v for c in ("sch", "st", *"bdfghklmnrstwz") for v in ("ei", "en", "er", "ung", "ü", *"aeiou")],
    "en": [c + v for c in ("th", "sh", *"bcdfghlmnprstw") for v in ("ea", "ing", "on", *"aeiouy")],
    "zh": HAN,
    "ja": [chr(0x3042 + i) for i in range(80)] + HAN[:2000],
}


@cache
def spellings(lang: str) -> list[str]:
    """Return a language's word for each meaning."""
    draw, syllables = random.Random(lang), SYLLABLES[lang]
    weights = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(syllables))))
    words: dict[str, None] = {}
    while len(words) < MEANINGS:
        length = 1 + (len(words) > 60) + (len(words) > 2000) * draw.randrange(3 if len(syllables) < 1000 else 2)
        word = "".join(draw.choices(syllables, cum_weights=weights, k=length))
        if len(words) % 50 == 49:
            word = str(len(words) // 50)
        words[word.capitalize() if lang == "de" and len(words) % 3 == 2 else word] = None
    return list(words)


def meanings(count: int, seed: int, domain: bool) -> list[list[int]]:
    """Draw sentences. A domain's are longer, and it has its own order of all but the commonest meanings."""
    rng, weights = np.random.default_rng(seed), np.cumsum((np.arange(MEANINGS) + 2.7) ** -1.2)

    def zipf(uniform: np.ndarray) -> np.ndarray:
        return np.searchsorted(weights, uniform * weights[-1])

    successors = zipf(np.random.default_rng(0).random((MEANINGS, SUCCESSORS)))
    lengths = np.clip(rng.lognormal(2.6 if domain else 2.2, 0.55, count), 2, 80).astype(int)
    starts, chain = np.cumsum(lengths) - lengths, zipf(rng.random(lengths.sum()))
    for position in range(1, lengths.max()):
        at = starts[(lengths > position) & (rng.random(count) < 0.5)] + position
        chain[at] = successors[chain[at - 1], rng.integers(SUCCESSORS, size=len(at))]
    if domain:
        chain = np.where(chain < COMMON, chain, COMMON + (chain - COMMON) * 7 % (MEANINGS - COMMON))
    flat = chain.tolist()
    return [flat[start : start + length] for start, length in zip(starts.tolist(), lengths.tolist(), strict=True)]


def target_order(sentence: list[int]) -> list[int]:
    """Return the source position of each target word."""
    order = list(range(len(sentence)))
    for i in range(0, len(sentence) - 1, 2):
        if sentence[i] % 5 == 4:
            order[i], order[i + 1] = i + 1, i
    return order


def write(path: Path, lines: list[str]) -> None:
    """Write a text file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def write_pairs(prefix: Path, langs: list[str], sentences: list[list[int]], raw: bool = True) -> None:
    """Write both sides, as raw text or as tokens."""
    for lang, side in zip(langs, (sentences, [[s[i] for i in target_order(s)] for s in sentences]), strict=True):
        words, (space, stop) = spellings(lang), ("", "。") if lang in ("zh", "ja") else (" ", ".")
        lines = [space.join([words[meaning] for meaning in sentence]) for sentence in side]
        write(prefix.with_suffix(f".{lang}"), [line[0].upper() + line[1:] + stop for line in lines] if raw else lines)


def generate(folder: Path, pair: str, scale: float) -> None:
    """Write one pair of languages."""
    langs, count = pair.split("-"), max(round(PAIRS[pair] * scale), HELD_OUT)
    sizes = {"general/train": count, "it/train": count // 2, "general/dev": HELD_OUT, "it/dev": HELD_OUT}
    for seed, (name, size) in enumerate(sizes.items(), 1):
        write_pairs(folder / name, langs, meanings(size, seed, name.startswith("it")))
    for half, lang in enumerate(langs):
        write(folder / f"it/mono.{lang}", (folder / f"it/train.{lang}").read_text("utf-8").splitlines()[half::2])
    gold = meanings(GOLD_PAIRS, 9, False)
    write_pairs(folder / "gold/align", langs, gold, raw=False)
    links = [" ".join(f"{i + 1}-{j}" for j, i in enumerate(target_order(s), 1)) for s in gold]
    write(folder / "gold/align.links", links)
    entries = [f"{source} {target}".lower() for source, target in zip(*map(spellings, langs), strict=True)]
    write(folder / "gold/dictionary.txt", entries[: MEANINGS // 2])
    write(folder / "gold/domain-terms.txt", entries[COMMON : COMMON + 7 * 700 : 7])
