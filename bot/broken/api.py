"""`GET /api/repos/OWNER/REPO/broken`."""

from datetime import datetime

from bot.broken import store
from bot.web.api.endpoints import REPOSITORY, Caller, Endpoint, paging
from bot.web.api.parameters import OfHistory
from bot.web.api.replies import PageOfPeriod, Reply


class BrokenEntry(Reply):
    workflow: str
    branch: str
    jobs: list[str]
    cause: str
    """An excerpt from a job's log, which is untrusted text. Empty if there is none."""
    url: str
    """Of that job."""
    commits: list[str]
    """The commits that could be the first red one, oldest first."""
    pull: int | None
    """Null where no merge is to blame."""
    reason: str | None
    """Why that pull request is to blame, or why none is."""
    since: datetime
    mended: datetime | None


class Broken(PageOfPeriod):
    broken: list[BrokenEntry]


async def list_broken(caller: Caller, asked: OfHistory) -> Broken:
    """The times that a base branch stayed red, newest first. One that began before the period may reach into it."""
    scope = await caller.scope_of(asked)
    found = await caller.reader.read(store.lasting_into, [scope], asked.period.start, asked.branch)
    entries = [
        BrokenEntry(
            **{name: getattr(one, name) for name in ("workflow", "branch", "jobs", "commits", "pull", "reason")},
            cause="\n".join(one.cause),
            url=one.job_url,
            since=one.began,
            mended=one.recovered,
        )
        for _, one in found[asked.window]
    ]
    return Broken(broken=entries, **paging(asked, len(found)))


ENDPOINTS = [Endpoint(REPOSITORY + "/broken", OfHistory, Broken, list_broken)]
