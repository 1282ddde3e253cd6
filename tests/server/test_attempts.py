"""Every attempt of a run is kept, and each execution of a job counts once."""

import re
from dataclasses import replace

import sqlalchemy as sa

from bot.store import runs as stored
from bot.store.schema import Scope
from tests.builders import github_history, github_jobs
from tests.harness import report, sql
from tests.standin.world import Artifact, Job


def runs_by_job(bot, repo):
    return {job["name"]: job["runs"] for job in bot.query(repo, "jobs")["jobs"]}


def test_each_attempt_keeps_the_jobs_that_ran_in_it_with_their_steps(bot, repo):
    steps = {"Set up": 10, "Test": 80, "Upload": 0}
    broken = Job("test", 90, "failure", steps=steps, step_conclusions={"Test": "failure", "Upload": "skipped"})
    run = repo.run([Job("lint", 61), broken, Job("publish", 0, "skipped")])
    first = bot.github.finished(run)
    run.rerun([Job("test", 100), Job("publish", 30)])
    bot.handle(run)
    bot.handle(first, run)

    assert runs_by_job(bot, repo) == dict(test=2, lint=1, publish=1)
    query = "select attempt, conclusion from run_attempts where run_id = :id order by attempt"
    engine = sa.create_engine(bot.database.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.connect() as connection:
        attempts = [
            (n, conclusion, stored.load_attempt(connection, Scope(repo.installation.id, repo.id), run.id, n))
            for n, conclusion in sql(bot.database, query, id=run.id)
        ]
    assert [(n, conclusion, [job.name for job in jobs]) for n, conclusion, jobs in attempts] == [
        (1, "failure", ["test", "lint"]),
        (2, "success", ["test", "publish"]),
    ]
    failed = attempts[0][2][0]
    assert list(failed.steps.items()) == list(steps.items())
    assert [(step.number, step.conclusion) for step in failed.unsuccessful_steps] == [(2, "failure"), (3, "skipped")]
    totals = (
        "select sum(failed_seconds), sum(rerun_seconds), sum(billable_minutes) from job_daily where repository = :id"
    )
    assert sql(bot.database, totals, id=repo.id) == [(90, 100, 2 + 2 + 2 + 1)]


def test_a_cancelled_rerun_keeps_the_result(bot, repo):
    github_history(repo, github_jobs(), artifacts=[Artifact("wheel")])
    pull = repo.pull()
    run = pull.run(github_jobs(build=2), artifacts=[Artifact("wheel")])
    bot.handle(run)
    before = report(pull).comment.body

    run.artifacts.clear()  # re-running all jobs deletes them
    run.rerun([replace(job, seconds=20, conclusion="cancelled") for job in github_jobs()], conclusion="cancelled")
    bot.handle(run)
    after, changes = re.subn(r"\| expires [^|]+ \|", "| deleted |", before)
    assert (report(pull).marker["state"], report(pull).comment.body, changes) == ("findings", after, 1)
    assert set(runs_by_job(bot, repo).values()) == {12}  # it still took runner time

    run.artifacts.append(Artifact("wheel"))
    run.rerun(github_jobs())
    bot.handle(run)
    assert report(pull).marker["state"] == "clear"


def test_a_job_is_one_series_whatever_of_the_run_is_in_its_name_or_labels(bot, repo):
    runs = []
    for number in range(1, 5):
        labels = (f"runs-on={9_100_000_000 + number}", "Linux" if number % 2 else "linux")
        jobs = [Job(f"build 2026-10-0{number}", 600, labels=labels), Job("node-3", 60), Job("nul \0 \ud83d", 5)]
        runs.append(repo.run([*jobs, Job("node-3", 70, labels=("macos-15",))], branch="topic", hours_ago=9 - number))
    for run in runs:
        bot.handle(run)
    assert [job["runs"] for job in bot.query(repo, "jobs")["jobs"]] == [4, 4, 4, 4]
