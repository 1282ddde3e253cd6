"""A repository's runs: from the store, and from GitHub where the store lacks them."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeVar

from bot.analysis.artifacts import listing_may_lag, merge_listings
from bot.analysis.baseline import History, Pool, pool_of
from bot.config import Config
from bot.github import pools
from bot.github.annotations import FirstPages
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.details import fetch_run
from bot.github.errors import NotFound, Unavailable
from bot.github.runs import RunHeader
from bot.model.run import Run, RunSummary
from bot.services.baselines import StoredBaselines
from bot.services.causes import MAX_LOGS, MAX_LOGS_IN_BACKFILL, Reading, add_causes, list_failed_jobs, with_readings
from bot.store import runs
from bot.store.database import Connection
from bot.store.schema import Scope

if TYPE_CHECKING:
    from bot.services.comparisons import Reviewer

P = ParamSpec("P")
T = TypeVar("T")

PARALLEL_RUNS = 4
FAILED_RUNS_WITH_LOGS = 3


class Storage(Protocol):
    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


class PartlyFetched(Unavailable):
    def __init__(self, errors: Sequence[Unavailable], wanted: int) -> None:
        super().__init__(f"{len(errors)} of {wanted} runs could not be fetched: {errors[0]}")
        self.missing, self.share = len(errors), len(errors) / wanted


def is_up_to_date(stored: RunSummary | None, listed: RunSummary) -> bool:
    """Whether fetching the listed run would add nothing."""
    is_partial = isinstance(stored, Run) and stored.incomplete
    return bool(stored and not is_partial and (stored.attempt, stored.ended) >= (listed.attempt, listed.ended))


def with_earlier_artifacts(run: Run, before: Run | None) -> Run:
    """The run with the artifacts that it still depends on, but that GitHub has stopped listing."""
    if not (before and before.finished and run.collected):
        return run
    if run.attempt > run.result_attempt == before.result_attempt:  # the re-run that has no result deleted them
        gaps = {*run.incomplete} - {"artifacts"} | {"artifacts"} & {*before.incomplete}
        listed = {artifact.name for artifact in run.artifacts}
        artifacts = merge_listings(
            before.artifacts, [old for old in before.artifacts if old.name in listed], run.collected
        )
        return replace(run, artifacts=artifacts, collected=before.collected, incomplete=sorted(gaps))
    if not any(job.started and job.started < before.finished for job in run.jobs):  # a full re-run starts afresh
        return run
    return replace(run, artifacts=merge_listings(before.artifacts, run.artifacts, run.collected))


def _logs_to_read(history: Sequence[RunHeader]) -> dict[int, int]:
    """By run. A branch's latest failure is what a pull request may inherit, so it is read in full.

    The failures just before it, and those that a re-run may have cured, are sampled. Older ones are no evidence.
    """
    failed = sorted((one.run for one in history if one.run.conclusion == "failure"), key=lambda run: run.started)
    sampled = [*failed[-FAILED_RUNS_WITH_LOGS:], *(one.run for one in history if one.run.attempt > 1)]
    in_full = [run for run in failed if pool_of(run)][-1:]
    return {run.id: MAX_LOGS_IN_BACKFILL for run in sampled} | {run.id: MAX_LOGS for run in in_full}


@dataclass(frozen=True)
class RunRepository:
    storage: Storage
    scope: Scope
    repo: RepositoryClient
    receives_webhooks: bool = True  # if not, even a full pool may lack the newest runs
    may_read_logs: Callable[[], Awaitable[bool]] | None = None  # asked only when there is one to read
    reviewers: Sequence["Reviewer"] = ()

    def save(self, connection: Connection, run: Run) -> None:
        before = runs.load(connection, self.scope, [run.id]).get(run.id)
        runs.save(connection, self.scope, with_earlier_artifacts(run, before))

    async def load(self, summaries: Sequence[RunSummary]) -> list[Run]:
        stored = await self.storage.read(runs.load_encoded, self.scope, [run.id for run in summaries])
        loaded = await asyncio.to_thread(runs.decode_all, stored)  # the database's few threads serve everybody
        return [loaded[run.id] for run in summaries if run.id in loaded]

    async def download(
        self,
        summary: RunHeader,
        *,
        insist: bool = False,
        max_logs: int = MAX_LOGS,
        first_pages: FirstPages | None = None,
    ) -> Run:
        """A whole run from GitHub, with the causes of its failures. It is not stored."""
        run = await fetch_run(self.repo, summary, insist=insist, first_pages=first_pages)
        if not (failed := list_failed_jobs(run)):
            return run
        if not (self.may_read_logs and await self.may_read_logs()):
            return with_readings(run, {job.id: Reading(gap="off") for job in failed})
        return await add_causes(self.repo, run, next(iter(await self.load([run])), None), max_logs=max_logs)

    async def fetch(self, summaries: Sequence[RunHeader], *, under_review: bool = False) -> None:
        """Store those that are not stored yet. A second call does only the rest.

        Runs that are `under_review`, and not mere history, are fetched again if they are stored only in part.
        """
        ids = [summary.run.id for summary in summaries]
        stored: Mapping[int, RunSummary]
        if under_review:
            whole = await self.storage.read(runs.load, self.scope, ids)
            # Without webhooks, no timer has taken a second look at their artifacts.
            stored = {id: run for id, run in whole.items() if self.receives_webhooks or not listing_may_lag(run)}
        else:
            stored = await self.storage.read(runs.load_summaries, self.scope, ids)
        wanted = [one for one in summaries if not is_up_to_date(stored.get(one.run.id), one.run)]
        max_logs = {one.run.id: MAX_LOGS for one in summaries} if under_review else _logs_to_read(summaries)
        slots, first_pages = asyncio.Semaphore(PARALLEL_RUNS), FirstPages(wanted)
        errors: list[Unavailable] = []

        async def fetch_one(summary: RunHeader) -> None:
            async with slots:
                try:
                    run = await self.download(
                        summary, max_logs=max_logs.get(summary.run.id, 0), first_pages=first_pages
                    )
                    await self.storage.write(self.save, run)
                except NotFound:  # deleted since it was listed
                    pass
                except Unavailable as error:
                    errors.append(error)

        await gather_or_cancel(*map(fetch_one, wanted))
        if errors:
            raise PartlyFetched(errors, len(summaries))

    async def list_pool(self, pool: Pool, run: RunSummary, days: int, count: int) -> list[RunHeader]:
        """What GitHub has in the pool that `run` can be compared with."""
        summaries = await pools.find_pool_runs(self.repo, pool, run, days=days, count=count)
        if pool.kind == "pulls":  # some may be stored without their target
            ids = [summary.run.id for summary in summaries]
            await self.storage.write(runs.set_target_branch, self.scope, ids, pool.branch)
        return summaries

    async def fill(self, pool: Pool, run: RunSummary, days: int, count: int = pools.BACKFILL_RUNS) -> None:
        await self.fetch(await self.list_pool(pool, run, days, count))

    def history(
        self,
        connection: Connection,
        run: Run,
        target: str,
        default_branch: str,
        config: Config,
        *,
        finished_by: datetime | None = None,
    ) -> History:
        return StoredBaselines(connection, self.scope, config, finished_by).choose(run, target, default_branch)
