"""Jobs that a pull request added or removed, what the new ones should take, and whether they are a finding."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from math import fsum
from statistics import median
from typing import NamedTuple

from bot.analysis.jobs.comparable import select_like_runs
from bot.analysis.jobs.matching import JobHistory, PriorRuns, match_jobs, successes
from bot.analysis.jobs.shards import SHARD, count_shards
from bot.analysis.matrix import MatrixCell, cells, parse, parse_with_numbers, stands_for
from bot.model.identity import normalise_labels
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.run import Job, Run
from bot.model.timing import JobTiming, Timing

# A job is part of the workflow if this many of the latest runs all have it.
RECENT_RUNS = 3
# Added work is a finding from this share of the usual runner time, or of the usual wait.
MIN_RUNNER_SHARE, MIN_WAIT_SHARE = 0.25, 0.5
# A minute of waiting costs a person more than a minute of a runner does.
WAIT_WEIGHT = 3

Kind = tuple[str, tuple[str, ...]]  # family and runner labels


class Sibling(NamedTuple):
    cell: MatrixCell
    seconds: float


def find_added_jobs(run: Run, histories: Sequence[JobHistory], runs: PriorRuns[Sequence[Run]]) -> list[Job]:
    """Jobs that ran, and that neither the baseline nor several other pull requests know."""
    reference = select_like_runs(run, runs.baseline or runs.others)
    if not any(past.jobs and "jobs" not in past.incomplete for past in reference):
        return []
    names = {job.name for past in [*reference, *runs.stacked_on] for job in past.jobs}
    unknown = [one for one in histories if one.job.conclusion != "skipped" and one.job.name not in names]
    if not unknown:
        return []
    is_reference = [past in reference for past in runs.baseline]
    latest = [*reference[-RECENT_RUNS:], *runs.stacked_on[-1:]]
    placeholders = _find_unexpanded(run, latest)
    never_expanded = placeholders and placeholders & _find_unexpanded(run, [*latest, *runs.others])
    return [
        one.job
        for one in unknown
        if not any([*compress(one.past.baseline, is_reference), *one.past.stacked_on])
        and sum(map(bool, one.past.others)) < (RECENT_RUNS if runs.baseline else 1)
        and not _is_covered(one.job, placeholders if any(one.past.others) else never_expanded)
    ]


def find_removed_jobs(run: Run, histories: Sequence[JobHistory], runs: PriorRuns[Sequence[Run]]) -> list[Job]:
    """Jobs that the latest runs all had, and of which this one shows no trace, with their usual seconds."""
    whole = select_like_runs(run, _select_whole(runs.baseline or runs.others))
    if not whole or not run.jobs or "jobs" in run.incomplete:
        return []
    fullest = max(reversed(whole[-RECENT_RUNS:]), key=lambda past: len(past.unskipped_jobs))
    expanded = {parse(job.name).family for job in run.jobs if parse(job.name).values}
    gone = {
        job.execution
        for job in _list_absent(fullest, run, histories, runs)
        # A run that failed may not have come as far as the job, unless the job's matrix is there.
        if run.conclusion == "success" or parse(job.name).family in expanded
    }
    if not gone:
        return []
    return [
        replace(one.job, seconds=median(past.seconds for past in successes(one.past.baseline) or [one.job]))
        for one in match_jobs(fullest, PriorRuns(whole, runs.others, _select_whole(runs.stacked_on)[-1:], ()))
        if one.job.execution in gone
        and all(one.past.stacked_on)
        and all(
            found or _is_covered(one.job, _find_placeholders(past, fullest))
            for found, past in zip(one.past.baseline[-RECENT_RUNS:], whole[-RECENT_RUNS:], strict=True)
        )
        # Some workflows compute a smaller matrix for pull requests.
        and (len(one.past.others) < RECENT_RUNS or any(one.past.others[-RECENT_RUNS:]))
    ]


def judge_added_work(
    timing: Timing, run: Run, histories: Sequence[JobHistory], runs: PriorRuns[Sequence[Run]], options: Options
) -> Timing:
    """Set `added_work` if the new jobs cost enough, net of the jobs that left and of what others got shorter by."""
    history = [*runs.baseline, *runs.others]
    whole = select_like_runs(run, _select_whole(runs.baseline) or _select_whole(runs.others))
    if not timing.added or not whole or len(history) < MIN_BASELINE_RUNS:
        return timing
    new = _select_never_seen(timing.added, run, [*select_like_runs(run, runs.baseline), *runs.others, *runs.stacked_on])
    left = _list_jobs_without_trace(run, histories, runs)
    added = {job.execution for job in timing.added}
    gains = [one.job.seconds - one.usual for one in timing.jobs if one.usual and one.job.execution not in added]
    usual_total = median(_sum_seconds(past.jobs) for past in whole)
    net = min(
        _sum_seconds(new),
        _sum_seconds(timing.added) - max(map(_sum_seconds, [timing.removed, left])) + min(fsum(gains), 0),
    )
    if run.conclusion != "success":  # then it is not known which jobs left
        net = min(net, timing.runner_time.now - usual_total)

    usual_wait = (timing.wait and timing.wait.usual) or median(_longest_seconds(past.jobs) for past in whole)
    longer_wait = _longest_seconds(new) - usual_wait
    if timing.wait and timing.wait.usual:
        queued = timing.queue_time.now - (timing.queue_time.usual or 0) if timing.queue_time else 0
        longer_wait = max(longer_wait, timing.wait.now - usual_wait - max(queued, 0) - max([0, *gains]))
    longer_wait = min(longer_wait, _sum_seconds(new))
    if _longest_seconds(left) > usual_wait:  # a long job that only some runs had, under a new name
        longer_wait -= _longest_seconds(left) - usual_wait

    least = 60 * options.min_added_minutes
    if net > 0 and net >= max(least, MIN_RUNNER_SHARE * usual_total):
        return replace(timing, added_work=new, added_seconds=net, added_wait=max(longer_wait, 0))
    if longer_wait > 0 and longer_wait >= max(least / WAIT_WEIGHT, MIN_WAIT_SHARE * usual_wait):
        return replace(timing, added_work=new, added_seconds=max(net, 0), added_wait=longer_wait)
    return timing


def _list_absent(past: Run, run: Run, histories: Sequence[JobHistory], runs: PriorRuns[Sequence[Run]]) -> list[Job]:
    """The jobs that passed in `past`, one of the baseline or the others, and of which `run` shows no trace."""
    names = {job.name for job in run.jobs}
    if not (unnamed := [job for job in successes(past.jobs) if job.name not in names]):
        return []
    place, placeholders = [*runs.baseline, *runs.others].index(past), _find_placeholders(run, past)
    matched = {job.execution for one in histories if (job := [*one.past.baseline, *one.past.others][place])}
    return [job for job in unnamed if job.execution not in matched and not _is_covered(job, placeholders)]


def _list_jobs_without_trace(run: Run, histories: Sequence[JobHistory], runs: PriorRuns[Sequence[Run]]) -> list[Job]:
    """The jobs that a new one may be a new name for. Unlike removed jobs, they need not have run every time."""
    on_branch, on_pulls = (
        [_list_absent(past, run, histories, runs) for past in pool[-MIN_BASELINE_RUNS:]]
        for pool in (select_like_runs(run, runs.baseline), runs.others)
    )
    # A job of one other pull request alone is that one's own addition. One that none has is for the branch only.
    pulls_with = Counter(job.name for absent in on_pulls for job in absent)
    candidates = [[job for job in absent if pulls_with[job.name] > 1] for absent in on_pulls]
    candidates += [
        [job for job in absent if len(on_pulls) < RECENT_RUNS or pulls_with[job.name]] for absent in on_branch
    ]
    return max(candidates, key=_sum_seconds, default=[])


def _select_never_seen(added: Sequence[Job], run: Run, history: Sequence[Run]) -> list[Job]:
    """Without the jobs that any run had or skipped, and the cells of a matrix that has been as large before."""

    def count_cells(each: Run) -> Counter[str]:
        return Counter(parse_with_numbers(job.name).family for job in each.unskipped_jobs)

    names, placeholders = {job.name for past in history for job in past.jobs}, _find_unexpanded(run, history)
    largest: Counter[str] = Counter()
    for past in history:
        largest |= count_cells(past)
    grown = count_cells(run) - largest
    return [
        job
        for job in added
        if job.name not in names and parse_with_numbers(job.name).family in grown and not _is_covered(job, placeholders)
    ]


def _select_whole(runs: Sequence[Run]) -> list[Run]:
    """The runs that show all their jobs: the green ones or, on a branch that is always red, those that were read."""
    listed = [run for run in runs if "jobs" not in run.incomplete]
    return [run for run in listed if run.conclusion == "success"] or listed


def _sum_seconds(jobs: Sequence[Job]) -> float:
    return fsum(job.seconds for job in jobs)


def _longest_seconds(jobs: Sequence[Job]) -> float:
    return max((job.seconds for job in jobs), default=0)


def _find_placeholders(run: Run, other: Run) -> set[str]:
    """Names in `run` that may stand for jobs which never started there, but did in `other`."""
    names = {
        job.name
        for job in run.jobs
        if job.conclusion == "skipped" or "${{" in job.name or not (job.succeeded or parse(job.name).values)
    }
    return names - {job.name for job in other.jobs if job.conclusion == "skipped"}


def _find_unexpanded(run: Run, history: Sequence[Run]) -> set[str]:
    """The placeholders that `run` may have expanded, and of which no earlier run shows what they stand for."""
    beside: dict[str, set[str]] = defaultdict(set)
    for past in history:
        for placeholder in _find_placeholders(past, run):
            beside[placeholder].update(job.name for job in past.jobs)

    def is_expanded_in(past: Run, placeholder: str) -> bool:
        """A name that is only an expression fits any job, but none that has run beside it is what it stands for."""
        ran = {job.name for job in successes(past.jobs)}
        if any(job.name == placeholder for job in past.jobs):
            return placeholder in ran
        return any(stands_for(placeholder, name) for name in ran - beside[placeholder])

    return {placeholder for placeholder in beside if not any(is_expanded_in(past, placeholder) for past in history)}


def _is_covered(job: Job, placeholders: Iterable[str]) -> bool:
    return any(stands_for(placeholder, job.name) for placeholder in placeholders)


def add_estimates(timings: Sequence[JobTiming], removed: Sequence[Job]) -> list[JobTiming]:
    """An estimate is no verdict: a new platform may simply be slower. The job can still move with its group."""
    kept: dict[Kind, list[Sibling]] = defaultdict(list)
    gone: dict[Kind, list[Sibling]] = defaultdict(list)
    new: dict[Kind, dict[int, MatrixCell]] = defaultdict(dict)
    for n, timing in enumerate(timings):
        cell, kind = MatrixCell(timing.family, tuple(timing.values)), (timing.family, timing.key.labels)
        if cell.values and timing.usual is not None:
            kept[kind].append(Sibling(cell, timing.usual))
        elif cell.values and timing.reason == "new-job":
            new[kind][n] = cell
    named = cells(past.name for past in removed)
    for past in removed:
        gone[named[past.name].family, normalise_labels(past.labels)].append(Sibling(named[past.name], past.seconds))

    estimated = list(timings)
    for kind, members in new.items():
        shards = count_shards(members.values())
        for n, cell in members.items():
            if (usual := _estimate(cell, shards, kept[kind], gone[kind])) is not None:
                estimated[n] = replace(timings[n], basis="estimate", usual=usual)
    return estimated


def _estimate(cell: MatrixCell, shards: int, kept: Sequence[Sibling], gone: Sequence[Sibling]) -> float | None:
    """Siblings that the edit removed count only where they are nearer than any that it kept."""
    values = set(cell.values)
    if gone and (former_shards := count_shards(sibling.cell for sibling in gone)) != shards:
        _, seconds = _nearest({value for value in values if not SHARD.fullmatch(value)}, gone)
        return seconds * former_shards / shards
    related = [sibling for sibling in gone if values.intersection(sibling.cell.values) or not sibling.cell.values]
    found = [_nearest(values, siblings) for siblings in (kept, related) if siblings]
    return max(found, key=lambda nearest: nearest[0])[1] if found else None


def _nearest(values: set[str], siblings: Sequence[Sibling]) -> tuple[int, float]:
    """How many of the values the nearest siblings have, and what those siblings take."""
    shared = [len(values.intersection(sibling.cell.values)) for sibling in siblings]
    most = max(shared)
    return most, median(sibling.seconds for sibling, count in zip(siblings, shared, strict=True) if count == most)
