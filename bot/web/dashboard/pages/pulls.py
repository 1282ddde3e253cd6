"""What the bot concluded about pull requests, and why it spoke or was silent.

Findings and notes are in the comment's own words, so that the two cannot disagree. Tables add what it has no room for.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bot.analysis.failures.causes import find_failed_step
from bot.analysis.overview import count_judged_jobs, failed_without_jobs
from bot.analysis.schedule import Schedule
from bot.analysis.waits import select_waited_for
from bot.model.artifacts import ArtifactState
from bot.model.branch_shift import BranchShift
from bot.model.failures import FailureGroup
from bot.model.finding import Finding
from bot.model.identity import JobKey
from bot.model.period import Period
from bot.model.result import Overview, Result
from bot.model.run import Job
from bot.model.timing import Change
from bot.model.usage import Selection
from bot.render.after_merge import after_merge_notice
from bot.render.artifacts import by_urgency
from bot.render.failures import describe_evidence, failed_step_url
from bot.render.figures import date_and_time, duration, size
from bot.render.findings import show_kinds, told_once
from bot.render.headline import explain, headline
from bot.render.html.labels import name_jobs
from bot.render.notes import WITHOUT_RESULT, notes, settings_problems
from bot.render.provenance import workflow_name
from bot.render.text import join_with_dots, paragraphs, pluralise
from bot.services.evaluation import load_overview
from bot.store import pulls, shifts
from bot.store.database import Connection
from bot.store.history import series_id
from bot.store.pulls import PullState
from bot.store.repositories import StoredRepository
from bot.web.dashboard import store
from bot.web.dashboard.charts import TimelineBar, chart_explanation, chart_timeline
from bot.web.dashboard.layout import Block, Link, Location, Page, Prose
from bot.web.dashboard.pages.shifts import ListedShift, describe_shift, tabulate_shifts
from bot.web.dashboard.pages.usage import describe_period
from bot.web.dashboard.pages.verdicts import key_of, tabulate_verdicts
from bot.web.dashboard.tables import Cell, Column, Table, count_cell, day_cell, time_cell

NOT_EVALUATED = (
    "The bot has no verdicts on this pull request: it was merged before the bot evaluated it, "
    "or they are past the retention."
)
GROUP_NOTE = "The figures of a row with several jobs are their mean. The tables below have each job's own."
STATES = WITHOUT_RESULT | {"success": "succeeded", "failure": "failed", "timed_out": "timed out"}
MOST_CHARTS, MOST_OTHER_WORKFLOWS = 3, 5
MOST_FINDINGS = 300  # of a kind

ListedPull = tuple[PullState, str]  # with why the bot spoke or was silent


@dataclass(frozen=True, slots=True)
class PullDetails:
    number: int
    pull: PullState | None  # a merge can be blamed for a shift without ever having been evaluated
    overview: Overview
    series: Mapping[JobKey, int]  # of the jobs that have a page
    shifts: Sequence[ListedShift]  # those that its merge is blamed for


@dataclass(frozen=True, slots=True)
class FailureRow:
    finding: Finding[FailureGroup]
    jobs: Sequence[Job]
    is_gate: bool = False


def list_pulls(connection: Connection, repository: StoredRepository, selection: Selection) -> list[ListedPull]:
    """Those that were evaluated last."""

    def why(pull: PullState) -> str:
        if pull.silent_because:  # which needs no results, and they are costly to load
            return explain(Overview(head=pull.head, results=()), pull.silent_because)
        return explain(load_overview(connection, repository.scope, pull), None)

    return [(pull, why(pull)) for pull in pulls.evaluated_since(connection, repository.scope, selection.period.start)]


def describe_pull(connection: Connection, repository: StoredRepository, number: int) -> PullDetails | None:
    scope = repository.scope
    pull, blamed = pulls.get(connection, scope, number), shifts.blamed_on(connection, scope, number)
    if not (pull or blamed):
        return None
    overview = load_overview(connection, scope, pull) if pull else Overview(head="", results=())
    keys = {key_of(result, job.name, job.labels) for result in overview.on_head for job in result.run.jobs}
    ids = {key: series_id(key) for key in keys}
    stored = store.find_series(connection, scope, list(ids.values()))
    return PullDetails(
        number,
        pull,
        overview,
        series={key: id for key, id in ids.items() if id in stored},
        shifts=[describe_shift(repository, shift) for shift in blamed],
    )


def build_pulls_page(listed: Sequence[ListedPull], period: Period, at: Location) -> Page:
    def number(pull: PullState) -> Cell:
        return Cell(f"#{pull.number}", pull.number, at.pull_url(pull.number))

    def why(pull: PullState, explanation: str) -> Cell:
        return Cell(explanation, tone="muted" if pull.silent_because else "", is_markdown=True)

    columns: list[Column[ListedPull]] = [
        Column("Pull request", lambda row: number(row[0]), "label"),
        Column("Title", lambda row: Cell(row[0].title, url=at.pull_url(row[0].number)), "text"),
        Column("Author", lambda row: Cell(row[0].author, tone="muted"), "label"),
        Column("Why the bot spoke or was silent", lambda row: why(*row), "detail"),
        Column("Evaluated", lambda row: time_cell(row[0].evaluated or row[0].touched), on_phone=False),
    ]
    if_empty = "None in this period. A pull request appears here once one of its runs has finished."
    note = f"These are the latest {len(listed)}. Any other is at …/pulls/NUMBER." * (len(listed) >= pulls.MAX_LISTED)
    table = Table("pulls", "Most recently evaluated", columns, listed, if_empty, note, visible_rows=30)
    return Page("Pull requests", [table], describe_period(period), has_branch=False)


def build_pull_page(details: PullDetails, repository_url: str, at: Location) -> Page:
    pull, overview, number = details.pull, details.overview, details.number
    link = Link("Open on GitHub", f"{repository_url}/pull/{number}")
    title = f"#{number} {pull.title}" if pull and pull.title else f"Pull request #{number}"
    blamed = [tabulate_shifts("Slower since it merged", details.shifts, at)] if details.shifts else []
    if not pull:
        return Page(title, [Prose("verdict", NOT_EVALUATED), *blamed], "merged", link, has_period=False)

    blocks: list[Block] = [Prose("verdict", _sum_up(pull, overview)), *blamed]
    if (failures := _tabulate_failures(overview)).items:
        blocks.append(failures)
    if findings := _show_other_findings(overview):
        blocks.append(Prose("findings", findings))
    slowdowns: list[Change | BranchShift] = [
        one for one in overview.after_merge if isinstance(one, BranchShift) and one.pull
    ]
    slowdowns += [finding.evidence for finding in overview.findings if finding.kind == "slowdown"]
    blocks += [chart_explanation(one.explanation) for one in slowdowns if one.explanation][:MOST_CHARTS]
    blocks += _chart_wait(overview)
    tables: list[Table[Any]] = [_tabulate_runs(overview)]
    for result in overview.on_head:
        tables += [tabulate_verdicts(result, details.series, at), _tabulate_artifacts(result)]
    evaluated = f"evaluated {date_and_time(pull.evaluated or pull.touched)}"
    subtitle = join_with_dots(pull.author and f"by {pull.author}", pull.head[:7], evaluated)
    return Page(title, [*blocks, *(table for table in tables if table.items)], subtitle, link, has_period=False)


def _chart_wait(overview: Overview) -> list[Block]:
    """The critical path job by job, and each other workflow as one bar."""
    schedules = select_waited_for(one for result in overview.on_head if (one := Schedule(result.run)).spans)
    if not schedules:
        return []
    push, (*sooner, last) = schedules[0].start, sorted(schedules, key=lambda one: one.end)
    bars = [
        TimelineBar(one.job.name if one.job else "(no job)", one.start - push, one.queued, one.running, url)
        for one in last.find_critical_path(push)
        for url in [one.job.url if one.job else last.run.url]
    ]
    bars += [
        TimelineBar(one.run.workflow, one.start - push, 0, one.end - one.start, one.run.url, is_critical=False)
        for one in sooner[::-1][:MOST_OTHER_WORKFLOWS]
    ]
    note = f"The jobs of {last.run.workflow} that decided it. Workflows that are still running are not in it."
    return [chart_timeline(f"What this commit waited for: {duration(last.end - push)}", bars, note)]


def _sum_up(pull: PullState, overview: Overview) -> str:
    return paragraphs(
        f"### {headline(overview)}" if overview.head else "",
        explain(overview, pull.silent_because),
        after_merge_notice(overview),
        notes(overview),
        settings_problems(overview.caveats.problems),
    )


def _show_other_findings(overview: Overview) -> str:
    found = [finding for finding in told_once(overview.findings) if finding.kind != "failure"]
    groups = {
        "Findings": [finding for finding in found if finding.is_open],
        "Not from this pull request": [finding for finding in found if finding.owner != "author"],
        "Accepted": [finding for finding in found if finding.accepted],
    }
    shown = {
        title: show_kinds(own, overview, MOST_FINDINGS, advise=title == "Findings") for title, own in groups.items()
    }
    has_groups = any(finding.kind == "slowdown" and len(finding.evidence.jobs) > 1 for finding in found)
    return paragraphs(*(f"## {title}\n\n{text}" for title, text in shown.items() if text), GROUP_NOTE * has_groups)


def _tabulate_failures(overview: Overview) -> Table[FailureRow]:
    def kind(row: FailureRow) -> Cell:
        return Cell(row.finding.evidence.kind, tone="bad" if row.finding.is_open and not row.is_gate else "muted")

    def example(row: FailureRow) -> Job:
        return row.jobs[0] if row.is_gate else row.finding.evidence.example

    def jobs(row: FailureRow) -> Cell:
        names, run = [job.name for job in row.jobs], row.finding.run
        workflow = workflow_name(run) if run and len(overview.judged) > 1 else ""
        return Cell(name_jobs(names), url=failed_step_url(example(row)), full_text="; ".join(names), remark=workflow)

    def step(row: FailureRow) -> Cell:
        failed = find_failed_step(example(row))
        return Cell(failed.name if failed else "")

    def cause(row: FailureRow) -> Cell:
        group = row.finding.evidence
        if row.is_gate:
            return Cell("failed only because other jobs did", tone="muted")
        lines = ["timed out"] * group.example.timed_out + list(group.lines)
        if not (group.message or group.example.timed_out):
            return Cell("its log names no cause" if group.example.cause else "unknown", tone="muted")
        inferred = f"inferred for {pluralise(len(group.inferred_jobs), 'job')}" if group.inferred_jobs else ""
        return Cell("\n".join(lines or [group.message]), is_code=True, remark=inferred)

    def evidence(row: FailureRow) -> Cell:
        text = "" if row.is_gate else describe_evidence(row.finding.evidence, row.finding.source)
        return Cell(text, tone="muted", is_markdown=True)

    found = [finding for finding in overview.findings if finding.kind == "failure"]
    rows = []
    for finding in sorted(found, key=lambda finding: (not finding.is_open, -finding.size)):
        rows.append(FailureRow(finding, finding.evidence.jobs))
        if finding.evidence.gates:
            rows.append(FailureRow(finding, finding.evidence.gates, is_gate=True))
    columns: list[Column[FailureRow]] = [
        Column("Kind", kind, "label"),
        Column("Jobs", jobs, "text"),
        Column("Step", step, "text"),
        Column("Cause", cause, "detail"),
        Column("Evidence", evidence, "detail"),
    ]
    return Table("failures", "Failures", columns, rows)


def _tabulate_runs(overview: Overview) -> Table[Result]:
    def state(result: Result) -> Cell:
        run = result.run
        if run.sha != overview.head:
            return Cell("pending", tone="muted", remark=f"this run is of the earlier commit {run.sha[:7]}")
        if failed_without_jobs(result):
            return Cell("failed before any job ran", tone="bad")
        conclusion = "timed_out" if run.conclusion == "cancelled" and run.has_result else run.conclusion
        return Cell(
            STATES.get(conclusion, conclusion), tone="bad" if run.has_result and conclusion != "success" else ""
        )

    columns: list[Column[Result]] = [
        Column("Workflow", lambda result: Cell(workflow_name(result.run), url=result.run.url), "text"),
        Column("Run", lambda result: Cell(str(result.run.number), result.run.number, result.run.url)),
        Column("State", state, "text"),
        Column("Attempt", lambda result: count_cell(result.run.result_attempt), on_phone=False),
        Column("Jobs", lambda result: count_cell(len(result.run.unskipped_jobs))),
        Column("Compared", lambda result: count_cell(count_judged_jobs(result)), on_phone=False),
    ]
    return Table("runs", "Runs", columns, overview.results)


def _tabulate_artifacts(result: Result) -> Table[ArtifactState]:
    accepted = [finding.evidence for finding in result.findings if finding.accepted]

    def size_cell(octets: int | None) -> Cell:
        return Cell() if octets is None else Cell(size(octets), octets)

    def problem(state: ArtifactState) -> Cell:
        if not state.problem:
            change = "absent" if state.absent else "new" if state.new else ""
            return Cell(join_with_dots(change, "not judged" if state.doubt else ""), tone="muted")
        text = "expired since" if state.problem == "lapsed" else state.problem
        return Cell(f"{text}, accepted") if state in accepted else Cell(text, tone="bad")

    def digest(state: ArtifactState) -> Cell:
        return Cell("" if state.absent else state.artifact.digest or "", is_code=True, tone="muted")

    columns: list[Column[ArtifactState]] = [
        Column("Artifact", lambda state: Cell(state.artifact.name), "text"),
        Column("Problem", problem, "label"),
        Column("Size", lambda state: size_cell(None if state.absent else state.artifact.size), unit="bytes"),
        Column("Usually", lambda state: size_cell(state.usual_size), unit="bytes", on_phone=False),
        Column("Expires", lambda state: day_cell(None if state.absent else state.artifact.expires)),
        Column("Digest", digest, "text", on_phone=False),
    ]
    title = f"{workflow_name(result.run)}: artifacts"
    return Table(f"artifacts-{result.run.workflow_id}", title, columns, by_urgency(result.artifacts))
