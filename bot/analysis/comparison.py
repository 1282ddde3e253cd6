"""The one comparison behind the comment, the commands, the terminal and the backtest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from bot.analysis.artifacts import rerun_deadline, review_artifacts
from bot.analysis.failures.review import review_failures
from bot.analysis.findings import list_findings
from bot.analysis.timing import judge_timing
from bot.model.failures import FailureGroup, FlakyCause
from bot.model.options import Options, matches_any
from bot.model.report import Report
from bot.model.run import Run


def compare(
    run: Run,
    baseline: Iterable[Run],
    *,
    others: Iterable[Run] = (),
    earlier: Iterable[Run] = (),
    stacked_on: Iterable[Run] = (),
    flaky: Iterable[FlakyCause] = (),
    options: Options | None = None,
    now: datetime | None = None,
) -> Report:
    """Compare `run` with `baseline`, earlier runs of the same workflow, given in any order.

    `others` holds the latest run of each other pull request, and `earlier` this pull request's earlier
    pushes. If it is stacked on another pull request, `stacked_on` holds that one's runs.
    `flaky` holds causes that re-runs have cured, beyond those that all these runs show themselves.
    Artifacts have expired if they had by `now`; by default, when the run was collected or finished.
    """
    options = options or Options()
    now = now or run.collected or run.finished or run.started

    def prepared(runs: Iterable[Run]) -> list[Run]:
        rest = (past for past in runs if past is not run and not (run.id and past.id == run.id))
        usable = sorted((past for past in rest if past.has_result), key=lambda past: (past.started, past.id))
        return [_without_ignored_artifacts(past, options) for past in usable[-options.baseline_runs :]]

    baseline = list(baseline)
    cancelled = [past for past in baseline if not past.has_result and past is not run]
    baseline, others, earlier, stacked_on = map(prepared, (baseline, others, earlier, stacked_on))
    run = _without_ignored_artifacts(run, options)
    judged = run if run.has_result else replace(run, jobs=(), artifacts=())
    # Before ignored jobs are dropped: one of them that did not run may be why an artifact is absent.
    artifacts = review_artifacts(judged, baseline, others, now, earlier, stacked_on, options.max_artifact_sizes)

    failed = [job.name for job in judged.jobs if job.failed]
    run, judged = _without_ignored_jobs([run, judged], options)
    baseline, others, earlier, stacked_on = (
        _without_ignored_jobs(runs, options) for runs in (baseline, others, earlier, stacked_on)
    )
    failures = review_failures(
        judged,
        baseline=baseline,
        cancelled=_without_ignored_jobs(cancelled, options),
        others=others,
        earlier=earlier,
        stacked_on=stacked_on,
        flaky=list(flaky),
        options=options,
    )
    report = Report(
        run=run,
        baseline=baseline,
        others=others,
        timing=judge_timing(
            _without_flaky_timeouts(judged, failures.groups), baseline, others, earlier, options, stacked_on
        ),
        errors=failures.errors,
        fixed_errors=failures.fixed_errors,
        single_errors=failures.single_errors,
        unchecked_errors=failures.unchecked_errors,
        errors_by_push=failures.errors_by_push,
        artifacts=artifacts,
        rerun_by=rerun_deadline(judged, now),
        failures=failures.groups,
        ignored_failures=sorted(name for name in failed if matches_any(name, options.ignore_jobs)),
    )
    return replace(report, findings=list_findings(report))


def _without_flaky_timeouts(run: Run, failures: Sequence[FailureGroup]) -> Run:
    """Their durations say no more about the change than those of other failed jobs do."""
    flaky = {job.execution for group in failures if group.kind == "flaky" for job in group.jobs if job.timed_out}
    jobs = [replace(job, conclusion="failure", annotations=()) if job.execution in flaky else job for job in run.jobs]
    return replace(run, jobs=jobs)


def _without_ignored_artifacts(run: Run, options: Options) -> Run:
    if not options.ignore_artifacts:
        return run
    return replace(run, artifacts=[one for one in run.artifacts if not matches_any(one.name, options.ignore_artifacts)])


def _without_ignored_jobs(runs: Iterable[Run], options: Options) -> list[Run]:
    if not options.ignore_jobs:
        return list(runs)
    return [
        replace(run, jobs=[job for job in run.jobs if not matches_any(job.name, options.ignore_jobs)]) for run in runs
    ]
