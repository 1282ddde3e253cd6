"""The API's routes. Each turns its parameters into a question to a service, and the result into a reply."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

from bot.analysis.incidents import group_incidents
from bot.model.branch_shift import BLAME_SENTENCES, BranchShift
from bot.services.evaluation import load_overview
from bot.store import pulls, repositories, shifts, symptoms, totals
from bot.store.schema import Scope
from bot.web.access import Access, NotVisible
from bot.web.admission import Reader
from bot.web.api import replies
from bot.web.api.parameters import InRepository, OfHistory, OfPeriod, OfPull, OfShifts, Paged, Parameters
from bot.web.api.pulls import PullEvaluation, describe_pull

P = TypeVar("P", bound=Parameters)


@dataclass(frozen=True, repr=False)  # it holds a token
class Caller:
    token: str
    access: Access
    reader: Reader

    async def scope_of(self, asked: InRepository) -> Scope:
        return (await self.access.get_repository(self.token, asked.owner, asked.repo)).scope


@dataclass(frozen=True)
class Endpoint(Generic[P]):
    path: str
    parameters: type[P]
    reply: type[replies.Reply]
    answer: Callable[[Caller, P], Awaitable[replies.Reply]]


async def list_repositories(caller: Caller, asked: Paged) -> replies.Repositories:
    """The repositories that you have access to and that the bot holds data about."""
    listing = await caller.access.list_visible(caller.token)
    found, left_out = listing.repositories, [replies.LeftOutEntry(**asdict(one)) for one in listing.unlisted]
    entries = [
        replies.RepositoryEntry(
            id=one.scope.repository, full_name=one.full_name, url=one.url, default_branch=one.default_branch
        )
        for one in found[asked.window]
    ]
    return replies.Repositories(repositories=entries, left_out=left_out, **paging(asked, len(found)))


async def list_jobs(caller: Caller, asked: OfHistory) -> replies.Jobs:
    """A repository's jobs, most runner time first."""
    scope, selection = await caller.scope_of(asked), asked.selection
    found = await caller.reader.read(totals.sum_by_job, scope, selection)
    entries = [
        replies.JobEntry(**asdict(job), **asdict(job.usage), runner_seconds=job.usage.seconds)
        for job in await caller.reader.read(totals.add_usual_seconds, scope, selection, found[asked.window])
    ]
    return replies.Jobs(jobs=entries, **paging(asked, len(found)))


async def list_shifts(caller: Caller, asked: OfShifts) -> replies.Shifts:
    """The lasting slowdowns of base branches, newest first."""
    scope = await caller.scope_of(asked)
    found = await caller.reader.read(shifts.in_period, scope, asked.period, branch=asked.branch, kind=asked.kind)
    return replies.Shifts(shifts=list(map(_shift_entry, found[asked.window])), **paging(asked, len(found)))


async def list_flaky(caller: Caller, asked: OfHistory) -> replies.Flaky:
    """The causes of failure that re-runs have cured, most wasted runner time first."""
    scope = await caller.scope_of(asked)
    found = await caller.reader.read(totals.list_flakes, [scope], asked.selection)
    workflows = await caller.reader.read(repositories.workflow_names, scope)
    entries = [
        replies.FlakyEntry(
            workflow=workflows.get(one.jobs[0].workflow_id, ""),
            job=one.jobs[0].job,
            jobs=[job.job for job in one.jobs],
            cause=one.latest.cause,
            cured_by_rerun=one.runs,
            wasted_seconds=one.wasted_seconds,
        )
        for one in found[asked.window]
    ]
    return replies.Flaky(flaky=entries, **paging(asked, len(found)))


async def list_incidents(caller: Caller, asked: OfPeriod) -> replies.Incidents:
    """Failures and slowdowns that several authors had at once, in the repositories that you may see. Newest first."""
    visible = await caller.access.list_repositories(caller.token)
    names = {one.scope.repository: one.full_name for one in visible}
    found = group_incidents(
        await caller.reader.read(symptoms.shared, [one.scope for one in visible], asked.period.start)
    )
    entries = [
        replies.IncidentEntry(**asdict(one) | dict(repositories=sorted(names[id] for id in one.repositories)))
        for one in found[asked.window]
    ]
    return replies.Incidents(incidents=entries, **paging(asked, len(found)))


async def get_pull_request(caller: Caller, asked: OfPull) -> PullEvaluation:
    """A pull request's latest result: each failure with its cause and whose it is, and each job's verdict."""
    scope = await caller.scope_of(asked)
    pull = await caller.reader.read(pulls.get, scope, asked.number)
    if not pull:
        raise NotVisible("the bot has not heard of this pull request")
    return describe_pull(pull, await caller.reader.read(load_overview, scope, pull))


def paging(asked: Paged, count: int) -> dict[str, Any]:
    fields: dict[str, Any] = dict(total_count=count, next_page=asked.page + 1 if asked.window.stop < count else None)
    if isinstance(asked, OfPeriod):
        fields |= dict(first_day=asked.period.first_day, last_day=asked.period.last_day)
    return fields


def _shift_entry(found: BranchShift) -> replies.ShiftEntry:
    return replies.ShiftEntry(
        kind=found.kind,
        workflow=found.workflow,
        branch=found.branch,
        jobs=[job.name for job in found.shift.jobs],
        steps=sorted({job.step for job in found.shift.jobs if job.step}),
        before=found.shift.before,
        after=found.shift.after,
        weekly_seconds=found.weekly_seconds,
        began=found.began,
        commits=list(found.commits),
        pull=found.pull,
        reason=BLAME_SENTENCES[found.blame] if found.blame else None,
        recovered=found.recovered,
        explanation=found.explanation,
    )


REPOSITORY = "/api/repos/{owner}/{repo}"
ENDPOINTS: list[Endpoint[Any]] = [
    Endpoint("/api/repos", Paged, replies.Repositories, list_repositories),
    Endpoint("/api/incidents", OfPeriod, replies.Incidents, list_incidents),
    Endpoint(REPOSITORY + "/jobs", OfHistory, replies.Jobs, list_jobs),
    Endpoint(REPOSITORY + "/shifts", OfShifts, replies.Shifts, list_shifts),
    Endpoint(REPOSITORY + "/flaky", OfHistory, replies.Flaky, list_flaky),
    Endpoint(REPOSITORY + "/pulls/{number}", OfPull, PullEvaluation, get_pull_request),
]
