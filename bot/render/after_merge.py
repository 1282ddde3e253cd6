"""What a merged pull request is told when it slowed its base branch, and what later pull requests are told of that."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from bot.analysis.cost import price_per_minute
from bot.model.branch_shift import BranchShift
from bot.model.shift import ShiftedJob
from bot.render.figures import day, dollars, duration, percent_change, signed_duration
from bot.render.text import code, join_with_and, link, paragraphs, pluralise, show_first, table

MAX_SHIFTS, MAX_JOBS, MAX_NAME_LENGTH = 3, 8, 60


def after_merge_headline(shifts: Sequence[BranchShift]) -> str:
    if not shifts:
        return ""
    branch = code(shifts[0].branch, MAX_NAME_LENGTH)
    lasting = [found for found in shifts if not found.recovered]
    if not lasting:
        return f"{branch} was slower after this merge, and has recovered"
    weekly = signed_duration(sum(found.weekly_seconds for found in lasting))
    return f"{branch} has been slower since this merge: {weekly} of runner time a week"


def after_merge_notice(shifts: Sequence[BranchShift], repository_url: str, prices: Mapping[str, float]) -> str:
    def notices(shown: Sequence[BranchShift]) -> str:
        return paragraphs(*(_notice(found, repository_url, prices) for found in shown))

    largest_first = sorted(shifts, key=lambda found: (bool(found.recovered), -found.weekly_seconds, found.id))
    return show_first(largest_first, notices, MAX_SHIFTS)


def inherited_shifts_note(shifts: Sequence[BranchShift], repository_url: str) -> str:
    def describe(found: BranchShift) -> str:
        jobs = join_with_and([job.name for job in found.shift.jobs], lambda name: code(name, MAX_NAME_LENGTH), 2)
        change = percent_change(found.shift.after, found.shift.before)
        return f"{jobs} ({change}) since {_origin(found, repository_url)}"

    if not shifts:
        return ""
    branch = code(shifts[0].branch, MAX_NAME_LENGTH)
    return f"Slower on {branch} too, so not caused by this pull request: {join_with_and(shifts, describe, MAX_SHIFTS)}"


def _notice(found: BranchShift, repository_url: str, prices: Mapping[str, float]) -> str:
    shift, branch = found.shift, code(found.branch, MAX_NAME_LENGTH)
    opening = f"**{code(found.workflow, MAX_NAME_LENGTH)}** on {branch}"
    if found.recovered:
        opening += f" is back to its earlier speed since {day(found.recovered)}. This is what it had been:"
    jobs = show_first(sorted(shift.jobs, key=lambda job: (job.before - job.after, job.name)), _jobs_table, MAX_JOBS)
    merge = _commit_link(found.suspect.sha, repository_url) if found.suspect and found.suspect.sha else "the merge"
    evidence = (
        f"Evidence: {link(pluralise(shift.runs_after, 'run'), found.run_url)} of {branch} from {merge} on, against "
        f"{shift.runs_before:,} before. {link('The last run of this pull request', found.suspect_run_url)} "
        "was already that slow."
    )
    return paragraphs(opening, jobs, "" if found.recovered else _weekly_cost(found, prices), evidence)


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
