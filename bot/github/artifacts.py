"""A run's artifacts."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO

import aiohttp
from pydantic import AwareDatetime, BaseModel
from yarl import URL

from bot.github.client import RepositoryClient
from bot.github.errors import NotFound, Refused, Unavailable
from bot.model.run import Artifact

MAX_ARTIFACTS = 2000
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=15)  # a large download may take longer in all


class ListedArtifact(BaseModel):
    id: int
    name: str
    size_in_bytes: int
    digest: str | None = None
    expired: bool = False
    created_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None


class TooLarge(Refused):
    pass


def latest_by_name(listed: Iterable[ListedArtifact], now: datetime) -> list[Artifact]:
    """One for each name: a re-run can upload a name again, and then the latest counts."""
    return list({artifact.name: artifact for artifact in _oldest_first(listed, now)}.values())


async def list_artifacts(repo: RepositoryClient, run: int, now: datetime) -> tuple[list[Artifact], bool]:
    """The artifacts, and whether there are more than MAX_ARTIFACTS."""
    listed = await _list(repo, run)
    return latest_by_name(listed[:MAX_ARTIFACTS], now), len(listed) > MAX_ARTIFACTS


async def list_uploads(repo: RepositoryClient, run: int, now: datetime) -> list[Artifact]:
    """With those that a re-run has uploaded again."""
    return list(_oldest_first(await _list(repo, run), now))


async def download_artifact(repo: RepositoryClient, id: int, into: IO[bytes], most_bytes: int) -> None:
    """GitHub redirects to a signed link on its storage, which gets no credentials. The listed size may be false."""
    link = await repo.client.get_redirect(repo.path + "/actions/artifacts/{id}/zip", id=id)
    try:
        async with repo.client.session.get(
            URL(link, encoded=True), allow_redirects=False, timeout=_TIMEOUT
        ) as response:
            if response.status != 200:
                error = NotFound if response.status in (404, 410) else Unavailable
                raise error(f"the storage of artifact {id} answered {response.status}")
            async for chunk in response.content.iter_any():
                if max(response.content_length or 0, into.tell() + len(chunk)) > most_bytes:
                    raise TooLarge(f"artifact {id} has more than {most_bytes} bytes")
                into.write(chunk)
    except (aiohttp.ClientError, OSError, ValueError) as error:  # whose message may hold the signed link
        raise Unavailable(f"artifact {id}: {type(error).__name__}") from None


async def _list(repo: RepositoryClient, run: int) -> list[ListedArtifact]:
    listed = []
    path = repo.path + "/actions/runs/{run}/artifacts?per_page=100"
    async for artifact in repo.client.each(ListedArtifact, path, "artifacts", run=run):
        listed.append(artifact)
        if len(listed) > MAX_ARTIFACTS:
            break
    return listed


def _oldest_first(listed: Iterable[ListedArtifact], now: datetime) -> Iterator[Artifact]:
    """Ids do not follow time."""
    for artifact in sorted(listed, key=lambda artifact: (artifact.created_at or now, artifact.id)):
        expires = artifact.expires_at and artifact.expires_at.astimezone(UTC)
        yield Artifact(
            name=artifact.name,
            size=artifact.size_in_bytes,
            digest=artifact.digest,
            expires=min(expires or now, now) if artifact.expired else expires,
            created=artifact.created_at and artifact.created_at.astimezone(UTC),
            id=artifact.id,
        )
