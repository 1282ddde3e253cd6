"""What the bot concluded about pull requests, and why it spoke or was silent."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.analysis.job_verdicts import JobVerdict
from bot.model.identity import JobKey, normalise_labels
from bot.model.period import Period
from bot.model.result import Overview
from bot.model.usage import (
    FAILED,
    Selection,
)
from bot.render.figures import date_and_time, duration, signed_duration, size
from bot.render.text import join_with_and, join_with_dots, pluralise
from bot.services.evaluation import load_overview
from bot.store import pulls, shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.repositories import StoredRepository
from bot.web.api import pulls as api
from bot.web.api.pulls import ArtifactEntry, ErrorEntry, PullEvaluation, WorkflowEntry
from bot.web.dashboard import store
from bot.web.dashboard.layout import Block, Figure, Figures, Link, Location, Notice, Page
from bot.web.dashboard.pages.findings import ListedShift, describe_shift, tabulate_shifts
from bot.web.dashboard.pages.usage import describe_period
from bot.web.dashboard.tables import (
    Cell,
    Column,
    Gauge,
    Table,
    Tone,
    change_cell,
    count_cell,
    day_cell,
    duration_cell,
    time_cell,
)

# In the order in which jobs are listed.
VERDICT_TONES: dict[str, Tone] = {
    "slower": "bad",
    "failed": "bad",
    "accepted": "",
    "added": "",
    "above": "",
    "faster": "good",
    "unjudged": "",
    "usual": "muted",
}
# A reason that is not here, such as one that a newer replica stored, is shown as it stands.
REASONS = {
    "job-slower": "past its threshold",
    "step-slower": "one of its steps is slower",
    "group-slower": "slower together with other jobs",
    "timed-out": "it timed out",
    "inherited": "as slow without this change",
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
NOT_EVALUATED = (
    "The bot has no verdicts on this pull request: it was merged before the bot evaluated it, "
    "or they are past the retention."
)
GAUGE_MARGIN = 0.06


@dataclass(frozen=True, slots=True)
class PullDetails:
    number: int
    evaluation: PullEvaluation | None  # a merge can be blamed for a shift without ever having been evaluated
    series: Mapping[JobKey, int]  # of the jobs that have a page
    shifts: Sequence[ListedShift]  # those that its merge is blamed for


def list_pulls(connection: Connection, repository: StoredRepository, selection: Selection) -> list[PullEvaluation]:
    """Those that were evaluated last."""
    return [
        # Why the bot was silent is known without the results, which are costly to load.
        api.describe_pull(
            pull,
            Overview(head=pull.head, results=())
            if pull.silent_because
            else load_overview(connection, repository.scope, pull),
        )
        for pull in pulls.evaluated_since(connection, repository.scope, selection.period.start)
    ]


def describe_pull(connection: Connection, repository: StoredRepository, number: int) -> PullDetails | None:
    pull = pulls.get(connection, repository.scope, number)
    evaluation = api.describe_pull(pull, load_overview(connection, repository.scope, pull)) if pull else None
    blamed = shifts.blamed_on(connection, repository.scope, number)
    if not (evaluation or blamed):
        return None
    keys = {
        JobKey(workflow.workflow_id, job.name, normalise_labels(job.labels))
        for workflow in (evaluation.workflows if evaluation else ())
        for job in workflow.jobs
    }
    ids = {key: series_id(key) for key in keys}
    stored = store.find_series(connection, repository.scope, list(ids.values()))
    return PullDetails(
        number,
        evaluation,
        series={key: id for key, id in ids.items() if id in stored},
        shifts=[describe_shift(repository, shift) for shift in blamed],
    )


def build_pulls_page(evaluations: Sequence[PullEvaluation], period: Period, at: Location) -> Page:
    columns: list[Column[PullEvaluation]] = [
        Column("Pull request", lambda one: Cell(f"#{one.number}", one.number, at.pull_url(one.number)), "label"),
        Column("Why the bot spoke or was silent", _explanation_cell, "text"),
        Column("Evaluated", lambda one: time_cell(one.evaluated), on_phone=False),
    ]
    if_empty = "None in this period. A pull request appears here once one of its runs has finished."
    table = Table("pulls", "Most recently evaluated", columns, evaluations, if_empty, visible_rows=30)
    return Page("Pull requests", [table], describe_period(period), has_branch=False)


def _explain(evaluation: PullEvaluation) -> str:
    return re.sub("`(.*?)`", r"“\1”", evaluation.explanation)


def _explanation_cell(evaluation: PullEvaluation) -> Cell:
    return Cell(_explain(evaluation), tone="muted" if evaluation.silent_because else "")


def build_pull_page(details: PullDetails, repository_url: str, at: Location) -> Page:
    evaluation, title = details.evaluation, f"Pull request #{details.number}"
    link = Link("Open on GitHub", f"{repository_url}/pull/{details.number}")
    blocks: list[Block] = [Notice(_explain(evaluation) if evaluation else NOT_EVALUATED, is_verdict=True)]
    if details.shifts:
        blocks.append(tabulate_shifts("Slower since it merged", details.shifts, at))
    if not evaluation:
        return Page(title, blocks, "merged", link, has_period=False)
    if evaluation.workflows:
        blocks.append(_count_verdicts(evaluation))
    for workflow in evaluation.workflows:
        if workflow.incomplete:
            parts = join_with_and(workflow.incomplete, str)
            blocks.append(
                Notice(f"GitHub did not give all {parts} of {workflow.workflow}, so findings may be missing.")
            )
        tables = _tabulate_jobs(workflow, details.series, at), _tabulate_errors(workflow), _tabulate_artifacts(workflow)
        blocks += [table for table in tables if table.items]
    subtitle = join_with_dots((evaluation.head or "")[:7], f"evaluated {date_and_time(evaluation.evaluated)}")
    return Page(title, blocks, subtitle, link, has_period=False)


def _name_verdict(job: JobVerdict) -> str:
    return "failed" if job.verdict == "unjudged" and job.conclusion in FAILED else job.verdict


def _count_verdicts(evaluation: PullEvaluation) -> Figures:
    counts = Counter(_name_verdict(job) for workflow in evaluation.workflows for job in workflow.jobs)
    labels = {"slower": "Slower", "failed": "Failed", "above": "Above the usual range", "unjudged": "Not judged"}
    figures = [Figure(label, f"{counts[verdict]:,}") for verdict, label in labels.items()]
    return Figures([Figure("Jobs", f"{counts.total():,}"), *figures])


def _tabulate_jobs(workflow: WorkflowEntry, series: Mapping[JobKey, int], at: Location) -> Table[JobVerdict]:
    def name(job: JobVerdict) -> Cell:
        id = series.get(JobKey(workflow.workflow_id, job.name, normalise_labels(job.labels)))
        return Cell(job.name, url=at.job_url(id) if id else job.url)

    def rank(job: JobVerdict) -> tuple[int, float]:
        return list(VERDICT_TONES).index(_name_verdict(job)), (job.usual_seconds or 0) - job.seconds

    columns: list[Column[JobVerdict]] = [
        Column("Job", name, "text"),
        Column("Verdict", lambda job: Cell(_name_verdict(job), tone=VERDICT_TONES[_name_verdict(job)]), "label"),
        Column("Took", lambda job: Cell(duration(job.seconds), job.seconds, job.url), unit="seconds"),
        Column("Change", _change_cell, unit="%", on_phone=False),
        Column("Usual range", _usual_range_cell, on_phone=False),
        Column("Threshold", lambda job: duration_cell(job.threshold_seconds), unit="seconds"),
        Column("Reason", _reason_cell, "detail"),
    ]
    note = (
        f"Compared with {pluralise(workflow.baseline_runs, 'run')} of {workflow.baseline} and "
        f"{pluralise(workflow.other_pull_runs, 'other pull request')}. The band is the usual range, and the red line "
        "the threshold, from which its total alone is a finding. "
        "Below that, a slower step or several slower jobs can be one."
    )
    jobs = sorted(workflow.jobs, key=rank)
    return Table(
        f"jobs-{workflow.workflow_id}", f"{workflow.workflow}: jobs", columns, jobs, note=note, visible_rows=15
    )


def _reason_cell(job: JobVerdict) -> Cell:
    step = job.step and f"“{job.step}” {signed_duration(job.step_change_seconds or 0)}"
    return Cell(join_with_dots(REASONS.get(job.reason, job.reason), step or ""), tone="muted")


def _change_cell(job: JobVerdict) -> Cell:
    """Its colour follows the verdict, since a large change in a noisy job is no finding."""
    return replace(change_cell(job.seconds, job.usual_seconds), tone=VERDICT_TONES[_name_verdict(job)])


def _usual_range_cell(job: JobVerdict) -> Cell:
    if not job.usual_range:
        return Cell()
    low, high = job.usual_range
    first, last = min(low, job.seconds), max(high, job.seconds, job.threshold_seconds or 0)

    def place(seconds: float) -> float:
        return GAUGE_MARGIN + (1 - 2 * GAUGE_MARGIN) * (seconds - first) / (last - first or 1)

    gauge = Gauge(place(job.seconds), place(low), place(high), job.threshold_seconds and place(job.threshold_seconds))
    return Cell(f"{duration(low)} – {duration(high)}", low, full_text=f"{low:.0f} to {high:.0f} seconds", gauge=gauge)


def _tabulate_errors(workflow: WorkflowEntry) -> Table[ErrorEntry]:
    columns: list[Column[ErrorEntry]] = [
        Column("Error", lambda error: Cell(error.message, is_code=True), "detail"),
        Column("Origin", lambda error: Cell(error.origin + (", accepted" if error.accepted else "")), "label"),
        Column("Jobs", lambda error: count_cell(error.jobs)),
    ]
    return Table(f"errors-{workflow.workflow_id}", f"{workflow.workflow}: repeated errors", columns, workflow.errors)


def _tabulate_artifacts(workflow: WorkflowEntry) -> Table[ArtifactEntry]:
    def size_cell(octets: int | None) -> Cell:
        return Cell() if octets is None else Cell(size(octets), octets)

    def problem(artifact: ArtifactEntry) -> Cell:
        text = "expired since" if artifact.problem == "lapsed" else artifact.problem or ""
        return Cell(f"{text}, accepted") if artifact.accepted else Cell(text, tone="bad")

    columns: list[Column[ArtifactEntry]] = [
        Column("Artifact", lambda artifact: Cell(artifact.name), "text"),
        Column("Problem", problem, "label"),
        Column("Size", lambda artifact: size_cell(artifact.size), unit="bytes"),
        Column("Usually", lambda artifact: size_cell(artifact.usual_size), unit="bytes", on_phone=False),
        Column("Expires", lambda artifact: day_cell(artifact.expires)),
        Column(
            "Digest", lambda artifact: Cell(artifact.digest or "", is_code=True, tone="muted"), "text", on_phone=False
        ),
    ]
    artifacts = sorted(workflow.artifacts, key=lambda artifact: not artifact.problem)
    return Table(f"artifacts-{workflow.workflow_id}", f"{workflow.workflow}: artifacts", columns, artifacts)
