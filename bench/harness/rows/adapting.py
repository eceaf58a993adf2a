"""The whole of `godali adapt`, which no other tool does, and its report."""

import json
from dataclasses import replace
from pathlib import Path

from harness import corpora
from harness.bench import Bench, flags
from harness.contest import RUN, Contest, Result
from harness.corpora import DEV, DOMAIN_DEV, DOMAIN_MONO, GENERAL
from harness.row import row

SHOWN_STAGES = 6


def run_adapt(b: Bench, folder: Path) -> Result:
    """Adapt a `tiny` model by the default method, or if that is done only make the report again."""
    sizes = {"train": (GENERAL, 30_000, 1000), "mono": (DOMAIN_MONO, 10_000, 300)}
    sizes |= {"dev": (DEV, 300, 20), "test": (DOMAIN_DEV, 1000, 20)}
    inputs = {flag: corpora.pairs(b, name, b.size(*size)).prefix for flag, (name, *size) in sizes.items()}
    budget = flags(preset="tiny", train_tokens=b.size(600_000), tune_tokens=b.size(150_000), vocab_size=2000)
    return b.godali("adapt", *flags(langs="de-en", out=folder / "run", **inputs), *budget, *b.placement)


def whole(b: Bench) -> Contest:
    """Its note is the profile: the longest stages' shares of the time."""

    def ours() -> Result:
        runs = []
        folder = b.made("adapted", lambda to: runs.append(run_adapt(b.once(), to)), anew=True)
        report = json.loads((folder / "run/report.json").read_text())
        longest = sorted(report["stages"], key=lambda stage: -stage["seconds"])[:SHOWN_STAGES]
        note = ", ".join(f"{stage['name']} {stage['seconds'] / report['seconds']:.0%}" for stage in longest)
        return replace(runs[0], value=report["tests"][0], note=note)

    return Contest(
        1, RUN, {"command": ours}, {}, lambda r: "chrF {before[chrf]:.1f} to {after[chrf]:.1f}".format(**r.value)
    )


def report(b: Bench) -> Contest:
    """Make a finished run's report again. godali also reads and hashes the inputs, to see that no stage is stale."""
    folder = b.made("adapted", lambda to: run_adapt(b.once(), to))
    reference = corpora.pairs(b, DOMAIN_DEV, b.size(1000, 20)).sides[1]
    return Contest(
        1,
        RUN,
        {"command": lambda: replace(run_adapt(b, folder), folder=folder / "run")},
        {"sacreBLEU and Matplotlib": lambda: b.python("report.page", run=folder / "run", reference=reference)},
        lambda result: f"{(result.folder / 'report.html').read_text().count('<svg')} charts",
    )


ROWS = [row("adapt/whole", whole), row("adapt/report", report)]
