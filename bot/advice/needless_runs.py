"""Advice about runs that nobody needed: those that a later push superseded, and those that ran twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from bot.advice.history import Execution, History, is_for_pull, list_executions
from bot.advice.model import Advice
from bot.model.run import Run
from bot.render.text import code, pluralise

RECENT = 3  # so many of the latest cases show whether it has been dealt with
CANCELLING_SECONDS = 360  # GitHub gives a cancelled job five minutes to stop
TIE = timedelta(minutes=1)  # a run that ends so soon after a push may have beaten its cancellation

CANCEL_FOR_PULLS = """\
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true"""
CANCEL_FOR_BRANCHES = """\
concurrency:
  group: >-
    ${{ github.workflow }}-${{ github.ref_name == github.event.repository.default_branch
    && github.run_id || github.ref }}
  cancel-in-progress: true"""


def find_superseded_runs(history: History) -> Iterator[Advice]:
    for workflow, runs in history.by_workflow.items():
        overtaken = _pair_with_next_push(runs)
        telling = [
            (run, push) for run, push in overtaken if run.conclusion == "cancelled" or _first_end(run) > push + TIE
        ]
        if all(_was_cancelled_by(run, push) for run, push in telling[-RECENT:]):
            continue
        overtaken = [(run, push) for run, push in overtaken if not _was_cancelled_by(run, push)]
        cut = [
            Execution(run, job).taking((push - job.started).total_seconds())
            for run, push in overtaken
            for job in list_executions(run)
            if job.attempt <= 1 and job.started and job.finished and job.finished > push
            if (workflow, job.name) in history.jobs
        ]
        name = history.workflow_names[workflow]
        yield Advice(
            kind="superseded",
            subject=str(workflow),
            workflows=[name],
            jobs=sorted({job.name for _, job in cut}),
            problem=f"{pluralise(len(overtaken), 'run')} of {code(name)} went on after a newer commit was pushed.",
            change="Have a push cancel the run that it supersedes, with these lines in the workflow's file.",
            snippet=CANCEL_FOR_BRANCHES if any(run.event == "push" for run, _ in overtaken) else CANCEL_FOR_PULLS,
            evidence=history.replay(cut, shortens_wait=False),
        )


def _pair_with_next_push(runs: Sequence[Run]) -> list[tuple[Run, datetime]]:
    """The runs of pull requests that were still at work when their workflow began on a later commit."""
    by_source = defaultdict(list)
    for run in filter(is_for_pull, runs):
        by_source[run.fork, run.branch, run.event].append(run)
    pairs = []
    for own in by_source.values():
        for place, run in enumerate(own):
            push = next((later.started for later in own[place + 1 :] if later.sha != run.sha), None)
            if push and _first_end(run) > push:
                pairs.append((run, push))
    return sorted(pairs, key=lambda pair: pair[1])


def _first_end(run: Run) -> datetime:
    return max((job.finished for job in list_executions(run) if job.finished and job.attempt <= 1), default=run.started)


def _was_cancelled_by(run: Run, push: datetime) -> bool:
    return run.conclusion == "cancelled" and (_first_end(run) - push).total_seconds() <= CANCELLING_SECONDS


def find_duplicate_runs(history: History) -> Iterator[Advice]:
    """A workflow with both triggers runs twice for a branch of the repository itself."""
    for workflow, name in history.workflow_names.items():
        # A release's pull request may come from a base branch, whose own runs are wanted.
        bases = {run.target for run in history.by_workflow[workflow]}
        doubled: list[list[Execution]] = []
        for (fork, branch, _), runs in history.by_commit.items():
            by_event = {run.event: run for run in runs if run.workflow_id == workflow}
            if not fork and (for_pull := by_event.get("pull_request")):
                names = {job.name for job in for_pull.unskipped_jobs if (workflow, job.name) in history.jobs}
                pushed = None if branch in bases else by_event.get("push")
                doubled.append([Execution(pushed, job) for job in pushed.jobs if job.name in names] if pushed else [])
        if any(doubled[-RECENT:]):
            executions = [one for own in doubled for one in own]
            yield Advice(
                kind="duplicate",
                subject=str(workflow),
                workflows=[name],
                jobs=sorted({job.name for _, job in executions}),
                problem=f"{code(name)} ran the same jobs for both `push` and `pull_request` "
                f"on {pluralise(sum(map(bool, doubled)), 'commit')}.",
                change="List only your base branches under `on.push.branches` in the workflow's file.",
                evidence=history.replay((one.taking(0) for one in executions), shortens_wait=False),
            )
