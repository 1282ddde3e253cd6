"""One row for each pattern, and for each job that moved by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

from bot.analysis.matrix import varying
from bot.analysis.timing.groups import LEAST_JOBS, Group, families
from bot.analysis.timing.jobs import Judged
from bot.analysis.timing.patterns import LEVELS, Pattern
from bot.analysis.timing.steps import leading_step
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.timing import Change, Level


def describe(jobs: Sequence[Judged], patterns: Sequence[Pattern]) -> list[Change]:
    taken = {job for pattern in patterns for job in pattern.moved}
    rows = list(patterns)
    for family in families(jobs).values():
        for level in LEVELS:
            rows += _strays(level, [job for job in family if job.timing.level == level and job not in taken], family)
    changes = [_change(row) for row in rows]
    return sorted(changes, key=lambda change: (LEVELS.index(change.level), -abs(change.extra)))


def _strays(level: Level, moved: Sequence[Judged], family: Sequence[Judged]) -> Iterator[Pattern]:
    """Several jobs of a family share a row, named by the values that they have in common."""
    if len(moved) < LEAST_JOBS:
        yield from (Pattern(level, Group(None, None, [job]), [job]) for job in moved)
        return
    places = dict(zip(family, varying([job.track.cell for job in family]), strict=True))
    common = [place for place in places[moved[0]] if all(place in places[job] for job in moved)]
    fitting = [job for job in family if all(place in places[job] for place in common)]
    yield Pattern(level, Group(family[0].timing.family, ", ".join(v for _, v in common) or None, fitting), moved)


def _change(pattern: Pattern) -> Change:
    moved = sorted(pattern.moved, key=lambda job: -abs(job.seconds - job.usual_seconds))
    step, step_seconds = leading_step(moved)
    return Change(
        level=pattern.level,
        jobs=[replace(job.timing, level=pattern.level) for job in moved],
        family=pattern.group.family,
        value=pattern.group.value,
        out_of=len(pattern.group.members),
        history=moved[0].timing.history if len(moved) == 1 else _mean_history(moved),
        step=step,
        step_seconds=step_seconds,
        seen_before=_seen_before(moved),
    )


def _seen_before(jobs: Sequence[Judged]) -> bool:
    """Whether the previous push showed most of the same change."""
    shares = [job.previous_shift / job.shift for job in jobs if job.previous_shift is not None and job.shift]
    return bool(shares) and median(shares) > 0.5


def _mean_history(jobs: Sequence[Judged]) -> list[float]:
    """Mean seconds per job. Where a run lacks some of the jobs, the rest stand in for them, in proportion."""
    usual = fmean(job.usual_seconds for job in jobs)
    known = [job for job in jobs if job.usual]
    means: list[float | None] = []
    for run in zip(*([*job.track.baseline, *job.track.others] for job in known), strict=True):
        pairs = [(p.seconds, job.usual_seconds) for p, job in zip(run, known, strict=True) if p and p.succeeded]
        enough = 2 * len(pairs) >= len(known)
        means.append(usual * sum(then for then, _ in pairs) / sum(norm for _, norm in pairs) if enough else None)
    baseline = [mean for mean in means[: len(known[0].track.baseline)] if mean is not None]
    return (
        baseline
        if len(baseline) >= MIN_BASELINE_RUNS
        else [mean for n in known[0].track.order if (mean := means[n]) is not None]
    )
