"""Artifacts that expired, went missing or changed size, and those that cannot be judged."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from statistics import fmean, median_low
from typing import Literal

from bot.analysis.artifact_names import artifact_keys, may_be_renamed, named_attempt, pair_artifacts
from bot.analysis.timing import jobs_without_usual_work
from bot.model.artifacts import ArtifactDoubt, ArtifactProblem, ArtifactState
from bot.model.identity import job_keys
from bot.model.names import stable_names
from bot.model.options import matches_any
from bot.model.run import Artifact, Run

RECENT_RUNS = 20
# Fewer than for durations: sizes are steadier, and a backfill finds only the copies that have not expired.
MIN_COPIES = 5
# Grown means all three: this multiple of the usual size, this multiple of the largest, and this many bytes more.
GROWN_OVER_USUAL, GROWN_OVER_LARGEST, GROWN_BYTES = 1.5, 1.25, 2**20
# Shrunk likewise: this share of the usual size, this share of the smallest, and this many bytes less.
SHRUNK_TO_USUAL, SHRUNK_TO_SMALLEST, SHRUNK_BYTES = 0.1, 0.5, 10 * 2**10
# New artifacts are large if together they add this many bytes, and this share of the rest of the run's uploads.
LARGE_BYTES, LARGE_SHARE = 500 * 2**20, 0.25
# An absence is worth a word if this share of the baseline's runs have the artifact.
USUAL_SHARE = 0.8
# It takes this many other pull requests to show what is normal for a pull request.
MIN_OTHER_PULLS = 2
LISTING_LAG = timedelta(minutes=5)
# A job uploads near its end, with only its clean-up to follow.
UPLOAD_TO_END = timedelta(minutes=1)


def review_artifacts(
    run: Run,
    baseline: Sequence[Run],
    other_pulls: Sequence[Run],
    now: datetime,
    earlier: Sequence[Run] = (),
    stacked_on: Sequence[Run] = (),
    max_sizes: Sequence[tuple[str, int]] = (),
) -> list[ArtifactState]:
    """The run's artifacts and those that it lacks, by name. Earlier runs are given oldest first."""
    review = _Review(run, baseline, other_pulls, earlier, stacked_on, now)
    states = [_with_fixed_rules(state, run, now, max_sizes) for state in _with_twins(review.present())]
    return sorted([*states, *review.absent()], key=lambda state: (state.artifact.name, state.artifact.size))


def find_unmet_requirements(
    patterns: Sequence[str], runs: Sequence[Run], *, running: bool = False
) -> list[ArtifactState]:
    """The patterns that match no artifact of a commit's runs. Any of them may be the one that is meant to upload it."""
    doubt: ArtifactDoubt | None = None
    if running or not runs:
        doubt = "running"
    elif any(run.conclusion != "success" for run in runs):
        doubt = "run-failed"
    elif any("artifacts" in run.incomplete or listing_may_lag(run) for run in runs):
        doubt = "unlisted"
    names = [one.name for run in runs for one in run.artifacts]
    return [
        ArtifactState(
            artifact=Artifact(name=pattern, size=0), absent=True, problem=None if doubt else "required", doubt=doubt
        )
        for pattern in dict.fromkeys(patterns)
        if not any(matches_any(name, [pattern]) for name in names)
    ]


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
    return len(pair_artifacts(past, run)) < len(past.artifacts)


def merge_listings(before: Iterable[Artifact], listed: Sequence[Artifact], now: datetime) -> list[Artifact]:
    """GitHub stops listing an artifact when it expires. One that goes sooner was deleted."""
    names = {one.name for one in listed}
    gone = (one for one in before if one.name not in names)
    return [*listed, *(one if _is_expired(one, now) else replace(one, deleted=True, expires=None) for one in gone)]


class _Uploads:
    """A run's artifacts, without what its failed attempts left behind."""

    def __init__(self, run: Run) -> None:
        self.leftovers = _find_leftovers(run)
        self.artifacts = [one for one in run.artifacts if one not in self.leftovers]
        self.run = replace(run, artifacts=self.artifacts) if self.leftovers else run
        self._copies: dict[_Uploads, dict[str, Artifact]] = {}

    def copies_in(self, other: "_Uploads") -> dict[str, Artifact]:
        if other not in self._copies:
            self._copies[other] = pair_artifacts(self.run, other.run)
        return self._copies[other]

    def look_for(self, artifact: Artifact, others: Iterable["_Uploads"]) -> "_Sightings":
        found = {other: self.copies_in(other).get(artifact.name) for other in others}
        return {
            other: copy
            for other, copy in found.items()
            if copy or (not other.leftovers and _would_list(other.run, artifact, self.run))
        }

    @cached_property
    def passed_jobs(self) -> set[str]:
        """By name alone: a job that moved to another runner still uploads what it did."""
        return {key.name for key in job_keys(self.run, (job for job in self.run.jobs if job.succeeded))}


# Each run's copy of one artifact, or None if it made none. Runs that cannot tell are left out.
_Sightings = dict[_Uploads, Artifact | None]


class _Review:
    """Other pull requests fill up a short baseline, and excuse what pull requests do differently."""

    def __init__(
        self,
        run: Run,
        baseline: Sequence[Run],
        other_pulls: Sequence[Run],
        earlier: Sequence[Run],
        stacked_on: Sequence[Run],
        now: datetime,
    ) -> None:
        self._run, self._own, self._now = run, _Uploads(run), now
        self._first_push = min(past.started for past in (run, *earlier))
        self._others, self._earlier = _recent_successes(other_pulls), _recent_successes(earlier)
        self._below = _recent_successes(stacked_on[-1:])
        # One failed run is too little for a verdict, but somebody may have asked how this run differs from it.
        on_base = _recent_successes(baseline) or [_Uploads(past) for past in baseline[-1:] if not self._others]
        self._history = on_base if len(on_base) >= MIN_COPIES else [*self._others, *on_base]

    def present(self) -> list[ArtifactState]:
        keys = artifact_keys((one.name for one in self._run.artifacts), self._run)
        states = [self._review_present(one, keys[one.name]) for one in self._own.artifacts]
        new = [state.artifact for state in states if state.new and not state.doubt]
        large = self._find_large(new) if self._run.conclusion == "success" else set()
        return [
            *(self._blame(state, "large", self._own) if state.artifact in large else state for state in states),
            *(ArtifactState(artifact=one, key=keys[one.name], doubt="leftover") for one in self._own.leftovers),
        ]

    def absent(self) -> Iterator[ArtifactState]:
        """Each as the newest run that has it. One that the last few runs all lack is no longer expected."""
        holders = [past for past in reversed(self._history) if past.artifacts][:MIN_COPIES]
        for index, past in enumerate(holders if self._run.has_result else ()):
            accounted_for = {name for newer in (self._own, *holders[:index]) for name in past.copies_in(newer)}
            if self._own.leftovers:
                accounted_for.update(pair_artifacts(past.run, self._run))
            lacking = {one.name: one for one in past.artifacts if one.name not in accounted_for}
            for name, key in artifact_keys(lacking, past.run).items():
                state = self._review_absent(lacking[name], key, past)
                if index == 0 or _is_usual(state):
                    yield state

    def _review_present(self, artifact: Artifact, key: str) -> ArtifactState:
        sightings = self._own.look_for(artifact, self._history)
        if not _copies(sightings):  # it may be one that pull requests have always uploaded, and only they
            on_pulls = self._own.look_for(artifact, self._others)
            if sum(past.run.ended < self._first_push for past, copy in on_pulls.items() if copy) >= MIN_COPIES:
                sightings = on_pulls
        copies = _copies(sightings)
        # In run 18, only another run's `node-18` tells that the number is not the run's.
        if namesake := next((past for past, copy in sightings.items() if copy and copy.name == artifact.name), None):
            key = stable_names([artifact.name], namesake.run)[artifact.name]
        state = self._describe(artifact, key, sightings)
        state = replace(state, new=bool(sightings) and not copies, digest=_compare_digests(artifact, copies))
        if len(copies or sightings) < MIN_COPIES:
            return replace(state, doubt="too-few-copies")
        problem = _judge_size(artifact.size, state.history)
        if self._run.conclusion != "success":
            return (
                replace(state, doubt="run-failed") if problem or (state.new and artifact.size >= LARGE_BYTES) else state
            )
        if problem == "shrunk" and not self._uploader_ran(artifact, self._own):
            return replace(state, doubt="uploader-idle")
        return self._blame(state, problem, self._own) if problem else self._explain_new_normal(state, sightings)

    def _review_absent(self, artifact: Artifact, key: str, past: _Uploads) -> ArtifactState:
        state = replace(self._describe(artifact, key, past.look_for(artifact, self._history)), absent=True)
        blamed = self._blame(state, "missing", past)
        if not blamed.problem:
            return blamed
        if not _is_usual(state):
            return replace(state, excused="missing")
        doubt = self._doubt_absence(state, past)
        return replace(state, doubt=doubt) if doubt else blamed

    def _doubt_absence(self, state: ArtifactState, past: _Uploads) -> ArtifactDoubt | None:
        run, artifact = self._run, state.artifact
        if run.conclusion != "success":
            return "run-failed"
        if "jobs" in run.incomplete or not _would_list(run, artifact, past.run):
            return "unlisted"
        if len(state.history) < MIN_COPIES:
            return "too-few-copies"
        if len(state.history) < state.out_of:
            return "not-always"
        strangers = {one.name for one in self._own.artifacts} - self._own.copies_in(past).keys()
        if may_be_renamed(artifact, past.run, strangers):
            return "renamed"
        return None if self._uploader_ran(artifact, past) else "uploader-idle"

    def _describe(self, artifact: Artifact, key: str, sightings: _Sightings) -> ArtifactState:
        copies = _copies(sightings)
        sizes = [copy.size for copy in copies]
        return ArtifactState(
            artifact=artifact,
            key=key,
            usual_size=median_low(sizes) if sizes else None,
            history=sizes,
            out_of=len(sightings),
            baseline_expired=bool(copies) and _is_expired(copies[-1], self._now),
        )

    def _find_large(self, new: Sequence[Artifact]) -> set[Artifact]:
        """The larger of the new artifacts, if they add much. What they replace, as after a renaming, is set off."""
        if not (kept := [one for one in new if not one.deleted]):
            return set()
        latest = self._history[-1]
        replaced = sum(one.size for one in latest.artifacts if one.name not in latest.copies_in(self._own))
        added = sum(one.size for one in kept) - replaced
        if added < max(LARGE_BYTES, LARGE_SHARE * (sum(one.size for one in self._own.artifacts) - added)):
            return set()
        least = fmean(one.size for one in kept) / 2
        return {one for one in kept if one.size >= least}

    def _blame(self, state: ArtifactState, problem: ArtifactProblem, home: _Uploads) -> ArtifactState:
        """A problem is not this pull request's if the one below it has it too, or most others do."""

        def most_have_it(runs: Iterable[_Uploads], least: int) -> bool:
            sightings = home.look_for(state.artifact, runs)
            alike = sum(_is_alike(state, problem, copy) for copy in sightings.values())
            return alike >= max(least, len(_copies(sightings) if problem in ("grown", "shrunk") else sightings) / 2)

        if most_have_it(self._below, 1):
            return replace(state, excused=problem, shared_with="stacked_on")
        if not most_have_it(self._others, MIN_OTHER_PULLS):
            return replace(state, problem=problem)
        # If the others came later, the comment may have shown this as a finding. It has to say why it no longer does.
        is_routine = most_have_it((past for past in self._others if past.run.ended < self._first_push), MIN_OTHER_PULLS)
        return replace(state, excused=problem, shared_with=None if is_routine else "others")

    def _explain_new_normal(self, state: ArtifactState, sightings: _Sightings) -> ArtifactState:
        """Likewise for a size that was a finding until the history itself came to hold it."""
        before = [copy.size for past, copy in sightings.items() if copy and past.run.ended < self._first_push]
        if not (problem := _judge_size(state.artifact.size, before)):
            return state
        then = replace(state, usual_size=median_low(before), history=before)
        alike = {past for past, copy in sightings.items() if _is_alike(then, problem, copy)}
        return replace(
            then, excused=problem, shared_with="others" if alike and alike <= {*self._others} else "baseline"
        )

    def _uploader_ran(self, artifact: Artifact, home: _Uploads) -> bool:
        """GitHub does not say which job uploads an artifact. It is one of those that every run with a copy passed."""
        sightings = home.look_for(artifact, (*self._history, *self._others, *self._earlier))
        return set.intersection(*(past.passed_jobs for past, copy in sightings.items() if copy)) <= self._worked

    @cached_property
    def _worked(self) -> set[str]:
        """The jobs that passed here and did their usual work."""
        idle = jobs_without_usual_work(
            self._run, *([past.run for past in runs] for runs in (self._history, self._others))
        )
        return self._own.passed_jobs - {key.name for key in job_keys(self._run, idle)}


def _recent_successes(runs: Sequence[Run]) -> list[_Uploads]:
    """A failed run uploads less than usual, or more: logs, traces and core dumps."""
    return list(map(_Uploads, [run for run in runs if run.conclusion == "success"][-RECENT_RUNS:]))


def _find_leftovers(run: Run) -> set[Artifact]:
    """What a job uploaded before it failed and was run again. Only the time or the name of an upload can tell."""
    if run.attempt == 1:
        return set()
    failed = [job for job in run.superseded_jobs if job.conclusion != "success" and job.attempt < run.result_attempt]
    failed_executions = {job.execution for job in failed}

    def is_of_failed_job(created: datetime) -> bool:
        running = sorted(
            (job.finished - created, job.execution in failed_executions)
            for job in (*failed, *run.jobs)
            if job.started and job.finished and job.started <= created <= job.finished
        )
        return any(has_failed for left, has_failed in running if left <= max(running[0][0], UPLOAD_TO_END))

    keys = artifact_keys((one.name for one in run.artifacts), run)
    attempts = {one: (keys[one.name], named_attempt(one.name, run)) for one in run.artifacts}
    latest = dict(sorted(attempts.values()))
    return {
        one
        for one, (key, attempt) in attempts.items()
        if 0 < attempt < latest[key] or (one.created and is_of_failed_job(one.created))
    }


def _would_list(run: Run, artifact: Artifact, uploader: Run) -> bool:
    """Whether `run` would show such an artifact if it had made one. GitHub hides those that have expired."""
    if "artifacts" in run.incomplete:
        return False
    retention = artifact.retention(uploader)
    return run.collected is None or retention is None or run.collected < run.started + retention


def _copies(sightings: _Sightings) -> list[Artifact]:
    return [copy for copy in sightings.values() if copy]


def _is_usual(state: ArtifactState) -> bool:
    return len(state.history) >= USUAL_SHARE * state.out_of


def _is_expired(artifact: Artifact, by: datetime) -> bool:
    return artifact.expires is not None and artifact.expires <= by


def _judge_size(size: int, history: Sequence[int]) -> Literal["grown", "shrunk"] | None:
    if len(history) < MIN_COPIES:
        return None
    usual = median_low(history)
    if size >= max(usual * GROWN_OVER_USUAL, max(history) * GROWN_OVER_LARGEST, usual + GROWN_BYTES):
        return "grown"
    if size <= min(usual * SHRUNK_TO_USUAL, min(history) * SHRUNK_TO_SMALLEST, usual - SHRUNK_BYTES):
        return "shrunk"
    return None


def _is_alike(state: ArtifactState, problem: ArtifactProblem, copy: Artifact | None) -> bool:
    """Whether another run, which has this copy, has about the same problem."""
    if problem == "missing" or not copy:
        return problem == "missing" and not copy
    if problem == "shrunk":
        return copy.size * SHRUNK_TO_SMALLEST < max(state.artifact.size, (state.usual_size or 0) * SHRUNK_TO_USUAL)
    return copy.size > max(
        state.artifact.size / GROWN_OVER_USUAL, (state.usual_size or 0) * GROWN_OVER_USUAL / GROWN_OVER_LARGEST
    )


def _compare_digests(artifact: Artifact, copies: Sequence[Artifact]) -> Literal["same", "changed"] | None:
    """Most digests cover a zip file with timestamps, so they change in every run, and that tells nothing."""
    recent = [copy.digest for copy in copies[-MIN_COPIES:]]
    if not (artifact.digest and recent and recent[-1]):
        return None
    if artifact.digest == recent[-1]:
        return "same"
    return "changed" if recent == recent[-1:] * MIN_COPIES else None


def _with_twins(states: Iterable[ArtifactState]) -> Iterator[ArtifactState]:
    first: dict[str, str] = {}
    for state in sorted(states, key=lambda state: state.artifact.name):
        name, digest = state.artifact.name, state.artifact.digest
        twin = first.setdefault(digest, name) if digest and state.doubt != "leftover" else name
        yield state if twin == name else replace(state, identical_to=twin)


def _with_fixed_rules(
    state: ArtifactState, run: Run, now: datetime, max_sizes: Sequence[tuple[str, int]]
) -> ArtifactState:
    """Expiry and `artifacts.max_size` need no history, and nothing excuses them."""
    artifact = state.artifact
    # The artifact's own name decides, or else the longest pattern, so that `wheel: 50 MB` is an exception to `*: 1 MB`.
    limits = [
        (pattern == artifact.name, len(pattern), size)
        for pattern, size in max_sizes
        if matches_any(artifact.name, [pattern])
    ]
    limit = max(limits)[2] if limits and state.doubt != "leftover" else None
    problem: ArtifactProblem
    if _is_expired(artifact, min(run.collected or now, now)):
        problem = "expired"
    elif limit is not None and artifact.size > limit:
        problem = "oversized"
    else:
        return replace(state, problem="lapsed") if not state.problem and _is_expired(artifact, now) else state
    return replace(state, problem=problem, limit=limit, doubt=None, excused=None, shared_with=None)
