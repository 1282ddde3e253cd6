"""Artifacts that expired, went missing or grew."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from statistics import median_low
from typing import Literal

from bot.analysis.timing import jobs_without_usual_work
from bot.model.identity import job_keys
from bot.model.names import BLANK, stable_names
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.report import ArtifactState
from bot.model.run import Artifact, Run

RECENT_RUNS = 20
# Fewer than for durations: sizes are steadier, and a backfill finds only the copies that have not expired.
MIN_COPIES = 5
# Grown means all three: this multiple of the usual size, this multiple of the largest, and this many bytes more.
GROWN_OVER_USUAL, GROWN_OVER_LARGEST, GROWN_BYTES = 1.5, 1.25, 2**20
# It takes this many other pull requests to show what is normal for a pull request.
MIN_OTHER_PULLS = 2
LISTING_LAG = timedelta(minutes=5)

_VERSION = re.compile(r"(?<![\d.])\d++(?:\.\d++)++(?:[-.]?(?:a|b|rc|dev|post|alpha|beta)\.?\d++)*+")
_WORD_WITH_DIGIT = re.compile(r"(?<![a-z\d])[a-z]*+\d[a-z\d]*+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Listing:
    """Another run's copies of the artifacts that are being looked for, by the name they are looked for under."""

    run: Run
    copies: dict[str, Artifact]


def review_artifacts(
    run: Run, baseline: Sequence[Run], other_pulls: Sequence[Run], now: datetime, earlier: Sequence[Run] = ()
) -> list[ArtifactState]:
    """The run's artifacts and those that it lacks, by name. Earlier runs are given oldest first.

    Other pull requests fill up a short baseline, and excuse what pull requests always do differently.
    """
    baseline, other_pulls = _recent_successes(baseline), _recent_successes(other_pulls)
    history = baseline if len(baseline) >= MIN_BASELINE_RUNS else [*other_pulls, *baseline]
    past, elsewhere = _listings(run, history), _listings(run, other_pulls)
    states = [
        _review_artifact(artifact, run, _copies(artifact, past), _copies(artifact, elsewhere), now)
        for artifact in run.artifacts
    ]
    states += _find_missing(run, history, other_pulls, _recent_successes(earlier), now)
    states = [replace(state, key=_stable_name(state.artifact, [*other_pulls, *baseline], run)) for state in states]
    return sorted(states, key=lambda state: (state.artifact.name, state.artifact.size))


def rerun_deadline(run: Run, now: datetime) -> datetime | None:
    """When the next artifact expires, if there are failed jobs whose re-run may need it."""
    if not any(job.conclusion == "failure" or job.timed_out for job in run.jobs):
        return None
    return min((one.expires for one in run.artifacts if one.expires and one.expires > now), default=None)


def listing_may_lag(run: Run) -> bool:
    """Whether its artifacts were listed only once, and so soon after it finished that some may not have shown yet."""
    if run.artifacts_rechecked or not (run.collected and run.finished):
        return False
    return run.collected - run.finished < LISTING_LAG


def lacks_artifacts_of(run: Run, past: Run) -> bool:
    return bool(_find_absent(past, run))


def merge_listings(before: Iterable[Artifact], listed: Sequence[Artifact], now: datetime) -> list[Artifact]:
    """GitHub stops listing an artifact when it expires. One that goes sooner was deleted."""
    names = {one.name for one in listed}
    gone = (one for one in before if one.name not in names)
    return [*listed, *(one if _is_expired(one, now) else replace(one, deleted=True, expires=None) for one in gone)]


def without_versions(name: str, keep: Container[str] = ()) -> str:
    return _VERSION.sub(lambda version: version[0] if version[0] in keep else BLANK, name)


def _stable_name(artifact: Artifact, others: Sequence[Run], run: Run) -> str:
    """As another run has it, if one does: a missing artifact bears the number of an earlier run."""
    holder = next((past for past in reversed(others) if artifact.name in (one.name for one in past.artifacts)), run)
    return stable_names([artifact.name], holder)[artifact.name]


def _recent_successes(runs: Sequence[Run]) -> list[Run]:
    """A failed run uploads less than usual, or more: logs, traces and core dumps."""
    return [run for run in runs if run.conclusion == "success"][-RECENT_RUNS:]


def _review_artifact(
    artifact: Artifact, run: Run, copies: Sequence[Artifact], other_pulls: Sequence[Artifact], now: datetime
) -> ArtifactState:
    sizes = [copy.size for copy in copies]
    problem: Literal["expired", "lapsed", "grown"] | None = None
    if _is_expired(artifact, min(run.collected or now, now)):
        problem = "expired"
    elif run.conclusion == "success" and _has_grown(artifact.size, sizes, [copy.size for copy in other_pulls]):
        problem = "grown"
    elif _is_expired(artifact, now):
        problem = "lapsed"
    digest: Literal["same", "changed"] | None = None
    if copies and artifact.digest and copies[-1].digest:
        digest = "same" if artifact.digest == copies[-1].digest else "changed"
    return ArtifactState(
        artifact=artifact,
        problem=problem,
        usual_size=median_low(sizes) if sizes else None,
        history=sizes,
        digest=digest,
        baseline_expired=bool(copies) and _is_expired(copies[-1], now),
    )


def _is_expired(artifact: Artifact, by: datetime) -> bool:
    return artifact.expires is not None and artifact.expires <= by


def _has_grown(size: int, history: Sequence[int], other_pulls: Sequence[int]) -> bool:
    if len(history) < MIN_COPIES:
        return False
    usual = max(median_low(history), median_low(other_pulls) if len(other_pulls) >= MIN_OTHER_PULLS else 0)
    return size >= max(usual * GROWN_OVER_USUAL, max(history) * GROWN_OVER_LARGEST, usual + GROWN_BYTES)


def _find_missing(
    run: Run, history: Sequence[Run], other_pulls: Sequence[Run], earlier: Sequence[Run], now: datetime
) -> list[ArtifactState]:
    latest = next((past for past in reversed(history) if past.artifacts), None)
    if latest is None or run.conclusion != "success" or "jobs" in run.incomplete:
        return []
    absent = _find_absent(latest, run)
    if not absent:
        return []
    past, elsewhere = _listings(latest, history), _listings(latest, other_pulls)
    idle = jobs_without_usual_work(run, history, other_pulls)
    passed = _passed_jobs(run) - {key.name for key in job_keys(run, idle)}
    uploaders = [
        (listing, _passed_jobs(listing.run))
        for listing in (*past, *elsewhere, *_listings(latest, earlier))
        if listing.copies
    ]

    def uploader_ran(artifact: Artifact) -> bool:
        """GitHub does not say which job uploads an artifact. It is one of those that every run with a copy passed."""
        return set.intersection(*(jobs for listing, jobs in uploaders if artifact.name in listing.copies)) <= passed

    def lacking(artifact: Artifact, listings: Iterable[_Listing]) -> int:
        return sum(artifact.name not in one.copies and _would_list(one.run, artifact, latest) for one in listings)

    states = []
    for artifact in absent:
        sizes = [copy.size for copy in _copies(artifact, past)]
        always_there = len(sizes) >= MIN_COPIES and not lacking(artifact, past)
        not_for_pulls = lacking(artifact, elsewhere) >= max(MIN_OTHER_PULLS, len(_copies(artifact, elsewhere)))
        if always_there and not not_for_pulls and _would_list(run, artifact, latest) and uploader_ran(artifact):
            states.append(
                ArtifactState(
                    artifact=artifact,
                    problem="missing",
                    usual_size=median_low(sizes),
                    history=sizes,
                    baseline_expired=_is_expired(artifact, now),
                )
            )
    return states


def _find_absent(past: Run, run: Run) -> list[Artifact]:
    """The artifacts of `past` that `run` has neither a copy of, nor a stranger that could be one."""
    copies = _pair_artifacts(past, run)
    known = {copy.name for copy in copies.values()}
    strangers = {_WORD_WITH_DIGIT.sub(BLANK, one.name) for one in run.artifacts if one.name not in known}

    def may_be_renamed(name: str) -> bool:
        named_after_branch = bool(past.branch) and past.branch.replace("/", "-") in name
        return _WORD_WITH_DIGIT.sub(BLANK, name) in strangers or (named_after_branch and bool(strangers))

    return [one for one in past.artifacts if one.name not in copies and not may_be_renamed(one.name)]


def _passed_jobs(run: Run) -> set[str]:
    """By name alone: a job that moved to another runner still uploads what it did."""
    return {key.name for key in job_keys(run, (job for job in run.jobs if job.succeeded))}


def _would_list(run: Run, artifact: Artifact, uploader: Run) -> bool:
    """Whether `run` would show such an artifact if it had made one. GitHub hides those that have expired."""
    if "artifacts" in run.incomplete:
        return False
    if run.collected is None or artifact.expires is None:
        return True
    retention = artifact.expires - (uploader.finished or uploader.started)
    return run.collected < run.started + retention


def _listings(run: Run, others: Iterable[Run]) -> list[_Listing]:
    return [_Listing(other, _pair_artifacts(run, other)) for other in others]


def _copies(artifact: Artifact, listings: Iterable[_Listing]) -> list[Artifact]:
    return [listing.copies[artifact.name] for listing in listings if artifact.name in listing.copies]


def _pair_artifacts(run: Run, other: Run) -> dict[str, Artifact]:
    """Pair artifacts one to one: by name, then by stable name, then without the versions that differ."""
    ours, theirs = {one.name for one in run.artifacts}, {one.name: one for one in other.artifacts}
    shared_versions = _versions(ours) & _versions(theirs)
    pairs = {name: theirs.pop(name) for name in ours & theirs.keys()}

    def pair(our_keys: Mapping[str, str], their_keys: Mapping[str, str]) -> None:
        candidates = _unambiguous(theirs, their_keys)
        for key, name in _unambiguous(ours - pairs.keys(), our_keys).items():
            if key in candidates:
                pairs[name] = theirs.pop(candidates[key])

    def loosened(keys: Mapping[str, str]) -> dict[str, str]:
        return {name: without_versions(key, keep=shared_versions) for name, key in keys.items()}

    our_keys, their_keys = stable_names(ours - pairs.keys(), run), stable_names(theirs, other)
    pair(our_keys, their_keys)
    pair(loosened(our_keys), loosened(their_keys))
    return pairs


def _versions(names: Iterable[str]) -> set[str]:
    return set(_VERSION.findall(" ".join(names)))


def _unambiguous(names: Iterable[str], keys: Mapping[str, str]) -> dict[str, str]:
    """Names by their key. A key that fits two artifacts of a run stands for neither."""
    groups = defaultdict(list)
    for name in names:
        groups[keys[name]].append(name)
    return {key: group[0] for key, group in groups.items() if len(group) == 1}
