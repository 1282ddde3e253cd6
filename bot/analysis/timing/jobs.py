"""The verdict on each job by itself."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import exp, log
from statistics import median

from bot.analysis.model import Job
from bot.analysis.options import LEAST_RUNS, Options
from bot.analysis.report import JobTiming, Level
from bot.analysis.timing.noise import NEW_LEVEL_RUNS, Usual, learn, threshold
from bot.analysis.timing.tracks import Track, successes

BUDGET = {"quiet": 0.005, "normal": 0.03, "eager": 0.15}
LEAST_SPREAD = 0.025
RANGE_SPREADS = 3


@dataclass(frozen=True, slots=True, eq=False)
class Judged:
    """A job's verdict, with what the verdict on its groups needs."""

    track: Track
    timing: JobTiming
    usual: Usual | None = None  # None without a verdict
    before: float | None = None  # its seconds on the pull request's previous push

    @property
    def shift(self) -> float:
        return ln(self.timing.job.seconds) - ln(self.timing.usual or 0)


def ln(seconds: float) -> float:
    return log(max(seconds, 1))


def logs(jobs: Iterable[Job | None]) -> list[float]:
    return [ln(job.seconds) for job in successes(jobs)]


def judge_jobs(tracks: Sequence[Track], order: Sequence[int], options: Options) -> list[Judged]:
    tracks = [track for track in tracks if track.job.succeeded or track.job.timed_out]
    chance = BUDGET[options.sensitivity] / max(len(tracks), 4)
    judged = [_judge(track, order, chance, options) for track in tracks]
    families = defaultdict(list)
    for one in judged:
        if one.timing.usual is not None:
            families[one.timing.family, frozenset(one.timing.job.labels)].append(one)
    return [
        _estimate(one, families[one.timing.family, frozenset(one.timing.job.labels)])
        if one.timing.basis == "none"
        else one
        for one in judged
    ]


def _judge(track: Track, order: Sequence[int], chance: float, options: Options) -> Judged:
    job = track.job
    timing = JobTiming(job=job, family=track.cell.family, values=track.cell.values, basis=track.basis)
    if track.basis == "ambiguous":
        return Judged(track, timing)
    baseline, others = logs(track.baseline), logs(track.others)
    both = [*track.baseline, *track.others]
    shown = track.baseline if len(baseline) >= LEAST_RUNS else [both[n] for n in order]
    history = [past.seconds for past in successes(shown)]
    if not history:
        return Judged(track, replace(timing, basis="none"))
    if len(history) < LEAST_RUNS:
        return Judged(track, replace(timing, usual=median(history), history=history))
    usual = learn(baseline, others, LEAST_SPREAD)
    seconds = round(exp(usual.centre), 3)
    before = next((past.seconds for past in reversed(track.earlier) if past and past.succeeded), None)
    line = exp(usual.centre + threshold(chance) * usual.spread)
    twice = exp(usual.centre + threshold(15 * chance) * usual.spread)
    lines = [line, max(1.9 * seconds, seconds + 180, 1.3 * exp(usual.highest))]
    if before and before >= twice:
        lines.append(twice)
    if options.always_flag_factor:
        lines.append(seconds * options.always_flag_factor)
    slower_from = max(min(lines), seconds + options.min_job_seconds)
    high = min(exp(usual.centre + RANGE_SPREADS * usual.spread), slower_from)
    low = exp(usual.centre - RANGE_SPREADS * usual.spread)
    level: Level | None = None
    inherited = sum(bool(past and past.timed_out) for past in track.baseline[-NEW_LEVEL_RUNS:]) >= 2
    if job.timed_out:
        level = None if job.seconds <= seconds else "above" if inherited else "slower"
    elif job.seconds >= slower_from:
        level = "slower"
    elif job.seconds > high and job.seconds >= seconds + options.min_job_seconds:
        level = "above"
    elif job.seconds <= min(seconds**2 / line, seconds - options.min_job_seconds, min(history)):
        level = "faster"
    timing = replace(
        timing, usual=seconds, history=history, usual_range=(low, high), slower_from=slower_from, level=level
    )
    return Judged(track, timing, usual, before)


def _estimate(new: Judged, family: Sequence[Judged]) -> Judged:
    def shared(sibling: Judged) -> int:
        return sum(a == b for a, b in zip(new.timing.values, sibling.timing.values, strict=False))

    if not family or not new.timing.values:
        return new
    most = max(map(shared, family))
    usual = median(sibling.timing.usual or 0 for sibling in family if shared(sibling) == most)
    return replace(new, timing=replace(new.timing, basis="estimate", usual=usual))
