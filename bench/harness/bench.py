"""Runs and measures programs under a row's conditions."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.clock import PATIENCE, Timing, repeated
from harness.contest import Failed, Missing, Result
from harness.generate import write

PACKAGE = Path(__file__).resolve().parent
SMOKE = 0.01  # up to this scale, models are made tiny too
# Doubles PyTorch's speed.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}
THREAD_COUNTS = "GOMAXPROCS", "POLARS_MAX_THREADS", *(f"{x}_NUM_THREADS" for x in ("OMP", "MKL", "OPENBLAS", "RAYON"))
ONLY_AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "CT2_FORCE_CPU_ISA": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
}
Settings = dict[str, str]


def flags(**settings: object) -> list[str]:
    """Spell settings as godali's flags."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


@dataclass(frozen=True)
class Bench:
    """The programs, the inputs and the conditions."""

    work: Path
    programs: Path  # holds godali and godali-api
    data: Path | None
    model: Path | None
    scale: float
    device: str
    threads: int
    avx2: bool = False
    whole: bool = False  # a command is compared with a peer's whole process, so that may do its work only once
    patience: float = 1  # seconds for which a short job is repeated

    @property
    def smoke(self) -> bool:
        """Whether this run only shows that the rows work."""
        return self.scale <= SMOKE

    @property
    def placement(self) -> list[str]:
        """The flags that say where godali computes."""
        return flags(device=self.device, threads=self.threads)

    def size(self, full: int, least: int = 1) -> int:
        """Scale an amount of input."""
        return min(full, max(round(full * self.scale), least))

    def has(self, instructions: str) -> bool:
        """Report whether the programs may use a set of instructions, named as in /proc/cpuinfo."""
        return instructions in Path("/proc/cpuinfo").read_text().split() and (instructions == "avx2" or not self.avx2)

    def made(self, name: str, make: Callable[[Path], object], anew: bool = False) -> Path:
        """Return a folder of input, which is filled on the first call and kept."""
        folder = self.work / "inputs" / name.replace("/", "-")
        if anew or not (folder / ".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            (folder / ".done").touch()
        return folder

    def texts(self, name: str, **files: list[str]) -> Path:
        """Return a folder of input that holds these text files."""

        def make(folder: Path) -> None:
            for file, lines in files.items():
                write(folder / file, lines)

        return self.made(name, make)

    def environment(self) -> Settings:
        """Return the variables that hold every program to the conditions."""
        own = {name: value for name, value in os.environ.items() if not name.startswith(("OPENBLAS_", "MALLOC_"))}
        own |= dict.fromkeys(THREAD_COUNTS, str(self.threads))
        own |= {"PYTHONPATH": str(PACKAGE.parent), "PYTHONUTF8": "1", PATIENCE: str(0 if self.whole else self.patience)}
        # The OpenBLAS in faiss's wheel falls back to SSE on a CPU that is newer than itself.
        for instructions, kernels in ("avx2", "Haswell"), ("avx512vl", "SkylakeX"):
            if self.has(instructions):
                own["OPENBLAS_CORETYPE"] = kernels
        return own | (ONLY_AVX2 if self.avx2 else {})

    def once(self) -> "Bench":
        """Return the same bench for work that is not repeated."""
        return replace(self, patience=0)

    def run(
        self, program: str | Path, *arguments: object, stdin: Path | None = None, variables: Settings | None = None
    ) -> Result:
        """Time a process in a new folder, under more variables."""
        path = shutil.which(program)
        if not path:
            raise Missing(f"no program {program}")

        def attempt() -> Result:
            folder = Path(tempfile.mkdtemp(dir=self.work / "scratch"))
            launch = [sys.executable, "-SI", PACKAGE / "launch.py", "cost", self.threads, path, *arguments]
            with (
                open(stdin or os.devnull, "rb") as source,
                (folder / "stdout").open("wb") as output,
                (folder / "stderr").open("wb") as log,
            ):
                streams: dict[str, Any] = {"stdin": source, "stdout": output, "stderr": log}
                subprocess.run(
                    list(map(str, launch)), cwd=folder, env=self.environment() | (variables or {}), **streams
                )
            cost = folder / "cost"
            status, wall, cpu, peak = map(float, cost.read_text().split()) if cost.exists() else (-1, 0, 0, 0)
            if status:
                last = (folder / "stderr").read_text(errors="replace").strip().rpartition("\n")[2]
                raise Failed(f"{Path(program).name} ended with status {status:.0f}: {last}")
            return Result(Timing(wall, cpu), Timing(wall, cpu), peak * 1024 / 1e6, folder)

        return min(repeated(attempt, self.patience), key=lambda result: result.process)

    def godali(self, *arguments: object, stdin: Path | None = None) -> Result:
        """Time a command of godali."""
        return self.run(self.programs / "godali", *arguments, stdin=stdin)

    def ask(self, *arguments: object, stdin: Path | None = None) -> Any:  # noqa: ANN401
        """Return what a command of godali prints as JSON."""
        return json.loads(self.once().godali(*arguments, "--json", stdin=stdin).output.read_text())

    def api(self, job: str, **settings: object) -> Result:
        """Time a job of bench/api, which calls godali's Go packages."""
        return self._job([self.programs / "godali-api", job], settings, {})

    def python(self, job: str, environment: Settings | None = None, /, **settings: object) -> Result:
        """Time a function of `harness.peers`."""
        return self._job([sys.executable, "-m", "harness.job", job], settings, environment or {})

    def _job(self, command: list[str | Path], settings: dict[str, object], environment: Settings) -> Result:
        outer = self if self.whole else self.once()
        variables = {PATIENCE: self.environment()[PATIENCE]} | environment
        result = outer.run(command[0], *command[1:], json.dumps(settings, default=str), variables=variables)
        report = json.loads((result.folder / "job.json").read_text())
        if "missing" in report:
            raise Missing(report["missing"])
        return replace(result, call=Timing(report["wall"], report["cpu"]), value=report["value"])
