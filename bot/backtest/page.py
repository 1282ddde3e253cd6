"""A backtest as one web page that loads nothing else."""

from datetime import datetime

from markupsafe import escape

from bot.backtest.markdown import BacktestView, name_workflow, render_details, render_overview
from bot.backtest.summary import JobProfile, ReplayedRun, ReplayedShift, WorkflowProfile
from bot.render.figures import percent_change, signed_duration
from bot.render.html import render_markdown, render_template
from bot.render.html.charts import Chart, RunPoint, ShiftMark, chart_runs

JOB_CHARTS = 4  # for each workflow: the jobs that shifted or were flagged most often, then the longest


def render_backtest_page(view: BacktestView) -> str:
    span = view.backtest.period
    return render_template(
        "backtest.html",
        standalone=True,
        title=f"Backtest of {view.repository}",
        overview=render_markdown(render_overview(view)),
        details=render_markdown(render_details(view)),
        settings_file=escape(view.suggestion.file),  # escaped here, so that it keeps its lines
        workflows=[
            (_chart_workflow(workflow, span), [_chart_job(job, workflow, span) for job in _choose_jobs(workflow)])
            for workflow in view.backtest.workflows
        ],
    )


def _choose_jobs(workflow: WorkflowProfile) -> list[JobProfile]:
    shifted = {max(found.shift.jobs, key=lambda job: abs(job.after - job.before)).key for found in workflow.shifts}
    return sorted(workflow.jobs, key=lambda job: (job.key not in shifted, -job.flagged_pulls))[:JOB_CHARTS]


def _mark_shift(found: ReplayedShift, label: str, *, slower: bool) -> ShiftMark:
    return ShiftMark(time=found.began, label=label, url=found.candidates[-1].url, slower=slower)


def _chart_workflow(workflow: WorkflowProfile, span: tuple[datetime, datetime]) -> Chart:
    points, usual_ranges = [], []
    for run in sorted(workflow.runs, key=lambda run: run.result.run.started):
        result, seconds = run.result, run.result.timing.runner_time.now
        points.append(_point(run, seconds, result.run.url, flagged=result.has_findings))
        judged = [(timing.job.seconds, *timing.usual_range) for timing in result.timing.jobs if timing.usual_range]
        if judged and result.run.conclusion == "success":
            taken, low, high = map(sum, zip(*judged, strict=True))
            unjudged = seconds - taken  # jobs without a verdict count as they came
            usual_ranges.append((result.run.started, (unjudged + low, unjudged + high)))
    shifts = [_mark_shift(one, signed_duration(one.shift.extra), slower=one.shift.slower) for one in workflow.shifts]
    note = "Runner time of the whole run. Its range is the sum of the jobs' ranges; the verdicts are on jobs."
    return chart_runs(
        name_workflow(workflow), points, span, usual_ranges=usual_ranges, shifts=shifts, note=note, is_tall=True
    )


def _chart_job(job: JobProfile, workflow: WorkflowProfile, span: tuple[datetime, datetime]) -> Chart:
    executions = sorted(job.executions, key=lambda execution: execution[0].result.run.started)
    timings = [(run.result.run.started, timing) for run, timing in executions]
    return chart_runs(
        job.timing.job.name,
        [_point(run, one.job.seconds, one.job.url, flagged=one.level == "slower") for run, one in executions],
        span,
        usual_ranges=[(time, timing.usual_range) for time, timing in timings if timing.usual_range],
        thresholds=[(time, timing.slower_from) for time, timing in timings if timing.slower_from],
        shifts=[
            _mark_shift(found, percent_change(moved.after, moved.before), slower=moved.after > moved.before)
            for found in workflow.shifts
            for moved in found.shift.jobs
            if moved.key == job.key
        ],
    )


def _point(run: ReplayedRun, seconds: float, url: str, *, flagged: bool) -> RunPoint:
    return RunPoint(
        time=run.result.run.started,
        seconds=seconds,
        kind="branch" if not run.pull else "flagged" if flagged else "pull request",
        url=url,
        label=f"#{run.pull}" if run.pull else run.result.run.branch,
    )
