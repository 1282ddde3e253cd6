"""From a failed job's log to the comment, through the real server."""

from dataclasses import replace

from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, written
from tests.standin.world import Job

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


def red(name, output):
    return Job(name, 600, "failure", ["Process completed with exit code 1."], output=output)


def kinds(pull):
    return [report(pull).marker[key] for key in ("failed_new", "failed_inherited", "failed_flaky")]


def logs_read(github):
    return sum(seen.line.endswith("/logs") for seen in github.seen)


def test_all_logs_are_read_whole_before_a_matrix_is_excused_and_none_twice(bot, repo):
    """One job has a failure of its own, which is neither in the sample nor near the end of its log."""
    repo.config = "comment: failures"
    known, chatter = SOCKET.format(1), f"{'ok ' * 300}\n" * 1100
    names = [f"suite ({n:02})" for n in range(1, 31)]
    bot.handle(repo.run([red(name, known) for name in names], hours_ago=6))
    sampled = {seen.line.split("/")[-2] for seen in bot.github.seen if seen.line.endswith("/logs")}
    odd = next(job.name for job in repo.runs[-1].all_jobs if str(job.id) not in sampled)
    pull = repo.pull()
    bot.handle(pull.run([red(name, f"{SUM}\n{chatter}{known}" if name == odd else known) for name in names]))
    assert kinds(pull) == [1, 29, 0]
    assert "test_sum" in report(pull).text.split("<details")[0]
    repo.config = "comment: always"
    bot.handle(bot.github.pull_changed(pull, "reopened"))
    assert logs_read(bot.github) == 60


@on_sqlite_only
def test_a_cancelled_run_of_main_that_was_never_delivered_excuses_its_failure(bot, repo):
    repo.config = "comment: failures"
    github_history(repo, [Job("lint", 600), Job("slow", 900)], 6)
    repo.run([red("lint", SUM), Job("slow", 700, "cancelled")], hours_ago=3, conclusion="cancelled")
    pull = repo.pull()
    bot.handle(pull.run([red("lint", SUM), Job("slow", 900)]))
    assert kinds(pull) == [0, 1, 0]
