"""A branch can be in several pull requests at once, each with a run of its own. GitHub does not say which is whose."""

from collections.abc import Collection, Sequence

from bot.analysis.baseline import Pool, RunQuery
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.run import RunSummary
from bot.services.baselines import StoredBaselines
from bot.store import pulls
from bot.store.database import Connection
from bot.store.schema import Scope


def other_targets(connection: Connection, scope: Scope, pull: Pull) -> set[str]:
    """The targets of the other pull requests whose runs may be among this one's."""
    known = pulls.from_branch(connection, scope, pull.source.fork, pull.source.branch)
    others = (one for one in known if one.number != pull.number and (one.is_open or one.head == pull.sha))
    return {one.target for one in others if one.target} - {pull.target}


def is_for_another_target(
    connection: Connection,
    scope: Scope,
    run: RunSummary,
    own: Sequence[RunSummary],
    target: str,
    others: Collection[str],
    config: Config,
) -> bool:
    """Whether the run's workflow has no history on this target, and seems to run only for one of the others."""
    baselines = StoredBaselines(connection, scope, config)

    def has_history(branch: str) -> bool:
        return any(baselines.in_pool(Pool(kind, branch), RunQuery.before(run)) for kind in ("branch", "queue", "pulls"))

    if not others or run.event == "push" or has_history(target):
        return False
    alike = sum((past.workflow_id, past.sha, past.event) == (run.workflow_id, run.sha, run.event) for past in own)
    return alike <= len(others) or any(map(has_history, others))
