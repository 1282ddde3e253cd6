"""Adds what a run's test reports say to its result."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bot.analysis.failures.flaky import FLAKY_MEMORY
from bot.analysis.failures.redaction import redact
from bot.github.errors import Postponed
from bot.model.options import Options
from bot.model.result import Result
from bot.model.run import ExecutionId, Run, RunSummary
from bot.model.tests import FailedTest, SuiteResult, Tally
from bot.services.comparisons import Comparison
from bot.test_reports import store
from bot.test_reports.cases import MAX_MESSAGES
from bot.test_reports.collecting import ReportLoader, collect_reports, report_artifacts
from bot.test_reports.encoding import Indices, NameList
from bot.test_reports.failed_jobs import KINDS, JobTests, judge_by_tests
from bot.test_reports.failures import Flake, Judge, JudgedTest, ReportHistory
from bot.test_reports.origins import jobs_of
from bot.test_reports.report import FAILED, FLAKY, PASSED, SKIPPED, Report, RunReports
from bot.test_reports.slow_tests import find_slow_tests, tests_to_time

BASELINE_RUNS, OTHER_RUNS, OWN_RUNS = 30, 10, 2
# Earlier runs whose webhooks the bot never got are fetched when needed: this many, until the artifacts run out.
FETCHED_FOR_FAILURES, FETCHED_FOR_TIMING, FETCHED_ARTIFACTS = 2, 8, 60
MAX_JUDGED = 10_000  # failures of tests, over all jobs
MAX_LISTED = 100  # of each list in a result


async def review_tests(comparison: Comparison, result: Result) -> Result:
    run_repository, run, config = comparison.run_repository, comparison.review.run, comparison.config
    may_read = run_repository.may_read_logs
    if not (report_artifacts(run.artifacts, config) and may_read and await may_read()):
        return result
    await collect_reports(run_repository, run, config)
    loader = ReportLoader(run_repository.storage, run_repository.scope)
    own = await loader.load(run)
    # Not those of an ignored job, or of one that has run again since.
    current = [report for report in own.latest if not report.origin.job or jobs_of(report.origin, result.run)]
    failed, timed = await asyncio.to_thread(_find_suspects, current, config.options)
    history, flakes = ReportHistory(), []
    if failed or timed:
        await _fetch_baseline(comparison, FETCHED_FOR_TIMING if timed else FETCHED_FOR_FAILURES)
        history = await _load_history(comparison, loader, failed | timed)
    if failed:
        flakes = await run_repository.storage.read(
            store.list_flakes, run_repository.scope, run, run.started - FLAKY_MEMORY
        )
    return await asyncio.to_thread(
        _judge, result, own, current, history, flakes, comparison.review.earlier, config.options
    )


def _find_suspects(reports: Sequence[Report], options: Options) -> tuple[set[str], set[str]]:
    """The tests whose history is needed: those that failed, and those to time."""
    failed = {name for report in reports for name in _failures_to_judge(report, reports)}
    timed = filter(None, (tests_to_time(report, options) for report in reports))
    return failed, {name for report in timed for name in report.names}


def _failures_to_judge(report: Report, among: Sequence[Report]) -> list[str]:
    return report.with_outcome(FAILED)[: min(MAX_MESSAGES, MAX_JUDGED // len(among))]


async def _fetch_baseline(comparison: Comparison, count: int) -> None:
    run_repository, history, room = comparison.run_repository, comparison.history, FETCHED_ARTIFACTS
    summaries = [*_newest(history.stacked_on, 1), *_newest(history.baseline or history.others, count)]
    done = await run_repository.storage.read(
        store.read_artifacts, run_repository.scope, [past.id for past in summaries]
    )
    for past in await run_repository.load(summaries):
        missing = sum(artifact.id not in done for artifact in report_artifacts(past.artifacts, comparison.config))
        if missing and room > 0:
            room -= missing
            try:
                await collect_reports(run_repository, past, comparison.config)
            except Postponed:  # history is not worth holding up the comment for
                return


async def _load_history(comparison: Comparison, loader: ReportLoader, wanted: set[str]) -> ReportHistory:
    long = max(comparison.config.options.min_job_seconds, 1) / 2  # a test that has left may have been renamed

    masks = cache(lambda names: names.mask(wanted))

    def keep(names: NameList, indices: Indices, seconds: NDArray[np.float32]) -> NDArray[np.bool_]:
        return np.asarray(masks(names)[indices] | (seconds >= long))

    async def load(summaries: Sequence[RunSummary], count: int) -> list[RunReports]:
        return [await loader.load(past, keep) for past in _newest(summaries, count)]

    history = comparison.history
    return ReportHistory(
        baseline=await load(history.baseline, BASELINE_RUNS),
        others=await load(history.others, OTHER_RUNS),
        stacked_on=await load(history.stacked_on, OWN_RUNS),
        earlier=await load(comparison.review.earlier, OWN_RUNS),
    )


def _newest(runs: Sequence[RunSummary], count: int) -> list[RunSummary]:
    return sorted(runs, key=lambda run: (run.started, run.id), reverse=True)[:count]


def _judge(
    result: Result,
    own: RunReports,
    current: Sequence[Report],
    history: ReportHistory,
    flakes: Sequence[Flake],
    earlier: Sequence[Run],
    options: Options,
) -> Result:
    judge = Judge(own, history, flakes)
    judged = {report: [judge.judge(report, name) for name in _failures_to_judge(report, current)] for report in current}
    tests = SuiteResult(
        tally=_tally(current),
        failed=_list_failed([test for tests in judged.values() for test in tests]),
        slow=find_slow_tests(result.run, current, history, options)[:MAX_LISTED],
        unread=[problem for report in current for problem in report.unread][:MAX_LISTED],
    )
    return judge_by_tests(replace(result, tests=tests), _by_job(result.run, judged), earlier, options)


def _tally(reports: Sequence[Report]) -> Tally | None:
    counted: set[str] = set()
    counts = {}
    for outcome in (FAILED, FLAKY, PASSED, SKIPPED):
        before = len(counted)
        counted.update(*(report.with_outcome(outcome) for report in reports))
        counts[outcome] = len(counted) - before
    return Tally(counts[PASSED], counts[FAILED], counts[SKIPPED], counts[FLAKY]) if counted else None


def _list_failed(tests: Sequence[JudgedTest]) -> list[FailedTest]:
    """A test that is new in any job is new."""
    distinct: dict[str, JudgedTest] = {}
    for test in sorted(tests, key=lambda test: (KINDS.index(test.kind), test.name)):
        distinct.setdefault(test.name, test)
    return [
        FailedTest(name=redact(test.name), kind=test.kind, message=test.message, flaky_runs=test.flaky_runs)
        for test in list(distinct.values())[:MAX_LISTED]
    ]


def _by_job(run: Run, judged: dict[Report, list[JudgedTest]]) -> dict[ExecutionId, JobTests]:
    reports = defaultdict(list)
    for report in judged:
        if len(jobs := jobs_of(report.origin, run)) == 1:
            reports[jobs[0].execution].append(report)

    def is_whole(report: Report) -> bool:
        return report.is_whole and len(judged[report]) == np.count_nonzero(report.outcomes == FAILED)

    # A report that belongs to no known job may hold any job's other failures.
    in_doubt = any(judged[report] or not report.is_whole for report in judged if not report.origin.job)
    return {
        job: JobTests([test for report in own for test in judged[report]], all(map(is_whole, own)) and not in_doubt)
        for job, own in reports.items()
    }
