"""Judges failed jobs again by their tests. A job is excused only if known tests are the whole of its failure."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from bot.analysis.failures.causes import find_cause
from bot.analysis.failures.groups import find_shared_values
from bot.analysis.failures.output import EXCERPT_LINES
from bot.analysis.failures.redaction import redact
from bot.analysis.failures.repeated_causes import causes_as_errors
from bot.analysis.failures.signals import Signal, classify_line, is_generic, is_separate_failure, is_stop
from bot.model.failures import Error, FailureGroup, FailureKind
from bot.model.options import Options
from bot.model.result import Result
from bot.model.run import ExecutionId, Job, Run
from bot.render.text import shortened
from bot.test_reports.failures import JudgedTest

KINDS: tuple[FailureKind, ...] = get_args(FailureKind)
NAME_LIMIT, MOST_OTHER_LINES = 150, 2

_WORD = re.compile(r"\w+")
_ABOUT_TESTS = re.compile(r"(?i)(?<!la)test|spec\b|e2e|verify")
_SUMS_UP_TESTS = re.compile(
    r"(?i)\b(?:test|spec)s? (?:run |suites? |cases? )?(?:have |has |were )?(?:fail|did not pass)"
    r"|\b(?:fail|error)\w*.{0,40}\b\w*(?<!la)tests?(?:$|['\"`:]|\.(?!\w)| \()"
)
_PUBLISHES_RESULTS = re.compile(r"(?i)^(?!.*cov)(?=.*(?:publish|report|summar|annotat))(?=.*(?:test|junit|result))")


@dataclass(frozen=True, slots=True)
class JobTests:
    failed: Sequence[JudgedTest]
    is_whole: bool  # all the job's reports were read, and all their failed tests judged


@dataclass(frozen=True, slots=True)
class _Verdict:
    job: Job
    group: FailureGroup  # as its log alone put it
    tests: Sequence[JudgedTest]  # new ones first
    other_faults: Sequence[str]  # lines of the log that are about something else

    @property
    def kind(self) -> FailureKind:
        """With a flaky test among inherited ones, a re-run would not help."""
        return self.tests[0].kind

    @property
    def leading(self) -> list[str]:
        return [test.name for test in self.tests if test.kind == self.kind]


def judge_by_tests(
    result: Result, by_job: Mapping[ExecutionId, JobTests], earlier: Sequence[Run], options: Options
) -> Result:
    verdicts = {
        job.execution: verdict
        for group in result.failures
        for job in group.jobs
        if job.execution in by_job and (verdict := _judge_job(job, group, by_job[job.execution]))
    }
    if not verdicts:
        return result
    groups = _group(list(verdicts.values()), result.run)
    for group in result.failures:
        if rest := [job for job in group.jobs if job.execution not in verdicts]:
            example = rest[0] if group.example.execution in verdicts else group.example
            groups.append(
                replace(group, jobs=rest, example=example, gates=(), values=find_shared_values(rest, result.run))
            )
    groups.sort(key=lambda group: (KINDS.index(group.kind), not group.message, -len(group.jobs), group.message))
    groups[0] = replace(groups[0], gates=[gate for group in result.failures for gate in group.gates])

    errors = [error for error in (*result.errors, *result.single_errors) if _still_holds(error, verdicts)]
    told = {job.execution for error in errors if error.origin != "inherited" or error.failure for job, _ in error.jobs}
    untold = [group for group in groups if told.isdisjoint(job.execution for job in group.jobs)]
    errors += causes_as_errors(result.run, [group for group in untold if group.from_reports], earlier, options)
    repeated, single = ([error for error in errors if error.repeated == wanted] for wanted in (True, False))
    return replace(result, failures=groups, errors=repeated, single_errors=single)


def _judge_job(job: Job, group: FailureGroup, own: JobTests) -> _Verdict | None:
    """None where the log's verdict stands."""
    tests = sorted(own.failed, key=lambda test: (KINDS.index(test.kind), test.evidence != "passes", test.name))
    if not tests or job.timed_out or group.elsewhere:  # in an outage, tests fail that never have
        return None
    cause = find_cause(job)
    faults = list(cause.faults.values()) if cause and not cause.inferred else []
    names = {_last_word(test.name) for test in tests}
    words = {word for test in tests for word in _WORD.findall(test.message)}
    others = [line for line in faults if not _is_about_tests(line, names, words)]
    verdict = _Verdict(job, group, tests, others or _find_namesakes(faults, tests))
    if verdict.kind != "new":
        return (
            verdict if own.is_whole and not verdict.other_faults and _failed_only_in_tests(job, bool(faults)) else None
        )
    # The log's excuse may rest on runs that have no report. It stands unless the report shows more than the log did.
    in_log = {word for line in faults for word in _WORD.findall(line)}
    unseen = (test for test in tests if test.kind == "new" and _last_word(test.name) not in in_log)
    return verdict if group.kind == "new" or any(test.evidence != "none" for test in unseen) else None


def _find_namesakes(faults: Sequence[str], tests: Sequence[JudgedTest]) -> list[str]:
    """The log's failed tests of one name, if they are in more places than the report has tests of that name."""
    for name, count in Counter(_last_word(test.name) for test in tests).items():
        place = re.compile(rf"[\w/.:-]+[.:]{re.escape(name)}\b")
        failed = (line for line in faults if classify_line(line) == Signal.FAILED_TEST)
        lines = {found[0]: line for line in failed if (found := place.search(line))}
        if sum(not any(other != one and other.endswith(one) for other in lines) for one in lines) > count:
            return list(lines.values())
    return []


def _last_word(name: str) -> str:
    """A log writes a test's class and parameters in its own way."""
    plain = re.sub(r"\s*[\[(].*", "", name) or name
    return next(reversed(_WORD.findall(plain)), name)


def _is_about_tests(line: str, names: set[str], message_words: set[str]) -> bool:
    """Whether this fault in the log is one of the failed tests, a part of their messages, or a summary of them."""
    signal, words = classify_line(line), _WORD.findall(line)
    if signal == Signal.DIAGNOSTIC or is_separate_failure(line):
        return False
    if not names.isdisjoint(words):
        return True
    if signal == Signal.FAILED_TEST:
        return False
    if sum(word in message_words for word in words) * 2 > len(words):
        return True
    is_summary = (
        is_generic(line) or signal < Signal.COMPLAINT or (signal == Signal.ERROR and _SUMS_UP_TESTS.search(line))
    )
    return bool(is_summary) and not is_stop(line)


def _failed_only_in_tests(job: Job, has_log: bool) -> bool:
    """One step failed, besides any that only publishes the results. Without the log, it has to look like the tests'."""
    failed = [step.name for step in job.unsuccessful_steps if step.conclusion == "failure"]
    steps = [name for name in failed if not _PUBLISHES_RESULTS.search(name)]
    if len(steps) != 1:
        return not steps
    return (
        has_log or bool(_ABOUT_TESTS.search(steps[0])) or job.steps.get(steps[0]) == max(job.steps.values(), default=0)
    )


def _group(verdicts: Sequence[_Verdict], run: Run) -> list[FailureGroup]:
    """Each job joins the most widespread of the tests that make it what it is."""
    spread = Counter((verdict.kind, name) for verdict in verdicts for name in verdict.leading)
    by_test = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda verdict: (verdict.job.name, verdict.job.url)):
        by_test[verdict.kind, max(verdict.leading, key=lambda name: spread[verdict.kind, name])].append(verdict)
    return [_describe_group(name, members, run) for (_, name), members in by_test.items()]


def _describe_group(name: str, members: Sequence[_Verdict], run: Run) -> FailureGroup:
    example, jobs = members[0], [member.job for member in members]
    distinct = {(test.kind, test.name): test for member in reversed(members) for test in member.tests}
    first = distinct.pop((example.kind, name))
    tests = [first, *sorted(distinct.values(), key=lambda test: (KINDS.index(test.kind), test.name))]
    others = example.other_faults[:MOST_OTHER_LINES]
    room = EXCERPT_LINES - len(others)
    lines = [_describe_test(test, example.kind) for test in tests[:room]]
    if len(tests) > room:
        rest = Counter(test.kind for test in tests[room - 1 :])
        lines[-1] = f"and more failed tests: {', '.join(f'{count:,} {kind}' for kind, count in rest.items())}"
    origin = first.evidence_origin
    return replace(
        example.group,
        kind=example.kind,
        jobs=jobs,
        message=lines[0],
        lines=[*lines, *others],
        example=example.job,
        from_reports=True,
        gates=(),
        values=find_shared_values(jobs, run),
        evidence=first.evidence,
        evidence_from=first.evidence_from,
        evidence_job=Job(name=origin.job, seconds=0, url=origin.url) if origin and origin.url else None,
        spread_from=0,
        cured_by_rerun=first.flaky_runs,
        recoveries=first.recoveries,
    )


def _describe_test(test: JudgedTest, kind_of_job: FailureKind) -> str:
    label = "" if test.kind == kind_of_job else f"({test.kind}) "
    return f"{label}{shortened(redact(test.name), NAME_LIMIT)}: {test.message or 'failed'}"


def _still_holds(error: Error, verdicts: Mapping[ExecutionId, _Verdict]) -> bool:
    """A cause goes by its jobs' kinds. An annotation is no longer the author's once all its jobs are excused."""
    found = [verdicts.get(job.execution) for job, _ in error.jobs]
    if error.failure:
        is_unchanged = all(not verdict or verdict.kind == verdict.group.kind for verdict in found)
        return is_unchanged and (error.pushes > 1 or not all(found))  # else the tests say it better
    return error.origin == "inherited" or not all(verdict and verdict.kind != "new" for verdict in found)
