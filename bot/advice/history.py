"""A repository's runs as commits that people waited for, and what a change to their jobs would have saved."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bot.advice.model import IDLE, PathPart, Saving, Waits
from bot.analysis.baseline import PULL_EVENTS
from bot.analysis.schedule import JobOrder, Schedule, Segment
from bot.analysis.waits import AttemptOutcome, measure_green_waits, measure_length
from bot.model.names import stable_names
from bot.model.run import ExecutionId, Job, Run, conclusion_of

# A job or a workflow is gone after so long, or once its absence from so many runs would be this unlikely by chance.
GONE_AFTER, LEAST_ABSENCES, CHANCE = timedelta(days=14), 3, 0.02
LEAST_WORKFLOW_ABSENCE = timedelta(days=3)  # it may still be running on the latest commits, or not be meant for them
USUAL_SHARE = 0.8  # of commits, that a workflow must run on to be expected on the next

Commit = tuple[int, str, str]  # the fork, the branch and the SHA


class Execution(NamedTuple):
    run: Run
    job: Job

    def taking(self, seconds: float) -> "Execution":
        return Execution(self.run, replace(self.job, seconds=max(seconds, 0)))


class History:
    """People wait for the commits of pull requests or, if `branch` is given, for those pushed to it."""

    def __init__(self, runs: Iterable[Run], branch: str | None = None) -> None:
        self.runs = _with_stable_names(sorted(runs, key=lambda run: (run.started, run.id)))
        self.workflow_names = {run.workflow_id: run.workflow for run in self.runs}
        self._by_id = {run.id: run for run in self.runs}
        self.by_workflow: dict[int, list[Run]] = defaultdict(list)
        self.by_commit: dict[Commit, list[Run]] = defaultdict(list)
        for run in self.runs:
            self.by_workflow[run.workflow_id].append(run)
            self.by_commit[commit_of(run)].append(run)

        self._waited: dict[Commit, list[Schedule]] = {}
        for commit, own in self.by_commit.items():
            if (branch or any(map(is_for_pull, own))) and (waited := _schedule_wait(own)):
                self._waited[commit] = waited
        for commit in _find_unfinished(self._waited):
            del self._waited[commit]
        schedules = [one for own in self._waited.values() for one in own]
        self._orders = {
            id: JobOrder([one for one in schedules if one.run.workflow_id == id]) for id in self.by_workflow
        }
        # Of each job that still runs, by its workflow and name: its executions, oldest first.
        self.jobs = {key: found for id in self.by_workflow for key, found in self._list_current_jobs(id)}

    def measure_waits(self) -> Waits:
        segments: dict[tuple[int, str], list[tuple[Commit, Segment]]] = defaultdict(list)
        for commit, schedules in self._waited.items():
            push, last = min(one.start for one in schedules), max(schedules, key=lambda one: one.end)
            for one in last.find_critical_path(push):
                key = last.run.workflow_id, one.job.name if one.job else IDLE
                segments[key].append((commit, replace(one, start=one.start - push)))
        parts = (
            PathPart(
                workflow=self.workflow_names[workflow],
                job=name,
                running_seconds=sum(one.running for _, one in own) / len(self._waited),
                queued_seconds=sum(one.queued for _, one in own) / len(self._waited),
                commits=len({commit for commit, _ in own}),
                start=sum(one.start for _, one in own) / len(own),
            )
            for (workflow, name), own in segments.items()
        )
        return Waits(len(self._waited), sorted(parts, key=lambda part: (part.start, part.job)))

    def replay(self, changed: Iterable[Execution], *, shortens_wait: bool = True) -> list[Saving]:
        """What would have been saved, had these executions taken the place of the real ones."""
        changes: dict[int, dict[ExecutionId, Job]] = defaultdict(dict)
        for run, job in changed:
            changes[run.id][job.execution] = job
        saved = {
            id: sum(job.seconds - own.get(job.execution, job).seconds for job in list_executions(self._by_id[id]))
            for id, own in changes.items()
        }
        schedules = (one for own in self._waited.values() for one in own if shortens_wait and one.run.id in changes)
        ends = {one.run.id: one.replay(changes[one.run.id], self._orders[one.run.workflow_id]) for one in schedules}
        return self.list_savings(saved, ends)

    def list_savings(self, runner_seconds: Mapping[int, float], ends: Mapping[int, float]) -> list[Saving]:
        """Both are by run: the time that it would have saved, and when it would have ended. Newest first."""
        savings = []
        for commit, own in self.by_commit.items():
            if not (changed := [run for run in own if run.id in runner_seconds]):
                continue
            schedules = self._waited.get(commit, [])
            end = max((one.end for one in schedules), default=0)
            earlier_end = max((ends.get(one.run.id, one.end) for one in schedules), default=0)
            saving = Saving(
                run=changed[-1].summary(),
                runner_seconds=max(round(sum(runner_seconds[run.id] for run in changed)), 0),
                wait_seconds=max(round(end - earlier_end), 0),
                waited=measure_length(schedules) if schedules else None,
            )
            if saving.runner_seconds or saving.wait_seconds:
                savings.append(saving)
        return sorted(savings, key=lambda saving: saving.run.started, reverse=True)

    def _list_current_jobs(self, workflow: int) -> Iterator[tuple[tuple[int, str], list[Execution]]]:
        runs = self.by_workflow[workflow]
        events = {run.event for run in runs}
        commits = [own for own in self.by_commit.values() if any(run.event in events for run in own)]
        presence = [any(run.workflow_id == workflow for run in own) for own in commits]
        if self.runs[-1].started - runs[-1].started > LEAST_WORKFLOW_ABSENCE and has_stopped(presence):
            return
        by_name = defaultdict(list)
        for run in runs:
            for job in list_executions(run):
                by_name[job.name].append(Execution(run, job))
        for name, executions in by_name.items():
            having, events = {run.id for run, _ in executions}, {run.event for run, _ in executions}
            # A run that failed may have ended before the job's turn.
            alike = (run for run in runs if run.id in having or (run.event in events and run.conclusion == "success"))
            is_recent = self.runs[-1].started - executions[-1].run.started <= GONE_AFTER
            if is_recent and not has_stopped([run.id in having for run in alike]):
                yield (workflow, name), executions


def commit_of(run: Run) -> Commit:
    return run.fork, run.branch, run.sha


def is_for_pull(run: Run) -> bool:
    return run.event.startswith("pull_request") or (run.event == "push" and run.target is not None)


def list_executions(run: Run) -> list[Job]:
    return [job for job in (*run.superseded_jobs, *run.jobs) if job.conclusion != "skipped"]


def has_stopped(presence: Sequence[bool]) -> bool:
    """Something that only some runs have must be absent for longer."""
    first, absences = presence.index(True), presence[::-1].index(True)
    rate = sum(presence) / (len(presence) - first - absences + 1)
    return absences >= LEAST_ABSENCES and (1 - rate) ** absences < CHANCE


def _with_stable_names(runs: Sequence[Run]) -> list[Run]:
    """Without the dates and run numbers in jobs' names. A name that several runs have holds neither."""
    counts = Counter(name for run in runs for name in {job.name for job in run.jobs})

    def rename(run: Run) -> Run:
        names = stable_names({job.name for job in run.jobs if counts[job.name] == 1}, run)
        if all(old == new for old, new in names.items()):
            return run
        jobs, superseded = (
            [replace(job, name=names.get(job.name, job.name)) for job in own] for own in (run.jobs, run.superseded_jobs)
        )
        return replace(run, jobs=jobs, superseded_jobs=superseded)

    return list(map(rename, runs))


def _schedule_wait(runs: Sequence[Run]) -> list[Schedule]:
    """Those of a commit's runs that its author waited for. None, unless it turned green."""
    schedules = {run.id: Schedule(_until_green(run)) for run in runs if run.event in PULL_EVENTS}
    outcomes = (
        AttemptOutcome(
            run_id=id,
            workflow_id=one.run.workflow_id,
            branch=one.run.branch,
            sha=one.run.sha,
            conclusion=one.run.conclusion,
            run_started=one.run.started,
            finished=datetime.fromtimestamp(one.end, UTC),
        )
        for id, one in schedules.items()
    )
    return [schedules[id] for wait in measure_green_waits(outcomes) for id in wait.run_ids if schedules[id].spans]


def _find_unfinished(waited: Mapping[Commit, Sequence[Schedule]]) -> set[Commit]:
    """Only finished runs are stored. So a recent commit that lacks a usual workflow may only look green."""
    latest, lengths = max((one.end for own in waited.values() for one in own), default=0), defaultdict(list)
    for own in waited.values():
        for one in own:
            lengths[one.run.workflow_id].append(one.end - one.start)
    unfinished = set()
    for workflow, seconds in lengths.items():
        since = latest - max(seconds[-LEAST_ABSENCES:])
        recent = {commit for commit, own in waited.items() if own[0].start > since}
        if len(seconds) >= USUAL_SHARE * (len(waited) - len(recent)):
            unfinished |= {one for one in recent if all(it.run.workflow_id != workflow for it in waited[one])}
    return unfinished


def _until_green(run: Run) -> Run:
    """Nobody waits for the re-run of a run that had passed."""
    for attempt in sorted({job.attempt for job in run.superseded_jobs if job.attempt < run.result_attempt}):
        jobs = [job for job in list_executions(run) if job.attempt <= attempt]
        latest = {job.name: job for job in sorted(jobs, key=lambda job: job.attempt)}
        if conclusion_of(list(latest.values())) == "success":
            return replace(run, conclusion="success", jobs=jobs, superseded_jobs=())
    return run
