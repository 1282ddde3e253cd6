"""A slowdown on a base branch is traced to its merge, and only the right pull request hears of it."""

import random

import pytest

from tests.builders import github_history, github_jobs, noisy
from tests.harness import counts, on_sqlite_only, report, sql, wait_for, written

NOISE = 0.06
SLOW = 1.3  # with that noise, too little for one run to prove


class Main:
    """A branch that takes a merge every few hours, after thirty runs as usual."""

    def __init__(self, bot, repo, *, hours_ago=100, heard=True):
        self.bot, self.repo, self.hours_ago, self.dice = bot, repo, hours_ago, random.Random(2)
        past = github_history(repo, github_jobs(), 30, noise=NOISE, ending_hours_ago=hours_ago + 6)
        if heard:
            bot.handle(past[-1])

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
    now = main.tick()
    bot.handle(
        quiet.run(github_jobs(build=SLOW), hours_ago=now),
        with_report.run(github_jobs(build=SLOW, docs=3), hours_ago=now),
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
