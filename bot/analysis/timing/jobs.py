"""The verdict on each job by itself."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp
from statistics import median, quantiles
from typing import NamedTuple

from bot.analysis.timing.levels import MOST_PULLS, NEW_LEVEL_RUNS, RECENT_PULLS
from bot.analysis.timing.lines import DOUBLED, DOUBLED_SECONDS, JITTER, JITTER_SECONDS, STRICTNESS, Lines, draw
from bot.analysis.timing.noise import Usual, learn, ln
from bot.analysis.timing.tracks import Track, successes
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.run import Job
from bot.model.timing import JobTiming, Level

# A tiny workflow does not get to spend the whole alarm budget on one job.
LEAST_TESTS = 4


class BadDay(NamedTuple):
    """A cold cache or a busy fleet slows many jobs at once, and that excuses each of them a little."""

    once: float
    twice: float


# The excuse is a share of how slow the run's slowest quarter is, up to so many of the job's own spreads.
BAD_DAY_SHARE, BAD_DAY_SPREADS, BAD_DAY_WITNESSES = BadDay(once=0.55, twice=0.8), 3, 5
BAD_DAY_WITNESS_SECONDS = 60
# A doubled job gets half of the excuse, up to this much, so that it stays a finding on the worst of days.
BAD_DAY_DOUBLED = 0.15


@dataclass(frozen=True, eq=False)
class Judged:
    """A job's verdict, with what the verdict on its groups needs."""

    track: Track
    timing: JobTiming
    usual: Usual | None = None  # None without enough history of its own

    @property
    def seconds(self) -> float:
        return self.timing.job.seconds

    @property
    def usual_seconds(self) -> float:
        return self.timing.usual or 0

    @property
    def shift(self) -> float:
        return ln(self.seconds) - ln(self.usual_seconds)

    @property
    def previous_shift(self) -> float | None:
        """On the pull request's previous push."""
        past = self.track.previous
        return ln(past.seconds) - ln(self.usual_seconds) if past and (past.succeeded or past.timed_out) else None

    @cached_property  # every group that the job is in asks
    def past_shifts(self) -> list[float | None]:
        """In each run of the baseline, and then of the others. None where it did not succeed."""
        centre, both = ln(self.usual_seconds), [*self.track.baseline, *self.track.others]
        return [ln(past.seconds) - centre if past and past.succeeded else None for past in both]

    @property
    def jitter(self) -> float:
        return JITTER + JITTER_SECONDS / self.usual_seconds if self.usual else 0

    @property
    def noise(self) -> float:
        return (self.usual.spread if self.usual else 0) + self.jitter


def judge_jobs(tracks: Sequence[Track], incomparable: Container[str], tests: int, options: Options) -> list[Judged]:
    """`incomparable` families get figures but no verdict. `tests` is the number of jobs that share the alarm budget."""
    jobs = [_with_history(track, incomparable) for track in tracks if track.job.succeeded or track.job.timed_out]
    long = [job for job in jobs if job.usual and job.usual_seconds >= BAD_DAY_WITNESS_SECONDS]
    bad_day = _bad_day(long)
    return [_with_verdict(job, job.usual, tests, bad_day, options) if job.usual else job for job in jobs]


def _with_history(track: Track, incomparable: Container[str]) -> Judged:
    history = [past.seconds for past in track.yardstick]
    timing = JobTiming(
        job=track.job, family=track.cell.family, values=track.cell.values, basis=track.basis, history=history
    )
    if not history:
        return Judged(track, timing if track.basis == "ambiguous" else replace(timing, basis="none"))
    if len(history) < MIN_BASELINE_RUNS or track.cell.family in incomparable:
        return Judged(track, replace(timing, usual=median(history)))
    usual = learn(_logs(track.baseline), _logs(track.others))
    return Judged(track, replace(timing, usual=round(exp(usual.centre), 3)), usual)


def _logs(jobs: Iterable[Job | None]) -> list[float]:
    return [ln(job.seconds) for job in successes(jobs)]


def _bad_day(jobs: Sequence[Judged]) -> BadDay:
    def upper_quartile(shifts: Sequence[float]) -> float:
        return max(0, quantiles(shifts, method="inclusive")[-1]) if len(shifts) >= BAD_DAY_WITNESSES else 0

    on_both_pushes = [min(job.shift, previous) for job in jobs if (previous := job.previous_shift) is not None]
    return BadDay(
        once=BAD_DAY_SHARE.once * upper_quartile([job.shift for job in jobs]),
        twice=BAD_DAY_SHARE.twice * upper_quartile(on_both_pushes),
    )


def _with_verdict(job: Judged, usual: Usual, tests: int, bad_day: BadDay, options: Options) -> Judged:
    lines = draw(usual, job.jitter, max(tests, LEAST_TESTS), options.sensitivity)
    slower_from = _slower_from(job, _record(job.track, usual), lines, bad_day, options)
    low, high = job.usual_seconds / exp(lines.below), min(job.usual_seconds * exp(lines.above), slower_from)
    gain = job.seconds - job.usual_seconds
    level: Level | None = None
    if job.timing.job.timed_out:
        level = None if gain <= 0 else "above" if _times_out_anyway(job.track) else "slower"
    elif job.seconds >= slower_from:
        level = "slower"
    elif job.seconds > high and gain >= options.min_job_seconds:
        level = "above"
    elif (
        job.shift < -lines.faster
        and job.seconds <= min(job.timing.history[-MIN_BASELINE_RUNS:]) - options.min_job_seconds
    ):
        level = "faster"
    return replace(job, timing=replace(job.timing, usual_range=(low, high), slower_from=slower_from, level=level))


def _slower_from(job: Judged, record: float, lines: Lines, bad_day: BadDay, options: Options) -> float:
    """The shortest duration that any rule calls slower."""
    usual = job.usual_seconds
    doubled = max(
        DOUBLED * usual,
        usual + DOUBLED_SECONDS,
        STRICTNESS[options.sensitivity].beyond_record * record * exp(min(bad_day.once / 2, BAD_DAY_DOUBLED)),
    )
    once = lines.once + min(bad_day.once, BAD_DAY_SPREADS * job.noise)
    twice = lines.twice + min(bad_day.twice, BAD_DAY_SPREADS * job.noise)
    rules = [doubled, usual * exp(once)]
    if (job.previous_shift or 0) >= twice:
        rules.append(usual * exp(twice))
    if options.always_factor:
        rules.append(usual * options.always_factor)
    return max(min(rules), usual + options.min_job_seconds)


def _record(track: Track, usual: Usual) -> float:
    """The longest run, but for freaks among the latest pull requests: a spike from further back may be a habit."""
    pulls = successes(track.others)
    latest = [past for past in pulls[-RECENT_PULLS:] if ln(past.seconds) <= usual.freaks_above]
    return max(past.seconds for past in [*successes(track.baseline), *pulls[:-RECENT_PULLS], *latest])


def _times_out_anyway(track: Track) -> bool:
    def timeouts(jobs: Sequence[Job | None], latest: int) -> list[bool]:
        return [past.timed_out for past in jobs if past and (past.succeeded or past.timed_out)][-latest:]

    on_branch = timeouts(track.baseline, NEW_LEVEL_RUNS)
    return 2 * sum(on_branch) > len(on_branch) or sum(timeouts(track.others, RECENT_PULLS)) >= MOST_PULLS
