"""One signed-in person's request for a page: what was asked for, and what GitHub lets that person see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import TypeVar

from aiohttp import web
from pydantic import BaseModel, Field

from bot.model.period import Period
from bot.model.usage import Selection, parse_branch
from bot.store.database import Connection
from bot.store.repositories import StoredRepository
from bot.web.admission import Reader
from bot.web.api.parameters import MAX_DAYS
from bot.web.dashboard.layout import DEFAULT_DAYS, Location
from bot.web.dashboard.pages.heat_maps import MEASURES

T = TypeVar("T")
Query = Callable[[Connection, StoredRepository, Selection], T]


class Parameters(BaseModel):
    """Unknown ones are ignored, since mail and chat programs add their own to links."""

    days: int = Field(DEFAULT_DAYS, ge=1, le=MAX_DAYS, description=f"a whole number from 1 to {MAX_DAYS}")
    branch: str = Field("", max_length=255, pattern=r"^[^\x00-\x20]*$", description="a branch's name, or :pulls")
    heat: str = Field(
        "", pattern=f"^({'|'.join(MEASURES)})$", description=f"one of {', '.join(filter(None, MEASURES))}"
    )
    csv: str = ""


def locate(request: web.Request, parameters: Parameters) -> Location:
    owner, repo = request.match_info.get("owner", ""), request.match_info.get("repo", "")
    rest = request.url.parts[4 if repo else 3 if owner else 1 :]
    page = "".join(f"/{part}" for part in rest if part)
    return Location(owner=owner, repo=repo, page=page, **parameters.model_dump(exclude={"csv"}))


@dataclass(frozen=True)
class Visit:
    at: Location
    path_parameters: Mapping[str, str]
    selection: Selection
    repositories: Sequence[StoredRepository]  # the one that the address names, or all that the page is about
    reader: Reader

    @property
    def period(self) -> Period:
        return self.selection.period

    @property
    def repository(self) -> StoredRepository:
        [only] = self.repositories
        return only

    async def read(self, query: Query[T]) -> T:
        return await self.reader.read(query, self.repository, self.selection)

    async def read_each(self, query: Query[T]) -> list[T]:
        """A repository at a time, so that other visitors get their turns in between."""
        return [await self.reader.read(query, repository, self.selection) for repository in self.repositories]

    async def read_all(self, query: Query[list[T]]) -> list[T]:
        return list(chain.from_iterable(await self.read_each(query)))


def select(at: Location) -> Selection:
    return Selection(Period.last_days(at.days, datetime.now(UTC)), parse_branch(at.branch))
