"""Prints the processor seconds that one comparison of so many jobs takes. It needs only `bot`, of any release."""

import random
import sys
import time
from datetime import UTC, datetime

from bot import Job, Run, compare

STEPS, WINDOW, REPEATS = 15, 60, 3
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def build_run(jobs: int, dice: random.Random, slowdown: float = 1) -> Run:
    """Matrices of 30 jobs, in which every step is long enough to be judged. `slowdown` is of one step in each."""

    def build_job(n: int) -> Job:
        steps = {f"Step {step}": 40 * (step + 1) * dice.lognormvariate(0, 0.05) for step in range(STEPS)}
        steps["Step 9"] *= slowdown
        return Job(name=f"suite-{n // 30} (os-{n % 5}, py-{n % 30 // 5})", seconds=sum(steps.values()), steps=steps)

    return Run(started=NOW, jobs=[build_job(n) for n in range(jobs)])


def time_comparison(jobs: int) -> float:
    dice = random.Random(jobs)
    baseline, others = ([build_run(jobs, dice) for _ in range(WINDOW)] for _ in range(2))
    *earlier, run = (build_run(jobs, dice, slowdown=1.5) for _ in range(3))
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        report = compare(run, baseline, others=others, earlier=earlier)
        times.append(time.process_time() - start)
        assert len(report.slow_jobs) == jobs, len(report.slow_jobs)
    return min(times)


if __name__ == "__main__":
    print(time_comparison(int(sys.argv[1])))
