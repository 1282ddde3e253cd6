"""What the bot concluded: about pull requests, and about base branches and their merges."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Text

from bot.store.schema.base import UtcDateTime, repository_table

results = repository_table(
    "results",
    Column("pull", Integer, primary_key=True),
    Column("workflow_id", BigInteger, primary_key=True),
    Column("head", Text, primary_key=True),  # the commit that the workflow ran on
    Column("is_current", Boolean, nullable=False),  # the pull request shows it: one for each workflow, at most
    Column("version", Integer, nullable=False),
    Column("inputs", Text, nullable=False),  # a digest of the pull request's runs and the settings behind it
    Column("evaluated", UtcDateTime, nullable=False),
    Column("started", UtcDateTime, nullable=False),  # its run
    Column("has_findings", Boolean, nullable=False),  # that are the author's, accepted or not
    Column("has_failures", Boolean, nullable=False),
    Column("rests_on", sa.JSON, nullable=False),  # the ids of runs, which are not pruned while the pull request is open
    Column("result", LargeBinary, nullable=False),  # a `Result` as compressed JSON
    Index("results_by_workflow", "installation", "repository", "workflow_id", "started"),
)

symptoms = repository_table(
    "symptoms",
    Column("run_id", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("key", Text, nullable=False),
    Column("seen", UtcDateTime, nullable=False),
    Column("is_shared", Boolean, nullable=False),  # by several authors, so it is part of an incident
    Column("details", LargeBinary, nullable=False),  # a `StoredSymptom` as JSON
    Index("symptoms_by_workflow", "installation", "repository", "workflow_id", "seen"),
    Index("symptoms_by_key", "installation", "key", "seen"),
    Index("symptoms_in_incidents", "installation", "is_shared", "seen"),
)

merges = repository_table(
    "merges",
    Column("pull", Integer, primary_key=True),
    Column("sha", Text, nullable=False),  # the target's tip right after the merge
    Column("target", Text, nullable=False),
    Column("merged", UtcDateTime, nullable=False),
    Column("fork", BigInteger, nullable=False),
    Column("owner", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("head", Text, nullable=False),
    Column("opened", UtcDateTime, nullable=False),
    Index("merges_by_time", "installation", "repository", "target", "merged"),
)

change_points = repository_table(
    "change_points",
    Column("id", Text, primary_key=True),
    Column("workflow_id", BigInteger, nullable=False),
    Column("branch", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("began", UtcDateTime, nullable=False),
    Column("pull", Integer),  # the one to blame
    Column("details", sa.JSON, nullable=False),  # the whole `BranchShift`
    Index("change_points_by_time", "installation", "repository", "began"),
)
