"""Gets profiles from the store or from GitHub, within one budget of downloads and time."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import NamedTuple

import structlog

from bot.github.client import gather_or_cancel
from bot.github.errors import Refused, Unavailable
from bot.github.logs import stream_log
from bot.log_profiles import store
from bot.log_profiles.explanation import ProfiledJob, explain
from bot.log_profiles.profile import CHUNK_BYTES, MAX_LOG_BYTES, LogTooLong, Profile, Profiler
from bot.log_profiles.verdicts import Execution
from bot.model.explanation import Explanation
from bot.services.run_repository import RunRepository

MAX_LOGS, TIMEOUT_SECONDS = 24, 45

log = structlog.get_logger(__name__)


class Explained(NamedTuple):
    explanation: Explanation
    usual: Profile
    now: Profile


class ProfileReader:
    """Only rate limits are raised. Whatever else goes wrong, there is just no profile."""

    def __init__(self, run_repository: RunRepository) -> None:
        self._storage, self._scope, self._repo = run_repository.storage, run_repository.scope, run_repository.repo
        self._logs_left, self._deadline = MAX_LOGS, asyncio.get_running_loop().time() + TIMEOUT_SECONDS

    async def explain(self, slow: Execution, usual: Sequence[Execution]) -> Explained | None:
        """Against the first of `usual`, or the second if that has no log."""
        if not usual:
            return None
        candidate = usual[0]
        now, before = await gather_or_cancel(self.read(slow), self.read(candidate))
        if now and not before and len(usual) > 1:
            candidate = usual[1]
            before = await self.read(candidate)
        if not (now and before):
            return None

        async def compare(profile: Profile) -> Explanation:
            return await asyncio.to_thread(explain, ProfiledJob(candidate.job, before), ProfiledJob(slow.job, profile))

        found = await compare(now)
        if now.is_stored and not all(one.quotes for one in found.stretches) and (fresh := await self._download(slow)):
            now, found = fresh, await compare(fresh)
        if not now.is_stored and (quoted := [quote.line - 1 for one in found.stretches for quote in one.quotes]):
            await self._save(slow, now, quoted)
        return Explained(found, before, now)

    async def read(self, execution: Execution) -> Profile | None:
        if encoded := await self._storage.read(store.load, self._scope, execution.run.id, execution.job.id):
            return await asyncio.to_thread(store.decode, encoded)
        if profile := await self._download(execution):
            await self._save(execution, profile)
        return profile

    async def _download(self, execution: Execution) -> Profile | None:
        if not (execution.job.id and self._logs_left):
            return None
        self._logs_left -= 1
        profiler = Profiler()
        try:
            pieces = stream_log(self._repo, execution.job.id, CHUNK_BYTES, limit=MAX_LOG_BYTES + 1)
            async with asyncio.timeout_at(self._deadline), aclosing(pieces):
                async for piece in pieces:
                    await asyncio.to_thread(profiler.feed, piece)
            return await asyncio.to_thread(profiler.finish)
        except (Refused, Unavailable, TimeoutError, LogTooLong) as error:
            log.info("log not profiled", job=execution.job.id, reason=str(error) or type(error).__name__)
            return None

    async def _save(self, execution: Execution, profile: Profile, quoted: Sequence[int] = ()) -> None:
        if len(profile.lines) <= store.MAX_STORED_LINES:
            encoded = await asyncio.to_thread(store.encode, profile, quoted)
            await self._storage.write(store.save, self._scope, execution.run.id, execution.job.id, encoded)
