"""What the API answers. Scripts rely on these: a field may be added, but none may change or go."""

from datetime import date, datetime

from pydantic import BaseModel, ConfigDict

from bot.model.branch_shift import ShiftKind
from bot.model.explanation import Explanation


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Refusal(Reply):
    error: str
    """The cause, in words."""


class Page(Reply):
    total_count: int
    """The number of entries on all pages."""
    next_page: int | None
    """Null on the last page."""


class PageOfPeriod(Page):
    first_day: date
    last_day: date


class RepositoryEntry(Reply):
    id: int
    full_name: str
    url: str
    default_branch: str


class LeftOutEntry(Reply):
    owner: str | None
    """Null if GitHub listed nobody's."""
    reason: str
    """With the remedy."""


class Repositories(Page):
    repositories: list[RepositoryEntry]
    left_out: list[LeftOutEntry]
    """The owners whose repositories GitHub refused to list."""


class JobEntry(Reply):
    workflow: str
    name: str
    labels: list[str]
    usual_seconds: float | None
    """The median of its latest successful runs in the period. Null if none succeeded."""
    runs: int
    """A re-run adds only the jobs that ran again."""
    failures: int
    runner_seconds: float
    billable_minutes: int
    """Each run rounded up to whole minutes, as GitHub bills."""


class Jobs(PageOfPeriod):
    jobs: list[JobEntry]


class ShiftEntry(Reply):
    kind: ShiftKind
    workflow: str
    branch: str
    jobs: list[str]
    steps: list[str]
    """The steps that account for most of the change, where any do."""
    before: float
    """Mean seconds per job."""
    after: float
    weekly_seconds: float
    """Runner time gained in a week, at the present rate of runs. Negative for a speed-up."""
    began: datetime
    commits: list[str]
    """The commits that could be the first at the new level, oldest first."""
    pull: int | None
    """Null where no merge is to blame."""
    reason: str | None
    """For a slowdown: why that pull request is to blame, or why none is."""
    recovered: datetime | None
    explanation: Explanation | None
    """Where the time went in the job that gained most, if its logs were read."""


class Shifts(PageOfPeriod):
    shifts: list[ShiftEntry]


class FlakyEntry(Reply):
    workflow: str
    job: str
    """The one in which it wasted most."""
    jobs: list[str]
    cause: str
    cured_by_rerun: int
    """How often a re-run of the unchanged commit passed."""
    wasted_seconds: float
    """The runner time of the executions that failed."""


class Flaky(PageOfPeriod):
    flaky: list[FlakyEntry]


class IncidentEntry(Reply):
    cause: str
    """A line from a job's log, or the jobs that were slower."""
    pulls: int
    """How many pull requests had it."""
    repositories: list[str]
    began: datetime
    ended: datetime | None
    """When a run first passed, or was as fast as usual again. Null until one has."""


class Incidents(PageOfPeriod):
    incidents: list[IncidentEntry]
