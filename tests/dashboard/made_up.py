"""The made-up organisation that `make dashboard` shows: a few months of runs on the stand-in."""

import random
from dataclasses import replace
from datetime import timedelta
from itertools import product

from tests.standin.world import Artifact, Job, now

DAYS = 84
SLOW_MERGE_DAYS_AGO, FAST_MERGE_DAYS_AGO = 13, 18
SYSTEMS = {
    "ubuntu": ("ubuntu-latest", 1, 5),
    "macos": ("macos-latest", 1.2, 110),
    "windows": ("windows-latest", 1.5, 25),
}
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
DATABASES = {"sqlite": 0.6, "postgres": 1, "mysql": 1.1, "oracle": 1.5}
FLAKY_TEST = "FAILED tests/test_checkout.py::test_pay_by_card - TimeoutError: no answer from localhost:{port}"
BROKEN_TEST = "FAILED tests/test_planner.py::test_join_order - AssertionError: assert ['b', 'a'] == ['a', 'b']"
EXIT_CODE = "Process completed with exit code 1."
MB = 2**20

dice = random.Random(13)


def job(name, steps, labels=("ubuntu-latest",), queued=5, noise=0.03, **fields):
    pace = dice.lognormvariate(0, noise)
    steps = {"Set up job": 3, "Check out": 6} | steps
    steps = {step: round(seconds * pace * dice.lognormvariate(0, 0.01)) for step, seconds in steps.items()}
    queued = round(queued * dice.lognormvariate(0, 0.5))
    return Job(name, sum(steps.values()), steps=steps, labels=labels, queued=queued, **fields)


def failed(passing, output, step="Run tests"):
    return replace(passing, conclusion="failure", output=output, errors=[EXIT_CODE], step_conclusions={step: "failure"})


def engine_jobs(days_ago, *, compile_factor=1):
    """A 60-job matrix behind three builds. Its PostgreSQL jobs have been slower since one merge."""
    slow = days_ago < SLOW_MERGE_DAYS_AGO
    jobs = [job("lint", {"Install": 20, "Run ruff": 8, "Run mypy": 70})]
    for system, (label, pace, queued) in SYSTEMS.items():
        steps = {"Configure": 25, "Compile": 330 * pace * compile_factor, "Upload wheel": 12}
        jobs.append(job(f"build ({system})", steps, (label,), queued))
    for system, python, database in product(SYSTEMS, PYTHONS, DATABASES):
        label, pace, queued = SYSTEMS[system]
        tests = 420 * pace * DATABASES[database] * (1 - 0.04 * PYTHONS.index(python))
        migrations = 45 + (230 if slow and database == "postgres" else 0)
        steps = {"Install": 50 * pace, "Run migrations": migrations * pace, "Run tests": tests, "Upload coverage": 9}
        jobs.append(
            job(f"test ({system}, {python}, {database})", steps, (label,), queued, needs=(f"build ({system})",))
        )
    return [*jobs, job("all green", {}, needs=tuple(one.name for one in jobs))]


def storefront_jobs(days_ago):
    """A cache that often misses, a bundler that one merge sped up, and a job that creeps up on its timeout."""
    missed = dice.random() < 0.4
    steps = {"Cache node_modules": 8, "Install": 190 if missed else 14, "Run tests": 200}
    unit = job("unit", steps | {"Post Cache node_modules": 24 if missed else 0})
    bundle = job("bundle", {"Install": 30, "Bundle": 150 if days_ago < FAST_MERGE_DAYS_AGO else 400})
    browser = job("browser tests", {"Install browsers": 70, "Run tests": 840}, needs=("bundle",))
    visual = job("screenshots", {"Install browsers": 70, "Compare": 1060}, noise=0.05)
    if visual.seconds > 1200:
        timeout = "The job has exceeded the maximum execution time of 20m0s"
        visual = replace(visual, seconds=1200, conclusion="cancelled", errors=[timeout])
    return [unit, bundle, browser, visual]


def billing_jobs(_days_ago):
    return [
        job("test", {"Install": 40, "Run tests": 520}),
        job("fraud model", {"Download data": 120, "Train": 1500}, ("self-hosted", "gpu"), queued=300),
        job("mainframe export", {"Export": 700}, ("self-hosted", "z16"), queued=40),
    ]


class History:
    """Runs and merges of one repository, with the webhooks that tell of them."""

    def __init__(self, github, repo, jobs_at):
        self.github, self.repo, self.jobs_at, self.webhooks = github, repo, jobs_at, []

    def record(self, run):
        self.webhooks.append((run.created, self.github.finished(run)))
        return run

    def run_pull(self, pull, jobs, days_ago, **options):
        pull.opened = now() - timedelta(days=days_ago + 1)
        return self.record(pull.run(jobs, hours_ago=24 * days_ago, **{"artifacts": self.artifacts()} | options))

    def artifacts(self, dist=41):
        return [Artifact("dist", round(dist * MB * dice.lognormvariate(0, 0.01))), Artifact("coverage", 2 * MB)]

    def merge(self, days_ago, *, mishap=None):
        """A pull request's run, then the run of its merge."""
        pull = self.repo.pull()
        jobs = self.jobs_at(days_ago)
        (mishap or History.run_pull)(self, pull, jobs, days_ago + 0.1)
        self.record(pull.merge(self.jobs_at(days_ago), hours_ago=24 * days_ago, artifacts=self.artifacts()))
        self.webhooks.append((pull.merged, self.github.pull_changed(pull, "closed")))

    def push(self, days_ago):
        self.record(self.repo.run(self.jobs_at(days_ago), hours_ago=24 * days_ago, artifacts=self.artifacts()))


def flake(history, pull, jobs, days_ago):
    flaky = next(one for one in jobs if one.name in ("browser tests", "test (windows, 3.13, mysql)"))
    output = FLAKY_TEST.format(port=dice.randrange(30000, 60000))
    run = history.run_pull(pull, [failed(one, output) if one is flaky else one for one in jobs], days_ago)
    run.rerun([flaky])
    history.record(run)


def supersede(history, pull, jobs, days_ago):
    cancelled = [replace(one, conclusion="cancelled", seconds=one.seconds // 2, steps=None) for one in jobs]
    history.run_pull(pull, cancelled, days_ago + 0.02, conclusion="cancelled")
    pull.push()
    history.run_pull(pull, jobs, days_ago)


def break_on_new_python(jobs):
    return [failed(one, BROKEN_TEST) if ", 3.14, sqlite" in one.name else one for one in jobs]


def mend(history, pull, jobs, days_ago):
    history.run_pull(pull, break_on_new_python(jobs), days_ago + 0.05)
    pull.push()
    history.run_pull(pull, jobs, days_ago)


def list_times(per_day):
    """Days ago, oldest first. Few fall on a weekend."""
    times = [(index + dice.uniform(0.2, 0.8)) / per_day + 0.2 for index in range(round(DAYS * per_day))]
    return [time for time in reversed(times) if (now() - timedelta(days=time)).weekday() < 5 or dice.random() < 0.3]


def make_engine(github, installation):
    engine = History(github, installation.repo("engine"), engine_jobs)
    slow_merge = SLOW_MERGE_DAYS_AGO - 0.01
    for index, days_ago in enumerate(sorted([*list_times(1.1), slow_merge], reverse=True)):
        if days_ago == slow_merge or index % 2:
            engine.merge(days_ago, mishap={3: flake, 7: supersede, 11: mend}.get(index % 12))
        else:
            engine.push(days_ago)
    slower, clean, broken, draft = (engine.repo.pull() for _ in range(4))
    engine.run_pull(slower, engine_jobs(0, compile_factor=1.6), 0.15, artifacts=engine.artifacts(dist=96))
    engine.run_pull(clean, engine_jobs(0), 0.12)
    engine.run_pull(broken, break_on_new_python(engine_jobs(0)), 0.1)
    draft.draft, engine.repo.config = True, "drafts: false\n"
    engine.run_pull(draft, engine_jobs(0, compile_factor=2), 0.08)
    return engine


def make_storefront(github, installation):
    storefront = History(github, installation.repo("storefront"), storefront_jobs)
    for index, days_ago in enumerate(list_times(1.5)):
        storefront.merge(days_ago, mishap=flake) if index % 4 == 0 else storefront.push(days_ago)
    storefront.run_pull(storefront.repo.pull(), storefront_jobs(0), 0.1)
    return storefront


def make_billing(github, installation):
    billing = History(github, installation.repo("billing", private=True), billing_jobs)
    billing.repo.config = "prices:\n  gpu: 0.05\n"
    for index, days_ago in enumerate(list_times(0.6)):
        billing.push(days_ago) if index % 6 else billing.merge(days_ago)
    billing.run_pull(billing.repo.pull(), billing_jobs(0), 0.1)
    return billing


def make_handbook(github, installation):
    handbook = History(github, installation.repo("handbook"), lambda _: [job("publish", {"Build": 80})])
    for days_ago in 5, 3, 1:
        handbook.push(days_ago)
    handbook.run_pull(handbook.repo.pull(), handbook.jobs_at(0), 0.1)
    return handbook


def make_up_webhooks(github):
    """Puts the organisation on the stand-in. Returns its webhooks, oldest first."""
    installation = github.install("made-up-data")
    histories = [make(github, installation) for make in (make_engine, make_storefront, make_billing, make_handbook)]
    for history in histories:
        history.repo.permissions = {"maintainer": "write"} | ({} if history.repo.private else {"contributor": "read"})
    timed = sorted((pair for history in histories for pair in history.webhooks), key=lambda pair: pair[0])
    return [webhook for _, webhook in timed]
