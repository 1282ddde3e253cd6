"""Looks for a run's slowdowns and failures in the runs around it. What others have too is not the author's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from statistics import median

from bot.analysis.baseline import pool_of
from bot.analysis.failures.causes import find_cause, is_conclusive, is_unread
from bot.analysis.failures.fingerprint import digest
from bot.model.identity import JobKey, job_keys
from bot.model.report import Verdicts
from bot.model.run import ExecutionId, Job, Run
from bot.model.symptom import AffectedJob, Assessment, Elsewhere, StoredSymptom, Symptom
from bot.model.timing import JobTiming

# This one's included. Two may have made the same mistake, or one may have built on the other's branch.
MIN_AUTHORS = 3
# How far to look on each side of a run.
NEARBY_RUNS, NEARBY_TIME, OUTAGE_TIME = 12, timedelta(days=3), timedelta(hours=6)
# As shares of the time that this run gained: what another run must gain to count as slow, and what those that do
# must typically gain for nothing to be left over.
SLOW_SHARE, EXPLAINED_SHARE = 0.5, 0.75

_EXTERNAL = re.compile(
    r"(?i)toomanyrequests|too many requests|rate.?limit|service (?:temporarily )?unavailable|bad gateway"
    r"|gateway time-?out|\b(?:http|status|code|error|response)\b[\w :=/.]{0,20}\b(?:429|50[0234])\b"
    r"|could not resolve host|failure in name resolution|EAI_AGAIN|ENOTFOUND|ECONNRESET|ETIMEDOUT|handshake timeout"
    r"|connection (?:was )?(?:reset|timed out)|network is unreachable|failed to (?:download|fetch|pull)"
    r"|lost communication|received a shutdown signal|GitHub Actions has encountered an internal error"
)
_LOCAL = re.compile(r"localhost|127\.0\.0\.1|\[::1\]")
_ABOUT_PULL = re.compile(
    r"(?i)\bpull.request\b|\bPR\b|change.?log|changeset|news.?fragment|release.?note|\blabels?\b"
    r"|commit (?:message|subject)|signed-off|sign-off|\bDCO\b|\bCLA\b|\bsemantic\b|conventional commit"
)


@dataclass(frozen=True, slots=True)
class Observation:
    """One attempt of a run that ran a symptom's jobs to their end."""

    run: Run
    at: datetime
    shows: bool
    url: str
    shares: dict[ExecutionId, float]  # for a slowdown, by the symptom's own jobs


def list_symptoms(verdicts: Verdicts) -> list[Symptom]:
    """Of all that is the author's so far."""
    return [*_list_failures(verdicts), *_list_slowdowns(verdicts)]


def is_external(cause: str) -> bool:
    """Whether it names something outside the repository, such as a registry or a runner."""
    return bool(_EXTERNAL.search(cause) and not _LOCAL.search(cause))


def _list_failures(verdicts: Verdicts) -> Iterator[Symptom]:
    """With those whose logs are yet to be read whole, which is worth doing if others had the same."""
    for group in (group for group in verdicts.failures if group.kind == "new"):
        alike: dict[tuple[str, ...], list[AffectedJob]] = defaultdict(list)
        texts = {}
        for job, key in zip(group.jobs, job_keys(verdicts.run, group.jobs), strict=True):
            if (cause := find_cause(job)) and cause.faults and (is_conclusive(cause) or is_unread(job)):
                faults = tuple(sorted(cause.faults))
                alike[faults].append(AffectedJob(key=key, execution=job.execution))
                texts[faults] = cause.faults
        for faults, jobs in alike.items():
            lines = texts[faults]
            leading = next((fault for fault, line in lines.items() if line == group.message), next(iter(lines)))
            text = "\n".join(lines.values())
            yield Symptom(
                key=leading,
                text=lines[leading],
                seen=_first_start(verdicts.run, jobs),
                jobs=jobs,
                faults=faults,
                is_external=is_external(text),
                is_about_pull=bool(_ABOUT_PULL.search(lines[leading])),
            )


def _list_slowdowns(verdicts: Verdicts) -> Iterator[Symptom]:
    """One for each change and kind of runner, since one pool of runners can be slow while another is not."""
    for change in verdicts.slowdowns:
        by_runner = defaultdict(list)
        for job in map(_describe_slower_job, change.jobs):
            if job.now > job.usual:
                by_runner[job.key.labels].append(job)
        for labels, jobs in by_runner.items():
            names = jobs[0].key.name + (f" and {len(jobs) - 1} more" if jobs[1:] else "")
            yield Symptom(
                key=digest(" ".join(["slower", str(verdicts.run.workflow_id), *labels])),
                text=f"Slower than usual in {verdicts.run.workflow}: {names}"
                + (f", on {', '.join(labels)}" if labels else ""),
                seen=_first_start(verdicts.run, jobs),
                jobs=jobs,
            )


def _describe_slower_job(timing: JobTiming) -> AffectedJob:
    job, step = timing.job, timing.step if timing.step in timing.job.steps else None
    now = job.steps[step] if step else job.seconds
    return AffectedJob(
        key=timing.key,
        execution=job.execution,
        step=step,
        usual=now - timing.step_seconds if step else timing.usual or 0,
        now=now,
        is_slower_alone=timing.reason != "group-slower",
    )


def _first_start(run: Run, jobs: Iterable[AffectedJob]) -> datetime:
    affected = {job.execution for job in jobs}
    return min(job.started or run.started for job in run.jobs if job.execution in affected)


def observe(symptom: Symptom, run: Run) -> list[Observation]:
    """A re-run is dated by itself: an old commit that is slow today says that the code is not the cause."""
    executions = [job for job in (*run.superseded_jobs, *run.jobs) if job.succeeded or job.failed]
    attempts: dict[int, list[tuple[JobKey, Job]]] = defaultdict(list)
    for job, key in zip(executions, job_keys(run, executions, known={one.key for one in symptom.jobs}), strict=True):
        attempts[job.attempt].append((key, job))
    look = _observe_failure if symptom.faults else _observe_slowdown
    return [found for jobs in attempts.values() if (found := look(symptom, run, jobs))]


def _observe_failure(symptom: Symptom, run: Run, jobs: Sequence[tuple[JobKey, Job]]) -> Observation | None:
    for _, job in jobs:
        cause = find_cause(job) if job.failed else None
        if cause and not cause.inferred and all(fault in cause.faults for fault in symptom.faults):
            return Observation(run, job.started or run.started, True, job.url, {})
    keys = {affected.key for affected in symptom.jobs}
    same = [job for key, job in jobs if key in keys]
    if same and all(job.succeeded for job in same):
        return Observation(run, same[0].started or run.started, False, same[0].url, {})
    return None


def _observe_slowdown(symptom: Symptom, run: Run, jobs: Sequence[tuple[JobKey, Job]]) -> Observation | None:
    finished = {key: job for key, job in jobs if job.succeeded or job.timed_out}
    pairs = [(own, job) for own in symptom.jobs if (job := finished.get(own.key)) and (job.steps or not own.step)]
    if 2 * len(pairs) < len(symptom.jobs):
        return None
    shares = {
        own.execution: ((job.steps.get(own.step, 0) if own.step else job.seconds) - own.usual) / (own.now - own.usual)
        for own, job in pairs
    }
    at = min(job.started or run.started for _, job in pairs)
    return Observation(run, at, median(shares.values()) >= SLOW_SHARE, pairs[0][1].url, shares)


def assess(symptom: Symptom, run: Run, nearby: Iterable[Run], sightings: Sequence[StoredSymptom] = ()) -> Assessment:
    """`nearby` holds runs of the base branch and of pull requests that aim at it, this one's other pushes included.

    `sightings` are the same failure in other repositories.
    """
    observed = sorted((one for other in nearby for one in observe(symptom, other)), key=lambda one: one.at)
    before, after = (
        [one for one in observed if one.at < symptom.seen],
        [one for one in observed if one.at >= symptom.seen],
    )

    def is_own(observation: Observation) -> bool:
        return (observation.run.fork, observation.run.branch) == (run.fork, run.branch)

    def is_on_branch(observation: Observation) -> bool:
        return bool(pool_of(observation.run)) and not observation.run.target

    if symptom.is_external:  # an outage lets some requests through
        alike = [one for one in observed if one.shows and abs(one.at - symptom.seen) <= OUTAGE_TIME]
        predates = False
    else:
        since = list(takewhile(lambda one: one.shows, reversed(before)))
        alike = [*since, *takewhile(lambda one: one.shows, after)]
        # This pull request had it while others did not; or it is a mistake that authors make time and again.
        predates = any(one.shows and (is_own(one) or symptom.faults) for one in before[: len(before) - len(since)])
    alike = [one for one in alike if not is_own(one)]

    # The comparison has weighed the base branch's earlier runs already.
    on_branch = [one for one in alike if is_on_branch(one) and one.at >= symptom.seen]
    on_pulls = [one for one in alike if not is_on_branch(one)]
    authors = {run.author, *(one.run.author for one in on_pulls), *(one.author for one in sightings)} - {""}
    is_shared = len(authors) >= MIN_AUTHORS and not symptom.is_about_pull
    evidence = [*on_branch, *(on_pulls if is_shared else ())]
    cleared = next((one.at for one in after if not one.shows), None)
    excused = _list_explained(symptom, evidence) if (on_branch or is_shared) and not predates else []
    if not excused:
        return Assessment(symptom=symptom, cleared=cleared)
    elsewhere = Elsewhere(
        on_branch=bool(on_branch),
        pulls=len({(one.run.fork, one.run.branch) for one in on_pulls}) if is_shared else 0,
        in_other_repositories=len({(one.repository, one.pull) for one in sightings}) if is_shared else 0,
        url=evidence[0].url if evidence else "",
        runs=sorted({one.run.id for one in evidence}),
    )
    return Assessment(symptom=symptom, elsewhere=elsewhere, excused=excused, cleared=cleared)


def _list_explained(symptom: Symptom, evidence: Sequence[Observation]) -> list[ExecutionId]:
    """A job that is slower still than everybody's stays the author's."""
    if symptom.faults:
        return [job.execution for job in symptom.jobs]
    shares = {
        job: median(found)
        for job in symptom.jobs
        if (found := [one.shares[job.execution] for one in evidence if job.execution in one.shares])
    }
    if median(shares.values()) < EXPLAINED_SHARE:
        return []
    return [job.execution for job in symptom.jobs if not job.is_slower_alone or shares.get(job, 0) >= SLOW_SHARE]
