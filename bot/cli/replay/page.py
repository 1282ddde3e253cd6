"""A replay as one web page that loads nothing else."""

from collections.abc import Sequence
from html import escape

from markdown_it import MarkdownIt

from bot.cli.replay import charts
from bot.cli.replay.charts import Period, Point, chart
from bot.cli.replay.judging import Outcome
from bot.cli.replay.tally import JobProfile, ReplaySummary, WorkflowProfile, identity
from bot.render.text import html_code, plain

JOB_CHARTS = 4  # for each workflow: the jobs flagged most often, then the longest
WHOLE_WIDTH, HALF_WIDTH = 10, 4.9  # inches

STYLE = f"""
body {{ font: 15px/1.5 system-ui, sans-serif; color: #1f2328; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }}
h3 {{ margin: 2rem 0 .5rem }}
body > h3:first-child {{ font-size: 1.6rem }}
a {{ color: {charts.BRANCH}; text-decoration: none }}
code {{ font-size: .9em; overflow-wrap: anywhere }}
pre {{ background: #f6f8fa; padding: 1rem; overflow-x: auto }}
table {{ margin: 1rem 0; border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ padding: .3rem 1.5rem .3rem 0; border-bottom: 1px solid #d1d9e0; vertical-align: top }}
th, [style*="align:right"] {{ white-space: nowrap }}
figure {{ margin: .5rem 0 }}
figcaption, .legend {{ color: {charts.INK} }}
.legend span {{ margin-right: 1.2rem; white-space: nowrap }}
.jobs {{ display: grid; grid-template-columns: repeat(2, 1fr); column-gap: 1.5rem; align-items: end }}
svg {{ width: 100%; height: auto }}
svg text {{ font-family: inherit !important }}
"""
WHOLE_RUN = "Runner time of the whole run. Its range is the sum of the jobs' ranges; the verdicts are on jobs."
LEGEND = (
    ("●", charts.BRANCH, "default branch"),
    ("●", charts.PULL, "pull request"),
    ("◆", charts.FLAGGED, "flagged (links to the run)"),
    ("█", charts.RANGE, "usual range"),
    ("╌", charts.FLAGGED, "slower from here"),
)


def page(repository: str, overview: str, details: str, settings_file: str, replayed: ReplaySummary) -> str:
    markdown = MarkdownIt("js-default")  # which lets no HTML through
    parts = [
        "<!doctype html>",
        '<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>ci-compare backtest of {escape(plain(repository))}</title><style>{STYLE}</style><body>",
        markdown.render(overview),
        *(_workflow(workflow, replayed.period) for workflow in replayed.workflows),
        markdown.render(details),
        f"<pre>{escape(settings_file)}</pre>",
        "</body></html>\n",
    ]
    return "\n".join(parts)


def _workflow(workflow: WorkflowProfile, period: Period) -> str:
    legend = (f'<span><b style="color: {colour}">{sign}</b> {meaning}</span>' for sign, colour, meaning in LEGEND)
    jobs = sorted(workflow.jobs, key=lambda job: -job.flagged_in)[:JOB_CHARTS]
    whole = _figure(WHOLE_RUN, chart(list(map(_run_point, workflow.runs)), period, width=WHOLE_WIDTH))
    parts = (
        _figure(html_code(job.name), chart(_job_points(job, workflow.runs), period, width=HALF_WIDTH)) for job in jobs
    )
    return (
        f"<h3>History of {html_code(workflow.name)}</h3>"
        f'<p class="legend">{" ".join(legend)}</p>{whole}<div class="jobs">{"".join(parts)}</div>'
    )


def _job_points(job: JobProfile, runs: Sequence[Outcome]) -> list[Point]:
    return [
        Point(
            time=outcome.report.run.started,
            seconds=timing.job.seconds,
            usual_range=timing.usual_range,
            slower_from=timing.slower_from,
            pull=outcome.pull,
            flagged=bool(outcome.pull) and timing.level == "slower",
            url=timing.job.url,
        )
        for outcome in runs
        for timing in outcome.report.timing.jobs
        if identity(timing.job) == identity(job.timing.job)
    ]


def _run_point(outcome: Outcome) -> Point:
    report = outcome.report
    seconds = report.timing.runner_time.now
    judged = [(timing.job.seconds, *timing.usual_range) for timing in report.timing.jobs if timing.usual_range]
    usual_range = None
    if judged and report.run.conclusion == "success":
        taken, low, high = map(sum, zip(*judged, strict=True))
        usual_range = (seconds - taken + low, seconds - taken + high)  # jobs without a verdict count as they came
    return Point(
        time=report.run.started,
        seconds=seconds,
        usual_range=usual_range,
        pull=outcome.pull,
        flagged=bool(outcome.pull) and report.has_findings,
        url=report.run.url,
    )


def _figure(caption: str, svg: str) -> str:
    return f"<figure><figcaption>{caption}</figcaption>{svg}</figure>"
