"""Whether a failed test is new, inherited or flaky, by its own history in whichever job ran it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

from bot.analysis.failures.flaky import FLAKY_MEMORY
from bot.analysis.failures.kinds import FUTILE_TRIES, LEAST_OTHER_PULLS
from bot.model.failures import FailureKind, PriorOutcome
from bot.model.run import RunSummary
from bot.test_reports.origins import UNLIKE, likeness
from bot.test_reports.report import FAILED, PASSED, Origin, Report, RunReports

LEAST_RECOVERIES = 2
SYMPTOM_WORDS = 3

_VALUE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|<[^>]*>|\[[^\]]*\]|\{[^}]*\}|\S*[\d/\\]\S*""")


class Flake(NamedTuple):
    """A test that failed and then passed, on one commit."""

    name: str
    symptom: str
    run_id: int


@dataclass(frozen=True, slots=True, kw_only=True)
class ReportHistory:
    """Newest first."""

    baseline: Sequence[RunReports] = ()
    others: Sequence[RunReports] = ()
    stacked_on: Sequence[RunReports] = ()
    earlier: Sequence[RunReports] = ()  # the pull request's own pushes


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgedTest:
    name: str = ""
    message: str = ""
    kind: FailureKind = "new"
    evidence: PriorOutcome  # what became of it without this change
    evidence_from: Literal["baseline", "stacked_on", "others"] = "baseline"
    evidence_origin: Origin | None = None
    flaky_runs: int = 0
    recoveries: int = 0


def symptom_of(message: str) -> str:
    """The kind of failure, such as a timeout or a wrong value: the first words, without any values."""
    return " ".join(re.findall(r"[^\W_]+", _VALUE.sub(" ", message).lower())[:SYMPTOM_WORDS])


class Judge:
    def __init__(self, own: RunReports, history: ReportHistory, flakes: Iterable[Flake]) -> None:
        self._own, self._latest = own, own.latest
        self._baseline, self._others, self._stacked_on, self._earlier = (
            [(past.run, past.latest) for past in runs]
            for runs in (history.baseline, history.others, history.stacked_on, history.earlier)
        )
        self._flakes = defaultdict(list)
        for flake in flakes:
            self._flakes[flake.name].append(flake)

    def judge(self, report: Report, name: str) -> JudgedTest:
        message = report.messages.get(name, "")
        test = _FailedTest(name, symptom_of(message), report.origin)
        judged = replace(self._find_evidence(test), name=name, message=message)
        if judged.evidence == "fails-alike":
            return replace(judged, kind="inherited")
        if self._keeps_failing(test):
            return judged
        runs = len({flake.run_id for flake in self._flakes.get(name, ()) if test.is_like(flake.symptom)})
        recoveries = 0 if runs else self._count_recoveries(test)
        if runs or recoveries >= LEAST_RECOVERIES:
            return replace(judged, kind="flaky", flaky_runs=runs, recoveries=recoveries)
        return judged

    def _find_evidence(self, test: "_FailedTest") -> JudgedTest:
        below = self._on_branch(test, self._stacked_on)
        if below and below.evidence == "fails-alike":
            return replace(below, evidence_from="stacked_on")
        if on_base := self._on_branch(test, self._baseline):
            return on_base
        # Where the base branch never runs this test, the latest other pull requests stand in for it.
        elsewhere = list(islice(test.outcomes(self._others), LEAST_OTHER_PULLS))
        unlike = [outcome for outcome in elsewhere if outcome.evidence != "fails-alike"]
        if unlike or len(elsewhere) == LEAST_OTHER_PULLS:
            return replace((unlike or elsewhere)[0], evidence_from="others")
        is_absent = any(reports and all(one.is_whole for one in reports) for _, reports in self._baseline[:1])
        return JudgedTest(evidence="not-run" if is_absent else "none")

    def _on_branch(self, test: "_FailedTest", runs: Sequence[tuple[RunSummary, list[Report]]]) -> JudgedTest | None:
        """A run tests the branch as it was when the run began. What was mended before then excuses nothing."""
        latest = None
        for run, reports in runs:
            outcome = test.outcome_in(reports)
            if outcome and outcome.evidence == "fails-alike":
                return outcome
            latest = latest or outcome
            if run.started <= self._own.run.started and (outcome or run.conclusion == "success"):
                break
        return latest

    def _keeps_failing(self, test: "_FailedTest") -> bool:
        """On each of its last tries, by re-run or by push, or in every one of several jobs. That is no chance."""
        now = [outcome for report in self._latest if (outcome := report.outcome_of(test.name)) >= PASSED]
        before = (one for one in self._own.reports if one.origin.place == test.origin.place and one not in self._latest)
        attempts = [(self._own.run, [one]) for one in sorted(before, key=lambda one: -one.origin.attempt)]
        tries = [outcome.evidence for outcome in islice(test.outcomes([*attempts, *self._earlier]), FUTILE_TRIES)]
        return tries == ["fails-alike"] * FUTILE_TRIES or (len(now) > FUTILE_TRIES and set(now) == {FAILED})

    def _count_recoveries(self, test: "_FailedTest") -> int:
        """How often it failed this way on the base branch for a single run."""
        recent = (one for one in self._baseline if one[0].started >= self._own.run.started - FLAKY_MEMORY)
        outcomes = [outcome.evidence for outcome in test.outcomes(recent)]
        triples = zip(outcomes, outcomes[1:], outcomes[2:], strict=False)
        return sum(triple == ("passes", "fails-alike", "passes") for triple in triples)


@dataclass(frozen=True, slots=True)
class _FailedTest:
    name: str
    symptom: str
    origin: Origin

    def is_like(self, symptom: str) -> bool:
        """Many tools give no message, and only so many of a report's are kept."""
        return symptom == self.symptom or not (symptom and self.symptom)

    def outcomes(self, runs: Iterable[tuple[RunSummary, list[Report]]]) -> Iterator[JudgedTest]:
        return filter(None, (self.outcome_in(reports) for _, reports in runs))

    def outcome_in(self, reports: Sequence[Report]) -> JudgedTest | None:
        """In the jobs that are most like its own, of those that ran it. To fail on Windows excuses nothing on Linux."""
        ran = [report for report in reports if report.outcome_of(self.name) >= PASSED]
        if (closest := max((likeness(self.origin, report.origin) for report in ran), default=UNLIKE)) == UNLIKE:
            return None
        ran = [report for report in ran if likeness(self.origin, report.origin) == closest]
        failed = [report for report in ran if report.outcome_of(self.name) == FAILED]
        if alike := [report for report in failed if self.is_like(symptom_of(report.messages.get(self.name, "")))]:
            return JudgedTest(evidence="fails-alike", evidence_origin=alike[0].origin)
        return JudgedTest(
            evidence="fails-differently" if failed else "passes", evidence_origin=(failed or ran)[0].origin
        )
