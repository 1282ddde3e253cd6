"""A repository's runs: from the store, and from GitHub where the store lacks them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from bot.analysis.baseline import History, Pool, choose_baseline, select_pool_runs
from bot.analysis.timing.levels import NEW_LEVEL_RUNS
from bot.config import Config
from bot.github import pools
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.details import fetch_run
from bot.github.errors import NotFound, Unavailable
from bot.github.runs import RunSummary
from bot.model.run import Run
from bot.store import runs
from bot.store.database import Connection
from bot.store.schema import Scope

P = ParamSpec("P")
T = TypeVar("T")

PARALLEL_RUNS = 4
MAX_BASELINE_GAP = timedelta(days=1)


class Storage(Protocol):
    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...

    async def write(
        self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


class PartlyFetched(Unavailable):
    def __init__(self, errors: Sequence[Unavailable], wanted: int) -> None:
        super().__init__(f"{len(errors)} of {wanted} runs could not be fetched: {errors[0]}")
        self.share = len(errors) / wanted


def is_up_to_date(stored: Run | None, listed: Run) -> bool:
    """Whether fetching the listed run would add nothing."""
    return bool(
        stored and not stored.incomplete and (stored.attempt, stored.finished) >= (listed.attempt, listed.finished)
    )


def with_hidden_artifacts(run: Run, before: Run | None) -> Run:
    """GitHub stops listing an artifact when it expires, but the run, or a partial re-run, still depends on it."""
    if not (before and before.finished and run.collected):
        return run
    if not any(job.started and job.started < before.finished for job in run.jobs):  # a full re-run starts afresh
        return run
    listed = {artifact.name for artifact in run.artifacts}
    hidden = [
        old for old in before.artifacts if old.name not in listed and old.expires and old.expires <= run.collected
    ]
    return replace(run, artifacts=[*run.artifacts, *hidden])


@dataclass(frozen=True)
class RunRepository:
    storage: Storage
    scope: Scope
    repo: RepositoryClient
    receives_webhooks: bool = True  # if not, even a full pool may lack the newest runs
    may_read_logs: Callable[[], Awaitable[bool]] | None = None  # asked only when a job has failed

    def save(self, connection: Connection, run: Run) -> None:
        before = runs.load(connection, self.scope, [run.id]).get(run.id)
        runs.save(connection, self.scope, with_hidden_artifacts(run, before))

    async def load(self, summaries: Sequence[Run]) -> list[Run]:
        loaded = await self.storage.read(runs.load, self.scope, [run.id for run in summaries])
        return [loaded[run.id] for run in summaries if run.id in loaded]

    async def fetch(self, summaries: Sequence[RunSummary], *, refetch_incomplete: bool = False) -> None:
        """Store those that are not stored yet, or are stored only in part. A second call does only the rest."""
        stored = await self.storage.read(
            runs.load if refetch_incomplete else runs.load_summaries,
            self.scope,
            [summary.run.id for summary in summaries],
        )
        slots = asyncio.Semaphore(PARALLEL_RUNS)
        errors: list[Unavailable] = []

        async def fetch_one(summary: RunSummary) -> None:
            async with slots:
                try:
                    await self.storage.write(self.save, await fetch_run(self.repo, summary))
                except NotFound:  # deleted since it was listed
                    pass
                except Unavailable as error:
                    errors.append(error)

        await gather_or_cancel(
            *(fetch_one(one) for one in summaries if not is_up_to_date(stored.get(one.run.id), one.run))
        )
        if errors:
            raise PartlyFetched(errors, len(summaries))

    async def fill(self, pool: Pool, run: Run, days: int) -> None:
        """Fetch the runs of the pool that `run` can be held against."""
        summaries = await pools.find_pool_runs(self.repo, pool, run, days=days)
        if pool.kind == "pulls":  # some may be stored without their target
            await self.storage.write(
                runs.set_target_branch, self.scope, [summary.run.id for summary in summaries], pool.branch
            )
        await self.fetch(summaries)

    def members(self, connection: Connection, pool: Pool, run: Run, config: Config) -> list[Run]:
        count, days = config.baseline.runs, config.baseline.days
        return select_pool_runs(
            pool, runs.in_pool(connection, self.scope, pool, run, count), run, count=count, days=days
        )

    def history(self, connection: Connection, run: Run, target: str, default_branch: str, config: Config) -> History:
        """From what is stored, as headers."""
        return choose_baseline(target, default_branch, lambda pool: self.members(connection, pool, run, config))


def pools_needing_backfill(history: History, run: Run, config: Config) -> list[Pool]:
    """The pools behind a history that GitHub might add to, in the order in which they matter."""
    return [pool for pool, found in history.consulted.items() if needs_backfill(found, run, config)]


def needs_backfill(found: Sequence[Run], run: Run, config: Config) -> bool:
    """Short, or so old that a change of level may have gone unheard, as during a suspension. Newest first."""
    short = len(found) < min(pools.BACKFILL_RUNS, config.baseline.runs)
    return short or run.started - found[NEW_LEVEL_RUNS - 1].started > MAX_BASELINE_GAP
