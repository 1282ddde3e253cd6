"""One signed-in person's request for a page: what was asked for, and what GitHub lets that person see."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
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

REPOSITORIES_AT_ONCE = 500


class Parameters(BaseModel):
    """Unknown ones are ignored, since mail and chat programs add their own to links."""

    days: int = Field(DEFAULT_DAYS, ge=1, le=MAX_DAYS, description=f"a whole number from 1 to {MAX_DAYS}")
    branch: str = Field("", max_length=255, pattern=r"^[^\x00-\x20]*$", description="a branch's name, or :pulls")
    heat: str = Field(
        "", pattern=f"^({'|'.join(MEASURES)})$", description=f"one of {', '.join(filter(None, MEASURES))}"
    )
    search: str = Field("", max_length=500, description="at most 500 characters")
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
    csv: str  # the table to download in place of the page, if any

    @property
    def period(self) -> Period:
        return self.selection.period

    @property
    def repository(self) -> StoredRepository:
        [only] = self.repositories
        return only

    async def read(self, query: Query[T]) -> T:
        return await self.reader.read(query, self.repository, self.selection)

    async def read_all(self, query: Callable[[Connection, Sequence[StoredRepository], Selection], list[T]]) -> list[T]:
        """Some repositories at a time, so that other visitors get their turns in between."""
        found = []
        for start in range(0, len(self.repositories), REPOSITORIES_AT_ONCE):
            found += await self.reader.read(
                query, self.repositories[start : start + REPOSITORIES_AT_ONCE], self.selection
            )
        return found


def select(at: Location) -> Selection:
    return Selection(Period.last_days(at.days, datetime.now(UTC)), parse_branch(at.branch))
