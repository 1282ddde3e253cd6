"""Which logs of a red matrix to read, and what they say about the rest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from bot.analysis.failures.causes import find_failed_step
from bot.analysis.matrix import MatrixCell, cells
from bot.model.run import Cause, ExecutionId, Job

Stratum = tuple[str, str]  # a matrix, and the step that failed


def choose_sample(jobs: Sequence[Job], size: int) -> list[Job]:
    """Covers every matrix and failed step first, then every value of every axis, then spreads evenly."""
    if len(jobs) <= size:
        return list(jobs)
    places = cells(job.name for job in jobs)
    waiting = sorted(jobs, key=lambda job: (job.name, job.id))
    strata = {job.execution: _stratum(job, places[job.name]) for job in jobs}
    traits = {
        job.execution: [(strata[job.execution], trait) for trait in _traits(job, places[job.name])] for job in jobs
    }
    sizes, typical_seconds = Counter(strata.values()), _median_seconds(jobs, strata)
    covered: Counter[object] = Counter()

    def novelty(job: Job) -> tuple[bool, int, float, int, float]:
        stratum, own = strata[job.execution], traits[job.execution]
        return (
            not covered[stratum],
            sum(not covered[trait] for trait in own),
            sizes[stratum] / (covered[stratum] + 1),
            -sum(covered[trait] for trait in own),
            abs(job.seconds - typical_seconds[stratum]),  # a job that failed much sooner may have another cause
        )

    sample: list[Job] = []
    while len(sample) < size:
        job = waiting.pop(max(range(len(waiting)), key=lambda index: novelty(waiting[index])))
        covered.update([strata[job.execution], *traits[job.execution]])
        sample.append(job)
    return sample


def infer_causes(unread: Sequence[Job], read: Sequence[Job]) -> list[Cause | None]:
    """For each unread job, the cause that jobs of its matrix had in the same step, unless they leave it open."""
    places = cells(job.name for job in (*unread, *read))
    witnesses: dict[Stratum, list[tuple[MatrixCell, Cause]]] = defaultdict(list)
    for job in read:
        if job.cause:
            witnesses[_stratum(job, places[job.name])].append((places[job.name], job.cause))
    return [_infer_cause(places[job.name], witnesses[_stratum(job, places[job.name])]) for job in unread]


def _infer_cause(place: MatrixCell, witnesses: Sequence[tuple[MatrixCell, Cause]]) -> Cause | None:
    """All witnesses must agree, or else one axis must account for every difference between them."""
    for axis in (slice(0), *(slice(index, index + 1) for index in range(len(place.values)))):
        causes: dict[tuple[str, ...], list[Cause]] = defaultdict(list)
        for cell, cause in witnesses:
            causes[cell.values[axis]].append(cause)
        if all(len({cause.fingerprint for cause in alike}) == 1 for alike in causes.values()):
            alike = causes.get(place.values[axis], [])
            if alike and alike[0].faults:
                return replace(alike[0], inferred=True)
    return None


def _stratum(job: Job, place: MatrixCell) -> Stratum:
    step = find_failed_step(job)
    return place.family, step.name if step else ""


def _traits(job: Job, place: MatrixCell) -> list[object]:
    return [*enumerate(place.values), tuple(job.labels)]


def _median_seconds(jobs: Sequence[Job], strata: dict[ExecutionId, Stratum]) -> dict[Stratum, float]:
    seconds = defaultdict(list)
    for job in jobs:
        seconds[strata[job.execution]].append(job.seconds)
    return {stratum: median(values) for stratum, values in seconds.items()}
