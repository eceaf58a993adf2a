"""CTranslate2. Its input is already subwords, and its int8 weights are rounded beforehand."""

import io
import math
import shutil
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np

from harness.clock import Timed, fastest
from harness.peers.text import threads


def round_to_int8(source: Path, target: Path) -> None:
    """Give each matrix of weights 8 bits an element, and a scale a row."""
    shutil.copytree(source, target, dirs_exist_ok=True)
    file = io.BytesIO((source / "model.bin").read_bytes())

    def number(code: str) -> int:
        return int(struct.unpack(code, file.read(struct.calcsize(code)))[0])

    def name() -> bytes:
        return file.read(number("H"))[:-1]

    def packed(text: bytes) -> bytes:
        return struct.pack("H", len(text) + 1) + text + b"\0"

    def variable(key: bytes, shape: list[int], kind: int, data: bytes) -> bytes:
        return packed(key) + struct.pack(f"=B{len(shape)}IBI", len(shape), *shape, kind, len(data)) + data

    head = file.read(4) + packed(name()) + file.read(4)
    variables, rounded = [], set()
    for _ in range(number("I")):
        key = name()
        shape = [number("I") for _ in range(number("B"))]
        kind = number("B")
        data = file.read(number("I"))
        if key.endswith(b"/weight") and len(shape) == 2:
            weights = np.frombuffer(data, np.float32).reshape(shape)
            largest = np.abs(weights).max(axis=1)
            scale = 127 / np.where(largest == 0, np.float32(127), largest)
            kind, data = 1, np.rint(weights * scale[:, None]).astype(np.int8).tobytes()
            variables.append(variable(key + b"_scale", shape[:1], 0, scale.tobytes()))
            rounded.add(key)
        variables.append(variable(key, shape, kind, data))
    pairs = [(name(), name()) for _ in range(number("I"))]
    pairs += [(alias + b"_scale", key + b"_scale") for alias, key in pairs if key in rounded]
    lists = [variables, [packed(alias) + packed(key) for alias, key in pairs]]
    (target / "model.bin").write_bytes(head + b"".join(struct.pack("I", len(x)) + b"".join(x) for x in lists))


def translator_class() -> Any:  # noqa: ANN401
    """Import CTranslate2 without the packages of its converters, whose memory would count against it."""
    sys.modules.update(dict.fromkeys(["torch", "transformers"]))  # type: ignore[arg-type]
    import ctranslate2

    return ctranslate2.Translator


def load(folder: str, precision: str) -> Timed:
    """Load a model."""
    translator = translator_class()
    return fastest(lambda: translator(folder, compute_type=precision, intra_threads=threads()) and None)


def translate(
    folder: str,
    precision: str,
    path: str,
    layout: list[int],
    beam: int,
    batch: int,
    cap: float,
    forced: bool,
    cold: bool,
) -> Timed:
    """Translate lines, sorted by length, with that many workers and threads for each. If cold, loading counts.

    The length cap is one for a batch, so a batch gets that of its longest sentence. If forced, every output reaches it.
    """
    translator, sources = translator_class(), [line.split() for line in Path(path).read_bytes().splitlines()]
    order = sorted(range(len(sources)), key=lambda i: -len(sources[i]))

    def start() -> Any:  # noqa: ANN401
        return translator(
            folder, compute_type=precision, inter_threads=layout[0], intra_threads=layout[1], max_queued_batches=-1
        )

    def work(model: Any, numbers: list[int]) -> list[str]:  # noqa: ANN401
        pending = []
        for first in range(0, len(numbers), batch):
            some = [[piece.decode() for piece in sources[i]] for i in numbers[first : first + batch]]
            longest = math.ceil(cap * (len(some[0]) + 1))
            lengths = {"max_decoding_length": longest, "min_decoding_length": longest if forced else 1}
            pending += model.translate_batch(some, beam_size=beam, asynchronous=True, **lengths)
        return [" ".join(each.result().hypotheses[0]) for _, each in sorted(zip(numbers, pending, strict=True))]

    if cold:
        return fastest(lambda: work(start(), order))
    model = start()
    work(model, order[-layout[0] :])
    return fastest(lambda: work(model, order))
