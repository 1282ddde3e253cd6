"""Which of a pull request's runs speaks for each of its commits. A commit can have several runs of one workflow."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bot.analysis.baseline import PULL_EVENTS
from bot.analysis.failures.fingerprint import fingerprint
from bot.model.identity import JobKey, job_keys
from bot.model.run import Job, Run, RunSummary

R = TypeVar("R", bound=RunSummary)
EARLIER_PUSHES = 5


def of_latest_commits(runs: Iterable[RunSummary], head: str) -> list[RunSummary]:
    """Of these summaries, the ones that `select_runs_per_commit` may choose, and so needs the jobs of."""
    return [run for commits in _by_workflow_and_commit(runs, head) for commit in commits for run in commit]


def select_runs_per_commit(runs: Iterable[Run], head: str, *, pulls_on_branch: int = 1) -> list[list[Run]]:
    """A pull request's runs by workflow: one for each commit, ending with the head's if the workflow ran on it."""
    return [[_select(commit, pulls_on_branch) for commit in commits] for commits in _by_workflow_and_commit(runs, head)]


def _by_workflow_and_commit(runs: Iterable[R], head: str) -> list[list[list[R]]]:
    found: dict[int, dict[str, list[R]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(runs, key=lambda run: (run.started, run.id)):
        if run.event in PULL_EVENTS and (run.has_result or run.sha == head):
            found[run.workflow_id][run.sha].append(run)
    return [
        sorted(commits.values(), key=lambda runs: (runs[0].sha == head, runs[-1].started))[-EARLIER_PUSHES - 1 :]
        for _, commits in sorted(found.items())
    ]


def select_latest_full_run(pushes: Sequence[Run]) -> Run:
    """Of one run for each commit, oldest first: the latest that did not stop early."""
    full = (run for n, run in enumerate(pushes) if not any(stopped_early(run, earlier) for earlier in pushes[:n]))
    return list(full)[-1]


def _select(oldest_first: Sequence[Run], pulls_on_branch: int) -> Run:
    """Of the runs that have a result and did the work, the latest of the preferred event."""
    finished = [run for run in oldest_first if run.has_result] or oldest_first
    working = [run for run in finished if not any(stopped_early(run, other) for other in finished)] or finished
    event = min((run.event for run in working), key=PULL_EVENTS.index)
    if event == "push" or pulls_on_branch == 1:  # a push is built once, whatever pull requests its branch is in
        return [run for run in working if run.event == event][-1]
    # Each pull request has a run of its own, and any of them may be this one's: also a cancelled or a smaller one.
    one_each = [run for run in oldest_first if run.event == event][-pulls_on_branch:]
    return next((run for run in one_each if not run.has_result), None) or _common_to(one_each)


def stopped_early(run: Run, other: Run) -> bool:
    """Whether `run` passed without doing most of the other's work, or without trying what failed there.

    A new label may start a run that stops after its first job, and so may a pull request whose push is being built.
    """
    ran = set(job_keys(run, run.unskipped_jobs))
    theirs = zip(job_keys(other, other.unskipped_jobs), other.unskipped_jobs, strict=True)
    not_run = [job for key, job in theirs if key not in ran]
    mostly_skipped = sum(job.seconds for job in not_run) > sum(job.seconds for job in run.jobs)
    return run.conclusion == "success" and (mostly_skipped or any(job.conclusion == "failure" for job in not_run))


def _common_to(runs: Sequence[Run]) -> Run:
    """A run that shows only what all of these show, since GitHub does not say which pull request each belongs to.

    Each job is at its best, a job that some lack counts as skipped, and an artifact that any has is there.
    """
    if len(runs) == 1:
        return runs[0]
    executions: dict[JobKey, list[Job]] = defaultdict(list)
    for run in runs:
        for key, job in zip(job_keys(run), run.jobs, strict=True):
            executions[key].append(job)
    jobs = [_common_job(found, in_all=len(found) >= len(runs)) for found in executions.values()]
    largest_first = sorted((artifact for run in runs for artifact in run.artifacts), key=lambda one: -one.size)
    return replace(
        runs[-1],
        jobs=jobs,
        artifacts=list({artifact.name: artifact for artifact in largest_first}.values()),
        conclusion="failure" if any(job.conclusion == "failure" or job.timed_out for job in jobs) else "success",
        incomplete=sorted({part for run in runs for part in run.incomplete}),
    )


def _common_job(executions: Sequence[Job], *, in_all: bool) -> Job:
    best = min(executions, key=lambda job: (job.conclusion != "skipped", not job.succeeded, job.seconds))
    if not in_all:
        return Job(name=best.name, labels=best.labels, url=best.url, seconds=0, conclusion="skipped")
    shared = set.intersection(*({fingerprint(one.message) for one in job.annotations} for job in executions))
    return replace(best, annotations=[one for one in best.annotations if fingerprint(one.message) in shared])
