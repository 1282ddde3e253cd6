"""One stored result for each workflow, from which the comment and the API say the same."""

from dataclasses import replace
from datetime import timedelta

from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, sql
from tests.standin.world import Artifact, Job, now

ROUNDING = "FAILED tests/test_ledger.py::test_rounding - assert 10.01 == 10.0"


def computed(bot, repo):
    """When each current result was computed, in the order of the workflows."""
    query = "select evaluated from results where repository = :id and is_current order by workflow_id"
    return [when for (when,) in sql(bot.database, query, id=repo.id)]


def test_a_run_evaluates_its_own_workflow_only_and_new_settings_evaluate_all(bot, repo):
    bot.handle(*github_history(repo, github_jobs()), *github_history(repo, [Job("ruff", 100)], workflow="Lint"))
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2), hours_ago=3))
    [first] = computed(bot, repo)

    bot.handle(pull.run([Job("ruff", 400)], workflow="Lint", hours_ago=3))
    assert (computed(bot, repo)[0], report(pull).slow) == (first, 2)

    repo.config = "ignore:\n  jobs: [build]"
    bot.ask(pull, "/ci-compare main")
    bot.ask(pull, "/ci-compare unmute")
    assert computed(bot, repo)[0] != first and report(pull).slow == 1


@on_sqlite_only
def test_the_api_follows_the_comment_through_failures_and_a_push(bot, repo):
    repo.config = "comment: failures\ncoment: always"
    github_history(repo, github_jobs())
    endings = dict(
        test=dict(conclusion="failure", errors=["Process completed with exit code 1."], output=ROUNDING),
        docs=dict(conclusion="cancelled", errors=["The job has exceeded the maximum execution time of 4m0s"]),
    )
    pull = repo.pull()
    bot.handle(pull.run([replace(job, **endings.get(job.name, {})) for job in github_jobs()], conclusion="failure"))
    answer = bot.query(repo, f"pulls/{pull.number}")
    failures = answer["workflows"][0]["failures"]
    assert [(one["kind"], one["jobs"], one["timed_out"]) for one in sorted(failures, key=lambda one: one["jobs"])] == [
        ("new", ["docs"], True),
        ("new", ["test"], False),
    ]
    assert ROUNDING in [line for one in failures for line in one["lines"]]
    assert (answer["state"], report(pull).marker["failed_new"]) == (report(pull).marker["state"], 2)
    assert report(pull).text.startswith(f"### {answer['headline']}\n")
    assert answer["settings_problems"][0]["key"] == "coment"

    pull.push()
    bot.handle(bot.github.pull_changed(pull, "synchronize"))
    answer = bot.query(repo, f"pulls/{pull.number}")
    assert (answer["head"], answer["state"], answer["workflows"]) == (report(pull).marker["head"], "pending", [])


@on_sqlite_only
def test_an_accepted_missing_artifact_stays_accepted_as_the_base_branch_moves_on(bot, repo):
    def push(hours_ago):
        run = repo.run(github_jobs(), hours_ago=hours_ago, artifacts=[Artifact("docs")])
        run.artifacts.append(Artifact(f"packages-{run.id}"))
        return run

    bot.handle(*(push(100 - 6 * n) for n in range(10)))
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(), hours_ago=20, artifacts=[Artifact("docs")]))
    assert report(pull).counts == (0, 0, 1)
    bot.ask(pull, "/ci-compare accept")
    bot.handle(push(12))
    pull.push()
    bot.handle(pull.run(github_jobs(), artifacts=[Artifact("docs", expires=now() + timedelta(days=9))]))
    assert report(pull).counts == (0, 0, 0)
    assert [one["accepted_by"] for one in bot.query(repo, f"pulls/{pull.number}")["findings"]] == ["maintainer"]


@on_sqlite_only
def test_an_error_that_workflows_share_stays_open_in_one_and_is_accepted_in_all(bot, repo):
    def runs(showing, hours_ago):
        for name in "AB":
            yield pull.run(
                [Job("build", 300, errors=[ROUNDING] * (name in showing))], workflow=name, hours_ago=hours_ago
            )

    pull = repo.pull()
    bot.handle(*runs("AB", 4))
    pull.push()
    bot.handle(*runs("A", 3))
    assert report(pull).counts == (0, 1, 0)
    pull.push()
    bot.handle(*runs("AB", 2))
    bot.ask(pull, "/ci-compare accept")
    assert report(pull).counts == (0, 0, 0)
