"""Time each feature of godali beside its peers, and print one table.

Results are kept as they come, so the same command carries on after a stop. After a new build, only godali's side runs
again. Exit status: 1 if a program failed or the answers differ, 2 for bad flags, 75 if stopped.
"""

import argparse
import hashlib
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from harness import peaks, table
from harness.bench import PACKAGE, SMOKE, Bench
from harness.row import Row
from harness.rows import ROWS
from harness.runner import Runner

ROOT = PACKAGE.parent.parent


def resolved(text: str) -> Path:
    """Return an absolute path, as every program runs in a folder of its own."""
    return Path(text).resolve()


def parse_flags() -> tuple[argparse.Namespace, list[Row]]:
    """Read the command line, and return it with the rows that it names."""
    parser = argparse.ArgumentParser(prog="python -m harness", description=__doc__)
    add, cores = parser.add_argument, len(os.sched_getaffinity(0))
    add("rows", nargs="*", metavar="PATTERN", help="of the rows to run, such as 'read/*' (default: the usual ones)")
    add("--list", action="store_true", help="only name the rows")
    add("--data", type=resolved, help="folder of corpora (default: generate text)")
    add("--model", type=resolved, help="a de-en Transformer to translate with (default: train one briefly)")
    add("--scale", type=float, default=1, help=f"of the inputs' sizes; {SMOKE} only shows that the rows work")
    add("--threads", type=int, default=min(2, cores), help="default: 2")
    add("--clock", choices=["wall", "cpu"], default="wall", help="to show; cpu suits one thread of a busy machine")
    add("--again", action="store_true", help="time the rows anew")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="cuda is for the rows card/*")
    add("--programs", type=resolved, default=ROOT / "bin", help="folder of godali and godali-api")
    add("--out", type=resolved, default=ROOT / "runs/bench", help="folder for inputs and results")
    args = parser.parse_args()
    for pattern in args.rows:
        if not any(fnmatchcase(row.name, pattern) for row in ROWS):
            parser.error(f"no row matches {pattern}; --list names them")
    rows = [row for row in ROWS if any(fnmatchcase(row.name, pattern) for pattern in args.rows)]
    rows = rows or [row for row in ROWS if row.usual or args.list]
    for wrong, message in (
        (not 0 < args.scale <= 1, "--scale must be above 0 and at most 1"),
        (not 0 < args.threads <= cores, f"--threads must be from 1 to {cores}, the cores granted"),
        (args.data and not (args.data / "de-en/general").is_dir(), f"--data: {args.data} has no de-en/general"),
        (args.model and not (args.model / "config.json").is_file(), f"--model: {args.model} is not a model folder"),
        (args.device != "cpu" and any(not r.name.startswith("card/") for r in rows), "only card/* runs on a card"),
    ):
        if wrong:
            parser.error(message)
    return args, rows


def main() -> int:
    """Run the rows and print the table."""
    args, rows = parse_flags()
    if args.list:
        print(*(row.name + " (on request)" * (not row.usual) for row in rows), sep="\n")
        return 0
    settings = args.data, args.model, float(args.scale), args.device, args.threads
    work = args.out / hashlib.sha256(repr(settings).encode()).hexdigest()[:8]
    runner = Runner(Bench(work, args.programs, *settings, patience=0 if args.scale <= SMOKE else 1))
    records, status = [], 0
    try:
        for row in rows:
            records.append(runner.run(row, args.again))
    except KeyboardInterrupt:
        status = 75
    runner.clear_scratch()
    heading = f"{args.data or 'Generated text'} at scale {args.scale:g}; {args.threads} thread(s); {args.clock} time"
    parts = [heading, table.render(records, args.clock), "\n".join(peaks.describe(work, args.clock))]
    (work / "table.md").write_text("\n\n".join(parts) + "\n")
    print(*parts, f"Kept in {work}", sep="\n\n")
    wrong = any(table.disagree(some) or any(r.problem.startswith("failed") for r in some) for some in records)
    return status or int(wrong)


if __name__ == "__main__":
    sys.exit(main())
