"""CTranslate2's side of translate.py, in a process of its own because it reads its settings from the environment.

Given two folders, it copies the model of the first to the second in int8, as CTranslate2's converters would write it.
Otherwise it answers one request, as JSON on standard input.
"""

import io
import json
import math
import os
import shutil
import struct
import sys
import time
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from translate import peak_megabytes


def round_to_int8(source: Path, target: Path) -> None:
    """Give each matrix of weights 8 bits an element, and a scale a row."""
    shutil.copytree(source, target)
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


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Time the first batch from the loading of the model, and then all the lines, sorted by length."""
    sources, size = [line.split() for line in request["lines"]], request["batch"]
    began = time.perf_counter()
    translator = ctranslate2.Translator(
        request["folder"],
        compute_type=request["precision"],
        inter_threads=request["workers"],
        intra_threads=request["threads"],
        max_queued_batches=-1,
    )

    def translate(some: list[list[str]]) -> tuple[float, list[str]]:
        began = time.perf_counter()
        order = sorted(range(len(some)), key=lambda i: -len(some[i]))
        pending = []
        for first in range(0, len(order), size):
            batch = [some[i] for i in order[first : first + size]]
            cap = math.ceil(request["length_cap"] * (len(batch[0]) + 1))
            pending += translator.translate_batch(
                batch,
                beam_size=request["beam"],
                max_decoding_length=cap,
                min_decoding_length=cap if request["forced"] else 1,
                asynchronous=True,
            )
        output = {i: " ".join(each.result().hypotheses[0]) for i, each in zip(order, pending, strict=True)}
        return time.perf_counter() - began, [output[i] for i in range(len(some))]

    translate(sources[:size])
    start_up = time.perf_counter() - began
    seconds, output = min((translate(sources) for _ in range(request["repeats"])), default=(0.0, []))
    return {"seconds": seconds, "megabytes": peak_megabytes(os.getpid()), "output": output, "start_up": start_up}


if __name__ == "__main__":
    if len(sys.argv) == 3:
        round_to_int8(Path(sys.argv[1]), Path(sys.argv[2]))
    else:
        json.dump(answer(json.load(sys.stdin)), sys.stdout)
