"""From a failed job's log to the comment, through the real server."""

from dataclasses import replace

from tests.builders import github_history, github_jobs
from tests.harness import report, written

SUM = "FAILED t.py::test_sum - assert 3 == 4 \0\ud800"
SOCKET = "FAILED t.py::test_handshake - TimeoutError: no reply on port {}"


def failing(**outputs):
    failure = dict(conclusion="failure", errors=["Process completed with exit code 1."])
    return [replace(job, output=outputs[job.name], **failure) if job.name in outputs else job for job in github_jobs()]


def test_a_pull_request_is_told_which_of_its_failures_are_its_own(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=24)
    unlucky = repo.pull()
    run = unlucky.run(failing(test=SOCKET.format(4001)), hours_ago=20)
    bot.handle(run)
    run.rerun([job for job in github_jobs() if job.name == "test"])
    bot.handle(run)
    assert not written(unlucky)

    bot.handle(*github_history(repo, failing(docs="error: no such page"), 1))
    pull = repo.pull()
    bot.handle(pull.run(failing(lint=SUM, build=SUM, docs="error: no such page", test=SOCKET.format(5002))))
    marker, (unfolded, folded) = report(pull).marker, report(pull).text.split("<details", 1)
    assert [marker[key] for key in ("errors", "failed_new", "failed_inherited", "failed_flaky")] == [1, 2, 1, 1]
    assert "test_sum" in unfolded and "#step:" in unfolded
    assert "no such page" in folded and "test_handshake" in folded
    assert bot.github.storage.credentials_seen == 0
