"""A row of the table: a contest, and the conditions that it is held under."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from harness.bench import Bench
from harness.contest import Contest


@dataclass(frozen=True)
class Row:
    """A row's name is FEATURE/CASE, and then its conditions."""

    name: str
    contest: Callable[[Bench], Contest]
    threads: int = 0  # 0 for the run's
    avx2: bool = False
    whole: bool = False
    usual: bool = True  # whether it runs when no rows are named

    def one_thread(self) -> "Row":
        """Hold it to one core."""
        return replace(self, name=self.name + ",1-thread", threads=1)

    def only_avx2(self) -> "Row":
        """Hold it to AVX2."""
        return replace(self, name=self.name + ",avx2", avx2=True)

    def with_start_up(self) -> "Row":
        """Count a peer's start-up against godali's command."""
        return replace(self, whole=True)

    def on_request(self) -> "Row":
        """Leave it out of the usual run."""
        return replace(self, usual=False)

    def bench(self, run: Bench) -> Bench:
        """Return the run's bench under this row's conditions."""
        return replace(run, threads=self.threads or run.threads, avx2=self.avx2, whole=self.whole)


def row(name: str, contest: Callable[..., Contest], /, **settings: object) -> Row:
    """Make a row of a function that takes a bench and these settings."""
    return Row(name, partial(contest, **settings))
