"""A slowdown on a base branch is traced to its merge, and only the right pull request hears of it."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.builders import github_history, github_jobs, noisy
from tests.harness import counts, on_sqlite_only, report, sql, wait_for, written
from tests.server.test_write_turns import end_the_wait, spend_creations, wait_until_queued
from tests.standin.world import Artifact, now

NOISE = 0.06
SLOW = 1.3  # with that noise, too little for one run to prove


class Main:
    """A branch that takes a merge every few hours, after thirty runs as usual."""

    def __init__(self, bot, repo, *, hours_ago=100, heard=True):
        self.bot, self.repo, self.hours_ago, self.dice = bot, repo, hours_ago, random.Random(2)
        self.past = github_history(repo, github_jobs(), 30, noise=NOISE, ending_hours_ago=hours_ago + 6)
        if heard:
            bot.handle(self.past[-1])

    def tick(self, hours=1):
        self.hours_ago -= hours
        return self.hours_ago

    def merge(self, before, after, **options):
        """The events of a pull request that had `build` at one factor, and left the branch at another."""
        pull = self.repo.pull()
        own = pull.run(github_jobs(build=before), hours_ago=self.tick())
        merged = pull.merge(noisy(github_jobs(build=after), self.dice, NOISE / 3), hours_ago=self.tick(), **options)
        return pull, [own, self.bot.github.pull_changed(pull, "closed"), merged]

    def pushes(self, factor, count=8):
        jobs = (noisy(github_jobs(build=factor), self.dice, NOISE / 3) for _ in range(count))
        return [self.repo.run(one, hours_ago=self.tick(2)) for one in jobs]

    def shifts(self, query=""):
        return self.bot.query(self.repo, f"shifts{query}")["shifts"]


def told(repo):
    return [pull for pull in repo.pulls if any(one.marker["after_merge"] for one in written(pull))]


def test_the_merge_is_told_once_later_pull_requests_are_excused_and_a_recovery_updates_it(bot, repo):
    repo.config = "comment: findings\nprices: {ubuntu-latest: 0.006}"
    main = Main(bot, repo)
    _, before = main.merge(1, 1)
    guilty, events = main.merge(SLOW, SLOW)
    later, after = main.merge(SLOW, SLOW)
    bot.handle(*before, *events, *after)
    for run in main.pushes(SLOW):
        bot.handle(run)
    assert told(repo) == [guilty] and not written(later)
    notice = report(guilty)
    assert (notice.marker["after_merge"], notice.comment.edits) == (1, 0)
    assert all(part in notice.text.split("<details")[0] for part in ("`build`", "13m", "17m", "a week", "$"))
    [shift] = main.shifts()
    assert (shift["jobs"], shift["pull"], shift["recovered"]) == (["build"], guilty.number, None)
    assert guilty.merge_sha in shift["commits"] and shift["after"] / shift["before"] == pytest.approx(SLOW, rel=0.08)
    assert shift["weekly_seconds"] > 7 * (shift["after"] - shift["before"])

    quiet, with_report = repo.pull(), repo.pull()
    latest = main.tick()
    bot.handle(
        quiet.run(github_jobs(build=SLOW), hours_ago=latest),
        with_report.run(github_jobs(build=SLOW, docs=3), hours_ago=latest),
    )
    assert not written(quiet) and counts(with_report) == (1, 0, 0)
    assert (
        f"/commit/{guilty.merge_sha})" in report(with_report).text and f"`#{guilty.number}`" in report(with_report).text
    )

    bot.handle(*main.pushes(1))
    assert not told(repo) and "recovered" in report(guilty).text
    assert main.shifts()[0]["recovered"] == main.shifts("?kind=recovery")[0]["began"]
    assert not main.shifts("?kind=speedup")


@on_sqlite_only
def test_the_merge_is_found_without_its_webhooks_behind_a_cancelled_run_and_in_a_shared_push(bot, repo):
    main = Main(bot, repo)
    innocent, (*_, cancelled) = main.merge(1, 1, conclusion="cancelled")
    guilty, (*_, never_built) = main.merge(SLOW, SLOW)
    repo.runs.remove(never_built)
    last = repo.pull()
    last.run(github_jobs(), hours_ago=main.hours_ago + 0.5)
    bot.handle(cancelled, last.merge(github_jobs(build=SLOW), hours_ago=main.hours_ago), *main.pushes(SLOW))
    assert told(repo) == [guilty]
    assert {pull.merge_sha for pull in (innocent, guilty, last)} <= set(main.shifts()[0]["commits"])


@on_sqlite_only
def test_the_merge_is_found_where_only_the_merge_queue_is_built(bot, repo):
    dice, queued = random.Random(3), []
    for n, factor in enumerate([1] * 20 + [SLOW] * 8):
        pull, hours_ago = repo.pull(), 90 - 3 * n
        pull.run(github_jobs(build=SLOW if n == 20 else 1), hours_ago=hours_ago + 2)
        repo.runs.remove(pull.merge([], hours_ago=hours_ago - 0.5))  # it lands once its queue run has passed
        place = dict(event="merge_group", branch=f"gh-readonly-queue/main/pr-{pull.number}-abc", sha=pull.merge_sha)
        queued.append(repo.run(noisy(github_jobs(build=factor), dice, NOISE / 3), hours_ago=hours_ago, **place))
    bot.handle(queued[-1])
    assert told(repo) == [repo.pulls[20]]


@on_sqlite_only
@pytest.mark.parametrize("case", ["not slow before", "another pull request was slow too", "direct push"])
def test_nobody_is_blamed_for_new_runners(bot, repo, case):
    main = Main(bot, repo)
    if case == "another pull request was slow too":
        bot.handle(repo.pull().run(github_jobs(build=SLOW), hours_ago=main.tick()))
    events = [] if case == "direct push" else main.merge(1 if case == "not slow before" else SLOW, SLOW)[1]
    bot.handle(*events, *main.pushes(SLOW))
    assert [(shift["jobs"], shift["pull"]) for shift in main.shifts()] == [(["build"], None)]
    assert not told(repo)


@on_sqlite_only
def test_nobody_is_blamed_for_a_shift_in_several_repositories(bot, repo):
    mains = [Main(bot, one) for one in (repo, repo.installation.repo("motor"))]
    bot.handle(*(event for main in mains for event in main.merge(SLOW, SLOW)[1]))
    for _ in range(8):
        for main in mains:
            bot.handle(*main.pushes(SLOW, 1))
    for main in mains:
        assert [(shift["pull"], "repositories" in shift["reason"]) for shift in main.shifts()] == [(None, True)]
        assert not any(map(written, main.repo.pulls))


@on_sqlite_only
@pytest.mark.parametrize("why", ["accept", "mute", "comment: never", "after_merge: false", "locked", "long ago"])
def test_a_shift_is_listed_even_where_no_notice_is_written(bot, repo, why):
    repo.config = why if ":" in why else None
    main = Main(bot, repo, hours_ago=300 if why == "long ago" else 100, heard=why != "long ago")
    pull = repo.pull()
    own = pull.run(github_jobs(build=2), hours_ago=main.tick())
    if why in ("accept", "mute"):
        bot.handle(own)
        bot.ask(pull, f"/ci-compare {why}")
    pull.locked = why == "locked"
    merged = pull.merge(github_jobs(build=2), hours_ago=main.tick())
    bot.handle(bot.github.pull_changed(pull, "closed"), merged, *main.pushes(2))
    assert [shift["pull"] for shift in main.shifts()] == [pull.number]
    assert not told(repo)


@on_sqlite_only
def test_two_merges_in_one_push_are_each_told_of_their_own_job(bot, repo):
    main, first, second = Main(bot, repo), repo.pull(), repo.pull()
    tested, both = main.tick(), github_jobs(build=1.4, test=1.4)
    first.run(github_jobs(build=1.4), hours_ago=tested)
    second.run(github_jobs(test=1.4), hours_ago=tested)
    repo.runs.remove(first.merge([], hours_ago=main.tick()))
    bot.handle(second.merge(both, hours_ago=main.hours_ago), *(repo.run(both, hours_ago=main.tick()) for _ in range(7)))
    listed = main.shifts()
    assert {shift["pull"]: shift["jobs"] for shift in listed} == {first.number: ["build"], second.number: ["test"]}
    bot.handle(repo.run(both, hours_ago=main.tick()))
    assert [shift["pull"] for shift in main.shifts()] == [shift["pull"] for shift in listed]
    for pull, own, other in ((first, "`build`", "`test`"), (second, "`test`", "`build`")):
        visible = report(pull).text.split("<details")[0]
        assert (own in visible, other in visible, report(pull).marker["after_merge"]) == (True, False, 1)


@on_sqlite_only
@pytest.mark.parametrize("case", ["new image", "same image", "slow on the old image too"])
def test_a_new_runner_image_blames_no_merge(bot, repo, case):
    def on(image, factor):
        return [replace(job, image=image) for job in github_jobs(build=factor)]

    later = "20261101.4" if case == "same image" else "20261215.1"
    bot.handle(github_history(repo, on("20261101.4", 1), 20, ending_hours_ago=40)[-1])
    pull = repo.pull()
    pull.run(on(later if case == "new image" else "20261101.4", 1.4), hours_ago=32)
    merged = pull.merge(on(later, 1.4), hours_ago=30)
    bot.handle(merged, *(repo.run(on(later, 1.4), hours_ago=20 - n) for n in range(7)))
    [shift] = bot.query(repo, "shifts")["shifts"]
    assert ("runner image changed" in shift["reason"], told(repo)) == (
        (True, []) if case == "new image" else (False, [pull])
    )


@pytest.mark.parametrize("deleted", [False, True])
def test_a_slow_rerun_of_an_older_commit_takes_the_notice_back_and_posts_nothing(bot, repo, deleted):
    main = Main(bot, repo)
    pull, events = main.merge(SLOW, SLOW)
    bot.handle(*events, *main.pushes(SLOW))
    assert told(repo) == [pull]
    if deleted:
        pull.comments.clear()
    main.past[-3].rerun(github_jobs(build=SLOW), now() - timedelta(hours=main.tick()))
    bot.github.seen.clear()
    bot.handle(main.past[-3])
    bot.handle(*main.pushes(SLOW, 2))
    assert not told(repo) and [shift["pull"] for shift in main.shifts()] == [None]
    assert not any(seen.line.startswith("POST") and "comments" in seen.line for seen in bot.github.seen)
    assert deleted or all(part in report(pull).text for part in ("### Correction", "`build`", "was run again"))


@on_sqlite_only
@pytest.mark.parametrize("meanwhile", ["nothing", "after_merge: false", "mute"])
def test_a_notice_that_waits_for_its_turn_obeys_what_was_said_meanwhile(bot, repo, meanwhile):
    main = Main(bot, repo)
    pull, events = main.merge(SLOW, SLOW)
    bot.handle(*events)
    spend_creations(bot, repo, 600)
    bot.send(*main.pushes(SLOW))
    wait_until_queued(bot, repo, 1)
    spend_creations(bot, repo, -3600)
    if meanwhile != "nothing":
        repo.config = meanwhile if ":" in meanwhile else None
        asked_on, text = (pull, "mute") if meanwhile == "mute" else (repo.pull(), "main")  # which reloads the settings
        command = asked_on.comment("maintainer", f"/ci-compare {text}")
        bot.send(command)
        wait_for(lambda: written(command.pull), "the reply")
    end_the_wait(bot, repo)
    assert told(repo) == ([pull] if meanwhile == "nothing" else [])


@on_sqlite_only
@pytest.mark.parametrize("was_told", [False, True])
def test_a_mute_neither_brings_a_notice_nor_removes_one(bot, repo, was_told):
    repo.config = "comment: always"
    main = Main(bot, repo)
    pull, events = main.merge(SLOW, SLOW)
    pull.state = "open"
    bot.handle(events[0])
    pull.state = "closed"
    if not was_told:
        bot.ask(pull, "/ci-compare mute")
    bot.handle(*events[1:])
    bot.handle(*main.pushes(SLOW))
    bot.ask(pull, "/ci-compare mute")
    assert "muted" in report(pull).text and report(pull).marker["after_merge"] == was_told


@pytest.mark.parametrize("on_pulls", [True, False], ids=["uploaded everywhere", "a workflow of main alone"])
def test_a_merge_is_told_of_an_artifact_that_main_lost_and_of_its_return(bot, repo, on_pulls):
    def push(hours_ago, *names):
        return repo.run(github_jobs(), hours_ago=hours_ago, artifacts=list(map(Artifact, names)))

    bot.handle([push(60 - n, "site", "wheel") for n in range(12)][-1])
    pull = repo.pull()
    if on_pulls:
        other = repo.pull().run(github_jobs(), hours_ago=45, artifacts=[Artifact("site"), Artifact("wheel")])
        bot.handle(other, pull.run(github_jobs(), hours_ago=42, artifacts=[Artifact("site")]))
    merged = pull.merge(github_jobs(), hours_ago=40, artifacts=[Artifact("site")])
    bot.handle(bot.github.pull_changed(pull, "closed"), merged, push(39, "site"))
    assert not any("has lost" in one.text for one in written(pull))
    bot.handle(push(38, "site"))
    notice = report(pull)
    assert "`main` has lost 1 artifact since this merge" in notice.text and "no longer uploads `wheel`" in notice.text
    assert (notice.marker["state"], notice.marker["artifacts"], notice.marker["after_merge"]) == ("findings", 1, 0)
    bot.handle(push(37, "site", "wheel"))
    assert "has recovered" in report(pull).text and report(pull).comment is notice.comment


@pytest.mark.parametrize("after_effect", [False, True], ids=["before the notice", "before it is recorded"])
def test_a_kill_after_storing_the_shift_neither_loses_nor_doubles_the_notice(new_bot, github, after_effect):
    bot, repo = new_bot().start(), github.install().repo()
    main = Main(bot, repo)
    guilty, events = main.merge(SLOW, SLOW)
    bot.handle(*events)
    stall = github.fail("POST .*/comments$", None if after_effect else 502, delay=60)
    bot.send(*main.pushes(SLOW))
    wait_for(lambda: stall.hits, "the notice to be under way")
    bot.kill()
    assert (bot.rows("change_points", repo), len(written(guilty))) == (1, after_effect)
    sql(bot.database, "delete from replicas")  # or the successor would wait for the dead one's silence
    bot.start().settle()
    assert report(guilty).marker["after_merge"] == 1
