"""The one identity of a job, by which it is recognised from run to run."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from functools import lru_cache

from bot.model.names import BLANK, stable_names
from bot.model.run import Job, Run


@dataclass(frozen=True, slots=True, order=True)
class JobKey:
    """Two executions with the same key are the same job."""

    workflow_id: int
    name: str  # without the parts that change with every run, such as a date or the run's number
    labels: tuple[str, ...] = ()  # as `normalise_labels` leaves them


def normalise_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Runner labels without their order and case, and without the run's id, which on-demand runners put in one."""
    return _normalise_labels(tuple(labels))


@lru_cache(maxsize=1024)
def _normalise_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(re.sub(r"\d{7,}", BLANK, label.lower()) for label in labels))


def job_keys(run: Run, jobs: Iterable[Job] | None = None, *, known: Container[JobKey] = ()) -> list[JobKey]:
    """The key of each of the run's jobs, or of those given, in order.

    In run 18, nothing tells whether the number in `node-18` is the run's. So a name that is `known` as it stands,
    from other runs, is kept as it stands.
    """
    jobs = list(run.jobs if jobs is None else jobs)
    stable = stable_names({job.name for job in jobs}, run)

    def key(job: Job) -> JobKey:
        exact = JobKey(run.workflow_id, job.name, normalise_labels(job.labels))
        if stable[job.name] == job.name or exact in known:
            return exact
        return JobKey(run.workflow_id, stable[job.name], exact.labels)

    return [key(job) for job in jobs]
