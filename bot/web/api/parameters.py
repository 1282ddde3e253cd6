"""What a request to the API may ask for, in its path and its query."""

from datetime import UTC, datetime

from pydantic import BaseModel, ConfigDict, Field

from bot.model.branch_shift import ShiftKind
from bot.model.period import Period
from bot.model.usage import Selection, parse_branch

MAX_DAYS, MAX_PER_PAGE = 3650, 1000


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Paged(Parameters):
    page: int = Field(1, ge=1, le=1_000_000)
    """Which page to return."""
    per_page: int = Field(100, ge=1, le=MAX_PER_PAGE)
    """How many entries a page holds."""

    @property
    def window(self) -> slice:
        return slice((self.page - 1) * self.per_page, self.page * self.per_page)


class InRepository(Parameters):
    owner: str
    repo: str


class OfPeriod(Paged):
    days: int = Field(30, ge=1, le=MAX_DAYS)
    """The period: today and the days before it, in UTC."""

    @property
    def period(self) -> Period:
        return Period.last_days(self.days, datetime.now(UTC))


class OfHistory(InRepository, OfPeriod):
    branch: str | None = Field(None, min_length=1, max_length=255, pattern=r"^[^\x00-\x20]+$")
    """Only the push and scheduled runs of this branch, or with `:pulls` those of pull requests. By default all."""

    @property
    def selection(self) -> Selection:
        return Selection(self.period, parse_branch(self.branch))


class OfShifts(OfHistory):
    days: int = Field(90, ge=1, le=MAX_DAYS)
    """The period in which the shifts began: today and the days before it, in UTC."""
    kind: ShiftKind = "slowdown"
    """A recovery is a speed-up that undid a slowdown."""


class OfPull(InRepository):
    number: int = Field(ge=1, lt=2**31)
