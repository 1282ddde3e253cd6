"""Artifacts that a base branch always uploaded and then stopped uploading, and the merges that did that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zlib import crc32

from bot.analysis.artifact_names import artifact_keys, pair_artifacts
from bot.analysis.artifacts import RECENT_RUNS, review_artifacts
from bot.analysis.jobs.comparable import select_like_runs
from bot.analysis.shifts.blame import CommitRange, assign_blame, blame_only_commit, reconsider
from bot.model.artifacts import ArtifactState
from bot.model.branch_shift import LostArtifact
from bot.model.options import Options, matches_any
from bot.model.run import Run

MIN_RUNS = 3  # that lack it, for the loss to be lasting


class LastUpload:
    """The last run that had some artifacts, and what other runs have of them. Each run is looked at once."""

    def __init__(self, baseline: Sequence[Run]) -> None:
        self.baseline, self.run = baseline[-RECENT_RUNS:], baseline[-1]
        self._kept: dict[int, set[str]] = {}
        self._missing: dict[tuple[int, int], dict[str, ArtifactState]] = {}

    def kept_in(self, run: Run) -> set[str]:
        if run.id not in self._kept:
            self._kept[run.id] = set(pair_artifacts(self.run, run))
        return self._kept[run.id]

    def missing_in(self, run: Run) -> dict[str, ArtifactState]:
        """By the rules for a pull request's run, so the job that uploads it must have passed."""
        if (key := (run.id, len(run.jobs))) not in self._missing:  # a re-run comes with only some of its jobs
            states = review_artifacts(run, self.baseline, (), run.ended)
            self._missing[key] = {one.artifact.name: one for one in states if one.problem == "missing"}
        return self._missing[key]


@dataclass(frozen=True, slots=True)
class Absence:
    """The `Symptom` of a lost artifact."""

    name: str
    last: LastUpload

    def could_show_in(self, run: Run) -> bool:
        return self.name in self.last.kept_in(run) or self.shows_in([run])

    def shows_in(self, pushes: Sequence[Run]) -> bool:
        return self.name in self.last.missing_in(pushes[-1])


def find_lost_artifacts(runs: Sequence[Run], branch: str, options: Options) -> Iterator[LostArtifact]:
    """Those that were lost lately, and that no run has had since. `runs` are oldest first."""
    usable = _select_usable(runs)
    for place in range(max(len(usable) - RECENT_RUNS, 1), len(usable) - MIN_RUNS + 1):
        last, later = LastUpload(usable[:place]), usable[place:]
        for name in (one.name for one in last.run.artifacts if not matches_any(one.name, options.ignore_artifacts)):
            if any(name in last.kept_in(run) for run in later):
                continue
            if len(lacking := [run for run in later if name in last.missing_in(run)]) >= MIN_RUNS:
                yield _describe(last.missing_in(lacking[0])[name], last.run, lacking, branch)


def find_last_upload(runs: Sequence[Run], last_unchanged: datetime) -> LastUpload | None:
    """None once that run has left the window."""
    baseline = [run for run in _select_usable(runs) if run.started <= last_unchanged]
    return LastUpload(baseline) if baseline else None


def mark_recoveries(known: Sequence[LostArtifact], runs: Sequence[Run]) -> list[LostArtifact]:
    """An artifact is back with the first run that has it again."""
    uploads = {time: find_last_upload(runs, time) for time in {one.last_unchanged for one in known}}

    def is_back(found: LostArtifact, run: Run) -> bool:
        if last := uploads[found.last_unchanged]:
            return found.name in last.kept_in(run)
        return found.key in artifact_keys((one.name for one in run.artifacts), run).values()

    def find_return(found: LostArtifact) -> datetime | None:
        later = (run for run in _select_pushes(runs) if run.started >= found.began)
        return next((run.started for run in later if is_back(found, run)), None)

    return [one if one.recovered else replace(one, recovered=find_return(one)) for one in known]


def blame_loss(found: LostArtifact, last: LastUpload, commits: CommitRange) -> LostArtifact:
    """Many artifacts are uploaded only on the base branch. Then a merge is blamed if no other commit came with it."""
    symptom = Absence(found.name, last)
    of_pulls = [run for one in commits.suspects for run in (*one.pushes, *one.others)]
    if any(found.name in last.kept_in(run) for run in of_pulls):
        return assign_blame(found, symptom, commits)
    found = blame_only_commit(found, commits)
    return reconsider_loss(found, last, commits.branch_runs, commits.suspects[0].others) if found.pull else found


def reconsider_loss(found: LostArtifact, last: LastUpload, runs: Sequence[Run], others: Sequence[Run]) -> LostArtifact:
    """Other pull requests excuse nothing if they lacked the artifact while the base branch still had it."""
    symptom = Absence(found.name, last)
    earlier = [run for run in others if run.started <= found.last_unchanged and symptom.could_show_in(run)]
    never_had_it = bool(earlier) and all(symptom.shows_in([run]) for run in earlier)
    return reconsider(found, symptom, runs, () if never_had_it else others)


def _select_pushes(runs: Sequence[Run]) -> Sequence[Run]:
    """Scheduled runs may upload other things."""
    return select_like_runs(replace(runs[-1], event="push"), runs)


def _select_usable(runs: Sequence[Run]) -> list[Run]:
    """A re-run replaces a run's artifacts, perhaps days later."""
    return [run for run in _select_pushes(runs) if run.conclusion == "success" and run.attempt == 1]


def _describe(state: ArtifactState, last: Run, lacking: Sequence[Run], branch: str) -> LostArtifact:
    return LostArtifact(
        id=f"{last.id}-artifact-{crc32(state.artifact.name.encode(errors='replace')):08x}",
        workflow_id=last.workflow_id,
        workflow=lacking[-1].workflow,
        branch=branch,
        last_unchanged=last.started,
        began=lacking[0].started,
        confirmed=lacking[-1].started,
        run_url=lacking[0].url,
        name=state.artifact.name,
        key=state.key,
        usual_size=state.usual_size or 0,
        runs_before=len(state.history),
        runs_after=len(lacking),
    )
