"""A commit's results in one line, and why the bot spoke or was silent."""

from bot.analysis.overview import (
    all_lack_history,
    count_judged_jobs,
    failed_without_jobs,
    has_failed,
    has_gaps,
    list_unanswered,
    new_single_errors,
)
from bot.model.result import Overview, Silence
from bot.render.after_merge import after_merge_headline
from bot.render.durations import describe_removed_jobs
from bot.render.findings import count_kinds, told_once
from bot.render.text import join_with_dots, pluralise, short_sha

SILENCES: dict[Silence, str] = {
    "clear": "The bot is silent because it found nothing that opens a comment.",
    "pending": "The bot is silent because it has no result for the latest commit yet.",
    "no-baseline": "The bot is silent because there are too few earlier runs to compare with.",
    "muted": "The bot is silent because somebody muted it on this pull request.",
    "draft": "The bot is silent because this is a draft, and the settings say `drafts: false`.",
    "never": "The bot is silent because the settings say `comment: never`.",
    "ignored": "The bot is silent because the settings ignore every workflow that ran.",
    "closed": "The bot is silent because the pull request is closed.",
    "deleted": "The bot is silent because its comment was deleted, and only a new run or push brings it back.",
    "refused": "The bot is silent because GitHub refused its comment, as it does on a locked conversation.",
    "not-recorded": "The bot is silent, and kept no reason. It records one with the next run or push.",
}


def headline(overview: Overview) -> str:
    """The author's open findings, counted. Without any, how much could be checked."""
    if overview.tells_of_merge:
        return after_merge_headline(overview)
    if overview.open_findings:
        return count_kinds(told_once(overview.open_findings))
    if not overview.judged:
        return f"No result for {short_sha(overview.head)} yet"
    if all(map(failed_without_jobs, overview.judged)):
        return "CI failed before any job ran"
    return join_with_dots(_without_findings(overview), _excused_failures(overview))


def explain(overview: Overview, silent_because: Silence | None) -> str:
    """In one sentence, why the pull request has a comment or has none."""
    if silent_because:
        return SILENCES[silent_because]
    if overview.muted:
        return "The bot has a comment here, which is muted and may be out of date."
    if overview.open_findings:
        found = count_kinds(told_once(overview.open_findings)) or "its merge changed the base branch"
        return f"The bot commented because of what it found ({found})."
    if not overview.head:
        return "The bot has a comment here. It records the details with the next run or push."
    return "The bot has a comment here, which shows no open findings on the latest commit."


def _without_findings(overview: Overview) -> str:
    results, caveats = overview.judged, overview.caveats
    if all_lack_history(results):
        return "Too little history for a verdict"
    if not any(map(count_judged_jobs, results)):
        return "No job could be compared"
    accepted = any(finding.accepted for finding in overview.findings)
    verdict = "No open findings" if accepted else "No findings"
    if caveats.running or caveats.awaiting_baseline or list_unanswered(overview):
        return f"{verdict} so far"
    shared = any(state.shared_with for result in results for state in result.artifacts)
    if shared or any(map(has_failed, results)) or any(finding.owner != "author" for finding in overview.findings):
        return f"{verdict} from this pull request"
    if any(describe_removed_jobs(result.timing) for result in results):
        return f"{verdict}, but some jobs no longer run"
    if single := sum(len(new_single_errors(result)) for result in results):
        return f"{verdict}, but {pluralise(single, 'single error')}"
    unmet = any(state.doubt for state in caveats.required_artifacts)
    if unmet or len(results) < len(overview.results) or any(map(has_gaps, results)):
        return f"{verdict} in what could be compared"
    return verdict if accepted else "All clear: no slowdowns or new repeated errors"


def _excused_failures(overview: Overview) -> str:
    ignored = sum(len(result.ignored_failures) for result in overview.judged)
    named = join_with_dots(
        count_kinds(finding for finding in overview.findings if finding.kind == "failure"),
        f"{pluralise(ignored, 'ignored job')} failed" if ignored else "",
    )
    return named or ("CI failed" if any(map(has_failed, overview.judged)) else "")
