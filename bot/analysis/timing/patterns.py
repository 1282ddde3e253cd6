"""The verdict on groups: which of them moved, and which of those explain the run best."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p
from statistics import fmean, median

from bot.analysis.model import Job
from bot.analysis.options import LEAST_RUNS, Options
from bot.analysis.report import Level
from bot.analysis.timing.groups import LEAST_JOBS, Group, families, groups
from bot.analysis.timing.jobs import BUDGET, Judged, ln
from bot.analysis.timing.noise import learn, threshold

LEAST_SPREAD = 0.008
LEAST_SHARE = 0.75


@dataclass(frozen=True, slots=True)
class Pattern:
    level: Level
    group: Group
    moved: Sequence[Judged]


def find_patterns(jobs: Sequence[Judged], options: Options) -> list[Pattern]:
    candidates = groups(jobs)
    chance = BUDGET[options.sensitivity] / max(len(candidates), 1)
    found = [pattern for group in candidates if (pattern := _test(group, chance, options))]
    found.sort(key=lambda p: -len(p.group.members) * fmean(job.shift for job in p.group.members if job.usual) ** 2)
    taken: set[Judged] = set()
    chosen = []
    for pattern in found:
        if taken.isdisjoint(pattern.moved):
            chosen.append(pattern)
            taken.update(pattern.moved)
    return chosen


def _test(group: Group, chance: float, options: Options) -> Pattern | None:
    voters = [
        job
        for job in group.members
        if job.usual and max(job.timing.usual or 0, job.timing.job.seconds) >= options.min_job_seconds
    ]
    if len(voters) < LEAST_JOBS:
        return None
    shift = median(job.shift for job in voters)
    if not shift or abs(shift) < log1p(options.min_group_percent / 100):
        return None
    moved = [job for job in voters if job.shift / shift >= 0.45]
    if len(moved) < LEAST_SHARE * len(voters):
        return None
    if not group.family and any(
        len(family) >= LEAST_JOBS and not 0.67 < median(job.shift for job in family) / shift < 1.5
        for family in families(voters).values()
    ):
        return None
    sign = 1 if shift > 0 else -1

    def series(columns: Sequence[Sequence[Job | None]]) -> list[float]:
        runs = (
            [ln(p.seconds) - ln(j.timing.usual or 0) for p, j in zip(row, voters, strict=True) if p and p.succeeded]
            for row in zip(*columns, strict=True)
        )
        return [sign * median(run) for run in runs if 2 * len(run) >= len(voters)]

    baseline, others = series([j.track.baseline for j in voters]), series([j.track.others for j in voters])
    if len(baseline) + len(others) < LEAST_RUNS:
        return None
    usual = learn(baseline, others, LEAST_SPREAD)
    if abs(shift) - usual.centre < threshold(chance) * usual.spread:
        return None
    moved += [job for job in group.members if job.timing.basis == "estimate" and 0.5 <= job.shift / shift <= 2]
    return Pattern("slower" if shift > 0 else "faster", group, moved)
