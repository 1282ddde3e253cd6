"""A run's artifacts."""

from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import AwareDatetime, BaseModel

from bot.github.client import RepositoryClient
from bot.model.run import Artifact

MAX_ARTIFACTS = 2000


class ListedArtifact(BaseModel):
    id: int
    name: str
    size_in_bytes: int
    digest: str | None = None
    expired: bool = False
    created_at: AwareDatetime | None = None
    expires_at: AwareDatetime | None = None


def latest_by_name(listed: Iterable[ListedArtifact], now: datetime) -> list[Artifact]:
    """One for each name: a re-run can upload a name again, and then the latest counts. Ids do not follow time."""
    by_name = {}
    for artifact in sorted(listed, key=lambda artifact: (artifact.created_at or now, artifact.id)):
        expires = artifact.expires_at and artifact.expires_at.astimezone(UTC)
        if artifact.expired:
            expires = min(expires or now, now)
        by_name[artifact.name] = Artifact(
            name=artifact.name,
            size=artifact.size_in_bytes,
            digest=artifact.digest,
            expires=expires,
            created=artifact.created_at and artifact.created_at.astimezone(UTC),
        )
    return list(by_name.values())


async def list_artifacts(repo: RepositoryClient, run: int, now: datetime) -> tuple[list[Artifact], bool]:
    """The artifacts, and whether there are more than MAX_ARTIFACTS."""
    listed: list[ListedArtifact] = []
    path = repo.path + "/actions/runs/{run}/artifacts?per_page=100"
    async for artifact in repo.client.each(ListedArtifact, path, "artifacts", run=run):
        if len(listed) == MAX_ARTIFACTS:
            return latest_by_name(listed, now), True
        listed.append(artifact)
    return latest_by_name(listed, now), False
