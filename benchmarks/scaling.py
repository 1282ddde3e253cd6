"""The time for one comparison: how it grows with the number of jobs, and what it was in an earlier release."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import large_run
from benchmarks.rig import show
from tests import release

RELEASE, ROUNDS = "9059d61", 2


def time_comparison(source: Path, jobs: int) -> float:
    """With the `bot` package that is in the folder `source`."""
    command = [sys.executable, large_run.__file__, str(jobs)]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)}))


def scaling(_github: object, repeats: int = ROUNDS) -> bool:
    today = Path(__file__).parents[1]
    with tempfile.TemporaryDirectory() as folder:
        cases = [(today, 60), (today, 600), (release.unpack(RELEASE, Path(folder)), 600)]
        rounds = [[time_comparison(*case) for case in cases] for _ in range(repeats)]
    few, many, before = map(min, zip(*rounds, strict=True))

    def compare_with(name: str, seconds: float, aim: float) -> bool:
        measure = f"Time to compare 600 jobs of {large_run.STEPS} steps, against {name}"
        return show(
            measure, f"{many / seconds:.2f}× ({many:.2f} s, {seconds:.2f} s)", many <= aim * seconds, f"≤ {aim}×"
        )

    return all([compare_with("60", few, 12), compare_with(f"release {RELEASE}", before, 0.5)])
