"""`make bench`, `make bench-quick`, or `make bench ONLY="bill storm"`. Everything runs on loopback.

It prints the table of docs/performance.md, which also has the methods.
"""

import contextlib
import multiprocessing
import os
import platform
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks.intake import intake
from benchmarks.isolation import isolation
from benchmarks.memory import memory
from benchmarks.pages import pages
from benchmarks.profiling import profiling
from benchmarks.report import bill, scale
from benchmarks.scaling import scaling
from benchmarks.storm import storm
from benchmarks.test_reports import test_reports
from tests.standin.server import GitHub

TIMED = (bill, isolation, intake, scale, scaling, profiling, test_reports, pages)  # each has the machine to itself
COUNTED = (memory, storm)  # they measure no time, so they run side by side
BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (*TIMED, *COUNTED)}
QUICK = {"bill": {"repeats": 3}, "isolation": {}, "intake": {"repeats": 1}, "scaling": {"repeats": 1}, "profiling": {}}


def run(name: str, **options: int) -> bool:
    began = time.monotonic()
    with contextlib.closing(GitHub()) as github:
        met = BENCHMARKS[name](github, **options)
    print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return met


def main(arguments: list[str]) -> int:
    options = QUICK if arguments == ["--quick"] else {}
    chosen = list(options or arguments or BENCHMARKS)
    if unknown := set(chosen) - set(BENCHMARKS):
        sys.exit(f"No benchmark is called {min(unknown)}; there are {', '.join(BENCHMARKS)}.")
    began = time.monotonic()
    print("| Measure | Aim | Result |\n|---|---|---|", flush=True)
    met = [run(name, **options.get(name, {})) for name in chosen if BENCHMARKS[name] in TIMED]
    with ProcessPoolExecutor(len(COUNTED), multiprocessing.get_context("spawn")) as pool:
        met += pool.map(run, [name for name in chosen if BENCHMARKS[name] in COUNTED])
    machine = f"{os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"\nThe run took {(time.monotonic() - began) / 60:.0f} minutes on {machine}.")
    return 0 if all(met) else 1
