"""Settings files, and repositories and installations coming and going."""

import pytest

from bot.store.schema import REPOSITORY_TABLES
from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, sql, wait_for, written

TABLES = ("runs", "pulls", "backfills", "tasks")


def reported(bot, repo, **factors):
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(**factors)))
    return pull


def test_repository_settings_lie_over_the_organisations_and_faults_are_named(bot, repo):
    repo.installation.repo(".github").config = "comment: always\nignore:\n  jobs: [docs]\n"
    repo.config = "\ufeffignore:\r\n  jobs: bui*\r\nsensitivty: quiet\r\n"
    github_history(repo, github_jobs())
    posted = report(reported(bot, repo, build=2))
    assert posted.marker["state"] == "clear"
    assert "sensitivty" in posted.text and f"{repo.full_name}/.github/ci-compare.yml" in posted.text


def test_comment_always_owns_up_to_having_no_baseline(bot, repo):
    repo.config = "comment: always"
    assert report(reported(bot, repo)).marker["state"] == "no-baseline"


@pytest.mark.parametrize("config", ["comment: never", "ignore: {workflows: ci.yml}"])
def test_settings_that_silence_the_report(bot, repo, config):
    repo.config = config
    github_history(repo, github_jobs())
    assert not written(reported(bot, repo, build=2))


def test_drafts_can_wait_until_they_are_ready(bot, repo):
    repo.config = "drafts: false"
    github_history(repo, github_jobs())
    pull = repo.pull()
    pull.draft = True
    bot.handle(pull.run(github_jobs(build=2)))
    assert not written(pull)
    pull.draft = False
    bot.handle(bot.github.pull_changed(pull, "ready_for_review"))
    assert report(pull).slow == 1


def test_without_the_contents_permission_defaults_apply_until_it_is_approved(bot, repo):
    refusal = bot.github.fail("/contents/", 403, message="Resource not accessible by integration", times=99)
    repo.config = "comment: never"
    github_history(repo, github_jobs())
    pull = reported(bot, repo, build=2)
    assert report(pull).slow == 1
    assert "no job log is read" in report(pull).text
    refusal.hits.clear()
    bot.ask(pull, "/ci-compare")  # which reads the settings afresh
    assert len(refusal.hits) == 4, "two tries at the repository's file, and two at the organisation's"

    refusal.times, tokens = 0, len(bot.github.tokens)
    bot.handle(bot.github.installation_changed(repo.installation, "new_permissions_accepted"))
    assert not written(reported(bot, repo, test=2))
    assert len(bot.github.tokens) == tokens + 1


def test_installing_costs_no_request(bot, repo):
    repo.pull().run(github_jobs(build=2))
    bot.handle(bot.github.installation_changed(repo.installation, "created"))
    assert not [seen.line for seen in bot.github.seen if "/hook/" not in seen.line]


def test_history_outlives_a_rename_and_githubs_retention(bot, repo):
    bot.handle(*github_history(repo, github_jobs()))
    repo.runs.clear()
    bot.handle(bot.github.renamed(repo, "motor"))
    assert report(reported(bot, repo, build=2)).slow == 1


@pytest.mark.parametrize("how", ["removed", "narrowed", "deleted", "uninstalled"])
def test_a_repository_that_leaves_takes_its_data_along(bot, repo, how):
    github, neighbour = (
        bot.github,
        (bot.github.install("other") if how == "uninstalled" else repo.installation).repo("b"),
    )
    bot.handle(repo.pull().run(github_jobs()), neighbour.pull().run(github_jobs()))
    assert all(bot.rows(table, repo) for table in ("runs", "pulls", "backfills"))
    repo.installation.repos.remove(repo)
    if how == "uninstalled":
        github.installations.remove(repo.installation)
    events = dict(
        removed=github.repositories_removed(repo.installation, [repo]),
        narrowed=github.repositories_removed(repo.installation, []),
        deleted=github.repository_changed(repo, "deleted"),
        uninstalled=github.installation_changed(repo.installation, "deleted"),
    )
    bot.handle(events[how])
    assert [bot.rows(table, repo) for table in TABLES] == [0, 0, 0, 0]
    assert bot.rows("runs", neighbour) == 1


def test_late_news_of_a_departure_deletes_nothing_that_is_installed(bot, repo):
    github, home = bot.github, repo.installation
    github_history(repo, github_jobs())
    pull = repo.pull()
    bot.ask(pull, "/ci-compare mute")
    repo.installation = github.install("former buyer")
    transferred = github.repository_changed(repo, "transferred")
    repo.installation = home
    github.fail("/installation/repositories", 404, message="Not Found")
    bot.handle(
        transferred,
        github.repositories_removed(home, [repo]),
        github.repository_changed(repo, "deleted"),
        github.installation_changed(home, "deleted"),
        run := pull.run(github_jobs(build=2)),
    )
    assert sql(bot.database, "select muted from pulls where repository = :id", id=repo.id) == [(True,)]
    assert sql(bot.database, "select 1 from runs where id = :id", id=run.id)


def test_one_listing_that_lacks_a_repository_deletes_nothing(bot, repo):
    bot.handle(repo.run(github_jobs()))
    repo.installation.repos.remove(repo)
    bot.send(bot.github.repositories_removed(repo.installation, [repo]))
    wait_for(lambda: [seen for seen in bot.github.seen if "/installation/repositories" in seen.line], "the listing")
    repo.installation.repos.append(repo)
    bot.settle()
    assert bot.rows("runs", repo) == 1


def let_a_week_pass(bot):
    sql(bot.database, "update absences set forget_after = '2020-01-01 00:00:00.000000'")


def test_an_installation_that_left_without_a_webhook_is_forgotten_after_a_week(bot, repo):
    bot.handle(repo.run(github_jobs()))
    late = [bot.github.finished(repo.run(github_jobs())) for _ in range(2)]
    bot.github.tokens.clear()
    bot.github.installations.remove(repo.installation)
    bot.handle(late[0])
    assert (bot.rows("runs", repo), bot.rows("tasks", repo)) == (1, 1)
    let_a_week_pass(bot)
    bot.handle(late[1])
    assert [bot.rows(table, repo) for table in TABLES] == [0, 0, 0, 0]


@on_sqlite_only
def test_a_refused_token_deletes_nothing_of_an_installation_that_the_app_lists(bot, repo):
    bot.handle(repo.run(github_jobs()))
    sql(bot.database, "insert into absences values (:id, 0, '')", id=repo.installation.id)  # an earlier scare
    let_a_week_pass(bot)
    refusal = bot.github.fail("access_tokens", 404, message="Not Found", times=99)
    bot.send(repo.run(github_jobs()))
    wait_for(
        lambda: sql(bot.database, "select 1 from tasks where repository = :id and failures", id=repo.id), "a retry"
    )
    refusal.times = 0
    bot.settle()
    assert bot.rows("runs", repo) == 2
    assert not sql(bot.database, "select 1 from absences where installation = :id", id=repo.installation.id)


@on_sqlite_only
@pytest.mark.parametrize("how", ["removed", "uninstalled"])
def test_late_webhooks_bring_nothing_back(bot, repo, how):
    github, pull = bot.github, repo.pull(branch="skunkworks")
    bot.handle(pull.run(github_jobs()))
    late = [github.finished(pull.run(github_jobs())), github.pull_changed(repo.pull(), "opened")]
    pull.merge(github_jobs(), hours_ago=1)
    late += [github.pull_changed(pull, "closed"), github.renamed(repo, "motor")]
    repo.installation.repos.remove(repo)
    if how == "uninstalled":
        github.installations.remove(repo.installation)
        bot.handle(github.installation_changed(repo.installation, "deleted"))
    else:
        bot.handle(github.repositories_removed(repo.installation, [repo]))
    bot.handle(*late)
    assert not [table for table in ("tasks", *map(str, REPOSITORY_TABLES)) if bot.rows(table, repo)]

    if how == "removed":
        repo.installation.repos.append(repo)
        bot.handle(repo.run(github_jobs(), branch="topic"))
        assert (bot.rows("runs", repo), bot.rows("absences", repo)) == (1, 0)


def test_work_in_flight_stores_nothing_after_a_removal(bot, repo):
    stall = bot.github.fail("/artifacts", delay=6)
    bot.send(repo.run(github_jobs()))
    wait_for(lambda: stall.hits, "the work to start")
    repo.installation.repos.remove(repo)
    bot.handle(bot.github.repositories_removed(repo.installation, [repo]))
    later = bot.github.install("later").repo()
    bot.github.fail("/artifacts", delay=4)
    bot.handle(later.run(github_jobs()))
    assert (bot.rows("runs", repo), bot.rows("runs", later)) == (0, 1)


def test_a_new_owner_never_sees_what_the_old_one_stored(bot, repo):
    bot.handle(*github_history(repo, github_jobs()))
    repo.runs.clear()
    repo.installation.repos.remove(repo)
    repo.installation, repo.owner = bot.github.install("buyer"), "buyer"
    repo.installation.repos.append(repo)
    assert not written(reported(bot, repo, build=2))
    bot.handle(bot.github.repository_changed(repo, "transferred"))
    owners = sql(bot.database, "select distinct installation from runs where repository = :id", id=repo.id)
    assert owners == [(repo.installation.id,)]


def test_suspension_drops_work_that_is_waiting(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull()
    outage = bot.github.fail("/artifacts", 503, times=99)
    bot.send(pull.run(github_jobs(build=2)))
    repo.installation.suspended = True
    bot.handle(bot.github.installation_changed(repo.installation, "suspend"))
    assert bot.rows("tasks", repo) == 0 and not written(pull)
    outage.times, repo.installation.suspended = 0, False
    late = bot.github.installation_changed(repo.installation, "suspend")
    bot.handle(late, pull.run(github_jobs(build=2)))
    assert report(pull).slow == 1
