"""Like with like: which of a commit's runs is judged, and which runs it is compared with."""

from dataclasses import replace

import pytest

from tests.builders import github_history, github_jobs
from tests.harness import counts, on_sqlite_only, reply, report, wait_for, written
from tests.standin.server import Delivery
from tests.standin.world import Artifact, Job, new_id, new_sha

pytestmark = on_sqlite_only

NOTHING, ONE_SLOW = (0, 0, 0), (1, 0, 0)
GATE = Job("decide", 8)
JUST_FINISHED = 1510 / 3600  # hours ago, for the start of a run of `github_jobs()`


def skipped(jobs):
    return [Job(job.name, 0, "skipped") for job in jobs]


def with_error(jobs, message="undefined symbol frobnicate"):
    return [replace(job, errors=[message]) for job in jobs]


def merge_queue(repo, jobs, count=10, ending_hours_ago=6.5, **options):
    for n in range(count):
        branch = f"gh-readonly-queue/main/pr-{700 + n}-{new_sha()}"
        repo.run(jobs, event="merge_group", branch=branch, hours_ago=ending_hours_ago + 6 * n, **options)


def test_the_merge_queue_is_the_baseline_where_pushes_skip_a_job(bot, repo):
    *light, heavy, docs = github_jobs()
    merge_queue(repo, github_jobs())
    merge_queue(repo, with_error(github_jobs()), 2, ending_hours_ago=5, conclusion="failure")
    github_history(repo, [*light, *skipped([heavy]), docs])
    pull = repo.pull()
    bot.handle(pull.run(with_error(github_jobs(test=2))))
    assert counts(pull) == (1, 1, 0)  # what failed in the queue never reached main, so it excuses nothing


def test_the_merge_queue_is_the_baseline_where_pushes_have_stopped(bot, repo):
    github_history(repo, github_jobs(), ending_hours_ago=500)
    merge_queue(repo, github_jobs(build=2))
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2, docs=3)))
    assert counts(pull) == ONE_SLOW


def test_frequent_scheduled_runs_leave_room_for_pushes(bot, repo):
    github_history(repo, github_jobs(), 14, ending_hours_ago=40)
    for age in range(70):
        repo.run(github_jobs(test=3), event="schedule", hours_ago=4 + age / 2)
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(test=2)))
    assert counts(pull) == ONE_SLOW


@pytest.mark.parametrize("heard", ["before", "after", "never"])
def test_a_stacked_pull_request_is_blamed_only_for_its_own_part(bot, repo, heard):
    github_history(repo, github_jobs())
    below = repo.pull()
    above = repo.pull(base=below.branch)

    def run_below():
        return below.run(with_error(github_jobs(build=2)), hours_ago=3.1)

    if heard != "after":
        theirs = run_below()
        if heard == "before":
            bot.handle(theirs)
    bot.handle(above.run(with_error(github_jobs(build=2, docs=3))))
    if heard == "after":
        bot.handle(run_below())
    assert counts(above) == ONE_SLOW


@pytest.mark.parametrize("announced", [True, False], ids=["by webhook", "noticed"])
def test_a_renamed_default_branch_keeps_its_history(bot, repo, announced):
    repo.default_branch = "trunk"
    before = github_history(repo, github_jobs(), branch="trunk")
    if not announced:
        bot.handle(*before)
    repo.default_branch = "main"
    if announced:
        changes = dict(changes={"default_branch": {"from": "trunk"}})
        bot.handle(Delivery("repository", bot.github.json.envelope(repo, "edited") | changes))
    repo.run(github_jobs(), hours_ago=5)
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2)))
    assert counts(pull) == ONE_SLOW


def test_a_moved_workflow_keeps_its_history_and_a_namesake_with_other_jobs_does_not_take_it(bot, repo):
    repo.config = "comment: always"
    bot.handle(*github_history(repo, github_jobs()))
    repo.runs.clear()  # the stand-in knows a workflow by its name, and would list these under the new id
    for jobs, state in [(github_jobs(build=2), "findings"), ([Job("fuzz", 4000), github_jobs()[0]], "no-baseline")]:
        repo.workflows["CI"] = new_id()
        pull = repo.pull()
        bot.handle(pull.run(jobs))
        repo.runs.clear()
        assert report(pull).marker["state"] == state


def test_a_workflow_that_a_ruleset_requires_gets_a_baseline_and_an_answer(bot, repo):
    repo.required_workflows = {"Policy"}
    github_history(repo, github_jobs(build=2))
    github_history(repo, github_jobs(), workflow="Policy")
    pull = repo.pull()
    bot.handle(pull.run(github_jobs(build=2), workflow="Policy"))
    assert counts(pull) == ONE_SLOW
    assert reply(bot.ask(pull, "/ci-compare")).slow == 1


def test_the_run_that_did_the_work_is_judged_whatever_its_event(bot, repo):
    github_history(repo, [GATE, *github_jobs()])
    for event in ("push", "pull_request_target"):
        pull = repo.pull()
        work = pull.run([GATE, *github_jobs(**{"build" if event == "push" else "test": 2})], event=event, hours_ago=4)
        bot.handle(work, pull.run([GATE, *skipped(github_jobs())]))
        assert counts(pull) == ONE_SLOW


def test_the_later_of_a_failed_and_a_green_run_counts_and_a_test_reporter_is_no_job(bot, repo):
    reporter, notify = Job("Suite results", 1, has_runner=False), Job("tell the author", 12)
    github_history(repo, [*github_jobs(), *skipped([notify])])
    failed = [replace(job, conclusion="failure") for job in with_error(github_jobs())]
    pull = repo.pull()
    for hours_ago, jobs, expected in [
        (5, [*failed, notify, reporter], (0, 1, 0)),
        (4, [*github_jobs(), *skipped([notify])], NOTHING),
        (3, [*failed[:2], *skipped(failed[2:]), notify], (0, 1, 0)),
    ]:
        bot.handle(pull.run(jobs, hours_ago=hours_ago))
        assert counts(pull) == expected
    assert reporter.name not in [job["name"] for job in bot.query(repo, "jobs")["jobs"]]


def test_two_pull_requests_from_one_branch_hear_only_what_both_runs_show(bot, repo):
    github_history(repo, github_jobs())
    github_history(repo, github_jobs(build=2), branch="release/1")
    github_history(repo, github_jobs(), branch="release/1", workflow="Packaging")
    ahead, back = repo.pull(branch="fix"), repo.pull(branch="fix", base="release/1")
    back.sha = ahead.sha
    for_main, for_release = ahead.run(github_jobs(docs=3), hours_ago=3.01), back.run(github_jobs(build=2, docs=3))
    for_main.running = True
    bot.handle(for_release, back.run(with_error(github_jobs()), workflow="Packaging"))
    assert not written(ahead)
    for_main.running = False
    bot.handle(for_main)
    assert (counts(ahead), counts(back)) == (ONE_SLOW, (1, 1, 0))


@pytest.mark.parametrize("case", ["cancelled", "smaller"])
def test_a_shared_branchs_own_run_counts_even_if_cancelled_or_smaller(bot, repo, case):
    github_history(repo, github_jobs())
    ahead, back = repo.pull(branch="fix"), repo.pull(branch="fix", base="release/1")
    back.sha = ahead.sha
    own = ahead.run(github_jobs(), hours_ago=3.01, conclusion="cancelled" if case == "cancelled" else None)
    bot.handle(own, back.run([*github_jobs(build=2), Job("legacy", 9000, "failure")]))
    assert not written(ahead)


def test_a_gate_clears_no_finding_while_the_work_is_running_or_was_cancelled(bot, repo):
    github_history(repo, [GATE, *github_jobs()])
    pull = repo.pull()
    bot.handle(pull.run([GATE, *github_jobs(build=2)], event="push", hours_ago=5))
    pull.push()
    work = pull.run([GATE, *github_jobs()], event="push", conclusion="cancelled")
    work.running = True
    bot.handle(pull.run([GATE, *skipped(github_jobs())]))
    assert (report(pull).marker["head"], report(pull).marker["state"]) == (pull.sha, "pending")
    work.running = False
    bot.handle(work)
    assert report(pull).marker["state"] == "pending"
    work.rerun([GATE, *github_jobs()])
    bot.handle(work)
    assert report(pull).marker["state"] == "clear"


def test_a_report_survives_the_renaming_of_a_forks_owner(bot, repo):
    github_history(repo, github_jobs())
    pull = repo.pull(fork=True)
    delivery = bot.github.finished(pull.run(github_jobs(build=2)))
    pull.head_repo.owner = "new-name"
    bot.handle(delivery)
    assert counts(pull) == ONE_SLOW


def test_a_command_compares_with_the_run_that_did_the_work_and_with_a_rerun(bot, repo):
    other, pull = repo.pull(), repo.pull()
    worked = other.run([GATE, *github_jobs()], hours_ago=9)
    bot.handle(worked, other.run([GATE, *skipped(github_jobs())], hours_ago=8))
    other.push()
    other.run([GATE, *skipped(github_jobs())], hours_ago=7.5)
    pull.run([GATE, *github_jobs(build=2)])
    assert f"/runs/{worked.id})" in reply(bot.ask(pull, f"/ci-compare #{other.number}")).text

    dispatched = repo.run(github_jobs(), event="workflow_dispatch", conclusion="cancelled", hours_ago=7)
    command = f"/ci-compare {bot.github.json.run(dispatched)['html_url']}"
    assert "was cancelled" in reply(bot.ask(pull, command)).text
    dispatched.rerun(github_jobs())
    assert "+100%" in reply(bot.ask(pull, command)).text


def test_an_artifact_that_is_listed_late_is_never_called_missing_and_an_absent_one_is(bot, repo):
    bot.handle(*github_history(repo, github_jobs(), artifacts=[Artifact("installer")]))
    late, lacking = repo.pull(), repo.pull()
    lagging = late.run(github_jobs(), hours_ago=JUST_FINISHED)
    bot.send(lagging, lacking.run(github_jobs(), hours_ago=JUST_FINISHED))
    wait_for(lambda: any(f"/runs/{lagging.id}/artifacts" in seen.line for seen in bot.github.seen), "the first look")
    lagging.artifacts.append(Artifact("installer"))
    wait_for(lambda: written(lacking), "the second look")
    wait_for(lambda: bot.query(repo, "pulls/1")["workflows"][0]["artifacts"][0]["size"], "the late artifact")
    assert (counts(lacking), written(late)) == ((0, 0, 1), [])


def test_a_late_listing_on_the_base_branch_hides_no_missing_artifact(bot, repo):
    bot.handle(*github_history(repo, github_jobs(), artifacts=[Artifact("installer")]))
    on_main, pull = repo.run(github_jobs(), hours_ago=JUST_FINISHED + 0.01), repo.pull()
    bot.handle(on_main)
    on_main.artifacts.append(Artifact("installer"))
    bot.handle(pull.run(github_jobs(), hours_ago=JUST_FINISHED))
    wait_for(lambda: counts(pull) == (0, 0, 1), "the second look")


def test_a_job_that_only_the_base_branch_runs_excuses_only_its_own_artifacts(bot, repo):
    deploy, wheel = Job("deploy", 100), Artifact("wheel")
    github_history(repo, [*github_jobs(), deploy], artifacts=[wheel, Artifact("site")])
    repo.pull().run([*github_jobs(), *skipped([deploy])], artifacts=[wheel], hours_ago=7)
    pull = repo.pull()
    bot.handle(pull.run([*github_jobs(), *skipped([deploy])]))
    assert counts(pull) == (0, 0, 1) and "`wheel`" in report(pull).text.split("<details")[0]


def test_a_green_job_that_skipped_its_steps_proves_no_artifact_missing(bot, repo):
    built = Job("frontend", 620, steps={"Look at the paths": 20, "Bundle": 600})
    idle = Job("frontend", 20, steps={"Look at the paths": 20, "Bundle": 0}, step_conclusions={"Bundle": "skipped"})
    github_history(repo, [*github_jobs(), built], artifacts=[Artifact("bundle")])
    filtered, forgetful = repo.pull(), repo.pull()
    bot.handle(filtered.run([*github_jobs(), idle]), forgetful.run([*github_jobs(), built]))
    assert (counts(filtered), counts(forgetful)) == (NOTHING, (0, 0, 1))
