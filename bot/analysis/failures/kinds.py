"""Whether a failed job is new, inherited or flaky.

Excusing one wrongly is the worse mistake. So its cause must be conclusive, and each of its faults known from elsewhere.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal

from bot.analysis.failures.causes import is_conclusive, is_unread, refresh_cause
from bot.analysis.failures.faults import STOPPED_AT
from bot.analysis.failures.flaky import (
    FLAKY_MEMORY,
    find_intermittent_causes,
    list_failed_executions,
    rank_flaky_causes,
)
from bot.analysis.failures.job_lookup import JobLookup
from bot.analysis.matrix import parse, parse_with_numbers
from bot.model.failures import FailureKind, FlakyCause, LogId, PriorOutcome
from bot.model.run import Cause, Job, Run

# One other pull request may have made the same mistake, or be stacked on this one.
LEAST_OTHER_PULLS = 2
# A flaky job may well fail twice running. After this many failed tries, by push or by re-run, the next is no chance.
FUTILE_TRIES = 2
# A timeout that was cured after stopping in this many different places is no hang in one of them.
SCATTERED_STOPS = 3


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of a job without this change."""

    evidence: PriorOutcome
    job: Job | None = None
    faults: frozenset[str] = frozenset()  # those that count as known there
    source: Literal["baseline", "stacked_on", "others"] = "baseline"


@dataclass(frozen=True, slots=True)
class JudgedFailure:
    job: Job
    cause: Cause | None
    kind: FailureKind
    outcome: Outcome
    wanted_logs: Sequence[LogId] = ()
    cured_by_rerun: int = 0
    recoveries: int = 0

    @property
    def faults(self) -> list[str]:
        """Those that make it what it is: of a new failure, the ones that the base branch does not have."""
        own = list(self.cause.faults) if self.cause else []
        return [fault for fault in own if self.kind != "new" or fault not in self.outcome.faults] or own


class FailureJudge:
    """Earlier runs are given oldest first. The baseline includes the base branch's cancelled runs."""

    def __init__(
        self,
        run: Run,
        baseline: Sequence[Run],
        others: Sequence[Run],
        earlier: Sequence[Run],
        stacked_on: Sequence[Run],
        flaky: Iterable[FlakyCause],
    ) -> None:
        self._home = JobLookup(run)
        self._baseline, self._others, self._earlier, self._stacked_on = (
            [JobLookup(past) for past in reversed(runs)] for runs in (baseline, others, earlier, stacked_on)
        )
        rerun = (past for past in (*baseline, *others, *earlier, *stacked_on) if past.superseded_jobs)
        since = run.started - FLAKY_MEMORY
        recent = (one for past in rerun for one in list_failed_executions(past) if (one.job.started or since) >= since)
        given = [replace(one, cause=refresh_cause(one.cause)) for one in flaky if (one.last_seen or since) >= since]
        self._cured = [*given, *rank_flaky_causes(recent)]

    def judge(self, job: Job) -> JudgedFailure:
        cause, search = self._home.cause_of(job), _Search(job, self._home)
        outcome = self._find_outcome(search)
        is_alike = outcome.evidence == "fails-alike"
        # A job that the base branch breaks can have a flake as well.
        rest = set(cause.faults if cause else ()) - (outcome.faults if outcome.source == "baseline" else set())
        cures = 0 if is_alike else self._count_cures(job, rest, self._cured)
        recoveries = 0 if is_alike or cures else self._count_cures(job, rest, self._intermittent)
        is_known = bool(is_alike or cures or recoveries)
        if is_conclusive(cause):
            kind: FailureKind = "inherited" if is_alike else "flaky" if is_known else "new"
            return JudgedFailure(job, cause, kind, outcome, search.unread, cures, recoveries)

        # A fault at the end of a log stays new whatever stands above it. An unread log may hold anything.
        has_precedent = search.met_failure or any(job.name in flaky.jobs for flaky in self._cured)
        own = [(self._home.run.id, job.id)] if is_known or (has_precedent and job.log_gap != "cut") else []
        wanted = [*own, *search.unread] if is_unread(job) else []
        return JudgedFailure(job, cause, "new", replace(outcome, evidence="fails") if is_alike else outcome, wanted)

    def _find_outcome(self, search: "_Search") -> Outcome:
        below = search.on_branch(self._stacked_on)
        if below and below.evidence == "fails-alike":
            return replace(below, source="stacked_on")
        if on_base := search.on_branch(self._baseline):
            return on_base
        # Where the base branch never runs this job, the latest other pull requests stand in for it.
        elsewhere = [outcome for _, outcome in islice(search.outcomes(self._others), LEAST_OTHER_PULLS)]
        unlike = [outcome for outcome in elsewhere if outcome.evidence != "fails-alike"]
        if unlike or len(elsewhere) == LEAST_OTHER_PULLS:
            return replace((unlike or elsewhere)[0], source="others")
        skipped = any(past.find(search.job, self._home) for past in self._baseline)
        return Outcome("not-run" if self._baseline and not skipped else "none")

    @cached_property
    def _intermittent(self) -> list[FlakyCause]:
        since = self._home.run.started - FLAKY_MEMORY
        return find_intermittent_causes([past for past in reversed(self._baseline) if past.run.started >= since])

    def _count_cures(self, job: Job, faults: set[str], causes: Sequence[FlakyCause]) -> int:
        """Zero unless each of these faults has gone away before, and chance can account for it now."""
        related = [flaky for flaky in causes if not (flaky.cause.inferred or faults.isdisjoint(flaky.cause.faults))]
        known = {fault for flaky in related for fault in flaky.cause.faults}
        if sum(fault.startswith(STOPPED_AT) for fault in known) >= SCATTERED_STOPS:
            known |= {fault for fault in faults if fault.startswith(STOPPED_AT)}
        if not related or not faults <= known or self._fails_every_try(job, faults):
            return 0
        at_once, now = max(flaky.at_once for flaky in related), max(self._home.spread[fault] for fault in faults)
        family = parse_with_numbers(job.name).family
        matrix = [other for other in self._home.run.unskipped_jobs if parse_with_numbers(other.name).family == family]
        is_everywhere = len(matrix) > at_once and all(faults & self._home.faults_of(other).keys() for other in matrix)
        return 0 if is_everywhere or now > at_once + 1 else max(flaky.cured_by_rerun for flaky in related)

    def _fails_every_try(self, job: Job, faults: set[str]) -> bool:
        """Whether one of these faults was also there on each of the job's last tries on this pull request."""
        tries = list(islice(self._list_tries(job), FUTILE_TRIES))
        return len(tries) == FUTILE_TRIES and bool(faults.intersection(*tries))

    def _list_tries(self, job: Job) -> Iterator[set[str]]:
        """The faults of each earlier attempt in which the job ran to its end, newest first."""
        for past in (self._home, *self._earlier):
            names = {job.name, *(same.name for same in past.find(job, self._home))}
            attempts = defaultdict(list)
            for other in past.run.superseded_jobs:
                attempts[other.attempt].append(other)
            for jobs in reversed([*attempts.values(), () if past is self._home else past.run.jobs]):
                if any(other.name in names and (other.succeeded or other.failed) for other in jobs):
                    yield {fault for other in jobs for fault in past.faults_of(other)}


@dataclass
class _Search:
    """Looks for one failed job's faults in other runs, which are given newest first."""

    job: Job
    home: JobLookup
    met_failure: bool = False
    unread: list[LogId] = field(default_factory=list)  # of the first run whose logs might have held the faults

    def on_branch(self, runs: Sequence[JobLookup]) -> Outcome | None:
        """A run tests the branch as it was when the run began. What was mended before then excuses nothing."""
        latest = None
        for past, outcome in self.outcomes(runs):
            if outcome.evidence == "fails-alike":
                return outcome
            latest = latest or outcome
            if past.started <= self.home.run.started and outcome.evidence != "fails":
                break
        return latest

    def outcomes(self, runs: Sequence[JobLookup]) -> Iterator[tuple[Run, Outcome]]:
        """From the runs that can tell."""
        return ((past.run, outcome) for past in runs if (outcome := self._compare(past)))

    def _compare(self, past: JobLookup) -> Outcome | None:
        cause, same = self.home.cause_of(self.job), past.find(self.job, self.home)
        faults, failed = set(cause.faults if cause else ()), [other for other in same if other.failed]
        if same and all(other.conclusion == "cancelled" for other in same):
            # With fail-fast, chance decides which job of a matrix gets to fail.
            failed = [other for other in past.failed if parse(other.name).family == parse(same[0].name).family]
        relatives = self._find_relatives(past, is_absent=not same)
        known = {fault for other in failed for fault in past.faults_of(other)}
        # A fault that is in no more jobs than it was has moved. Otherwise it has spread.
        moved = {fault for fault in faults - known if self.home.spread[fault] <= past.spread[fault]}
        known |= {fault for other in relatives for fault in moved.intersection(past.faults_of(other))}

        witnesses = [*failed, *relatives]
        self.met_failure = self.met_failure or bool(witnesses)
        if faults and faults <= known:
            witness = next(other for other in witnesses if not faults.isdisjoint(past.faults_of(other)))
            return Outcome("fails-alike", witness, frozenset(known))
        self.unread = self.unread or [(past.run.id, other.id) for other in witnesses if is_unread(other)]
        other = next((other for other in same if other.failed or other.succeeded), None)
        if not other:
            return None
        is_whole = is_conclusive(past.cause_of(other)) or (past.faults_of(other) and not other.log_gap)
        differs = is_whole and self.home.faults_of(self.job)
        evidence: PriorOutcome = "passes" if other.succeeded else "fails-differently" if differs else "fails"
        return Outcome(evidence, other, frozenset(known))

    def _find_relatives(self, past: JobLookup, *, is_absent: bool) -> list[Job]:
        """The failed jobs there that may have done this one's work: other shards, or itself under another name."""
        work = self.home.unsharded(self.job) if past.failed else None
        return [
            other
            for other in past.failed
            if (other.name != self.job.name and past.unsharded(other) == work)
            or (is_absent and not self.home.find(other, past))
        ]
