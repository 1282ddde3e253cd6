"""On the dashboard: the ranked advice, each entry's evidence, and the wait in a repository's overview."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from bot.advice.model import IDLE, TITLES, Advice, PathPart, Saving, Waits
from bot.advice.replays import RankedAdvice, Replay, rank_advice, replay
from bot.analysis.matrix import parse_with_numbers
from bot.model.period import Period
from bot.render.figures import date_and_time, duration
from bot.render.html.labels import name_jobs
from bot.render.text import code, join_with_and, join_with_dots, paragraphs, pluralise
from bot.web.dashboard import PageRoute
from bot.web.dashboard.charts import TimelineBar, chart_timeline
from bot.web.dashboard.handlers import explain_if_no_runs
from bot.web.dashboard.layout import Block, Figure, Figures, Location, Notice, Page, Prose, SideBySide
from bot.web.dashboard.pages.usage import FULL_PAGE_ROWS, describe_period
from bot.web.dashboard.serving import NoSuchPage
from bot.web.dashboard.tables import (
    Cell,
    Column,
    Ranking,
    Table,
    count_cell,
    duration_cell,
    format_hours,
    hours_cell,
    time_cell,
)
from bot.web.dashboard.visit import Visit

TITLE = "What to change"
LISTED_ADVICE, CHARTED_STAGES = 50, 10
NOTHING_FOUND = "Nothing stands out, or there is too little data to tell. Most advice takes a few green commits."
NOTE = "Each saving comes from replaying this period's runs with that one change, so savings can overlap."


async def show_advice(visit: Visit) -> Callable[[], Page]:
    ranked, left_out = await rank_advice(visit.reader, visit.repositories, visit.selection)
    if not ranked and (no_runs := await explain_if_no_runs(visit, TITLE)):
        return no_runs
    return partial(build_advice_page, ranked, left_out, visit.period, visit.at)


async def show_evidence(visit: Visit) -> Callable[[], Page]:
    found = await visit.reader.read(replay, visit.repository.scope, visit.selection)
    if not (advice := next((one for one in found.advice if one.id == visit.path_parameters["id"]), None)):
        raise NoSuchPage("The runs of this period and branch do not call for this advice, or no longer do.")
    return partial(build_evidence_page, advice, found, visit.period)


async def show_waits(visit: Visit) -> list[Block]:
    found = await visit.reader.read(replay, visit.repository.scope, visit.selection)
    return lay_out_waits(found.waits, _describe_cut(found)) if found.waits.commits else []


def build_advice_page(ranked: Sequence[RankedAdvice], left_out: int, period: Period, at: Location) -> Page:
    def jobs(one: RankedAdvice) -> Cell:
        url = at.to_repository(one.repository.full_name).to_page(f"/advice/{one.advice.id}").url()
        place = join_with_dots("" if at.repo else one.repository.full_name, join_with_and(one.advice.workflows, str, 2))
        return Cell(name_jobs(one.advice.jobs), url=url, full_text="; ".join(one.advice.jobs), remark=place)

    columns: list[Column[RankedAdvice]] = [
        Column("Kind", lambda one: Cell(TITLES[one.advice.kind])),
        Column("Jobs", jobs),
        Column("Problem", lambda one: Cell(one.advice.problem)),
        Column("Change", lambda one: Cell(one.advice.change)),
        Column("Lines to add", lambda one: Cell(one.advice.snippet)),
        Column("Saves waiting", lambda one: hours_cell(one.advice.wait_seconds), unit="seconds"),
        Column("Saves runner time", lambda one: hours_cell(one.advice.runner_seconds), unit="seconds"),
        Column("Replayed since", lambda one: time_cell(one.replay.since) if one.replay.since else Cell()),
        Column("Repository", lambda one: Cell(one.repository.full_name), only_in_csv=True),
    ]
    note = NOTE + f" The CSV file goes on after the first {LISTED_ADVICE}." * (len(ranked) > LISTED_ADVICE)
    ranking = Ranking("advice", "By time saved", columns, ranked, NOTHING_FOUND, note, LISTED_ADVICE)
    gaps = [Notice(f"The {left_out:,} repositories with the least runner time are left out.")] if left_out else []
    return Page(TITLE, [*gaps, ranking], describe_period(period))


def build_evidence_page(advice: Advice, found: Replay, period: Period) -> Page:
    columns: list[Column[Saving]] = [
        Column("Started", lambda one: time_cell(one.run.started, one.run.url), "label"),
        Column(
            "Commit", lambda one: Cell(one.run.sha[:7], full_text=one.run.sha, is_code=True), "label", on_phone=False
        ),
        Column("Title", lambda one: Cell(one.run.title or one.run.branch), "text", on_phone=False),
        Column("Waited", lambda one: duration_cell(one.waited), unit="seconds"),
        Column("Wait saved", lambda one: duration_cell(one.wait_seconds), unit="seconds"),
        Column("Runner time saved", lambda one: duration_cell(one.runner_seconds), unit="seconds"),
    ]
    figures = [
        Figure("Waiting saved", format_hours(advice.wait_seconds), note="until all workflows had passed"),
        Figure("Runner time saved", format_hours(advice.runner_seconds)),
        Figure("Commits", f"{len(advice.evidence):,}", note=f"the latest on {date_and_time(advice.last_seen)}"),
    ]
    text = paragraphs(
        advice.problem,
        f"**Change:** {advice.change}",
        advice.fenced_snippet,
        f"Jobs: {join_with_and(advice.jobs, code, 30)}",
    )
    blocks: list[Block] = [
        Figures(figures),
        Prose("advice", text),
        Table("evidence", "What each commit would have saved", columns, advice.evidence, visible_rows=FULL_PAGE_ROWS),
    ]
    subtitle = join_with_dots(join_with_and(advice.workflows, str), describe_period(period), _describe_cut(found))
    return Page(f"{TITLES[advice.kind]}: {name_jobs(advice.jobs)}", blocks, subtitle)


def lay_out_waits(waits: Waits, cut: str) -> list[Block]:
    columns: list[Column[PathPart]] = [
        Column("Job", lambda part: Cell(part.job, remark=part.workflow), "text"),
        Column("Workflow", lambda part: Cell(part.workflow), only_in_csv=True),
        Column("Commits", lambda part: count_cell(part.commits), on_phone=False),
        Column("Queued", lambda part: duration_cell(part.queued_seconds), unit="seconds"),
        Column("Running", lambda part: duration_cell(part.running_seconds), unit="seconds"),
    ]
    note = join_with_dots(f"Means over {pluralise(waits.commits, 'green commit')}", cut)
    by_share = sorted(waits.path, key=lambda part: -part.queued_seconds - part.running_seconds)
    chart = chart_timeline(f"What a push waits for: {duration(waits.mean_seconds or 0)}", _stack(waits.path), note)
    return [SideBySide([chart, Table("waits", "Jobs on the critical path", columns, by_share, visible_rows=6)])]


def _stack(path: Sequence[PathPart]) -> list[TimelineBar]:
    """One bar after the other for each matrix, since another of its jobs ends last on each commit."""
    stages = defaultdict(list)
    for part in path:
        stages[part.workflow, parse_with_numbers(part.job).family].append(part)
    by_share = sorted(stages.values(), key=lambda own: -sum(one.queued_seconds + one.running_seconds for one in own))
    largest = sorted(by_share[:CHARTED_STAGES], key=lambda own: sum(one.start for one in own) / len(own))
    named = [("(no job)" if own[0].job == IDLE else name_jobs([one.job for one in own]), own) for own in largest]
    bars, clock = [], 0.0
    for name, own in [*named, ("(others)", [part for rest in by_share[CHARTED_STAGES:] for part in rest])]:
        queued, running = sum(one.queued_seconds for one in own), sum(one.running_seconds for one in own)
        bars += [TimelineBar(name, clock, queued, running)] if own else []
        clock += queued + running
    return bars


def _describe_cut(found: Replay) -> str:
    return f"only the runs since {date_and_time(found.since)}, as there are too many" if found.since else ""


PAGES = [
    PageRoute("/advice", show_advice, tab="Advice", spans_repositories=True, in_overview=show_waits),
    PageRoute("/advice/{id}", show_evidence),
]
