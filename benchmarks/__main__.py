"""`make bench`, or `make bench ONLY="bill storm"`. Everything runs on loopback. docs/performance.md has the method."""

import contextlib
import sys

from benchmarks.intake import intake
from benchmarks.memory import memory
from benchmarks.report import bill, scale
from benchmarks.storm import storm
from tests.standin.server import GitHub

BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (bill, intake, scale, memory, storm)}

if __name__ == "__main__":
    chosen = sys.argv[1:] or list(BENCHMARKS)
    if unknown := set(chosen) - set(BENCHMARKS):
        sys.exit(f"No benchmark is called {min(unknown)}; there are {', '.join(BENCHMARKS)}.")
    met = True
    for name in chosen:
        with contextlib.closing(GitHub()) as github:
            met &= BENCHMARKS[name](github)
    sys.exit(0 if met else 1)
