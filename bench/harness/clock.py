"""The clock and the rule of repetition that every program is timed by."""

import os
import resource
import time
from collections.abc import Callable
from typing import Any, NamedTuple

MAX_REPEATS = 10
PATIENCE = "GODALI_BENCH_PATIENCE"  # the variable that holds the seconds for which work is repeated


class Timing(NamedTuple):
    """Seconds by the wall clock, and of user and system time."""

    wall: float
    cpu: float

    def times(self, factor: float) -> "Timing":
        """Scale both."""
        return Timing(self.wall * factor, self.cpu * factor)

    def like(self, wall: float) -> "Timing":
        """Return the timing of a part of this one, of which only the wall time is known."""
        return self.times(wall / self.wall)

    def rates(self, amount: float) -> dict[str, float]:
        """Return the amount a second, by the name of each clock."""
        return {clock: amount / max(seconds, 1e-9) for clock, seconds in self._asdict().items()}

    def elapsed(self) -> "Timing":
        """Return the time since this reading of `now`."""
        return Timing(*(end - start for start, end in zip(self, now(), strict=True)))


Timed = tuple[Timing, Any]


def now() -> Timing:
    """Read the clocks. The CPU time includes that of finished children."""
    return Timing(time.perf_counter(), time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def total(timings: list[Timing]) -> Timing:
    """Add times up."""
    return Timing(*map(sum, zip(*timings, strict=True)))


def patience() -> float:
    """Return the seconds for which a job repeats its work."""
    return float(os.environ[PATIENCE])


def repeated[T](attempt: Callable[[], T], seconds: float) -> list[T]:
    """Make attempts until they have taken that many seconds, or there are ten."""
    start, results = now(), [attempt()]
    while len(results) < MAX_REPEATS and start.elapsed().wall < seconds:
        results.append(attempt())
    return results


def fastest(work: Callable[[], Any], last: bool = True) -> Timed:
    """Return the best time of some work, and its last value. No call repeats after one that is the `last` to."""
    value = None

    def attempt() -> Timing:
        nonlocal value
        value, start = None, now()
        value = work()
        return start.elapsed()

    seconds = patience()
    if last:
        os.environ[PATIENCE] = "0"
    return min(repeated(attempt, seconds)), value
