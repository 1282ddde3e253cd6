"""Questions about a repository's history, for the JSON API and the dashboard."""

from bot.model.evaluation import Evaluation
from bot.store import evaluations
from bot.store.database import Connection
from bot.store.schema import Scope


def get_evaluation(connection: Connection, scope: Scope, pull: int) -> Evaluation | None:
    """None for a pull request that the bot has not heard of."""
    return evaluations.latest(connection, scope, pull) or evaluations.from_first_release(connection, scope, pull)
