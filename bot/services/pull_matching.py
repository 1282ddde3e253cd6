"""Which pull request a run belongs to."""

from collections.abc import Iterable

from bot.analysis.baseline import PULL_EVENTS
from bot.github.pulls import Pull
from bot.model.run import Run


def pull_of(run: Run, candidates: Iterable[Pull]) -> Pull | None:
    """A branch's name is used again and again, so it takes the time too to tell whose run this is."""
    fitting = (
        pull
        for pull in candidates
        if run.event in PULL_EVENTS
        and (pull.source.fork, pull.source.branch) == (run.fork, run.branch)
        and (pull.created_at <= run.started or pull.sha == run.sha)
        and run.started <= (pull.closed_at or run.started)
    )
    return max(fitting, key=lambda pull: (pull.sha == run.sha, pull.created_at), default=None)
