"""What happened on GitHub before the storm: pushes, pull requests, failures, re-runs, merges and commands."""

import random
from dataclasses import replace

from benchmarks.rig import broken, new_pull
from tests.builders import github_history, github_jobs
from tests.standin.server import Delivery, GitHub
from tests.standin.world import Job, Pull, Repo

INSTALLATIONS, OPEN_PULLS, MERGES = 12, 8, 8
WORKFLOWS = ("Linux", "Windows")


def build_world(github: GitHub) -> tuple[list[Pull], list[Delivery]]:
    dice, pulls, events = random.Random(1), [], []
    for number in range(INSTALLATIONS):
        repo = github.install(f"org{number}").repo()
        # Whether a failure that a re-run cured ever gets a report depends on the order of events, and rightly so.
        # So re-runs happen where every pull request gets one.
        has_reruns = number % 2 == 0
        repo.config = "comment: always" if has_reruns else "comment: failures"
        for name in WORKFLOWS:
            events += map(github.finished, github_history(repo, github_jobs(), 12, ending_hours_ago=30, workflow=name))
        usual = dict(docs=2) if number % 4 < 2 else {}
        events += merge_pulls(github, repo, usual)
        for _ in range(OPEN_PULLS):
            events += push_twice(github, new_pull(repo, fork=dice.random() < 0.5), usual, has_reruns, dice)
        pulls += repo.pulls
    return pulls, events


def merge_pulls(github: GitHub, repo: Repo, lasting_factors: dict[str, float]) -> list[Delivery]:
    """The second merge changes the first workflow's jobs by `lasting_factors`."""
    events = []
    for index in range(MERGES):
        pull, age = new_pull(repo), 28 - 3 * index
        jobs = github_jobs(**lasting_factors) if index else github_jobs()
        own = pull.run(jobs, workflow=WORKFLOWS[0], hours_ago=age + 1)
        merged = pull.merge(jobs, workflow=WORKFLOWS[0], hours_ago=age)
        events += [github.finished(own), github.pull_changed(pull, "closed"), github.finished(merged)]
    return events


def push_twice(
    github: GitHub, pull: Pull, usual: dict[str, float], has_reruns: bool, dice: random.Random
) -> list[Delivery]:
    events = []
    for age in (4, 3):
        pull.push()
        events.append(github.pull_changed(pull, "synchronize"))
        for name, factors in zip(WORKFLOWS, (usual, {}), strict=True):
            jobs = github_jobs(**factors)
            ran = dice.choice([jobs, jobs, github_jobs(build=2.5, **factors), broken(jobs), failing(jobs, pull)])
            run = pull.run(ran, workflow=name, hours_ago=age)
            events.append(github.finished(run))
            if has_reruns and ran[0].conclusion == "failure":
                run.rerun(dice.choice([jobs, ran])[:1])
                events.append(github.finished(run))
    if dice.random() < 0.2:
        events.append(github.commented(pull.comment("maintainer", "/ci-compare main")))
    return events


def failing(jobs: list[Job], pull: Pull) -> list[Job]:
    """The first job fails with a cause of this pull request's own, which only its log names."""
    symbol = "".join(chr(ord("g") + int(digit)) * 3 for digit in f"{pull.number:02}")
    output = f"src/main.c:12:3: error: '{symbol}' undeclared (first use in this function)"
    failed = replace(jobs[0], conclusion="failure", output=output, errors=["Process completed with exit code 2."])
    return [failed, *jobs[1:]]
