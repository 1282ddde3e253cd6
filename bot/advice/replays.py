"""Replays stored runs for the API and the dashboard, and keeps the outcome until there are new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cachetools import TTLCache

from bot.advice import store
from bot.advice.history import History, list_executions
from bot.advice.model import Advice, Waits
from bot.advice.ranking import advise
from bot.advice.store import Volume
from bot.model.usage import Selection
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.store.schema import Scope
from bot.web.admission import Reader

MAX_REPOSITORIES, MAX_JOBS = 200, 10 * store.MAX_JOBS  # for one list over several repositories
MEASURED_AT_ONCE = 500
CACHE_SECONDS, CACHED_SAVINGS = 600, 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Replay:
    volume: Volume
    waits: Waits
    advice: Sequence[Advice]
    since: datetime | None = None  # set if the period had too many runs, so that only the later ones were replayed
    share: float = 1  # of the period's jobs that were replayed


@dataclass(frozen=True, slots=True)
class RankedAdvice:
    repository: StoredRepository
    advice: Advice
    replay: Replay


_cache: TTLCache[tuple[Scope, Selection], Replay] = TTLCache(
    CACHED_SAVINGS, CACHE_SECONDS, getsizeof=lambda one: 100 + sum(len(advice.evidence) for advice in one.advice)
)


def replay(connection: Connection, scope: Scope, selection: Selection) -> Replay:
    """Call it through the `Reader`, whose turns also guard the cache."""
    volume = store.measure_volumes(connection, [scope], selection).get(scope.repository, Volume())
    # A repository that is too busy to replay whole would hardly ever be unchanged.
    if (known := _cache.get((scope, selection))) and (known.volume == volume or known.since):
        return known
    runs, is_whole = store.load_latest_runs(connection, scope, selection)
    history = History(runs, selection.branch)
    found = Replay(
        volume=volume,
        waits=history.measure_waits(),
        advice=advise(history),
        since=None if is_whole else min((run.started for run in runs), default=selection.period.end),
        share=1 if is_whole else max(sum(len(list_executions(run)) for run in runs), 1) / max(volume.executions, 1),
    )
    if _cache.getsizeof(found) <= _cache.maxsize:
        _cache[scope, selection] = found
    return found


async def rank_advice(
    reader: Reader, repositories: Sequence[StoredRepository], selection: Selection
) -> tuple[list[RankedAdvice], int]:
    """One list for them all, and how many of the least busy ones it leaves out."""
    volumes: dict[int, Volume] = {}
    for start in range(0, len(repositories), MEASURED_AT_ONCE):
        scopes = [one.scope for one in repositories[start : start + MEASURED_AT_ONCE]]
        volumes |= await reader.read(store.measure_volumes, scopes, selection)
    waiting = sorted(
        (one for one in repositories if one.scope.repository in volumes),
        key=lambda one: volumes[one.scope.repository].seconds,
    )
    ranked, jobs = [], 0
    for _ in range(min(len(waiting), MAX_REPOSITORIES)):
        if jobs >= MAX_JOBS:
            break
        repository = waiting.pop()
        found = await reader.read(replay, repository.scope, selection)
        ranked += [RankedAdvice(repository, advice, found) for advice in found.advice]
        jobs += min(found.volume.executions, store.MAX_JOBS)
    # A few days of a busy repository must not rank below the whole period of a quiet one.
    return sorted(ranked, key=lambda one: -one.advice.seconds / one.replay.share), len(waiting)
