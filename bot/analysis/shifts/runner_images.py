"""The image that a job ran on. GitHub changes it without changing the runner's label, and only the log tells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from bot.analysis.shifts.blame import Suspect, list_older_reruns
from bot.analysis.shifts.slowdowns import SlowerJobs
from bot.model.branch_shift import BranchShift
from bot.model.run import Job, Run

MAX_KINDS_OF_RUNNER = MAX_SAMPLES = 3

_IMAGE = re.compile(r"##\[group\]Runner Image\r?\n\S+ Image: (\S{1,80})\r?\n\S+ Version: (\S{1,80})\r?\n")


def read_runner_image(log: str) -> str | None:
    """The image that a log's first lines name, such as "ubuntu-24.04 20261101.4". A self-hosted runner names none."""
    # What a step prints could imitate the runner.
    found = _IMAGE.search(log.partition("##[group]Run ")[0])
    return f"{found[1]} {found[2]}" if found else None


@dataclass(frozen=True, slots=True)
class Samples:
    """Executions of one job on either side of a slowdown, the most telling first."""

    fast: list[Job]
    slow: list[Job]


def choose_samples(found: BranchShift, suspect: Suspect, branch_runs: Sequence[Run]) -> list[Samples]:
    """For each kind of runner, of the job that gained most. A new image explains it if fast and slow share none."""
    ran = SlowerJobs(found.shift.jobs).locate(suspect.pushes[-1])
    largest = {job.key.labels: job for job in sorted(ran, key=lambda job: job.after - job.before)}
    before = [run for run in branch_runs if run.started <= found.last_unchanged][-MAX_SAMPLES:]
    without_merge = [*before, *list_older_reruns(found, branch_runs), *suspect.others]
    with_merge = [suspect.pushes[-1], *(run for run in branch_runs if run.started >= found.began)]
    samples = []
    for shifted in list(largest.values())[-MAX_KINDS_OF_RUNNER:]:
        old, new = (
            chain.from_iterable(SlowerJobs([shifted]).locate(run).values() for run in runs)
            for runs in (without_merge, with_merge)
        )
        fast = {job.id: job for job, at in old if at.progress < 0.5}
        slow = [job for job, at in new if at.progress > 0.5]
        latest_first = sorted(fast.values(), key=lambda job: job.started or found.last_unchanged, reverse=True)
        samples.append(Samples(latest_first[:MAX_SAMPLES], slow[:MAX_SAMPLES]))
    return samples
