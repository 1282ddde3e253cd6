"""How the time for one comparison grows with the number of jobs."""

import random
import time

from benchmarks.rig import show
from bot import Job, Run, compare
from tests.builders import NOW

STEPS, WINDOW, REPEATS = 15, 60, 5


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


def scaling(_github: object) -> bool:
    few, many = time_comparison(60), time_comparison(600)
    figure = f"{many / few:.1f}× ({many:.2f} s, {few:.2f} s)"
    return show(f"Time to compare 600 jobs of {STEPS} steps, against 60", figure, many <= 12 * few)
