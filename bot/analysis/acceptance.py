"""Findings that a maintainer called intended. They stop counting unless they grow."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from bot.analysis.artifacts import without_versions
from bot.analysis.failures.fingerprint import fingerprint
from bot.model.failures import Error
from bot.model.identity import JobKey, job_keys
from bot.model.names import stable_names
from bot.model.report import ArtifactState, Report
from bot.model.run import Run
from bot.model.timing import Change, JobTiming, Timing

# How far past the accepted amount is still noise. A job's own history sets its factor, within these bounds.
JOB_NOISE, GROUP_NOISE = (1.15, 1.5), (1.05, 1.25)
JOB_NOISE_SECONDS = 60
ADDED_NOISE, ADDED_NOISE_SECONDS = 1.25, 600
ERROR_NOISE, SIZE_NOISE = 1.5, 1.25


@dataclass(frozen=True, slots=True)
class Accepted:
    """Stored for good, so it holds an error's message rather than its fingerprint, which is free to change."""

    kind: str  # "job", "added", "error", "artifact-expired", "artifact-missing" or "artifact-grown"
    name: str  # for a job or an artifact, its stable name
    amount: float  # seconds, times or bytes
    by: str
    # The rest is about a job. Entries stored without labels fit a job on any runner.
    labels: tuple[str, ...] | None = None
    former_names: tuple[str, ...] = ()
    step: str | None = None  # the step that took the time, and its seconds
    step_amount: float = 0


def accept_findings(report: Report, by: str) -> list[Accepted]:
    """What to remember so that the report's open findings stop counting."""
    names, added = _stable_names_in(report), report.timing.added_work
    return [
        *(_remember_job(timing, change, by) for change in report.slowdowns for timing in change.jobs),
        *(
            Accepted("added", key.name, job.seconds, by, key.labels)
            for job, key in zip(added, job_keys(report.run, added), strict=True)
        ),
        *(Accepted("error", error.message, error.count, by) for error in report.open_errors),
        *(
            Accepted(_kind(state), names[state.artifact.name], state.artifact.size, by)
            for state in report.flagged_artifacts
        ),
    ]


def apply_accepted(report: Report, accepted: Iterable[Accepted]) -> Report:
    """Set `accepted_by` on the findings that have not grown beyond noise since."""
    # Ascending, so that the largest entry for a name is the one that stays in a dictionary.
    entries = sorted(accepted, key=lambda entry: (entry.amount, entry.by))
    if not entries:
        return report

    def largest(kind: str, key: Callable[[str], str] = str) -> dict[str, Accepted]:
        return {key(entry.name): entry for entry in entries if entry.kind == kind}

    errors, names = largest("error", fingerprint), _stable_names_in(report)
    jobs = defaultdict(list)
    for entry in (entry for entry in entries if entry.kind == "job"):
        for name in (entry.name, *entry.former_names):
            jobs[name].append(entry)
    timing = replace(report.timing, changes=[_accept_change(one, jobs, names) for one in report.timing.changes])
    name_of = _artifact_namer({names[state.artifact.name] for state in report.artifacts})
    artifacts = {kind: largest(kind, name_of) for kind in {_kind(state) for state in report.artifacts}}
    return replace(
        report,
        timing=_accept_added_work(timing, report.run, [entry for entry in entries if entry.kind == "added"]),
        errors=[_accept_error(error, errors.get(fingerprint(error.message))) for error in report.errors],
        artifacts=[
            _accept_artifact(state, artifacts[_kind(state)].get(name_of(names[state.artifact.name])))
            for state in report.artifacts
        ],
    )


def is_accepted(accepted: Iterable[Accepted], key: JobKey, name: str, seconds: float) -> bool:
    """Whether this job was accepted at about this duration, or a longer one."""
    return any(
        entry.kind == "job"
        and not {key.name, name}.isdisjoint([entry.name, *entry.former_names])
        and entry.labels in (None, key.labels)
        and seconds <= max(entry.amount * JOB_NOISE[1], entry.amount + JOB_NOISE_SECONDS)
        for entry in accepted
    )


def _stable_names_in(report: Report) -> dict[str, str]:
    """The stable name of each job and artifact. A missing artifact bears the run number of an earlier run."""
    names: dict[str, str] = {}
    for past in [*report.others, *report.baseline]:
        names |= stable_names((artifact.name for artifact in past.artifacts), past)
    jobs = [timing.job.name for change in report.timing.changes for timing in change.jobs]
    present = [state.artifact.name for state in report.artifacts if state.artifact.name not in names]
    return names | stable_names([*jobs, *present], report.run)


def _remember_job(timing: JobTiming, change: Change, by: str) -> Accepted:
    key, job = timing.key, timing.job
    entry = Accepted("job", key.name, job.seconds, by, key.labels, tuple(timing.former_names))
    if change.step and change.step in job.steps:
        return replace(entry, step=change.step, step_amount=job.steps[change.step])
    return entry


def _find_entry(timing: JobTiming, accepted: Mapping[str, list[Accepted]], stable_name: str) -> Accepted | None:
    """The largest one for this job on this runner, under its name or one that it had before."""
    entries = (
        entry for name in (timing.key.name, stable_name, *timing.former_names) for entry in accepted.get(name, ())
    )
    fitting = (entry for entry in entries if entry.labels in (None, timing.key.labels))
    return max(fitting, key=lambda entry: (entry.amount, entry.by), default=None)


def _accept_change(change: Change, accepted: Mapping[str, list[Accepted]], names: Mapping[str, str]) -> Change:
    """A group's members vary from push to push, so most of them must be accepted, and the rest about usual."""
    entries = [_find_entry(timing, accepted, names[timing.job.name]) for timing in change.jobs]
    known = [entry for entry in entries if entry]
    if change.level != "slower" or len(known) * 2 <= len(entries):
        return change
    amounts = [_compare_amounts(timing, entry, change) for timing, entry in zip(change.jobs, entries, strict=True)]
    if any(_job_grew(timing, *pair) for timing, pair in zip(change.jobs, amounts, strict=True)):
        return change
    now, level = map(sum, zip(*amounts, strict=True))
    if len(change.jobs) > 1 and now > level * _group_noise(change):
        return change
    return replace(change, accepted_by=max(known, key=lambda entry: (entry.amount, entry.by)).by)


def _compare_amounts(timing: JobTiming, entry: Accepted | None, change: Change) -> tuple[float, float]:
    """Seconds now and as accepted. A finding about a step goes by that step, since the job's total may be erratic."""
    job = timing.job
    if change.step and change.step_usual is not None and change.step in job.steps:
        if not entry:  # it goes with the rest of its group
            return 0, 0
        if entry.step == change.step:
            return job.steps[change.step], entry.step_amount
        if entry.step:  # another step than the accepted one
            return change.step_usual + change.step_seconds, change.step_usual
    return job.seconds, entry.amount if entry else timing.usual or 0


def _job_grew(timing: JobTiming, now: float, level: float) -> bool:
    noise = timing.slower_from / timing.usual if timing.slower_from and timing.usual else 1
    return now > max(level * _clamp(JOB_NOISE, noise), level + JOB_NOISE_SECONDS)


def _accept_added_work(timing: Timing, run: Run, entries: Sequence[Accepted]) -> Timing:
    """New jobs may be renamed freely. They count again once they take clearly longer, or more work has joined them."""
    if not (timing.added_work and entries):
        return timing
    amounts = {(entry.name, entry.labels): entry.amount for entry in entries}
    keys = [(key.name, key.labels) for key in job_keys(run, timing.added_work)]
    unknown = sum(job.seconds for job, key in zip(timing.added_work, keys, strict=True) if key not in amounts)
    renamed = sum(amounts[key] for key in amounts.keys() - set(keys))
    now = sum(job.seconds for job in timing.added_work)
    if now > sum(amounts.values()) * ADDED_NOISE or unknown > renamed * ADDED_NOISE + ADDED_NOISE_SECONDS:
        return timing
    return replace(timing, added_work=(), added_work_accepted_by=entries[-1].by)


def _group_noise(change: Change) -> float:
    """Siblings share their runners' bad days, so their mean is about as noisy as one of them."""
    noise = [timing.usual_range[1] / timing.usual for timing in change.jobs if timing.usual_range and timing.usual]
    return _clamp(GROUP_NOISE, median(noise or [1]))


def _clamp(bounds: tuple[float, float], factor: float) -> float:
    return min(max(factor, bounds[0]), bounds[1])


def _accept_error(error: Error, entry: Accepted | None) -> Error:
    if entry and error.origin != "inherited" and error.count <= entry.amount * ERROR_NOISE:
        return replace(error, accepted_by=entry.by)
    return error


def _accept_artifact(state: ArtifactState, entry: Accepted | None) -> ArtifactState:
    if entry and state.problem and (state.problem != "grown" or state.artifact.size <= entry.amount * SIZE_NOISE):
        return replace(state, accepted_by=entry.by)
    return state


def _kind(state: ArtifactState) -> str:
    return "artifact-expired" if state.problem == "lapsed" else f"artifact-{state.problem}"


def _artifact_namer(names: set[str]) -> Callable[[str], str]:
    """An acceptance outlives a version bump, unless the version is all that tells two artifacts apart."""
    namesakes = Counter(map(without_versions, names))
    return lambda name: without_versions(name) if namesakes[without_versions(name)] == 1 else name
