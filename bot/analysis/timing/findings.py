"""Sorts the jobs that moved into findings, so that each job is in one at most and each cause is told once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import expm1, log

from bot.analysis.matrix import MatrixCell, varying
from bot.analysis.timing.decision import GroupVerdict
from bot.analysis.timing.groups import ALIKE, MIN_JOBS
from bot.model.timing import JobTiming, Level

LEVELS: tuple[Level, ...] = ("slower", "above", "faster")


@dataclass(frozen=True, slots=True)
class Candidate:
    level: Level
    jobs: Sequence[JobTiming]
    step: str | None = None  # if it was found in a step, rather than in the totals
    family: str | None = None
    value: str | None = None
    out_of: int = 1


def collect_findings(
    timings: Sequence[JobTiming], slow_steps: Mapping[int, str], verdicts: Sequence[GroupVerdict]
) -> list[Candidate]:
    """Level by level: the widest groups first, then the jobs that moved by themselves.

    `slow_steps` names the step that is slower by itself, by the `id` of its job.
    """
    groups = sorted(
        (_describe_group(one, timings) for one in verdicts), key=lambda one: (-len(one.jobs), bool(one.step))
    )
    findings: list[Candidate] = []
    taken: set[int] = set()

    def add(candidate: Candidate) -> None:
        findings.append(
            candidate if len(candidate.jobs) > 1 else Candidate(candidate.level, candidate.jobs, candidate.step)
        )
        taken.update(map(id, candidate.jobs))

    for level in LEVELS:
        for group in (group for group in groups if group.level == level):
            free = [timing for timing in group.jobs if id(timing) not in taken]
            if len(free) >= (1 if level == "slower" else MIN_JOBS):
                add(replace(group, jobs=free))
        alone = [timing for timing in timings if timing.level == level and id(timing) not in taken]
        for candidate in _cluster_jobs(level, alone, slow_steps, timings):
            add(candidate)
    return findings


def _describe_group(verdict: GroupVerdict, timings: Sequence[JobTiming]) -> Candidate:
    group, moved = verdict.group, {id(one.history.job): one for one in verdict.moved}
    fitting = [
        timing
        for timing in timings
        if group.family in (None, timing.family)
        and (not group.value or group.value in timing.values)
        and (not group.step or group.step in timing.job.steps)
    ]

    def belongs(timing: JobTiming) -> bool:
        """A new cell may move with its siblings. A job that is far slower than its group stands alone."""
        now, usual = max(timing.job.seconds, 1), max(timing.usual or 0, 1)
        if not (series := moved.get(id(timing.job))):
            is_new_cell = timing.basis == "estimate" and timing.job.succeeded and not group.step
            return is_new_cell and 0.5 <= log(now / usual) / verdict.shift <= 2
        expected = usual + series.usual * expm1(verdict.shift)
        return timing.reason != "job-slower" or log(now / max(expected, 1)) <= log(ALIKE) + 2 * series.spread

    jobs = list(filter(belongs, fitting))
    return Candidate(verdict.level or "above", jobs, group.step, group.family, group.value, len(fitting))


def _cluster_jobs(
    level: Level, alone: Sequence[JobTiming], slow_steps: Mapping[int, str], timings: Sequence[JobTiming]
) -> Iterator[Candidate]:
    """Several jobs share a candidate if the same step is slower in them, or else if they are of one family."""
    by_step, by_family = defaultdict(list), defaultdict(list)
    for timing in alone:
        by_step[slow_steps.get(id(timing.job))].append(timing)
    for step, jobs in by_step.items():
        if step and len(jobs) >= MIN_JOBS:
            yield _name_cluster(Candidate(level, jobs, step), [one for one in timings if step in one.job.steps])
            continue
        for timing in jobs:
            if timing.reason == "step-slower":
                yield Candidate(level, [timing], step)
            else:
                by_family[timing.family].append(timing)
    for jobs in by_family.values():
        if len(jobs) >= MIN_JOBS:
            yield _name_cluster(Candidate(level, jobs), timings)
        else:
            yield from (Candidate(level, [timing]) for timing in jobs)


def _name_cluster(candidate: Candidate, timings: Sequence[JobTiming]) -> Candidate:
    """By the family and the matrix values that its jobs have in common."""
    if len(families := {timing.family for timing in candidate.jobs}) > 1:
        return replace(candidate, out_of=len(timings))
    family = [timing for timing in timings if timing.family in families]
    places = dict(
        zip(map(id, family), varying([MatrixCell(one.family, tuple(one.values)) for one in family]), strict=True)
    )
    common = [
        place for place in places[id(candidate.jobs[0])] if all(place in places[id(one)] for one in candidate.jobs)
    ]
    fitting = sum(all(place in own for place in common) for own in places.values())
    return replace(
        candidate, family=families.pop(), value=", ".join(value for _, value in common) or None, out_of=fitting
    )
