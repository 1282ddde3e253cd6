"""What the bot remembers about pull requests, and what people asked for on them."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Text

from bot.store.schema.base import UtcDateTime, repository_table

pulls = repository_table(
    "pulls",
    Column("number", Integer, primary_key=True),
    Column("repository_name", Text, nullable=False),
    Column("fork", BigInteger, nullable=False),
    Column("owner", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("touched", UtcDateTime, nullable=False),
    Column("muted", Boolean, nullable=False, server_default=sa.false()),
    Column("muted_as_of", BigInteger, nullable=False, server_default="0"),  # the id of the command that decided it
    Column("digest", Text),  # of the comment as last written; empty if there is none, null if we have not looked
    Column("posts", Integer, nullable=False, server_default="0"),  # attempts to create the comment
    Column("awaiting_baseline", Boolean, nullable=False, server_default=sa.false()),
    Column("look_again", UtcDateTime),  # when an artifact of the comment expires
    Column("comment", BigInteger),  # the comment's id, if it is known and known to be the only one
    Column("queued_report", Text, key="queued_comment"),  # a `RenderedComment` that waits for its turn, as JSON
    Column("accepted_as_of", BigInteger, nullable=False, server_default="0"),  # the id of the latest `accept`
    Column("unaccepted_as_of", BigInteger, nullable=False, server_default="0"),  # the id of the latest `unaccept`
    Column("head", Text, nullable=False, server_default=""),
    Column("target", Text),  # null until GitHub has been asked, which takes a run
    Column("is_open", Boolean, nullable=False, server_default=sa.false()),
    Column("title", Text, nullable=False, server_default=""),
    Column("author", Text, nullable=False, server_default=""),
    Column("evaluated", UtcDateTime),
    Column("silent_because", Text),  # null where there is a comment
    Column("caveats", Text),  # `Caveats` as JSON
    Column("muted_by", Text, nullable=False, server_default=""),
    Column("shown", sa.JSON),  # by a finding's digest, since when people could read it: what `accept` may cover
    Index("pulls_by_look_again", "look_again"),
    Index("pulls_by_source", "installation", "repository", "fork", "branch"),
    Index("pulls_by_target", "installation", "repository", "target", "touched"),
    Index("pulls_by_evaluation", "installation", "repository", "evaluated"),
)

acceptances = repository_table(
    "acceptances",
    Column("pull", Integer, primary_key=True),
    Column("workflow_id", BigInteger, primary_key=True),
    Column("command", BigInteger, primary_key=True),
    Column("findings", Text, nullable=False),  # a JSON list of `Accepted`
)

commands = repository_table(
    "commands",
    Column("id", BigInteger, primary_key=True),  # the comment's
    Column("pull", Integer, nullable=False),
    Column("login", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("received", UtcDateTime, nullable=False),
    Column("reacted", Boolean, nullable=False, server_default=sa.false()),
    Column("answered", Boolean, nullable=False, server_default=sa.false()),
)

statuses = repository_table(
    "statuses",
    Column("sha", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("written", UtcDateTime, nullable=False),
)
