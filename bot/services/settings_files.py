"""A repository's settings, read from GitHub and kept for a few minutes."""

import asyncio
from collections.abc import Sequence
from itertools import starmap

from cachetools import TTLCache

from bot import config
from bot.github.accounts import RepositoryName, by_name, read_file
from bot.github.client import RepositoryClient, gather_or_cancel
from bot.github.errors import Forbidden, Refused, Unavailable, Uninstalled

PATH = ".github/ci-compare.yml"
CACHE_SECONDS = 300
CACHE_BYTES = 4 * 2**20


class SettingsFiles:
    def __init__(self, *, name_refusals: bool = False) -> None:
        """An admin may take the permission away on purpose, but a user's token lacks it by oversight."""
        self._name_refusals = name_refusals
        self._files: TTLCache[tuple[int, str], bytes] = TTLCache(
            CACHE_BYTES, CACHE_SECONDS, getsizeof=lambda content: len(content) + 500
        )

    def forget(self, installation: int) -> None:
        for key in [key for key in self._files if key[0] == installation]:
            self._files.pop(key, None)

    async def read(
        self, repo: RepositoryClient, repository: RepositoryName, installation: int = 0, *, fresh: bool = False
    ) -> tuple[config.Config, Sequence[config.Problem]]:
        refusals = []

        async def content(name: str, holder: RepositoryClient) -> bytes:
            found = None if fresh else self._files.get((installation, holder.path))
            if found is None:
                try:
                    found = await read_file(holder, PATH, limit=config.MAX_BYTES) or b""
                except Forbidden:  # no permission to read contents: the client has outwaited a passing refusal
                    found = b""
                    refusals.append(config.Problem(name, "", "The token needs read access to contents to read it."))
                except Uninstalled:
                    raise
                except Refused as error:  # the file may ask for silence, so its absence must not be assumed
                    raise Unavailable(str(error)) from None
                self._files[installation, holder.path] = found
            return found

        holders = {
            f"{repository.owner}/.github/{PATH}": by_name(repo.client, repository.owner, ".github"),
            f"{repository.full_name}/{PATH}": repo,
        }
        files = list(zip(holders, await gather_or_cancel(*starmap(content, holders.items())), strict=True))
        settings, problems = await asyncio.to_thread(config.load, files)
        return settings, [*problems, *refusals] if self._name_refusals else problems
