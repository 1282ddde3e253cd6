"""Comments on a pull request."""

from datetime import UTC, datetime

from pydantic import BaseModel

from bot.github.accounts import User
from bot.github.app import Identity
from bot.github.client import RepositoryClient


class _Via(BaseModel):
    id: int


class Comment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None
    performed_via_github_app: _Via | None = None

    def is_by(self, app: Identity) -> bool:
        if not (self.user and self.user.is_bot):
            return False
        via = self.performed_via_github_app
        return via.id == app.id if via else self.user.login == f"{app.slug}[bot]"


async def list_bot_comments(repo: RepositoryClient, pull: int, since: datetime | None = None) -> list[Comment]:
    """Oldest first."""
    listed = repo.client.each(
        Comment,
        repo.path + "/issues/{pull}/comments{?since,per_page}",
        pull=pull,
        since=since and f"{since.astimezone(UTC):%FT%TZ}",
        per_page=100,
    )
    return [comment async for comment in listed if comment.user and comment.user.is_bot]


async def create(repo: RepositoryClient, pull: int, body: str) -> Comment:
    return await repo.client.post(Comment, repo.path + "/issues/{pull}/comments", {"body": body}, pull=pull)


async def edit(repo: RepositoryClient, comment: int, body: str) -> None:
    await repo.client.patch(repo.path + "/issues/comments/{comment}", {"body": body}, comment=comment)


async def delete(repo: RepositoryClient, comment: int) -> None:
    await repo.client.expecting_not_found().delete(repo.path + "/issues/comments/{comment}", comment=comment)


async def react(repo: RepositoryClient, comment: int, content: str) -> None:
    path = repo.path + "/issues/comments/{comment}/reactions"
    await repo.client.post(object, path, {"content": content}, comment=comment)
