"""What each kind of alert says. All of it is plain text, which may be a stranger's: `formats` escapes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, field_validator

from bot.broken.model import Breakage
from bot.model.branch_shift import BranchChange, BranchShift
from bot.model.period import Period
from bot.model.symptom import Incident
from bot.model.usage import Flake
from bot.render.figures import date_and_time, day, duration, percent_change, signed_duration
from bot.render.html.labels import link_commits, name_jobs, name_shifted_steps
from bot.render.text import join_with_and, plain, pluralise, shortened
from bot.store.repositories import StoredRepository

MAX_LINE_LENGTH, MAX_LINES = 200, 10
DIGEST_ITEMS = 3


class Alert(BaseModel):
    """It is stored until it has been delivered, so a new field needs a default."""

    type: Literal["broken", "mended", "slower", "incident", "digest"]
    title: str
    lines: Sequence[str] = ()
    excerpt: Sequence[str] = ()  # from a log
    links: Mapping[str, str] = {}  # addresses by label. The labels are our own words
    data: Mapping[str, Any] = {}  # for programs

    @field_validator("title")
    @classmethod
    def _fit_title(cls, title: str) -> str:
        return shortened(plain(title), MAX_LINE_LENGTH)

    @field_validator("lines", "excerpt")
    @classmethod
    def _fit_lines(cls, lines: Sequence[str]) -> list[str]:
        return [shortened(line, MAX_LINE_LENGTH) for line in map(plain, lines) if line][:MAX_LINES]

    @field_validator("links")
    @classmethod
    def _keep_web_addresses(cls, links: Mapping[str, str]) -> dict[str, str]:
        return {label: quote(url, safe=":/?#&=%+~") for label, url in links.items() if url.startswith("http")}


@dataclass(frozen=True, slots=True, kw_only=True)
class Week:
    """What a digest says about a channel's repositories, which it names by their ids."""

    period: Period
    seconds: Mapping[int, float]
    seconds_before: float
    breakages: Sequence[tuple[int, Breakage]]
    slowdowns: Sequence[tuple[int, BranchShift]]
    flakes: Sequence[Flake]  # most wasted runner time first


def describe_breakage(repository: StoredRepository, found: Breakage) -> Alert:
    return Alert(
        type="broken",
        title=f"{repository.full_name}: {found.branch} is red",
        lines=[f"{found.workflow}: {name_jobs(found.jobs)} failing since {date_and_time(found.began)}.", _blame(found)],
        excerpt=found.cause,
        links=_blame_links(repository, found) | {"Log": found.job_url or found.run_url},
        data=_breakage_data(repository, found),
    )


def describe_mending(repository: StoredRepository, found: Breakage, mended: datetime) -> Alert:
    red_for = duration((mended - found.began).total_seconds())
    return Alert(
        type="mended",
        title=f"{repository.full_name}: {found.branch} is mended",
        lines=[f"{found.workflow}: {name_jobs(found.jobs)} no longer failing, after {red_for}."],
        links={"Run": found.mended_url},
        data=_breakage_data(repository, found),
    )


def describe_slowdown(repository: StoredRepository, found: BranchShift) -> Alert:
    shift, jobs = found.shift, [job.name for job in found.shift.jobs]
    steps = name_shifted_steps(shift)
    change = f"{duration(shift.before)} to {duration(shift.after)} ({percent_change(shift.after, shift.before)})"
    return Alert(
        type="slower",
        title=f"{repository.full_name}: {found.branch} is slower by {duration(found.weekly_seconds)} a week",
        lines=[f"{found.workflow}: {name_jobs(jobs)} went from {change}{steps and f', in {steps}'}.", _blame(found)],
        links=_blame_links(repository, found) | {"First slow run": found.run_url},
        data=_change_data(repository, found)
        | dict(jobs=jobs, before=shift.before, after=shift.after, weekly_seconds=found.weekly_seconds),
    )


def describe_incident(incident: Incident, names: Mapping[int, str], url: str) -> Alert:
    repositories = sorted(names[id] for id in incident.repositories)
    return Alert(
        type="incident",
        title=f"{pluralise(incident.pulls, 'pull request')} have the same problem, which is not their authors'",
        lines=[f"In {join_with_and(repositories, str)}, since {date_and_time(incident.began)}."],
        excerpt=[incident.cause],
        links={"Actions": f"{url}/actions"},
        data=dict(cause=incident.cause, pulls=incident.pulls, repositories=repositories, began=incident.began),
    )


def describe_week(week: Week, names: Mapping[int, str], dashboard_url: str) -> Alert:
    def listing(title: str, items: Iterable[str]) -> str:
        return f"{title}: {join_with_and(list(items), str, DIGEST_ITEMS) or 'none'}."

    total, last_day = sum(week.seconds.values()), week.period.end - timedelta(days=1)
    change = percent_change(total, week.seconds_before)
    busiest = sorted(filter(week.seconds.get, week.seconds), key=lambda id: -week.seconds[id])
    lines = [
        f"Runner time: {duration(total)}{change and f' ({change} on the week before)'}.",
        listing("Busiest", (f"{names[id]} ({duration(week.seconds[id])})" for id in busiest)),
        listing(
            "Broken base branches",
            (f"{names[id]} {one.branch} ({'mended' if one.recovered else 'still red'})" for id, one in week.breakages),
        ),
        listing(
            "New lasting slowdowns",
            (
                f"{names[id]} {one.workflow} ({signed_duration(one.weekly_seconds)} a week)"
                for id, one in week.slowdowns
            ),
        ),
        listing(
            "Flaky jobs",
            (f"{names[one.repository]} {one.jobs[0].job} ({duration(one.wasted_seconds)})" for one in week.flakes),
        ),
    ]
    return Alert(
        type="digest",
        title=f"CI from {day(week.period.start)} to {day(last_day)}",
        lines=lines,
        links={"Dashboard": dashboard_url},
        data=dict(
            first_day=week.period.first_day,
            last_day=week.period.last_day,
            runner_seconds={names[id]: week.seconds[id] for id in busiest},
            broken=len(week.breakages),
            slower=len(week.slowdowns),
            flaky_seconds=sum(one.wasted_seconds for one in week.flakes),
        ),
    )


def _blame(found: BranchChange) -> str:
    verdict = f"It began with the merge of #{found.pull}." if found.pull else "No merge is blamed."
    return f"{verdict} {found.reason or ''}"


def _blame_links(repository: StoredRepository, found: BranchChange) -> dict[str, str]:
    if found.pull:
        return {f"Pull request {found.pull}": f"{repository.url}/pull/{found.pull}"}
    return {"Commits": link_commits(found.commits, repository.url)[1]}


def _change_data(repository: StoredRepository, found: BranchChange) -> dict[str, Any]:
    place = dict(repository=repository.full_name, workflow=found.workflow, branch=found.branch)
    return place | dict(commits=found.commits, pull=found.pull, since=found.began)


def _breakage_data(repository: StoredRepository, found: Breakage) -> dict[str, Any]:
    return _change_data(repository, found) | dict(jobs=found.jobs, cause="\n".join(found.cause), mended=found.recovered)
