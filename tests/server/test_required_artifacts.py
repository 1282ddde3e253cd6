"""`artifacts.required` is about a whole commit, whichever workflow uploads."""

from tests.builders import github_history, github_jobs
from tests.harness import counts, on_sqlite_only, report
from tests.standin.world import Artifact, Job


@on_sqlite_only
def test_a_required_artifact_waits_for_every_workflow_and_can_be_accepted(bot, repo):
    repo.config = "artifacts:\n  required: [wheel*, manual]\nignore:\n  workflows: [Package]"
    github_history(repo, github_jobs(), 8)
    pull = repo.pull()
    package = pull.run([Job("pack", 100)], workflow="Package", artifacts=[Artifact("wheel-linux")])
    package.running = True
    bot.handle(pull.run(github_jobs()))
    assert bot.query(repo, f"pulls/{pull.number}")["silent_because"] == "pending"

    package.running = False
    bot.handle(package)
    assert counts(pull) == (0, 0, 1) and "`manual` (required by the settings)" in report(pull).text
    bot.ask(pull, "/ci-compare accept manual")
    assert counts(pull) == (0, 0, 0)
