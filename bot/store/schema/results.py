"""What the bot concluded: about pull requests, and about base branches and their merges."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Text

from bot.store.schema.base import SafeText, UtcDateTime, repository_table

# The latest evaluation of each commit that was a pull request's head.
evaluations = repository_table(
    "evaluations",
    Column("pull", Integer, primary_key=True),
    Column("head", Text, primary_key=True),
    Column("evaluated", UtcDateTime, nullable=False),
    Column("has_findings", Boolean, nullable=False),
    Column("silent_because", Text),  # null where there is a report
    Column("result", LargeBinary, nullable=False),  # an `Evaluation` as compressed JSON
)

# Where each pull request came from and went to when it was last evaluated.
pull_branches = repository_table(
    "pull_branches",
    Column("pull", Integer, primary_key=True),
    Column("fork", BigInteger, nullable=False),
    Column("owner", SafeText, nullable=False),
    Column("branch", SafeText, nullable=False),
    Column("head", Text, nullable=False),
    Column("target", SafeText, nullable=False),
    Column("is_open", Boolean, nullable=False),
    Column("seen", UtcDateTime, nullable=False),
    Column("runs_used", sa.JSON),  # the ids of the runs behind its report, which are not pruned while it is open
    Index("pull_branches_by_source", "installation", "repository", "fork", "branch"),
    Index("pull_branches_by_target", "installation", "repository", "target", "seen"),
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
