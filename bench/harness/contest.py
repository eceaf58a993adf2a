"""What a row of the table is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.clock import Timing

RUN = "run"  # the unit of a contest that is shown as a time


class Missing(Exception):
    """A program or an input is not there."""


class Failed(Exception):
    """A program ended in an error, or gave a wrong answer."""


@dataclass(frozen=True)
class Result:
    """One timed run."""

    call: Timing  # of the work alone, where the program times itself, and otherwise of the process
    process: Timing
    peak_mb: float
    folder: Path  # that it ran in
    value: Any = None  # what a job returned
    files: Timing = Timing(0, 0)  # that a peer spent on the files that a command reads and writes, outside its call
    note: str = ""
    ceiling: str = ""  # the name of the peak that bounds it
    work: float = 0  # in the operations or bytes of that peak

    @property
    def output(self) -> Path:
        """The file of its standard output."""
        return self.folder / "stdout"

    def sampled(self, share: float) -> "Result":
        """Scale up a run that did only a share of the work."""
        return replace(self, call=self.call.times(1 / share), note=f"scaled up from {share:.0%}") if share < 1 else self

    def against(self, ceiling: str, work: float) -> "Result":
        """Say how much it computed or read."""
        return replace(self, ceiling=ceiling, work=work)


Entrants = dict[str, Callable[[], Result]]


@dataclass(frozen=True)
class Contest:
    """One job, godali's ways to do it and the peers'."""

    amount: float
    unit: str
    godali: Entrants
    peers: Entrants
    judge: Callable[[Result], str]  # gives a run's quality, untimed
    exact: bool = False  # whether all must have the same quality
