"""Findings that a maintainer called intended. They stop counting unless they grow."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import median

from bot.analysis.artifacts import without_versions
from bot.analysis.failures.fingerprint import fingerprint
from bot.model.failures import Error
from bot.model.names import stable_names
from bot.model.report import ArtifactState, Report
from bot.model.timing import Change, JobTiming

# How far past the accepted amount is still noise. A job's own history sets its factor, within these bounds.
JOB_NOISE, GROUP_NOISE = (1.15, 1.5), (1.05, 1.25)
JOB_NOISE_SECONDS = 60
ERROR_NOISE, SIZE_NOISE = 1.5, 1.25


@dataclass(frozen=True, slots=True)
class Accepted:
    """Stored for good, so it holds an error's message rather than its fingerprint, which is free to change."""

    kind: str  # "job", "error", "artifact-expired", "artifact-missing" or "artifact-grown"
    name: str  # for a job or an artifact, its stable name
    amount: float  # seconds, times or bytes
    by: str


def accept_findings(report: Report, by: str) -> list[Accepted]:
    """What to remember so that the report's open findings stop counting."""
    names = _stable_names_in(report)
    return [
        *(Accepted("job", names[job.name], job.seconds, by) for job in report.slow_jobs),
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

    jobs, errors = largest("job"), largest("error", fingerprint)
    names = _stable_names_in(report)
    name_of = _artifact_namer({names[state.artifact.name] for state in report.artifacts})
    artifacts = {kind: largest(kind, name_of) for kind in {_kind(state) for state in report.artifacts}}
    return replace(
        report,
        timing=replace(report.timing, changes=[_accept_change(one, jobs, names) for one in report.timing.changes]),
        errors=[_accept_error(error, errors.get(fingerprint(error.message))) for error in report.errors],
        artifacts=[
            _accept_artifact(state, artifacts[_kind(state)].get(name_of(names[state.artifact.name])))
            for state in report.artifacts
        ],
    )


def _stable_names_in(report: Report) -> dict[str, str]:
    """The stable name of each job and artifact. A missing artifact bears the run number of an earlier run."""
    names: dict[str, str] = {}
    for past in [*report.others, *report.baseline]:
        names |= stable_names((artifact.name for artifact in past.artifacts), past)
    jobs = [timing.job.name for change in report.timing.changes for timing in change.jobs]
    present = [state.artifact.name for state in report.artifacts if state.artifact.name not in names]
    return names | stable_names([*jobs, *present], report.run)


def _accept_change(change: Change, accepted: Mapping[str, Accepted], names: Mapping[str, str]) -> Change:
    """A group's members vary from push to push, so most of them must be accepted, and the rest about usual."""
    entries = [accepted.get(names[timing.job.name]) for timing in change.jobs]
    known = [entry for entry in entries if entry]
    if change.level != "slower" or len(known) * 2 <= len(entries):
        return change
    levels = [entry.amount if entry else timing.usual or 0 for timing, entry in zip(change.jobs, entries, strict=True)]
    if any(_job_grew(timing, level) for timing, level in zip(change.jobs, levels, strict=True)):
        return change
    if len(change.jobs) > 1 and change.now * len(levels) > sum(levels) * _group_noise(change):
        return change
    return replace(change, accepted_by=max(known, key=lambda entry: (entry.amount, entry.by)).by)


def _job_grew(timing: JobTiming, level: float) -> bool:
    noise = timing.slower_from / timing.usual if timing.slower_from and timing.usual else 1
    return timing.job.seconds > max(level * _clamp(JOB_NOISE, noise), level + JOB_NOISE_SECONDS)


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
