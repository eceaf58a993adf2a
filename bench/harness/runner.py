"""Runs rows, and keeps each result as it comes."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from harness import peaks
from harness.bench import Bench
from harness.clock import total
from harness.contest import RUN, Contest, Failed, Missing, Result
from harness.row import Row

VERSION = 1  # of results.jsonl


@dataclass
class Record:
    """What one entrant of a row did."""

    row: str
    entrant: str
    build: str  # of godali; empty for a peer
    problem: str = ""  # starts with "missing" or "failed"
    unit: str = ""
    # Amounts a second, by each clock. A peer's are those that a command is compared with, and then a call.
    rates: list[dict[str, float]] = field(default_factory=list)
    peak_mb: float = 0
    quality: str = ""
    exact: bool = False
    note: str = ""
    share: dict[str, float] = field(default_factory=dict)  # of the ceiling, by each clock
    ceiling: str = ""


def fingerprint(programs: Path) -> str:
    """Name the build of godali."""
    digest = hashlib.sha256()
    for path in programs / "godali", programs / "godali-api":
        digest.update(path.read_bytes() if path.exists() else b"")
    return digest.hexdigest()[:12]


class Runner:
    """Runs what results.jsonl lacks: what is new, missing or failed, and godali's side after a new build."""

    def __init__(self, bench: Bench) -> None:
        self.bench, self.build = bench, fingerprint(bench.programs)
        self.file = bench.work / "results.jsonl"
        self.saved: dict[tuple[str, str], Record] = {}
        for line in self.file.read_text().splitlines() if self.file.exists() else []:
            if line.endswith("}") and (fields := json.loads(line)).pop("version") == VERSION:
                self.saved[fields["row"], fields["entrant"]] = Record(**fields)

    def run(self, row: Row, again: bool) -> list[Record]:
        """Return a row's records."""
        bench = row.bench(self.bench)
        self.clear_scratch()
        try:
            contest = row.contest(bench)
            if row.whole:
                contest = replace(contest, amount=1, unit=RUN)
        except (Missing, Failed) as error:
            return [Record(row.name, "input", self.build, problem(error))]
        records = []
        for entrants, build in (contest.godali, self.build), (contest.peers, ""):
            for name, entrant in entrants.items():
                record = self.saved.get((row.name, name))
                if again or not record or record.problem or record.build != build:
                    print(f"{row.name}: {name}", file=sys.stderr, flush=True)
                    record = Record(row.name, name, build)
                    self.measure(record, bench, contest, entrant)
                    with self.file.open("a") as file:
                        file.write("\n" + json.dumps(asdict(record) | {"version": VERSION}))
                records.append(record)
        return records

    def measure(self, record: Record, bench: Bench, contest: Contest, entrant: Callable[[], Result]) -> None:
        """Fill a record in."""
        try:
            result = entrant()
            record.quality = contest.judge(result)
            if result.ceiling and (peak := peaks.measure(bench).get(result.ceiling)):
                rates = result.call.rates(result.work)
                record.ceiling, record.share = result.ceiling, {clock: rates[clock] / peak[clock] for clock in rates}
        except (Missing, Failed) as error:
            record.problem = problem(error)
            return
        timings = [
            result.process if bench.whole and not record.build else total([result.call, result.files]),
            result.call,
        ]
        record.rates = [timing.rates(contest.amount) for timing in timings]
        record.unit, record.peak_mb, record.note, record.exact = (
            contest.unit,
            result.peak_mb,
            result.note,
            contest.exact,
        )

    def clear_scratch(self) -> None:
        """Remove what the programs of the last row wrote."""
        shutil.rmtree(self.bench.work / "scratch", ignore_errors=True)
        (self.bench.work / "scratch").mkdir(parents=True)


def problem(error: Missing | Failed) -> str:
    """Describe why there is no result."""
    return f"{'missing' if isinstance(error, Missing) else 'failed'}: {error}"
