"""Beside a replica of another release, which shares the queue."""

from datetime import UTC, datetime

from bot.tasks.kinds import Command, SharedLaneCommand
from tests.harness import replies, sql, wait_for


def store_task(bot, repo, kind, comment, *, error=None, **changes):
    """As another replica left it: waiting, or given up on with this error."""
    task = kind(
        installation=repo.installation.id,
        repository=repo.id,
        pull=comment.pull.number,
        comment=comment.id,
        written=comment.created,
        login=comment.author,
        by_author=False,
        verb="help",
    )
    now = f"{datetime.now(UTC):%F %T.%f}"
    row = vars(task.stored()) | dict(created=now, due=now, error=error, given_up=error and now) | changes
    sql(bot.database, f"insert into tasks ({', '.join(row)}) values (:{', :'.join(row)})", **row)


def test_what_an_older_release_queued_or_could_not_read_is_done_and_a_bug_is_left(bot, repo):
    pull = repo.pull()
    queued, unknown, buggy, future = (pull.comment("maintainer", "/ci-compare help") for _ in range(4))
    store_task(bot, repo, SharedLaneCommand, queued)
    store_task(bot, repo, Command, buggy, error="a bug: KeyError: \"'pull'\"", execution="ended")
    store_task(bot, repo, Command, future, payload='{"verb": "invented later"}')
    store_task(bot, repo, Command, unknown, error=f"KeyError: \"'{Command.kind}'\"", execution="ended")
    wait_for(lambda: replies(queued) and replies(unknown), "the replies")
    bot.settle()
    assert not replies(buggy) and not replies(future)
    assert bot.rows("tasks", repo) == 2
    assert "cannot read the task" in bot.run("tasks").stdout
    sql(bot.database, "delete from tasks where repository = :id", id=repo.id)
