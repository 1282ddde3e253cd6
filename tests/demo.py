"""`make demo`: the real server, real runs' figures as signed webhooks, and the comment that comes of them."""

import contextlib
import itertools
import tempfile
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown

from tests.builders import github_history, recorded, recorded_github_jobs
from tests.harness import Bot, report
from tests.log_profiles.logs import build, cold_build, suites
from tests.reports.files import suite
from tests.standin.server import GitHub
from tests.standin.world import Artifact, Job, now

PROVENANCE = """\
Real:    the 60 job durations of FBGEMM's CUDA runs 7447 and 7565, and the errors and expired artifacts
         of a "Standalone Benchmark" run. See tests/data/runs/.
Made up: the history of `main`, which is run 7447 twenty times with about 1.5% of noise; the benchmark
         jobs' durations and history; all dates and links; the "Tests" workflow with its logs and test reports;
         and that all three runs belong to one pull request.
"""

ROUNDING = """\
tests/test_quantize.py::test_round_trip PASSED
tests/test_quantize.py::test_rounding FAILED
=========================== short test summary info ============================
FAILED tests/test_quantize.py::test_rounding - assert 10.01 == 10.0
======================== 1 failed, 300 passed in 81.02s ========================
"""
BROKEN_LINK = "docs/install.rst:41: ERROR: Unknown target name: 'cuda setup'."


def tests_workflow(broken_python=None, ledger_seconds=40, slow_test_seconds=6, integration=build):
    """The docs fail on `main` too."""

    def job(name, step, failure):
        outcome = dict(conclusion="failure", errors=["Process completed with exit code 1."], output=failure)
        return Job(name, 200, steps={step: 200}, **(outcome if failure else {}))

    cells = itertools.product(("3.11", "3.12", "3.13"), ("linux", "macos"))
    tests = [
        job(f"test ({python}, {system})", "Run pytest", ROUNDING * (python == broken_python))
        for python, system in cells
    ]
    gpu = suite(job="gpu", test_bill_sums=slow_test_seconds)
    jobs = [
        *tests,
        integration("integration", tests=suites(ledger=ledger_seconds)),
        job("docs", "Build the docs", BROKEN_LINK),
    ]
    return dict(jobs=[*jobs, *gpu["jobs"]], artifacts=gpu["artifacts"], workflow="Tests")


def play(bot):
    """Returns the comment on the pull request."""
    github = bot.github
    github.lists_expired_artifacts = True  # as Enterprise Server does
    repo = github.install("demo").repo("fbgemm")
    cuda, benchmark = recorded("cuda-7565"), recorded("benchmark-50")
    machines = [artifact["name"].removesuffix("-artifact") for artifact in benchmark["artifacts"]]
    bot.handle(
        *github_history(repo, recorded_github_jobs("cuda-7447"), 20, workflow=cuda["workflow"]),
        *github_history(repo, [Job(name, 400) for name in machines], 20, workflow=benchmark["workflow"]),
        *(repo.run(**tests_workflow(), hours_ago=6 * age) for age in range(10, 0, -1)),
    )

    pull = repo.pull(fork=True)
    expired = now() - timedelta(minutes=30)
    bot.handle(
        pull.run(recorded_github_jobs("cuda-7565"), workflow=cuda["workflow"]),
        pull.run(
            **tests_workflow(broken_python="3.13", ledger_seconds=400, slow_test_seconds=75, integration=cold_build)
        ),
        pull.run(
            [Job(name, 400, errors=benchmark["errors"].get(name, [])) for name in machines],
            artifacts=[Artifact(a["name"], a["size_in_bytes"], expired, a["digest"]) for a in benchmark["artifacts"]],
            workflow=benchmark["workflow"],
        ),
    )
    return report(pull)


def main():
    aside = Console(stderr=True)
    aside.print("Starting ci-compare on SQLite, against a stand-in for GitHub on this machine…")
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(GitHub()) as github:
        bot = Bot(github, Path(folder), f"sqlite:///{folder}/demo.db")
        try:
            posted = play(bot.start())
        finally:
            bot.kill()
    aside.rule("The comment that the bot posted")
    print(posted.comment.body, flush=True)
    aside.rule("What a reader sees before unfolding it")
    aside.print(Markdown(posted.text.split("<details")[0].replace("<br>", "  \n")))
    aside.rule()
    print(PROVENANCE, end="", flush=True)


if __name__ == "__main__":
    main()
