"""A repository's settings: read from GitHub, kept for a few minutes, and held against its recent runs."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import starmap

from cachetools import TTLCache

from bot import config
from bot.analysis.cost import price_per_minute
from bot.analysis.failures.annotations import full_message
from bot.config import Setting, SettingsFile
from bot.github.accounts import RepositoryName, by_name, read_file
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Forbidden, Refused, Unavailable, Uninstalled
from bot.model.options import matches_any
from bot.model.run import Run
from bot.store import runs
from bot.store.database import Connection
from bot.store.schema import Scope

PATH = ".github/ci-compare.yml"
CACHE_SECONDS = 300
CACHE_BYTES = 4 * 2**20
RECENT_RUNS = 200  # in which to look for what a pattern matches
MOST_PATTERNS = 100


class SettingsFiles:
    def __init__(self) -> None:
        self._files: TTLCache[tuple[int, str], SettingsFile] = TTLCache(
            CACHE_BYTES, CACHE_SECONDS, getsizeof=lambda file: len(repr(file)) + 500
        )

    def forget(self, installation: int) -> None:
        for key in [key for key in self._files if key[0] == installation]:
            self._files.pop(key, None)

    async def fetch(
        self,
        repo: RepositoryClient,
        repository: RepositoryName,
        installation: int = 0,
        *,
        stored: Sequence[SettingsFile] = (),
        fresh: bool = False,
    ) -> list[SettingsFile]:
        """The organisation's file, then the repository's. `stored` is what any replica read last."""

        async def newest(name: str, holder: RepositoryClient) -> SettingsFile:
            last = next((file for file in stored if file.name == name), SettingsFile(name))
            cached = None if fresh else self._files.get((installation, name))
            if cached is None:
                cached = await _download(holder, last)
                with contextlib.suppress(ValueError):  # too large for the cache
                    self._files[installation, name] = cached
                return cached
            return max(cached, last, key=lambda file: file.fetched)

        holders = {
            f"{repository.owner}/.github/{PATH}": by_name(repo.client, repository.owner, ".github"),
            f"{repository.full_name}/{PATH}": repo,
        }
        return await gather_or_cancel(*starmap(newest, holders.items()))


async def _download(holder: RepositoryClient, last: SettingsFile) -> SettingsFile:
    """A file may ask for silence or forbid logs, so only a 404 that GitHub stands by means that there is none."""
    fetched = time.time()
    try:
        raw = await read_file(holder, PATH, limit=config.MAX_BYTES, expected=bool(last.entries))
    except Forbidden:  # the client has outwaited a passing refusal
        return SettingsFile(last.name, last.entries, is_refused=True, fetched=fetched)
    except Uninstalled:
        raise
    except Refused as error:
        raise Unavailable(str(error)) from None
    return replace(await asyncio.to_thread(config.parse, last.name, raw or b""), fetched=fetched)


def _error_texts(run: Run) -> Iterable[str]:
    for job in run.jobs:
        yield from job.cause.lines if job.cause else ()
        for annotation in job.annotations:
            yield from (annotation.message.strip(), full_message(annotation))


def _artifact_names(run: Run) -> Iterable[str]:
    return (artifact.name for artifact in run.artifacts)


_MATCHED_AGAINST: dict[tuple[str, ...], Callable[[Run], Iterable[str]]] = {
    ("ignore", "workflows"): config.workflow_names,
    ("ignore", "jobs"): lambda run: (job.name for job in run.jobs),
    ("ignore", "errors"): _error_texts,
    ("ignore", "artifacts"): _artifact_names,
    ("artifacts", "required"): _artifact_names,
    ("artifacts", "max_size"): _artifact_names,
}


def find_unmatched(connection: Connection, scope: Scope, settings: Sequence[Setting]) -> list[Setting]:
    """The patterns that match nothing in recent runs. Without any run, nothing is known against them."""
    patterns = (one for one in settings if one.key[0] == "prices" or one.key[:2] in _MATCHED_AGAINST)
    unmatched = [setting for setting in patterns if setting.pattern is not None][:MOST_PATTERNS]
    recent = runs.newest_of_each_workflow(connection, scope, RECENT_RUNS) if unmatched else []
    for id in recent:
        for run in runs.load(connection, scope, [id]).values():
            unmatched = [setting for setting in unmatched if not _matches(setting, run)]
        if not unmatched:
            break
    return unmatched if recent else []


def _matches(setting: Setting, run: Run) -> bool:
    pattern = setting.pattern or ""
    if setting.key[0] == "prices":
        return any(price_per_minute(job.labels, {pattern: 1}) for job in run.jobs)
    return any(matches_any(name, [pattern]) for name in _MATCHED_AGAINST[setting.key[:2]](run))
