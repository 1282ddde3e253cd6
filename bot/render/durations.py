"""How long jobs took: slowdowns, added work, and tables of jobs."""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from bot.analysis.matrix import parse_with_numbers
from bot.analysis.waits import measure_added_wait
from bot.model.finding import Finding
from bot.model.result import Overview
from bot.model.run import Job
from bot.model.timing import Change, Evidence, JobTiming, Level, Reason, Timing
from bot.render.explanation import show_explanation
from bot.render.figures import duration, percent_change, signed_duration, sparkline
from bot.render.provenance import (
    WORKFLOW_LIMIT,
    describe_elsewhere,
    job_link,
    name_workflow_among,
    offer_accept,
    workflow_name,
)
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, pluralise, show_first, table

FIGURES = ("Usually", "Now", "Change")
CHANGE_COLUMNS = (*FIGURES, "Where", "Evidence", "History")
LONG_NAME, MAX_EXPLANATIONS = 48, 3
NOTICEABLE_WAIT = 10  # seconds
VERDICTS: dict[Level, str] = {"slower": "slower", "above": "above its usual range", "faster": "faster"}
EXCUSES: dict[Reason, str] = {"slow-elsewhere": "slow for others too", "cache-miss": "a cache was cold"}
NO_VERDICT: dict[Reason, str] = {
    "ambiguous-name": "shares its name",
    "resharded": "split into other shards",
    "work-skipped": "did not do its usual work",
}


def count_slowdowns(findings: Sequence[Finding[Change]]) -> str:
    jobs, extra = sum(len(one.evidence.jobs) for one in findings), sum(one.size for one in findings)
    return f"{pluralise(jobs, 'slower job')} ({signed_duration(extra)})"


def show_slowdowns(findings: Sequence[Finding[Change]], overview: Overview) -> str:
    rows = ([*_change_row(one.evidence), name_workflow_among(one, overview)] for one in findings)
    explanations = [found for one in findings if (found := one.evidence.explanation)][:MAX_EXPLANATIONS]
    is_current = any(findings[0] is finding for finding in overview.open_findings)
    slower = table(["Slower", *CHANGE_COLUMNS, "Workflow"], rows, figures=FIGURES)
    return paragraphs(slower, _describe_wait(overview) if is_current else "", *map(show_explanation, explanations))


def _describe_wait(overview: Overview) -> str:
    """Of all the head's slowdowns together, since each may hide behind another."""
    slowdowns = [finding for finding in overview.open_findings if finding.kind == "slowdown"]
    added = measure_added_wait(overview.judged, slowdowns)
    if added is None or not slowdowns:
        return ""
    if added < NOTICEABLE_WAIT:
        return "This only costs runner time: other jobs end later anyway."
    # Another workflow may still be running, and take longer than these.
    first, *others = overview.judged
    waited_for = (
        f"the {1 + len(others)} finished workflows" if others else code(workflow_name(first.run), WORKFLOW_LIMIT)
    )
    return f"This lengthens the wait for {waited_for} by {duration(added)}."


def advise_on_slowdowns(findings: Sequence[Finding[Change]], overview: Overview) -> str:
    change = findings[0].evidence
    if not findings[0].is_open:
        return ""
    if (found := change.explanation) and any(cache.pushes > 1 for cache in found.caches):
        return f"check why no push of this pull request finds its cache.{offer_accept(overview)}"
    if found and found.stretches:
        return f"look at {link('that place in the log', found.stretches[0].url)}.{offer_accept(overview)}"
    what = f"the step {code(change.step, 50)}" if change.step else "which step takes longer"
    return f"look at {what} in {link('the log', change.jobs[0].job.url)}.{offer_accept(overview)}"


def count_added_work(findings: Sequence[Finding[Timing]]) -> str:
    """By its runner time, unless it costs more in waiting: one long job may replace several short ones."""
    seconds, wait = sum(one.size for one in findings), max(one.evidence.added_wait for one in findings)
    cost = signed_duration(seconds) if seconds >= wait else f"{signed_duration(wait)} to the wait"
    return f"{pluralise(sum(len(one.counted) for one in findings), 'added job')} ({cost})"


def show_added_work(findings: Sequence[Finding[Timing]], overview: Overview) -> str:
    return paragraphs(
        *(join_with_dots(_describe_added_work(one.evidence), name_workflow_among(one, overview)) for one in findings)
    )


def advise_on_added_work(_findings: Sequence[Finding[Timing]], overview: Overview) -> str:
    return f"check that every push needs these jobs.{offer_accept(overview)}"


def changes_table(title: str, changes: Sequence[Change]) -> str:
    """One row for each job or pattern. A group's figures are the mean of its jobs."""
    return table([title, *CHANGE_COLUMNS], map(_change_row, changes), figures=FIGURES)


def jobs_table(title: str, whole: Timing, timings: Sequence[JobTiming]) -> str:
    """One row for each of `timings`, which are some of the whole run's."""
    varying = varying_axes(whole.jobs)
    any_verdict = any(timing.judged or timing.level for timing in whole.jobs)
    rows = (
        [
            link(code(short_name(timing, varying), 120), timing.job.url),
            *_figures(timing.job.seconds, timing.usual, timing.level, [timing]),
            _verdict(timing) if any_verdict or timing.job.timed_out else "",
            history_sparkline([*timing.history, timing.job.seconds]),
        ]
        for timing in timings
    )
    return table([title, *FIGURES, "Verdict", "History"], rows, figures=FIGURES)


def by_difference(timings: Sequence[JobTiming]) -> list[JobTiming]:
    """Slower jobs first, then the largest differences either way, then the longest jobs without a history."""

    def rank(timing: JobTiming) -> tuple[bool, float, float, str]:
        difference = -1 if timing.usual is None else abs(timing.job.seconds - timing.usual)
        return timing.level != "slower", -difference, -timing.job.seconds, timing.job.name

    return sorted(timings, key=rank)


def describe_change(change: Change) -> str:
    """The job, or the pattern with a link to the job that shows it best."""
    first, size = change.jobs[0].job, len(change.jobs)
    if size == 1:
        return job_link(first)
    share = f"{size} of {change.out_of}" if size < change.out_of else "both" if size == 2 else f"all {size}"
    jobs = f"{share} {code(change.value, 40)} jobs" if change.value else f"{share} jobs"
    return f"{link(code(change.family, 60), first.url)}, {jobs}" if change.family else link(jobs, first.url)


def history_sparkline(values: Sequence[float]) -> str:
    bars = sparkline(values)
    return bars and f"`{bars}`"


def _describe_added_work(timing: Timing) -> str:
    costs = {"of runner time": timing.added_seconds, "to the wait": timing.added_wait}
    cost = " and ".join(f"{signed_duration(seconds)} {what}" for what, seconds in costs.items() if seconds >= 60)
    net = ", net of the jobs that left" if timing.removed else ""
    return f"**Added work:** {_name_jobs(timing.added_work)}" + (f" · {cost}{net}" if cost else "")


def describe_removed_jobs(timing: Timing) -> str:
    """What no longer runs. A matrix that only swapped some cells for others is left to the folds."""
    lost = Counter(map(_family, timing.removed)) - Counter(map(_family, timing.added))
    gone = [job for job in timing.removed if _family(job) in lost]
    if not gone:
        return ""
    seconds = sum(job.seconds for job in gone)
    return f"**No longer run:** {_name_jobs(gone, linked=False)} · usually {duration(seconds)}"


def added_and_removed_summary(timing: Timing) -> str:
    def part(jobs: Sequence[Job], verb: str, sign: int) -> str:
        seconds = sign * sum(job.seconds for job in jobs)
        return f"{pluralise(len(jobs), 'job')} {verb} ({signed_duration(seconds)})" if jobs else ""

    return join_with_dots(part(timing.added, "added", 1), part(timing.removed, "removed", -1))


def added_and_removed_tables(timing: Timing, most: int) -> str:
    def block(title: str, column: str, jobs: Sequence[Job]) -> str:
        def show(shown: Sequence[Job]) -> str:
            return table([title, column], ([job_link(job), duration(job.seconds)] for job in shown), figures=FIGURES)

        return show_first(sorted(jobs, key=lambda job: (-job.seconds, job.name)), show, most)

    return paragraphs(block("Added", "Now", timing.added), block("Removed", "Usually", timing.removed))


def varying_axes(timings: Sequence[JobTiming]) -> set[tuple[str, int]]:
    values = {(timing.family, axis, value) for timing in timings for axis, value in enumerate(timing.values)}
    return {axis for axis, count in Counter(value[:2] for value in values).items() if count > 1}


def short_name(timing: JobTiming, varying: Container[tuple[str, int]]) -> str:
    """A long name without the matrix values that its whole family shares."""
    telling = [value for axis, value in enumerate(timing.values) if (timing.family, axis) in varying]
    if len(timing.job.name) <= LONG_NAME or not 0 < len(telling) < len(timing.values):
        return timing.job.name
    return f"{timing.family} (…, {', '.join(telling)})"


def _figures(now: float, usual: float | None, level: Level | None, jobs: Sequence[JobTiming]) -> list[str]:
    def unbroken(seconds: float) -> str:
        return duration(seconds).replace(" ", "\N{NO-BREAK SPACE}")

    if usual is None:
        return ["", unbroken(now), ""]
    change = percent_change(now, usual) or signed_duration(now - usual)
    estimates = [timing.basis == "estimate" for timing in jobs]
    return [
        unbroken(usual) + (" (estimate)" if all(estimates) else " (in part an estimate)" if any(estimates) else ""),
        unbroken(now),
        f"**{change}**" if level == "slower" else change,
    ]


def _change_row(change: Change) -> list[str]:
    """Where a step showed the change, the figures are that step's: the rest of the job may be too noisy to show it."""
    now, usual, history = change.now, change.usual, change.history
    if change.step_usual is not None:
        now, usual, history = change.step_usual + change.step_seconds, change.step_usual, change.step_history
    return [
        describe_change(change),
        *_figures(now, usual, change.level, change.jobs),
        _where(change),
        _evidence(change.evidence) if change.evidence and change.level == "slower" else _excuse(change),
        history_sparkline([*history, now]),
    ]


def _where(change: Change) -> str:
    timeouts = sum(timing.job.timed_out for timing in change.jobs)
    step = f"{code(change.step, 50)} {signed_duration(change.step_seconds)}" if change.step else ""
    return join_with_dots(
        step if change.step_usual is None else f"{step} (the figures are this step's)",
        "" if not timeouts else "timed out" if len(change.jobs) == 1 else f"{timeouts} timed out",
    )


def _evidence(evidence: Evidence) -> str:
    shorter = evidence.runs - evidence.longer_runs
    return join_with_dots(
        f"slower in {evidence.slow_pushes} of {evidence.pushes} pushes" if evidence.slow_pushes > 1 else "",
        f"longer than in {shorter if evidence.longer_runs else 'any'} of the last {evidence.runs} runs"
        if shorter > evidence.longer_runs
        else "",
    )


def _excuse(change: Change) -> str:
    if change.elsewhere:
        return describe_elsewhere("as slow", change.elsewhere)
    return EXCUSES[change.excuse] if change.excuse else ""


def _family(job: Job) -> str:
    return parse_with_numbers(job.name).family


def _name_jobs(jobs: Sequence[Job], *, linked: bool = True) -> str:
    """Such as "12 `test` jobs and `docs`", the longest first."""
    families = defaultdict(list)
    for job in sorted(jobs, key=lambda job: (-job.seconds, job.name)):
        families[_family(job)].append(job)

    def name(family: str) -> str:
        first, *rest = families[family]
        text = f"{len(rest) + 1} {code(family, 60)} jobs" if rest else code(first.name, 60)
        return link(text, first.url) if linked else text

    ranked = sorted(families, key=lambda family: -sum(job.seconds for job in families[family]))
    return join_with_and(ranked, name) + (f" ({len(jobs):,} jobs in all)" if len(ranked) > 3 else "")


def _verdict(timing: JobTiming) -> str:
    if timing.job.timed_out:
        return "timed out"
    if timing.reason in EXCUSES:
        return EXCUSES[timing.reason]
    if timing.level:
        return VERDICTS[timing.level]
    if timing.judged:
        return ""
    return NO_VERDICT.get(timing.reason, "too little history")
