"""The ceilings that a share of the peak refers to, measured once for each set of conditions."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

from harness.bench import KEEP_MEMORY, Bench
from harness.contest import Missing

READING = "page cache"
Peaks = dict[str, dict[str, float]]  # operations or bytes a second, by name and by clock


def measure(b: Bench) -> Peaks:
    """Return the best large products of godali and of the oneDNN in PyTorch, and the speed of reading a cached file."""

    def make(folder: Path) -> None:
        plain = replace(b, whole=False, patience=1)
        found: list[tuple[str, dict[str, float]]] = []
        own = plain.once().godali("bench", "csls", "--max-vocab=100", "--json", *b.placement)
        for result in json.loads(own.output.read_text())["results"]:
            if result["name"].startswith("peak/"):
                found.append((result["precision"], own.process.like(1).rates(1e9 * result["rate"])))
        jobs: list[tuple[str, str, dict[str, object]]] = [(READING, "peaks.read", {})]
        if b.device == "cpu":
            kinds = ["fp32"] + ["bf16"] * b.has("avx512_bf16")
            if b.has("avx512_vnni"):
                kinds.append("int8")
            else:  # PyTorch has only a plain loop
                found += [("int8", {c: 2 * r for c, r in rates.items()}) for name, rates in found if name == "bf16"]
            jobs += [(kind, "peaks.multiply", {"kind": kind}) for kind in kinds]
        for name, job, settings in jobs:
            with contextlib.suppress(Missing):
                run = plain.python(job, KEEP_MEMORY, **settings)
                found.append((name, run.call.rates(run.value)))
        peaks: Peaks = {}
        for name, rates in found:
            peaks[name] = {clock: max(rate, peaks.get(name, rates)[clock]) for clock, rate in rates.items()}
        (folder / "peaks.json").write_text(json.dumps(peaks))

    return json.loads((b.made(f"peaks-{b.threads}-threads" + "-avx2" * b.avx2, make) / "peaks.json").read_text())


def describe(work: Path, clock: str) -> list[str]:
    """Return a line for each set of conditions under which they were measured."""
    lines = []
    for path in sorted(work.glob("inputs/peaks-*/peaks.json")):
        peaks: Peaks = json.loads(path.read_text())
        figures = [f"{name} {p[clock] / 1e9:,.0f} G{'B' if name == READING else 'OP'}/s" for name, p in peaks.items()]
        lines.append(f"{path.parent.name.replace('-', ' ').capitalize()}: {', '.join(figures)}")
    return lines
