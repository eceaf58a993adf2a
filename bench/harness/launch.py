"""Usage: python -SI launch.py REPORT CORES PROGRAM [ARGUMENT...]

Runs a program on that many cores, and writes its status, wall seconds, CPU seconds and peak KiB to the file REPORT.
A process's peak memory is at least its parent's, so the parent is this small one.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, cores, *command = sys.argv[1:]
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    wall = time.perf_counter() - start
    with open(report, "w") as file:
        print(os.waitstatus_to_exitcode(status), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=file)
