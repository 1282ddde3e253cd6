"""Verdicts that other runs take back, and the incidents that they amount to."""

from dataclasses import replace

from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, written

OUTAGE = "Error response from daemon: toomanyrequests: You have reached your pull rate limit."
ROUNDING = "FAILED tests/test_ledger.py::test_rounding - assert 10.01 == 10.0"


def failing(output, *names):
    failure = dict(conclusion="failure", errors=["Process completed with exit code 1."], output=output)
    return [replace(job, **failure) if job.name in names else job for job in github_jobs()]


def failed(pull):
    return tuple(report(pull).marker[f"failed_{kind}"] for kind in ("new", "inherited", "flaky"))


def incidents(bot, repo, login="maintainer"):
    status, answer = bot.api("/incidents", bot.github.sign_in(login))
    assert status == 200
    return [one for one in answer["incidents"] if repo.full_name in one["repositories"]]


def test_slow_runners_are_an_incident_and_those_who_were_told_are_cleared(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=12)
    pulls = [repo.pull() for _ in range(3)]
    bot.handle(pulls[0].run(github_jobs(build=2), hours_ago=6))
    told = report(pulls[0])
    assert told.slow == 1
    for hours_ago, pull in enumerate(pulls[1:], 4):
        bot.handle(pull.run(github_jobs(build=2), hours_ago=hours_ago))

    assert [[one.slow for one in written(pull)] for pull in pulls] == [[0], [0], []]
    assert report(pulls[0]).comment.id == told.comment.id and "2 other pull requests" in report(pulls[0]).text
    [incident] = incidents(bot, repo)
    assert "build" in incident["cause"] and (incident["pulls"], incident["ended"]) == (3, None)

    bot.handle(repo.run(github_jobs(), hours_ago=2))
    assert incidents(bot, repo)[0]["ended"]


@on_sqlite_only
def test_a_usual_run_that_is_heard_of_late_undoes_the_excuse_without_a_new_comment(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=12)
    pulls = [repo.pull() for _ in range(3)]
    for hours_ago, pull in zip((6, 5, 3), pulls, strict=True):
        bot.handle(pull.run(github_jobs(build=2), hours_ago=hours_ago))
    bot.handle(repo.pull().run(github_jobs(), hours_ago=4))
    assert [[one.slow for one in written(pull)] for pull in pulls] == [[1], [1], []]
    assert not incidents(bot, repo)


@on_sqlite_only
def test_one_author_cannot_excuse_themselves(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=12)
    for hours_ago in range(9, 2, -1):
        pull = repo.pull()
        pull.author = "prolific"
        bot.handle(pull.run(github_jobs(build=2), hours_ago=hours_ago))
    assert report(pull).slow == 1 and not incidents(bot, repo)


@on_sqlite_only
def test_nor_by_runs_whose_pull_requests_the_bot_has_not_met(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=12)
    for hours_ago in range(9, 2, -1):
        pull = repo.pull()
        pull.author = "prolific"
        run = pull.run(github_jobs(build=2), hours_ago=hours_ago)
    bot.ask(pull, "/ci-compare main")
    assert [one.slow for one in written(pull) if "reply_to" in one.marker] == [1]
    bot.handle(run)
    assert report(pull).slow == 1 and not incidents(bot, repo)


@on_sqlite_only
def test_a_later_run_of_main_that_is_as_slow_clears_the_pull_request(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=12)
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2), hours_ago=6))
    bot.handle(repo.run(github_jobs(build=2), hours_ago=4))
    assert (report(pull).slow, report(pull).marker["state"]) == (0, "clear")
    assert not incidents(bot, repo)


def test_a_run_of_main_that_ends_late_gives_and_takes_an_excuse(bot, repo):
    repo.config = "comment: failures"
    github_history(repo, github_jobs(), ending_hours_ago=12)
    pull = repo.pull()
    bot.handle(pull.run(failing(ROUNDING, "test"), hours_ago=3))
    assert failed(pull) == (1, 0, 0)
    bot.handle(repo.run(failing(ROUNDING, "test"), hours_ago=3.4))
    assert failed(pull) == (0, 1, 0)
    bot.handle(repo.run(github_jobs(), hours_ago=3.2))  # main was mended before the pull request's run began
    assert failed(pull) == (1, 0, 0)


def test_an_outage_joins_repositories_and_names_no_private_one(bot):
    installation = bot.github.install()
    repos = [installation.repo(name) for name in ("open-engine", "secret-payroll", "secret-audit")]
    pulls = []
    for n, repo in enumerate(repos):
        repo.private, repo.config = "secret" in repo.name, "comment: failures"
        github_history(repo, github_jobs(), ending_hours_ago=12)
        pulls.append(repo.pull())
        pulls[-1].author = f"author{n}"
        bot.handle(pulls[-1].run(failing(OUTAGE, "build", "test"), hours_ago=3 - n / 4))

    assert [(failed(pull), report(pull).marker["errors"]) for pull in pulls] == [((0, 2, 0), 0)] * 3
    assert "secret" not in report(pulls[0]).comment.body
    repos[0].permissions["outsider"] = "read"
    [whole], [public] = incidents(bot, repos[0]), incidents(bot, repos[0], "outsider")
    assert (whole["pulls"], len(whole["repositories"])) == (3, 3)
    assert (public["pulls"], public["repositories"]) == (1, [repos[0].full_name])
