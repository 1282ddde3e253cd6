"""The made-up organisation that `make dashboard` shows: a few months of runs on the stand-in.

Its history is as untidy as a real one: several workflows on a commit, manual runs, a repository that was added last
week, deleted jobs, timeouts, and a matrix with gaps.
"""

import random
from dataclasses import replace
from datetime import timedelta
from itertools import product

from tests.reports.files import case, failure, junit, upload
from tests.standin.world import Artifact, Job, now

DAYS = 84
SLOW_MERGE_DAYS_AGO, FAST_MERGE_DAYS_AGO, CLEAN_UP_DAYS_AGO, INSTALLED_DAYS_AGO = 13, 18, 21, 9
SYSTEMS = {
    "ubuntu": ("ubuntu-latest", 1, 5),
    "macos": ("macos-latest", 1.2, 110),
    "windows": ("windows-latest", 1.5, 25),
}
PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14")
DATABASES = {"sqlite": 0.6, "postgres": 1, "mysql": 1.1, "oracle": 1.5}
FLAKY_TEST = "FAILED tests/test_checkout.py::test_pay_by_card - TimeoutError: no answer from localhost:{port}"
FLAKE = "TimeoutError: no answer from localhost"
BROWSER_TESTS = dict(
    test_pay_by_card=210, test_pay_by_invoice=150, test_refund=320, test_empty_basket=12, test_vouchers=140
)
BROKEN_TEST = "FAILED tests/test_planner.py::test_join_order - AssertionError: assert ['b', 'a'] == ['a', 'b']"
EXIT_CODE = "Process completed with exit code 1."
TIMEOUT = "The job has exceeded the maximum execution time of {minutes}m0s"
MB = 2**20
PEOPLE = ("contributor", "maintainer", "dependabot[bot]")
VERBS, SUBJECTS = (
    ("Fix", "Simplify", "Document", "Test"),
    ("the planner", "retries", "the cache", "date parsing", "exports"),
)

dice = random.Random(13)


def job(name, steps, labels=("ubuntu-latest",), queued=5, noise=0.03, **fields):
    pace = dice.lognormvariate(0, noise)
    steps = {"Set up job": 3, "Check out": 6} | steps
    steps = {step: round(seconds * pace * dice.lognormvariate(0, 0.01)) for step, seconds in steps.items()}
    queued = round(queued * dice.lognormvariate(0, 0.5))
    return Job(name, sum(steps.values()), steps=steps, labels=labels, queued=queued, **fields)


def failed(passing, output, step="Run tests"):
    return replace(passing, conclusion="failure", output=output, errors=[EXIT_CODE], step_conclusions={step: "failure"})


def timed_out(passing, minutes):
    return replace(
        passing, seconds=60 * minutes, steps=None, conclusion="cancelled", errors=[TIMEOUT.format(minutes=minutes)]
    )


def make_up_title():
    return f"{dice.choice(VERBS)} {dice.choice(SUBJECTS)}"


def engine_jobs(days_ago, *, compile_factor=1):
    """A matrix behind three builds. It has dropped Python 3.9, and one merge slowed its PostgreSQL jobs."""
    slow, cleaned_up = days_ago < SLOW_MERGE_DAYS_AGO, days_ago < CLEAN_UP_DAYS_AGO
    jobs = [job("lint", {"Install": 20, "Run ruff": 8, "Run mypy": 70})]
    if not cleaned_up:
        jobs.append(job("32-bit build", {"Compile": 1500}))
    for system, (label, pace, queued) in SYSTEMS.items():
        steps = {"Configure": 25, "Compile": 330 * pace * compile_factor, "Upload wheel": 12}
        jobs.append(job(f"build ({system})", steps, (label,), queued))
    for system, python, database in product(SYSTEMS, PYTHONS, DATABASES):
        if (python == "3.9" and cleaned_up) or (database == "oracle" and (system != "ubuntu" or python == "3.14")):
            continue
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
    return [unit, bundle, browser, timed_out(visual, 20) if visual.seconds > 1200 else visual]


def storefront_reports(jobs):
    """The report of the browser tests, in which a failed job's flaky test has failed."""
    [browser] = [one for one in jobs if one.name == "browser tests"]
    cases = (
        case(name, round(seconds * dice.lognormvariate(0, 0.05), 2), failure(FLAKE) * has_failed, "checkout")
        for name, seconds in BROWSER_TESTS.items()
        for has_failed in [browser.conclusion == "failure" and name == "test_pay_by_card"]
    )
    return [upload("junit-browser-tests", junit(*cases))]


def billing_jobs(_days_ago):
    return [
        *(job(f"test ({n}, 3)", {"Install": 40, "Run tests": took}) for n, took in enumerate((300, 2300, 400), 1)),
        job("fraud model", {"Download data": 120, "Train": 1500}, ("self-hosted", "gpu"), queued=300),
        job("mainframe export", {"Export": 700}, ("self-hosted", "z16"), queued=40),
    ]


class History:
    """Runs and merges of one repository, with the webhooks that tell of them."""

    def __init__(self, github, repo, jobs_at, *, has_docs=False, reports_of=lambda _jobs: []):
        self.reports_of = reports_of
        self.github, self.repo, self.jobs_at, self.has_docs, self.webhooks = github, repo, jobs_at, has_docs, []

    def record(self, run):
        """With its test reports, and with the run of the commit's other workflow."""
        if run.workflow == "CI":
            latest = run.attempts[-1]
            run.artifacts += [replace(one, created=latest.finished) for one in self.reports_of(latest.jobs)]
        self.webhooks.append((run.created, self.github.finished(run)))
        if self.has_docs and run.workflow == "CI" and len(run.attempts) == 1:
            same = {name: getattr(run, name) for name in ("event", "branch", "sha", "message", "actor")}
            docs = [job("docs", {"Install": 40, "Build": 210}), job("links", {"Check links": 95})]
            self.record(
                self.repo.run(docs, workflow="Docs", hours_ago=(now() - run.created) / timedelta(hours=1), **same)
            )
        return run

    def open_pull(self, title=None):
        pull = self.repo.pull()
        pull.title, pull.author = title or make_up_title(), dice.choice(PEOPLE)
        return pull

    def run_pull(self, pull, jobs, days_ago, **options):
        pull.opened = now() - timedelta(days=days_ago + 1)
        defaults = dict(artifacts=self.artifacts(), message=pull.title, actor=pull.author)
        return self.record(pull.run(jobs, hours_ago=24 * days_ago, **defaults | options))

    def artifacts(self, dist=41):
        return [Artifact("dist", round(dist * MB * dice.lognormvariate(0, 0.01))), Artifact("coverage", 2 * MB)]

    def merge(self, days_ago, *, mishap=None):
        """A pull request's run, then the run of its merge."""
        pull = self.open_pull()
        jobs = self.jobs_at(days_ago)
        (mishap or History.run_pull)(self, pull, jobs, days_ago + 0.1)
        self.record(pull.merge(self.jobs_at(days_ago), hours_ago=24 * days_ago, artifacts=self.artifacts()))
        self.webhooks.append((pull.merged, self.github.pull_changed(pull, "closed")))

    def push(self, days_ago):
        jobs = self.jobs_at(days_ago)
        self.record(self.repo.run(jobs, hours_ago=24 * days_ago, artifacts=self.artifacts(), message=make_up_title()))


def fail_once(history, pull, jobs, days_ago, names, spoil, **options):
    run = history.run_pull(pull, [spoil(one) if one.name in names else one for one in jobs], days_ago, **options)
    run.rerun([one for one in jobs if one.name in names])
    history.record(run)


def flake(history, pull, jobs, days_ago):
    """One test, in whichever jobs run it."""
    names = {"browser tests", *(f"test (windows, {python}, mysql)" for python in dice.sample(PYTHONS[1:], 2))}
    output = FLAKY_TEST.format(port=dice.randrange(30000, 60000))
    fail_once(history, pull, jobs, days_ago, names, lambda one: failed(one, output))


def hang(history, pull, jobs, days_ago):
    fail_once(history, pull, jobs, days_ago, {"build (macos)"}, lambda one: timed_out(one, 60), conclusion="cancelled")


def supersede(history, pull, jobs, days_ago):
    cancelled = [replace(one, conclusion="cancelled", seconds=one.seconds // 2, steps=None) for one in jobs]
    history.run_pull(pull, cancelled, days_ago + 0.02, conclusion="cancelled")
    pull.push()
    history.run_pull(pull, jobs, days_ago)


def push_again(history, pull, jobs, days_ago):
    """Nothing cancels the first run."""
    history.run_pull(pull, jobs, days_ago + 0.003)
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
    engine = History(github, installation.repo("engine"), engine_jobs, has_docs=True)
    slow_merge = SLOW_MERGE_DAYS_AGO - 0.01
    for index, days_ago in enumerate(sorted([*list_times(1.1), slow_merge], reverse=True)):
        if days_ago == slow_merge or index % 2:
            engine.merge(days_ago, mishap={1: hang, 3: flake, 7: supersede, 9: flake, 11: mend}.get(index % 12))
        else:
            engine.push(days_ago)
    for days_ago in range(2, DAYS, 9):
        jobs = [job("sign and notarise", {"Build": 2400, "Notarise": 4200}, ("macos-latest",))]
        event = "release" if days_ago % 2 else "workflow_dispatch"
        engine.record(
            engine.repo.run(jobs, workflow="Release", event=event, hours_ago=24 * days_ago, message="Release")
        )
    titles = "Inline the vector kernels", "Fix a typo", "Reorder joins by cost", "Try link-time optimisation"
    slower, clean, broken, draft = map(engine.open_pull, titles)
    engine.run_pull(slower, engine_jobs(0, compile_factor=1.6), 0.15, artifacts=engine.artifacts(dist=96))
    engine.run_pull(clean, engine_jobs(0), 0.12)
    engine.run_pull(broken, break_on_new_python(engine_jobs(0)), 0.1)
    draft.draft, engine.repo.config = True, "drafts: false\n"
    engine.run_pull(draft, engine_jobs(0, compile_factor=2), 0.08)
    return engine


def make_storefront(github, installation):
    storefront = History(github, installation.repo("storefront"), storefront_jobs, reports_of=storefront_reports)
    for index, days_ago in enumerate(list_times(1.5)):
        storefront.push(days_ago) if index % 2 else storefront.merge(
            days_ago, mishap=push_again if index % 4 else flake
        )
    storefront.run_pull(storefront.open_pull(), storefront_jobs(0), 0.1)
    return storefront


def make_billing(github, installation):
    billing = History(github, installation.repo("billing", private=True), billing_jobs)
    billing.repo.config = "prices:\n  gpu: 0.05\n"
    for index, days_ago in enumerate(list_times(0.6)):
        billing.push(days_ago) if index % 2 else billing.merge(days_ago)
    billing.run_pull(billing.open_pull(), billing_jobs(0), 0.1)
    return billing


def make_handbook(github, installation):
    handbook = History(github, installation.repo("handbook"), lambda _: [job("publish", {"Build": 80})])
    for days_ago in 5, 3, 1:
        handbook.push(days_ago)
    handbook.run_pull(handbook.open_pull(), handbook.jobs_at(0), 0.1)
    return handbook


def make_mobile(github, installation):
    """The App was installed on it last week, so its totals cannot be compared with the period before."""
    jobs = {"iOS": ("macos-15-xlarge", 1900), "Android": ("ubuntu-latest", 1400)}
    mobile = History(
        github,
        installation.repo("mobile-app-for-customers-and-couriers"),
        lambda _: [job(name, {"Build": seconds}, (label,)) for name, (label, seconds) in jobs.items()],
    )
    for days_ago in list_times(2):
        if days_ago < INSTALLED_DAYS_AGO:
            mobile.push(days_ago)
    return mobile


def make_up_webhooks(github):
    """Puts the organisation on the stand-in. Returns its webhooks, oldest first."""
    installation = github.install("made-up-data")
    makers = make_engine, make_storefront, make_billing, make_handbook, make_mobile
    histories = [make(github, installation) for make in makers]
    for history in histories:
        history.repo.permissions = {"maintainer": "write"} | ({} if history.repo.private else {"contributor": "read"})
    timed = sorted((pair for history in histories for pair in history.webhooks), key=lambda pair: pair[0])
    return [webhook for _, webhook in timed]
