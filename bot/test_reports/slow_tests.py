"""A run's tests that are slower, or new and long, each beside its history in the jobs most like its own."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from bot.analysis.failures.kinds import LEAST_OTHER_PULLS
from bot.analysis.failures.redaction import redact
from bot.model.options import Options
from bot.model.run import Run
from bot.model.tests import SlowTest
from bot.test_reports.failures import ReportHistory
from bot.test_reports.origins import OTHER_SHARD, SAME_RUNNER, jobs_of, likeness
from bot.test_reports.report import PASSED, Report, RunReports
from bot.test_reports.slower import MIN_REFERENCE_SECONDS, MIN_SAMPLES, Seconds, find_slower, median_of_columns

MAX_TIMED, SAMPLED = 2000, 500  # of one report
# Another pull request's test is as slow from this share of the gain.
SHARED_GAIN = 0.7
# A new test may be one that has left, renamed or split, and then be this many times as long.
RENAME_TOLERANCE = 1.5


def tests_to_time(report: Report, options: Options) -> Report | None:
    """Those that are long enough to be a finding, and a sample of others to measure the runner by. None if none is.

    The sample is not of this run's longest: in a large suite, those are the ones that had bad luck.
    """
    seconds = np.where(report.outcomes == PASSED, np.nan_to_num(report.seconds), 0)
    if not (long := int((seconds >= max(options.min_job_seconds, 1)).sum())):
        return None
    wanted, measurable = np.zeros(len(seconds), bool), np.flatnonzero(seconds >= MIN_REFERENCE_SECONDS)
    wanted[np.argsort(-seconds)[: min(long, MAX_TIMED)]] = True
    wanted[measurable[:: ceil(len(measurable) / SAMPLED)]] = True
    return report.only(wanted)


def find_slow_tests(run: Run, own: Sequence[Report], history: ReportHistory, options: Options) -> list[SlowTest]:
    """The largest gain first. A test that is slow in several jobs is listed once."""
    by_name = defaultdict(list)
    for timed in filter(None, (tests_to_time(report, options) for report in own)):
        for test in _find_in_report(run, timed, history, options):
            by_name[test.name].append(test)
    found = [replace(max(same, key=lambda test: test.extra), jobs=len(same)) for same in by_name.values()]
    # Go counts a subtest's time in its parent's too.
    parents = {name[:end] for name in by_name for end, character in enumerate(name) if character == "/"}
    found = sorted((test for test in found if test.name not in parents), key=lambda test: (-test.extra, test.name))
    return [replace(test, name=redact(test.name)) for test in _without_renamed(found, own, history)]


def _find_in_report(run: Run, report: Report, history: ReportHistory, options: Options) -> Iterator[SlowTest]:
    def with_the_job(runs: Sequence[RunReports]) -> list[RunReports]:
        def is_alike(other: Report) -> bool:
            return other.is_whole and likeness(report.origin, other.origin) >= OTHER_SHARD

        return [past for past in runs if any(map(is_alike, past.reports))]

    base, others = with_the_job([*history.stacked_on, *history.baseline]), with_the_job(history.others)
    if len(base) < MIN_SAMPLES:  # a job that only pull requests run
        base, others = sorted([*base, *others], key=lambda past: past.run.started, reverse=True), []
    if len(base) < MIN_SAMPLES:
        return
    before = _seconds_in(base[::-1], report)
    lately = _seconds_in([past for past in others if past.run.started > base[0].run.started], report)
    usual, now, slower = median_of_columns(before), report.seconds, find_slower(before, report.seconds, options)
    is_new = np.isnan(usual) & (now >= max(options.min_job_seconds, 1))
    # What other pull requests show as well has come from the base branch, after its latest run.
    as_slow = lately >= np.nan_to_num(usual) + SHARED_GAIN * (now - np.nan_to_num(usual))
    whole = max([job.seconds for job in jobs_of(report.origin, run)] + [float(now.sum())])
    for index in np.flatnonzero((slower | is_new) & (as_slow.sum(axis=0) < LEAST_OTHER_PULLS)):
        name, samples = report.names[index], before[:, index]
        if is_new[index] and any(one.outcome_of(name) >= PASSED for past in base for one in past.reports):
            continue
        test = SlowTest(
            name=name,
            seconds=round(float(now[index]), 1),
            usual=None if is_new[index] else round(float(usual[index]), 1),
            history=samples[np.isfinite(samples)].astype(float).round(1).tolist(),
            job=report.origin.job,
            url=report.origin.url,
        )
        yield replace(test, share=round(test.extra / whole, 3))


def _seconds_in(runs: Sequence[RunReports], report: Report) -> Seconds:
    """A row for each run and a column for each of the report's tests, from the most similar job in which it passed."""
    rows = np.full((len(runs), len(report.names)), np.nan)
    for row, past in zip(rows, runs, strict=True):
        missing = set(report.positions)
        for other in sorted(past.latest, key=lambda other: -likeness(report.origin, other.origin)):
            if not missing or likeness(report.origin, other.origin) < SAME_RUNNER:
                break
            found = list(missing & other.positions.keys())
            missing.difference_update(found)
            theirs = [other.positions[name] for name in found]
            seconds = np.where(other.outcomes[theirs] == PASSED, other.seconds[theirs], np.nan)
            row[[report.positions[name] for name in found]] = seconds
    return rows


def _without_renamed(found: Sequence[SlowTest], own: Sequence[Report], history: ReportHistory) -> Iterator[SlowTest]:
    """New tests count only for the time that those which have left do not make up."""
    left: dict[str, float] = {}
    if any(test.usual is None for test in found):
        latest = next((past.latest for past in (*history.baseline, *history.others) if past.reports), [])
        for report in latest:
            left.update(zip(report.names, np.nan_to_num(report.seconds).tolist(), strict=True))
        for name in {name for report in own for name in left.keys() & report.names.tolist()}:
            del left[name]
    credit = RENAME_TOLERANCE * sum(left.values())
    for test in found:
        if test.usual is None and test.seconds <= credit:
            credit -= test.seconds
        else:
            yield test
