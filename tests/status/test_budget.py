from dataclasses import replace

import pytest

from bot.analysis.acceptance import accept_findings
from bot.config import Config
from bot.status.budget import judge
from tests.builders import history, job, jobs, overview, result, run


def enforce(**budget):
    return Config(status="enforce", budget=budget)


def test_slowdowns_add_up_against_the_budget_until_they_are_accepted():
    slower = result(run(jobs(compile=1.5, docs=2.5)))  # 7.5 minutes each
    assert judge(overview(slower), enforce(runner_minutes=20)).state == "success"
    assert judge(overview(slower), enforce(runner_minutes=10)).state == "failure"
    accepted = accept_findings(slower.findings[:1], "ada")
    assert judge(overview(slower, accepted=accepted), enforce(runner_minutes=10)).state == "success"


def test_inform_tells_the_same_figures_and_passes():
    status = judge(overview(result(run(jobs(compile=4)))), Config(status="inform"))
    assert status.state == "success" and "Over budget" in status.description and "compile" in status.description


def test_new_jobs_count():
    status = judge(overview(result(run([*jobs(), job("soak", seconds=3600)]))), enforce())
    assert status.state == "failure" and "new jobs" in status.description


@pytest.mark.parametrize("attempt", [1, 2])
@pytest.mark.parametrize(("slower", "state"), [({"docs": 3.5}, "success"), ({"unittests": 1.7}, "failure")])
def test_only_the_critical_path_adds_to_the_wait(slower, state, attempt):
    found = result(run([replace(one, attempt=attempt) for one in jobs(**slower)], attempt=attempt))
    assert found.slow_jobs and judge(overview(found), enforce()).state == state


def test_a_longer_workflow_beside_it_hides_the_wait():
    soak, place = [job("soak", seconds=7200)], dict(workflow="Soak", workflow_id=2)
    longer = result(run(soak, **place), history(soak, **place))
    assert judge(overview(result(run(jobs(unittests=1.7))), longer), enforce()).state == "success"


def test_passing_for_want_of_history_says_so():
    assert judge(overview(result(run(jobs(compile=9)), [])), enforce()).description == "No job could be compared"


@pytest.mark.parametrize("mode", ["inform", "enforce"])
def test_the_description_is_one_that_github_takes(mode):
    name = "🚀\n" + "long " * 50
    found = result(run([job(name, seconds=360_000), *jobs(docs=3)]), history([job(name, seconds=600), *jobs()]))
    description = judge(overview(found), Config(status=mode, budget=dict(runner_minutes=5000.5))).description
    assert "long" in description and len(description) <= 140 and not {"🚀", "\n"} & set(description)
