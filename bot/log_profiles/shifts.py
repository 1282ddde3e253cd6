"""Explains a base branch's new slowdown, from one log before it and one after."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from bot.log_profiles.reader import ProfileReader
from bot.log_profiles.verdicts import LATEST_RUNS, Execution, rank_by_likeness
from bot.model.branch_shift import BranchShift
from bot.model.identity import job_keys
from bot.model.run import Run
from bot.model.shift import ShiftedJob
from bot.services.run_repository import RunRepository
from bot.tasks.feature import Feature

MAX_AGE = timedelta(days=14)  # a first look at a branch finds older ones too, of which nobody is told

feature = Feature()


@feature.reviews_shifts
async def explain_shift(run_repository: RunRepository, found: BranchShift, runs: Sequence[Run]) -> BranchShift:
    is_wanted = found.kind == "slowdown" and (found.pull or found.confirmed - found.began <= MAX_AGE)
    if not (is_wanted and run_repository.may_read_logs and await run_repository.may_read_logs()):
        return found
    job = max(found.shift.jobs, key=lambda job: job.after - job.before)
    before = _list_executions(job, [run for run in runs if run.started <= found.last_unchanged][-LATEST_RUNS:])
    after = _list_executions(job, [run for run in runs if run.started >= found.began][:LATEST_RUNS])
    if not after:
        return found
    slow, usual = rank_by_likeness(after, job.after)[0], rank_by_likeness(before, job.before)
    read = await ProfileReader(run_repository).explain(slow, usual)
    return replace(found, explanation=read.explanation) if read and read.explanation.says_anything else found


def _list_executions(shifted: ShiftedJob, runs: Sequence[Run]) -> list[Execution]:
    return [
        Execution(run, job)
        for run in runs
        for job, key in zip(run.jobs, job_keys(run, known={shifted.key}), strict=True)
        if key == shifted.key and job.succeeded
    ]
