"""What a new cell of a matrix should take, going by its nearest siblings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from bot.analysis.timing.jobs import Judged


def with_estimates(jobs: Sequence[Judged]) -> list[Judged]:
    """An estimate is no verdict: a new platform may simply be slower. The job can still move with its group."""
    siblings = defaultdict(list)
    for job in jobs:
        if job.timing.usual is not None and job.timing.values:
            siblings[_kind(job)].append(job)
    return [
        _estimated(job, siblings[_kind(job)])
        if job.timing.basis == "none" and job.timing.values and _kind(job) in siblings
        else job
        for job in jobs
    ]


def _kind(job: Judged) -> tuple[str, frozenset[str]]:
    return job.timing.family, frozenset(job.timing.job.labels)


def _estimated(job: Judged, siblings: Sequence[Judged]) -> Judged:
    values = set(job.timing.values)
    shared = [len(values.intersection(sibling.timing.values)) for sibling in siblings]
    most = max(shared)
    usual = median(sibling.usual_seconds for sibling, count in zip(siblings, shared, strict=True) if count == most)
    return replace(job, timing=replace(job.timing, basis="estimate", usual=usual))
