"""`/waits` and `/advice` in the JSON API."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from pydantic import Field

from bot.advice.model import Kind
from bot.advice.replays import RankedAdvice, rank_advice, replay
from bot.advice.store import MAX_RUNS
from bot.model.usage import Selection
from bot.render.text import paragraphs
from bot.store.repositories import StoredRepository
from bot.web.api.endpoints import REPOSITORY, Caller, Endpoint, paging
from bot.web.api.parameters import OfHistory, OfPeriod
from bot.web.api.replies import PageOfPeriod, Reply


class OfAdvice(OfPeriod):
    evidence: int = Field(20, ge=0, le=MAX_RUNS)
    """For how many of its latest commits each entry lists the saving."""


class OfOwnAdvice(OfHistory, OfAdvice):
    pass


class PathEntry(Reply):
    workflow: str
    job: str
    running_seconds: float
    """Like `queued_seconds`, a mean over all the commits. Those of all entries add up to `mean_seconds`."""
    queued_seconds: float
    commits: int
    """On how many it was a part of the critical path."""


class Waits(PageOfPeriod):
    commits: int
    mean_seconds: float | None
    """From a push until all its workflows had passed. Null without a green commit."""
    path: list[PathEntry]
    replayed_since: datetime | None
    """Set if the period has too many runs, so that the figures are those of the runs since then."""


class SavingEntry(Reply):
    commit: str
    url: str
    started: datetime
    runner_seconds: float
    wait_seconds: float


class AdviceEntry(Reply):
    repository: str
    kind: Kind
    workflows: list[str]
    jobs: list[str]
    problem: str
    """Markdown, like `change`. Its code spans can quote a job's log."""
    change: str
    last_seen: datetime
    saves_runner_seconds: float
    saves_wait_seconds: float
    replayed_since: datetime | None
    """Set if the period has too many runs, so that the savings are those of the runs since then."""
    commits: int
    """On how many it would have saved something."""
    evidence: list[SavingEntry]
    """The latest of those. All of them add up to the savings."""


class AllAdvice(PageOfPeriod):
    advice: list[AdviceEntry]
    repositories_left_out: int
    """The least busy ones, where there are too many to replay."""


async def get_waits(caller: Caller, asked: OfHistory) -> Waits:
    """What pull requests' green commits waited for, over all their workflows."""
    found = await caller.reader.read(replay, await caller.scope_of(asked), asked.selection)
    return Waits(
        commits=found.waits.commits,
        mean_seconds=found.waits.mean_seconds,
        path=[PathEntry(**asdict(part)) for part in found.waits.path[asked.window]],
        replayed_since=found.since,
        **paging(asked, len(found.waits.path)),
    )


async def list_advice(caller: Caller, asked: OfOwnAdvice) -> AllAdvice:
    """What to change in a repository's CI, and what that would have saved. The largest saving comes first."""
    repository = await caller.access.get_repository(caller.token, asked.owner, asked.repo)
    return await _answer(caller, asked, [repository], asked.selection)


async def list_all_advice(caller: Caller, asked: OfAdvice) -> AllAdvice:
    """What to change in the CI of all repositories that you have access to. The largest saving comes first."""
    return await _answer(caller, asked, await caller.access.list_repositories(caller.token), Selection(asked.period))


async def _answer(
    caller: Caller, asked: OfAdvice, repositories: Sequence[StoredRepository], selection: Selection
) -> AllAdvice:
    ranked, left_out = await rank_advice(caller.reader, repositories, selection)
    entries = [_describe(one, asked.evidence) for one in ranked[asked.window]]
    return AllAdvice(advice=entries, repositories_left_out=left_out, **paging(asked, len(ranked)))


def _describe(ranked: RankedAdvice, evidence: int) -> AdviceEntry:
    advice = ranked.advice
    return AdviceEntry(
        repository=ranked.repository.full_name,
        kind=advice.kind,
        workflows=list(advice.workflows),
        jobs=list(advice.jobs),
        problem=advice.problem,
        change=paragraphs(advice.change, advice.fenced_snippet),
        last_seen=advice.last_seen,
        saves_runner_seconds=advice.runner_seconds,
        saves_wait_seconds=advice.wait_seconds,
        replayed_since=ranked.replay.since,
        commits=len(advice.evidence),
        evidence=[
            SavingEntry(
                commit=one.run.sha,
                url=one.run.url,
                started=one.run.started,
                runner_seconds=one.runner_seconds,
                wait_seconds=one.wait_seconds,
            )
            for one in advice.evidence[:evidence]
        ],
    )


ENDPOINTS: list[Endpoint[Any]] = [
    Endpoint(REPOSITORY + "/waits", OfHistory, Waits, get_waits),
    Endpoint(REPOSITORY + "/advice", OfOwnAdvice, AllAdvice, list_advice),
    Endpoint("/api/advice", OfAdvice, AllAdvice, list_all_advice),
]
