"""What the bot concluded: about pull requests, and about base branches and their merges."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Text

from bot.store.schema.base import SafeText, UtcDateTime, repository_table

# The latest evaluation of each commit that was a pull request's head.
evaluations = repository_table(
    "evaluations",
    Column("pull", Integer, primary_key=True),
    Column("head", Text, primary_key=True),
    Column("evaluated", UtcDateTime, nullable=False),
    Column("silent_because", Text),  # null where there is a report
    Column("result", LargeBinary, nullable=False),  # an `Evaluation` as compressed JSON
)

# When a pull request was last known to be open. Its runs are kept until it is closed.
open_pulls = repository_table(
    "open_pulls",
    Column("pull", Integer, primary_key=True),
    Column("fork", BigInteger, nullable=False),
    Column("branch", SafeText, nullable=False),
    Column("head", Text, nullable=False),
    Column("target", SafeText, nullable=False),
    Column("seen", UtcDateTime, nullable=False),
)

merges = repository_table(
    "merges",
    Column("pull", Integer, primary_key=True),
    Column("sha", Text, nullable=False),  # the target's tip right after the merge
    Column("target", SafeText, nullable=False),
    Column("merged", UtcDateTime, nullable=False),
    Column("fork", BigInteger, nullable=False),
    Column("owner", SafeText, nullable=False),
    Column("branch", SafeText, nullable=False),
    Column("head", Text, nullable=False),
    Column("opened", UtcDateTime, nullable=False),
    Index("merges_by_time", "installation", "repository", "target", "merged"),
)

change_points = repository_table(
    "change_points",
    Column("id", Text, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("branch", SafeText, nullable=False),
    Column("kind", Text, nullable=False),
    Column("began", UtcDateTime, nullable=False),
    Column("pull", Integer),  # the one to blame
    Column("details", sa.JSON, nullable=False),  # the whole `BranchShift`
    Index("change_points_by_time", "installation", "repository", "began"),
)
