"""What a merged pull request is told of a change on its base branch, and what later pull requests are told of it."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from bot.analysis.cost import price_per_minute
from bot.model.branch_shift import AnyChange, BranchChange, BranchShift, LostArtifact
from bot.model.result import Overview
from bot.model.shift import ShiftedJob
from bot.render.explanation import show_explanation
from bot.render.figures import day, dollars, duration, percent_change, signed_duration, size
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, pluralise, show_first, table

MAX_CHANGES, MAX_NOTICES, MAX_SHIFTS, MAX_JOBS, MAX_NAME_LENGTH = 5, 3, 3, 8, 60


def after_merge_headline(overview: Overview) -> str:
    """What still lasts. If nothing does, how it ended."""
    notices, changes = overview.notices, overview.after_merge
    lasts = any(found.is_open for found in changes)
    if notices and notices[0].counts_as:
        return join_with_dots(notices[0].headline, _sum_up(changes) if lasts else "")
    return _sum_up(changes) if lasts or not notices else notices[0].headline


def _sum_up(changes: Sequence[AnyChange]) -> str:
    branch = code(changes[0].branch, MAX_NAME_LENGTH)
    slowdowns = [found for found in changes if found.is_open and isinstance(found, BranchShift)]
    lost = sum(found.is_open for found in changes) - len(slowdowns)
    weekly = f"{signed_duration(sum(found.weekly_seconds for found in slowdowns))} of runner time a week"
    if slowdowns:
        also = f"{pluralise(lost, 'artifact')} lost" if lost else ""
        return join_with_dots(f"{branch} has been slower since this merge: {weekly}", also)
    if lost:
        return f"{branch} has lost {pluralise(lost, 'artifact')} since this merge"
    if recovered := [found for found in changes if found.pull]:
        was = "was slower" if any(isinstance(found, BranchShift) for found in recovered) else "lacked an artifact"
        return f"{branch} {was} after this merge, and has recovered"
    return f"Correction: this merge is not to blame for the change on {branch}"


def after_merge_notice(overview: Overview) -> str:
    def notices(shown: Sequence[AnyChange]) -> str:
        return paragraphs(*map(notice, shown))

    def notice(found: AnyChange) -> str:
        if not found.pull:
            return _retraction(found)
        if isinstance(found, LostArtifact):
            return _loss(found, overview.repository_url)
        return _slowdown(found, overview.repository_url, overview.prices)

    def urgency(found: AnyChange) -> tuple[bool, float, str]:
        return not found.is_open, -found.weekly_seconds if isinstance(found, BranchShift) else 0, found.id

    return paragraphs(
        show_first([one.body for one in overview.notices], lambda bodies: paragraphs(*bodies), MAX_NOTICES),
        show_first(sorted(overview.after_merge, key=urgency), notices, MAX_CHANGES),
    )


def inherited_shifts_note(shifts: Sequence[BranchShift], repository_url: str) -> str:
    def describe(found: BranchShift) -> str:
        change = percent_change(found.shift.after, found.shift.before)
        return f"{_job_names(found)} ({change}) since {_origin(found, repository_url)}"

    if not shifts:
        return ""
    branch = code(shifts[0].branch, MAX_NAME_LENGTH)
    return f"Slower on {branch} too, so not caused by this pull request: {join_with_and(shifts, describe, MAX_SHIFTS)}"


def _slowdown(found: BranchShift, repository_url: str, prices: Mapping[str, float]) -> str:
    opening = describe_place(found)
    if found.recovered:
        opening += f" is back to its earlier speed since {day(found.recovered)}. This is what it had been:"
    largest_first = sorted(found.shift.jobs, key=lambda job: (job.before - job.after, job.name))
    return paragraphs(
        opening,
        show_first(largest_first, _jobs_table, MAX_JOBS),
        "" if found.recovered else _weekly_cost(found, prices),
        show_explanation(found.explanation) if found.explanation and not found.recovered else "",
        f"Evidence: {_runs_since(found, repository_url)}, against {found.shift.runs_before:,} before. "
        f"{_own_run(found)} was already that slow.",
    )


def _loss(found: LostArtifact, repository_url: str) -> str:
    artifact = f"{code(found.name)} (usually {size(found.usual_size)})"
    if found.recovered:
        return f"{describe_place(found)} uploads {artifact} again since {day(found.recovered)}."
    why = f"{_own_run(found)} lacked it too." if found.suspect_run_url else found.reason
    return (
        f"{describe_place(found)} no longer uploads {artifact}. It is missing from "
        f"{_runs_since(found, repository_url)}, and the {found.runs_before:,} before all had it. {why}"
    )


def _retraction(found: AnyChange) -> str:
    change = f"the loss of {code(found.name)}" if isinstance(found, LostArtifact) else f"slowing {_job_names(found)}"
    return (
        f"{describe_place(found)}: this comment had blamed the merge for {change}, and takes that back. {found.reason}"
    )


def describe_place(found: BranchChange) -> str:
    return f"**{code(found.workflow, MAX_NAME_LENGTH)}** on {code(found.branch, MAX_NAME_LENGTH)}"


def _runs_since(found: AnyChange, repository_url: str) -> str:
    merge = _commit_link(found.suspect.sha, repository_url) if found.suspect and found.suspect.sha else "the merge"
    runs = link(pluralise(found.runs_after, "run"), found.run_url)
    return f"{runs} of {code(found.branch, MAX_NAME_LENGTH)} from {merge} on"


def _own_run(found: AnyChange) -> str:
    return link("The last run of this pull request", found.suspect_run_url)


def _job_names(found: BranchShift) -> str:
    return join_with_and([job.name for job in found.shift.jobs], lambda name: code(name, MAX_NAME_LENGTH), 2)


def _jobs_table(jobs: Sequence[ShiftedJob]) -> str:
    rows = (
        [
            code(job.name),
            duration(job.before),
            duration(job.after),
            f"**{percent_change(job.after, job.before) or signed_duration(job.after - job.before)}**",
            code(job.step, 50) if job.step else "",
        ]
        for job in jobs
    )
    return table(["Job", "Before", "After", "Change", "Step"], rows, figures=("Before", "After", "Change"))


def _weekly_cost(found: BranchShift, prices: Mapping[str, float]) -> str:
    shift = found.shift
    cost = (
        f"That is {duration(shift.extra)} in each run, or {duration(found.weekly_seconds)} a week at the present rate"
    )
    priced = [(job, price_per_minute(job.key.labels, prices)) for job in shift.jobs]
    if not all(price for _, price in priced):
        return f"{cost}."
    per_run = sum((job.after - job.before) / 60 * (price or 0) for job, price in priced)
    return f"{cost} (an estimated {dollars(per_run * found.weekly_seconds / shift.extra)})."


def _origin(found: BranchShift, repository_url: str) -> str:
    """The number is in code and the link is to a commit, so that the merged pull request gets no backlink."""
    if found.pull and found.suspect and found.suspect.sha:
        return f"{_commit_link(found.suspect.sha, repository_url)} (the merge of {code(f'#{found.pull}')})"
    return link(day(found.began), found.run_url)


def _commit_link(sha: str, repository_url: str) -> str:
    return link(code(sha[:7]), f"{repository_url}/commit/{quote(sha, safe='')}")
