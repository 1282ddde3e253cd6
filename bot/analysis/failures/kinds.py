"""Whether a failed job is new, inherited or flaky. Excusing one wrongly is the worse mistake, so it takes evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from bot.analysis.failures.causes import find_cause, is_explained_by, refresh_cause
from bot.analysis.failures.gates import has_failed
from bot.analysis.failures.job_lookup import JobLookup
from bot.analysis.matrix import parse
from bot.model.failures import FailureKind, FlakyCause, PriorOutcome
from bot.model.identity import normalise_labels
from bot.model.run import Cause, Job, Run

# One other pull request may have made the same mistake, or be stacked on this one.
LEAST_OTHER_PULLS = 2
# A flaky job may well fail its first re-run. After this many, another is not likely to pass.
FUTILE_RERUNS = 2


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a job without this change."""

    evidence: PriorOutcome
    job: Job | None = None
    cause: Cause | None = None
    source: Literal["baseline", "stacked_on", "others"] = "baseline"


@dataclass(frozen=True, slots=True)
class JudgedFailure:
    job: Job
    cause: Cause | None
    kind: FailureKind
    outcome: Outcome
    cured_by_rerun: int = 0

    @property
    def faults(self) -> list[str]:
        """Those that make it what it is: of a new failure, the ones that the base branch does not have."""
        own = list(self.cause.faults) if self.cause else []
        known = self.outcome.cause.faults if self.kind == "new" and self.outcome.cause else {}
        return [fault for fault in own if fault not in known] or own


class FailureJudge:
    """Earlier runs are given oldest first."""

    def __init__(
        self,
        run: Run,
        baseline: Sequence[Run],
        others: Sequence[Run],
        stacked_on: Sequence[Run],
        flaky: Iterable[FlakyCause],
    ) -> None:
        self._home = JobLookup(run)
        self._baseline, self._others, self._stacked_on = (
            [JobLookup(past) for past in reversed(runs)] for runs in (baseline, others, stacked_on)
        )
        self._flaky: dict[tuple[str, tuple[str, ...]], list[FlakyCause]] = defaultdict(list)
        for known in flaky:
            for name in {known.job, known.key.name}:
                self._flaky[name, known.key.labels].append(replace(known, cause=refresh_cause(known.cause)))
        self._causes: dict[int, Cause | None] = {}

    def judge(self, job: Job) -> JudgedFailure:
        cause = self._cause_of(job)
        outcome = self._find_outcome(job, cause)
        if outcome.evidence == "fails-alike":
            return JudgedFailure(job, cause, "inherited", outcome)
        cures = self._count_cures(job, cause) if cause and not self._survives_reruns(job, cause) else 0
        return JudgedFailure(job, cause, "flaky" if cures else "new", outcome, cures)

    def _find_outcome(self, job: Job, cause: Cause | None) -> Outcome:
        below = self._outcome_on_branch(job, cause, self._stacked_on)
        if below and below.evidence == "fails-alike":
            return replace(below, source="stacked_on")
        if on_base := self._outcome_on_branch(job, cause, self._baseline):
            return on_base
        # Where the base branch never runs this job, the latest other pull requests stand in for it.
        elsewhere = [outcome for _, outcome in islice(self._outcomes(job, cause, self._others), LEAST_OTHER_PULLS)]
        unlike = [outcome for outcome in elsewhere if outcome.evidence != "fails-alike"]
        if unlike or len(elsewhere) == LEAST_OTHER_PULLS:
            return replace((unlike or elsewhere)[0], source="others")
        skipped = any(past.find(job, self._home) for past in self._baseline)
        return Outcome("not-run" if self._baseline and not skipped else "none")

    def _outcome_on_branch(self, job: Job, cause: Cause | None, runs: Sequence[JobLookup]) -> Outcome | None:
        """A run tests the branch as it was when the run began. What was mended before then excuses nothing."""
        latest = None
        for past, outcome in self._outcomes(job, cause, runs):
            if outcome.evidence == "fails-alike":
                return outcome
            latest = latest or outcome
            if past.started <= self._home.run.started and outcome.evidence != "fails":
                break
        return latest

    def _outcomes(self, job: Job, cause: Cause | None, runs: Sequence[JobLookup]) -> Iterator[tuple[Run, Outcome]]:
        """Newest first, from the runs that can tell."""
        for past in runs:
            same = past.find(job, self._home)
            outcomes = [self._compare(cause, other) for other in same if other.succeeded or has_failed(other)]
            if not outcomes and any(other.conclusion == "cancelled" for other in same):
                # With fail-fast, chance decides which job of a matrix gets to fail.
                family = parse(same[0].name).family
                siblings = (other for other in past.run.jobs if parse(other.name).family == family)
                outcomes = [self._compare(cause, other) for other in siblings if has_failed(other)]
                outcomes = [outcome for outcome in outcomes if outcome.evidence == "fails-alike"]
            if outcomes:
                yield past.run, min(outcomes, key=lambda outcome: outcome.evidence != "fails-alike")

    def _compare(self, cause: Cause | None, other: Job) -> Outcome:
        if other.succeeded:
            return Outcome("passes", other)
        theirs = self._cause_of(other)
        if not (cause and cause.faults and theirs and theirs.faults):
            return Outcome("fails", other)
        return Outcome("fails-alike" if is_explained_by(cause, [theirs]) else "fails-differently", other, theirs)

    def _survives_reruns(self, job: Job, cause: Cause) -> bool:
        """Whether the job's last attempts in this very run all had one of the faults that it has now."""
        before = [
            past
            for past in self._home.run.superseded_jobs
            if (past.name, past.labels) == (job.name, job.labels) and (past.succeeded or has_failed(past))
        ]
        causes = [self._cause_of(past) if has_failed(past) else None for past in before[-FUTILE_RERUNS:]]
        lasting = set(cause.faults).intersection(*(past.faults if past else () for past in causes))
        return len(causes) == FUTILE_RERUNS and bool(lasting)

    def _count_cures(self, job: Job, cause: Cause) -> int:
        labels = normalise_labels(job.labels)
        known = self._flaky.get((job.name, labels)) or self._flaky.get((self._home.key_of(job).name, labels), [])
        related = [flaky for flaky in known if not cause.faults.keys().isdisjoint(flaky.cause.faults)]
        if not is_explained_by(cause, [flaky.cause for flaky in related]):
            return 0
        return max(flaky.cured_by_rerun for flaky in related)

    def _cause_of(self, job: Job) -> Cause | None:
        if id(job) not in self._causes:
            self._causes[id(job)] = find_cause(job)
        return self._causes[id(job)]
