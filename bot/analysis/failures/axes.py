"""The matrix axis that an error follows."""

from collections.abc import Sequence

from bot.analysis.failures.gates import has_failed
from bot.analysis.matrix import cells
from bot.model.run import Job, Run


def find_shared_values(jobs: Sequence[Job], run: Run) -> list[str]:
    """The matrix values that all these jobs have, if no other job of their matrix that ran to its end has them all."""
    if len(jobs) < 2:
        return []
    places = cells(job.name for job in run.jobs)
    families = {places[job.name].family for job in jobs}
    shared = [value for value in places[jobs[0].name].values if all(value in places[job.name].values for job in jobs)]
    members = set(map(id, jobs))
    rest = [
        places[job.name].values
        for job in run.jobs
        if id(job) not in members and places[job.name].family in families and (job.succeeded or has_failed(job))
    ]
    telling = [value for value in shared if not all(value in values for values in rest)]
    alone = [value for value in telling if not any(value in values for values in rest)]
    return alone[:1] or ([] if any(set(telling) <= set(values) for values in rest) else telling)
