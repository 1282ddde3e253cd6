import itertools
from datetime import UTC, datetime, timedelta

from bot import Run
from bot.analysis.baseline import Branches, Pool, RunQuery, choose_baseline, select_pool_runs
from bot.analysis.commit_runs import select_runs_per_commit
from bot.model.finding import Source

NOW = datetime(2026, 6, 1, tzinfo=UTC)
IDS = itertools.count(1)


def run(hours_ago=0, **facts):
    started = NOW - timedelta(hours=hours_ago)
    usual = dict(id=next(IDS), branch="main", started=started, finished=started + timedelta(minutes=30))
    return Run(**usual | facts)


def several(count, **facts):
    return [run(age + 1, **facts) for age in range(count)]


def other_pulls(count, target="main"):
    return [run(age + 1, event="pull_request", branch=f"topic-{age}", target=target) for age in range(count)]


REVIEWED = run(event="pull_request", branch="mine", target="main")


def chosen(runs, target="main"):
    return choose_baseline(
        REVIEWED,
        Branches(target, "main"),
        lambda pool: select_pool_runs(pool, runs, RunQuery.before(REVIEWED), count=60, days=30),
        list,
    )


def test_a_branch_holds_only_its_own_earlier_finished_runs():
    wanted = [run(1), run(2, event="schedule"), run(3, conclusion="failure")]
    unwanted = [
        run(-1),
        run(24 * 31),
        run(1, fork=7),
        run(1, event="pull_request"),
        run(1, event="pull_request_target"),
        run(1, conclusion="cancelled"),
        run(1, conclusion="startup_failure"),
        run(1, workflow_id=9),
        run(1, branch="other"),
    ]
    assert (
        select_pool_runs(Pool("branch", "main"), [*unwanted, *wanted], RunQuery.before(REVIEWED), count=60, days=30)
        == wanted
    )


def test_another_pull_request_counts_once_and_only_if_it_had_finished():
    theirs = dict(event="pull_request", branch="theirs", target="main")
    unfinished, latest, older = run(0.1, **theirs), run(1, **theirs), run(2, **theirs)
    namesake, own = run(3, **theirs, fork=7), run(1, event="pull_request", branch="mine", target="main")
    found = select_pool_runs(
        Pool("pulls", "main"), [own, older, latest, unfinished, namesake], RunQuery.before(REVIEWED), count=60, days=30
    )
    assert found == [latest, namesake]


def test_sources_in_order_of_preference():
    queued = several(5, event="merge_group", branch="gh-readonly-queue/release/2/pr-1-abc123")
    release = several(4, branch="release/2")
    assert chosen([*several(8), *other_pulls(9)]).source == Source("branch", "main")
    assert chosen([*several(8), *release, *queued], "release/2").source == Source("queue", "release/2")
    assert chosen([*several(8), *release], "release/2").source == Source("branch", "main", instead_of="release/2")
    assert chosen([*several(2), *other_pulls(6)]).source == Source("pulls", "main")
    assert chosen(other_pulls(8), "stacked").source == Source("pulls", "main", instead_of="stacked")
    assert chosen(several(2)).source == chosen([]).source == Source("branch", "main")


def test_pull_requests_aimed_elsewhere_or_older_than_the_baseline_are_no_evidence():
    recent = other_pulls(12)
    assert chosen([*several(8), *recent, *other_pulls(5, "release/2")]).others == recent[:8]


def test_the_run_to_judge_comes_last():
    older, cancelled = run(9, sha="a", event="pull_request"), run(8, sha="b", conclusion="cancelled")
    pulled, pushed = run(7, sha="head", event="pull_request"), run(6, sha="head")
    again, rerun_of_older = run(5, sha="head", event="pull_request", conclusion="cancelled"), run(1, sha="c")
    runs = [older, cancelled, pulled, pushed, again, rerun_of_older]
    assert (
        select_runs_per_commit(runs, "head")
        == select_runs_per_commit(runs[::-1], "head")
        == [[older, rerun_of_older, pulled]]
    )
