"""Reads a commit's results together: their findings as of now, their counts, and the state that they amount to."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime, timedelta

from bot.analysis.acceptance import apply_accepted
from bot.analysis.artifacts import rerun_deadline
from bot.analysis.failures.review import identify_error
from bot.analysis.findings import list_commit_findings, list_findings
from bot.model.artifacts import ArtifactState
from bot.model.failures import Error
from bot.model.finding import Accepted, AnyFinding, Source
from bot.model.options import MIN_BASELINE_RUNS
from bot.model.report import Report, Verdicts
from bot.model.result import RESULT_VERSION, Overview, Result, State
from bot.model.run import Job

# A baseline whose newest run is older may describe other code, runners and caches.
OLD_BASELINE = timedelta(days=30)


def to_result(report: Report, source: Source) -> Result:
    return Result(
        **{one.name: getattr(report, one.name) for one in fields(Verdicts)},
        version=RESULT_VERSION,
        source=source,
        baseline=[past.summary() for past in report.baseline],
        others=[past.summary() for past in report.others],
    )


def with_findings(overview: Overview, accepted: Mapping[int, Sequence[Accepted]], now: datetime | None) -> Overview:
    """Acceptance and expiry change without a new run, so they are applied here. `accepted` is by workflow."""

    def read(result: Result) -> Result:
        if now and result.run.has_result:
            artifacts = [_as_of(state, now) for state in result.artifacts]
            result = replace(result, artifacts=artifacts, rerun_by=rerun_deadline(result.run, now))
        findings = list_findings(result, result.source)
        return replace(result, findings=apply_accepted(findings, accepted.get(result.run.workflow_id, ())))

    by_name = sorted(overview.results, key=lambda result: (result.run.workflow, result.run.workflow_id))
    overview = replace(overview, results=list(map(read, _repeat_across_workflows(by_name))))
    own = [finding for result in overview.judged for finding in result.findings]
    return replace(overview, findings=[*own, *apply_accepted(list_commit_findings(overview), accepted.get(0, ()))])


def _repeat_across_workflows(results: Sequence[Result]) -> list[Result]:
    """An error that two workflows show on one commit is repeated, and stays so while any of them shows it."""

    def sightings(result: Result) -> set[tuple[str, str]]:
        own = (error for error in (*result.errors, *result.single_errors) if error.origin != "inherited")
        earlier = {(error, sha) for sha, errors in result.errors_by_push.items() for error in errors}
        return earlier | {(identify_error(error.message), result.run.sha) for error in own}

    if not any(result.single_errors for result in results):
        return list(results)
    workflows = Counter(sighting for result in results for sighting in sightings(result))
    repeated = {error for (error, _), count in workflows.items() if count > 1}

    def promote(result: Result) -> Result:
        errors, single = list(result.errors), []
        for error in result.single_errors:
            if error.origin != "inherited" and identify_error(error.message) in repeated:
                errors.append(replace(error, repeated=True))
            else:
                single.append(error)
        return replace(result, errors=errors, single_errors=single)

    return list(map(promote, results))


def _as_of(state: ArtifactState, now: datetime) -> ArtifactState:
    has_lapsed = not (state.problem or state.absent) and state.artifact.expires and state.artifact.expires <= now
    return replace(state, problem="lapsed") if has_lapsed else state


def next_expiry(overview: Overview, after: datetime) -> datetime | None:
    """When the comment will have something new to say about an artifact."""
    states = (state for result in overview.on_head for state in result.artifacts if not state.absent)
    expiries = (state.artifact.expires for state in states)
    return min((expiry for expiry in expiries if expiry and expiry > after), default=None)


def count_findings(findings: Iterable[AnyFinding]) -> Counter[str]:
    """By the marker's keys."""
    counted: dict[str, set[Hashable]] = defaultdict(set)
    for finding in findings:
        if finding.counts_as and not finding.accepted:
            counted[finding.counts_as].update(finding.counted)
    return Counter({key: len(things) for key, things in counted.items()})


def opens_comment(overview: Overview) -> bool:
    return any(finding.opens_comment for finding in overview.open_findings)


def state_of(overview: Overview) -> State:
    if overview.open_findings:
        return "findings"
    unread = ("jobs" in result.run.incomplete and not result.timing.jobs for result in overview.judged)
    unchecked = any(map(failed_without_jobs, overview.on_head)) or overview.caveats.awaiting_baseline
    awaits_upload = any(state.doubt == "running" for state in overview.caveats.required_artifacts)
    if all(unread) or unchecked or awaits_upload or list_unanswered(overview):
        return "pending"
    return "no-baseline" if all_lack_history(overview.judged) else "clear"


def list_unanswered(overview: Overview) -> list[Result]:
    """The results of earlier commits that had findings, whose workflows have not reported on the head."""
    earlier = (result for result in overview.results if result.run.sha != overview.head)
    return [one for one in earlier if any(found.is_open and found.reason != "lapsed" for found in one.findings)]


def unjudged_jobs(verdicts: Verdicts) -> list[Job]:
    """Those that got no verdict, alone or in a group, although they ran to their end."""
    return [timing.job for timing in verdicts.timing.jobs if not (timing.judged or timing.level)]


def count_judged_jobs(verdicts: Verdicts) -> int:
    return len(verdicts.timing.jobs) - len(unjudged_jobs(verdicts))


def has_gaps(result: Result) -> bool:
    in_doubt = result.run.incomplete or result.unchecked_errors or errors_beyond_cap(result)
    unjudged = count_judged_jobs(result) < len(result.run.unskipped_jobs) or any(one.doubt for one in result.artifacts)
    return bool(in_doubt) or unjudged


def errors_beyond_cap(result: Result) -> list[Error]:
    return [error for error in (*result.errors, *result.single_errors) if error.beyond_cap]


def new_single_errors(result: Result) -> list[Error]:
    """Without those that a failure already quotes."""
    quoted = {line for group in result.failures for line in (group.message, *group.lines)}
    return [error for error in result.single_errors if not error.beyond_cap and error.message not in quoted]


def lacks_history(result: Result) -> bool:
    too_few_runs = len(result.baseline) + len(result.others) < MIN_BASELINE_RUNS
    return not count_judged_jobs(result) and (
        too_few_runs or any(one.reason in ("too-few-runs", "new-job") for one in result.timing.jobs)
    )


def all_lack_history(results: Sequence[Result]) -> bool:
    return not any(map(count_judged_jobs, results)) and any(map(lacks_history, results))


def has_failed(result: Result) -> bool:
    return result.run.has_result and result.run.conclusion != "success"


def failed_without_jobs(result: Result) -> bool:
    """As a broken workflow file does. Nothing has been checked."""
    has_jobs = result.run.unskipped_jobs or result.ignored_failures
    return result.run.conclusion in ("failure", "startup_failure") and not has_jobs


def old_baseline_age(result: Result) -> timedelta | None:
    """How long before this run the newest one that it was compared with began, if that is worth a warning."""
    runs = result.baseline or result.others
    age = result.run.started - runs[-1].started if runs else None
    return age if age and age >= OLD_BASELINE else None
