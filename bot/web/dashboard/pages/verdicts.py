"""A run's jobs, each against its usual range and threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.analysis.job_verdicts import JobVerdict, list_job_verdicts
from bot.model.identity import JobKey, normalise_labels
from bot.model.result import Result
from bot.model.usage import FAILED
from bot.render.figures import duration, signed_duration
from bot.render.provenance import workflow_name
from bot.render.text import join_with_dots, pluralise
from bot.web.dashboard.layout import Location
from bot.web.dashboard.tables import Cell, Column, Gauge, Table, Tone, change_cell, duration_cell

# In the order in which jobs are listed.
VERDICT_TONES: dict[str, Tone] = {
    "failed": "bad",
    "slower": "bad",
    "accepted": "",
    "added": "",
    "above": "",
    "faster": "good",
    "unjudged": "",
    "usual": "muted",
}
# A reason that is not here, such as a job's conclusion, is shown as it stands.
REASONS = {
    "job-slower": "past its threshold",
    "step-slower": "one of its steps is slower",
    "group-slower": "slower together with other jobs",
    "timed-out": "it timed out",
    "inherited": "as slow without this change",
    "slow-elsewhere": "as slow in other runs at the time",
    "cache-miss": "a cache was cold",
    "above-range": "above its usual range, but no finding",
    "faster": "below its usual range",
    "usual": "",
    "too-few-runs": "too few earlier runs",
    "new-job": "no earlier run has it",
    "ambiguous-name": "another job has its name and runner",
    "resharded": "its shards were divided anew",
    "work-skipped": "it skipped its usual work",
    "failed-new": "a new failure",
    "failed-inherited": "fails without this change too",
    "failed-flaky": "re-runs have cured this before",
    "run-without-result": "the run came to no result",
}
GAUGE_MARGIN = 0.06


def key_of(result: Result, name: str, labels: Sequence[str]) -> JobKey:
    return JobKey(result.run.workflow_id, name, normalise_labels(labels))


def tabulate_verdicts(result: Result, series: Mapping[JobKey, int], at: Location) -> Table[JobVerdict]:
    """`series` holds the jobs that have a page."""
    gates = {job.url for group in result.failures for job in group.gates}

    def name(job: JobVerdict) -> Cell:
        id = series.get(key_of(result, job.name, job.labels))
        return Cell(job.name, url=at.job_url(id) if id else job.url)

    def reason(job: JobVerdict) -> Cell:
        why = "failed only because other jobs did" if job.url in gates else REASONS.get(job.reason, job.reason)
        step = job.step and f"“{job.step}” {signed_duration(job.step_change_seconds or 0)}"
        return Cell(join_with_dots(why, step or ""), tone="muted")

    def rank(job: JobVerdict) -> tuple[int, float]:
        return list(VERDICT_TONES).index(_name_verdict(job)), (job.usual_seconds or 0) - job.seconds

    columns: list[Column[JobVerdict]] = [
        Column("Job", name, "text"),
        Column("Verdict", lambda job: Cell(_name_verdict(job), tone=VERDICT_TONES[_name_verdict(job)]), "label"),
        Column("Took", lambda job: Cell(duration(job.seconds), job.seconds, job.url), unit="seconds"),
        Column("Change", _change_cell, unit="%", on_phone=False),
        Column("Usual range", _usual_range_cell, on_phone=False),
        Column("Threshold", _threshold_cell, unit="seconds"),
        Column("Threshold's step", _threshold_step_cell, only_in_csv=True),
        Column("Reason", reason, "detail"),
    ]
    note = (
        f"Compared with {pluralise(len(result.baseline), 'run')} of {result.source.name} and "
        f"{pluralise(len(result.others), 'other pull request')}. The band is the usual range, and the red line "
        "the threshold that the job would reach first: its total's, or a step's. "
        "Below it, several slower jobs together can still be a finding."
    )
    jobs, title = sorted(list_job_verdicts(result), key=rank), f"{workflow_name(result.run)}: jobs"
    return Table(f"jobs-{result.run.workflow_id}", title, columns, jobs, note=note, visible_rows=15)


def _name_verdict(job: JobVerdict) -> str:
    return "failed" if job.conclusion in FAILED else job.verdict


def _change_cell(job: JobVerdict) -> Cell:
    """Its colour follows the verdict, since a large change in a noisy job is no finding."""
    return replace(change_cell(job.seconds, job.usual_seconds), tone=VERDICT_TONES[_name_verdict(job)])


def _threshold_cell(job: JobVerdict) -> Cell:
    if not (first := job.first_threshold):
        return duration_cell(job.threshold_seconds)
    return replace(duration_cell(first.slower_from), remark=f"for “{first.step}”" if first.step else "")


def _threshold_step_cell(job: JobVerdict) -> Cell:
    return Cell((job.first_threshold.step or "") if job.first_threshold else "")


def _usual_range_cell(job: JobVerdict) -> Cell:
    if not job.usual_range:
        return Cell()
    (low, high), nearest = job.usual_range, job.first_threshold
    # A step's threshold is drawn at the total that the job would have with it.
    threshold = job.seconds - nearest.now + nearest.slower_from if nearest else job.threshold_seconds
    first, last = min(low, job.seconds, threshold or low), max(high, job.seconds, threshold or 0)

    def place(seconds: float) -> float:
        return GAUGE_MARGIN + (1 - 2 * GAUGE_MARGIN) * (seconds - first) / (last - first or 1)

    gauge = Gauge(place(job.seconds), place(low), place(high), threshold and place(threshold))
    return Cell(f"{duration(low)} – {duration(high)}", low, full_text=f"{low:.0f} to {high:.0f} seconds", gauge=gauge)
