"""What to fix first."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.model.options import MIN_BASELINE_RUNS
from bot.model.period import Period
from bot.render.figures import duration
from bot.render.html.cells import hours_cell
from bot.render.html.labels import name_jobs
from bot.render.html.layout import Page
from bot.render.html.location import Location
from bot.render.html.tables import Cell, Column, Ranking
from bot.render.text import pluralise
from bot.web.dashboard.analysis.opportunities import (
    DecisiveJob,
    FlakyJob,
    GrownStep,
    MissedCache,
    NearTimeout,
    Opportunity,
)
from bot.web.dashboard.model import RepositoryUsage
from bot.web.dashboard.pages.states import build_no_runs_page
from bot.web.dashboard.pages.usage import describe_period

TITLE = "What to fix first"
NOTHING_FOUND = (
    "Nothing stands out, or there is too little data to tell. It takes "
    f"{MIN_BASELINE_RUNS} green commits to see which job decides the wait, and {2 * MIN_BASELINE_RUNS} successes of a "
    "job to see a step grow. A longer period may have those."
)
NOTE = (
    "Hours are estimates from a sample of the period's runs, and entries can overlap. "
    "A job's timeout is known only if it hit it in this period."
)


@dataclass(frozen=True, slots=True)
class _Entry:
    found: Opportunity
    kind: str
    evidence: str


def build_opportunities_page(
    opportunities: Sequence[Opportunity], usage: RepositoryUsage, period: Period, at: Location
) -> Page:
    if not usage.days:
        return build_no_runs_page(TITLE, [usage], period, at)
    columns: list[Column[_Entry]] = [
        Column("Kind", lambda entry: Cell(entry.kind)),
        Column("Job", lambda entry: Cell(name_jobs(entry.found.jobs), url=at.job_url(entry.found.series))),
        Column("Evidence", lambda entry: Cell(entry.evidence)),
        Column("Cause", lambda entry: Cell(entry.found.cause if isinstance(entry.found, FlakyJob) else "")),
        Column("Example", lambda entry: Cell(entry.found.example_url)),
        Column("A week", lambda entry: hours_cell(entry.found.weekly_seconds), unit="seconds"),
        Column("Of", lambda entry: Cell("waiting" if isinstance(entry.found, DecisiveJob) else "runner time")),
    ]
    entries = [_Entry(found, *_explain(found)) for found in opportunities]
    ranking = Ranking("fix-first", "By hours a week", columns, entries, NOTHING_FOUND, NOTE)
    return Page(TITLE, [ranking], describe_period(period))


def _explain(found: Opportunity) -> tuple[str, str]:
    match found:
        case DecisiveJob():
            waited = (
                f"for a median of {duration(found.alone_seconds)} in {found.decided} of {found.out_of} green commits"
            )
            if len(found.jobs) == 1:
                return "Decides the wait", f"Nothing but this job, or its matrix, was at work {waited}."
            return "Decides the wait", (
                f"Nothing but their matrix was at work {waited}. These jobs ended last, most often “{found.jobs[0]}”."
            )
        case GrownStep():
            return "Step grew", (
                f"“{found.step}” went from {duration(found.before)} to {duration(found.after)}, as the medians of "
                f"the first and the last {found.compared_runs} runs of the period."
            )
        case MissedCache():
            return "Cache misses", (
                f"“{found.step}” had a new cache to save in {found.misses:,} of {found.out_of:,} runs, which means "
                f"a miss. Those runs took {duration(found.extra_seconds)} longer."
            )
        case NearTimeout():
            return "Near its timeout", (
                f"It timed out {pluralise(found.timeouts, 'time')}, last after {duration(found.limit)}. "
                f"The slowest tenth of its recent successes took {duration(found.slow_seconds)} or more."
            )
        case FlakyJob():
            return "Flaky", f"A re-run cured this failure {pluralise(found.cured_by_rerun, 'time')}."
