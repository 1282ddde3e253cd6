"""A repository's settings, read from GitHub and kept for a few minutes."""

import asyncio
from collections.abc import Sequence

from cachetools import TTLCache

from bot import config
from bot.github.accounts import Repository, by_name, read_file
from bot.github.client import RepositoryClient, together

PATH = ".github/ci-compare.yml"
CACHE_SECONDS = 300
CACHE_BYTES = 4 * 2**20


class SettingsFiles:
    def __init__(self) -> None:
        self._files: TTLCache[tuple[int, str], bytes] = TTLCache(
            CACHE_BYTES, CACHE_SECONDS, getsizeof=lambda content: len(content) + 500
        )

    async def read(
        self, repo: RepositoryClient, repository: Repository, installation: int = 0, *, fresh: bool = False
    ) -> tuple[config.Config, Sequence[config.Problem]]:
        async def content(holder: RepositoryClient) -> bytes:
            found = None if fresh else self._files.get((installation, holder.path))
            if found is None:
                found = await read_file(holder, PATH, limit=config.MAX_BYTES) or b""
                self._files[installation, holder.path] = found
            return found

        holders = {
            f"{repository.owner}/.github/{PATH}": by_name(repo.client, repository.owner, ".github"),
            f"{repository.full_name}/{PATH}": repo,
        }
        files = list(zip(holders, await together(*map(content, holders.values())), strict=True))
        return await asyncio.to_thread(config.load, files)
