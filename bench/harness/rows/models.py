"""What the rows of neural models share: shapes, subwords, and the operations that a token takes."""

import json
import math
from pathlib import Path

from harness.bench import Bench
from harness.corpora import Corpus

Shape = dict[str, object]  # as flags of `godali train`
SMALL: Shape = {"preset": "small", "vocab_size": 8000}
TRANSFORMER: Shape = {"preset": "transformer", "vocab_size": 32_000}
LSTM: Shape = {"preset": "lstm", "vocab_size": 32_000}
ODD = SMALL | {"encoder_layers": 4, "decoder_layers": 2, "width": 360, "heads": 5, "feed_forward": 1112}
ODD |= {"vocab_size": 9001}
BASE = SMALL | {"encoder_layers": 6, "decoder_layers": 6, "width": 512, "heads": 8, "feed_forward": 2048}
BASE |= {"vocab_size": 32_000}


def sized(b: Bench, shape: Shape) -> Shape:
    """Return the shape, or a tiny one of its kind for a run that only shows that the rows work."""
    if not b.smoke:
        return shape
    tiny = shape | {"encoder_layers": 1, "decoder_layers": 1, "width": 32, "vocab_size": 500}
    if shape["preset"] in ("lstm", "kyoto"):
        return tiny | {f"{part}_width": 32 for part in ("attention", "embedding", "encoder", "readout")}
    return tiny | {"heads": 2, "feed_forward": 64}


def subwords(b: Bench, corpus: Corpus, size: object) -> Path:
    """Return a folder of tokenizer.json, learnt on a corpus, and its two sides as subwords, 0 and 1."""

    def make(folder: Path) -> None:
        b.once().godali("bpe", "learn", *corpus.sides, f"--vocab-size={size}", f"--out={folder}/tokenizer.json")
        for i, path in enumerate(corpus.sides):
            b.once().godali("bpe", "apply", folder / "tokenizer.json", f"--out={folder}/{i}", stdin=path)

    return b.made(f"{corpus.prefix.parent.name}-subwords-{size}", make)


def token_operations(model: Path) -> tuple[float, float]:
    """Return the operations of the products with the weights, for a source token and for a target token."""
    with (model / "model.safetensors").open("rb") as file:
        tensors = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    sums = [0, 0]
    for name, tensor in tensors.items():
        only_looked_up = "embedding" in name and "output.weight" in tensors
        if len(tensor.get("shape", [])) == 2 and not only_looked_up:
            sums[not (name.startswith("encoder") or ".memory." in name)] += 2 * math.prod(tensor["shape"])
    return sums[0], sums[1]
