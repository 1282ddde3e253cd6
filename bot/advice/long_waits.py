"""Advice that shortens the wait with the same work: even shards, a test job in two, and runners that are free."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mean, median

from bot.advice.history import Execution, History
from bot.advice.model import Advice
from bot.analysis.jobs.shards import find_shard_sets
from bot.analysis.matrix import parse_with_numbers
from bot.model.identity import normalise_labels
from bot.model.run import Job
from bot.render.figures import duration
from bot.render.text import code

RECENT_RUNS, LEAST_RUNS = 10, 3  # advice holds only if the latest runs still call for it
UNEVEN_SHARE, UNEVEN_SECONDS = 0.2, 60  # by which the longest shard usually exceeds the mean
LONG_TEST_SECONDS = 900
LONG_QUEUE_SECONDS, FREE_RUNNER_SECONDS = 60, 5

_TESTS = re.compile(r"(?i)(?<!la)(?<!at)test|spec\b|e2e|\bjest\b|cypress|playwright")
# Values that count up need not be shards, as `-O1` and `api-v2` show.
_SHARD = re.compile(r"(?i)\d+|[a-z]|.*(?:\d\W*(?:/|of)\W*\d|shard|split|chunk|part|group|batch|slice).*")


def find_uneven_shards(history: History) -> Iterator[Advice]:
    """A matrix's sets of shards are evened out together, since any one of them would keep the wait as it is."""
    for workflow in history.by_workflow:
        sets = defaultdict(list)
        for name, cell in find_shard_sets(name for id, name in history.jobs if id == workflow).items():
            passed = [one for one in history.jobs[workflow, name] if one.job.succeeded]
            values = Counter(parse_with_numbers(name).values) - Counter(cell.values)
            if len(passed) >= LEAST_RUNS and any(map(_SHARD.fullmatch, [*values, cell.family.replace("*", "")])):
                sets[cell, normalise_labels(passed[-1].job.labels)].append(passed)
        uneven = defaultdict(list)
        for (cell, _), shards in sets.items():
            usual = list(map(_usual_seconds, shards))
            if max(usual) - mean(usual) >= max(UNEVEN_SECONDS, UNEVEN_SHARE * mean(usual)):
                uneven[cell.family].append(shards)
        for family, own in uneven.items():
            worst = max(own, key=lambda shards: max(map(_usual_seconds, shards)))
            longest = max(worst, key=_usual_seconds)
            yield Advice(
                kind="shards",
                subject=f"{workflow} {family}",
                workflows=[history.workflow_names[workflow]],
                jobs=sorted(shard[0].job.name for shards in own for shard in shards),
                problem=f"{code(longest[0].job.name)} usually takes {duration(_usual_seconds(longest))}, where its "
                f"{len(worst)} shards would take {duration(mean(map(_usual_seconds, worst)))} each if they were even.",
                change="Split the work between the shards by its recorded durations, and not by count or by name.",
                evidence=history.replay(one for shards in own for one in _even_out(shards)),
            )


def _usual_seconds(executions: Sequence[Execution]) -> float:
    return median(job.seconds for _, job in executions[-RECENT_RUNS:])


def _even_out(shards: Sequence[Sequence[Execution]]) -> Iterator[Execution]:
    by_run: dict[int, dict[str, Execution]] = defaultdict(dict)
    for shard in shards:
        for one in shard:
            by_run[one.run.id].setdefault(one.job.name, one)
    for together in (own.values() for own in by_run.values() if len(own) == len(shards)):
        seconds = sum(job.seconds for _, job in together) / len(shards)
        yield from (one.taking(seconds) for one in together)


def find_long_test_jobs(history: History) -> Iterator[Advice]:
    """Only the step that runs the tests is halved: a second shard has to repeat all others."""
    matrices = defaultdict(list)
    for workflow in history.by_workflow:
        names = [name for id, name in history.jobs if id == workflow]
        for name in set(names) - find_shard_sets(names).keys():
            passed = [one for one in history.jobs[workflow, name] if one.job.succeeded]
            if len(passed) >= LEAST_RUNS:
                matrices[workflow, parse_with_numbers(name).family].append(passed)
    for (workflow, family), members in matrices.items():
        usual = {own[0].job.name: median(_test_seconds(job) for _, job in own[-RECENT_RUNS:]) for own in members}
        if long := sorted(name for name, seconds in usual.items() if seconds >= LONG_TEST_SECONDS):
            split = [one for own in members for one in own if one.job.name in long]
            evidence = history.replay(one.taking(one.job.seconds - _test_seconds(one.job) / 2) for one in split)
            set_up = median(job.seconds - _test_seconds(job) for _, job in split)
            yield Advice(
                kind="split",
                subject=f"{workflow} {family}",
                workflows=[history.workflow_names[workflow]],
                jobs=long,
                problem=f"The tests of {code(max(long, key=usual.__getitem__))} usually run for "
                f"{duration(max(usual.values()))} on one runner.",
                change=f"Split them over two shards. Each further shard repeats {duration(set_up)} of other steps.",
                evidence=[replace(saving, runner_seconds=0) for saving in evidence if saving.wait_seconds],
            )


def _test_seconds(job: Job) -> float:
    """Those of its longest step, if that runs tests."""
    step, seconds = max(job.steps.items(), key=lambda step: step[1], default=("", job.seconds))
    builds = re.search(r"(?i)build|compil|install", step)
    return min(seconds, job.seconds) if _TESTS.search(f"{job.name} {step}") and not builds else 0


def find_long_queues(history: History) -> Iterator[Advice]:
    by_runner = defaultdict(list)
    for executions in history.jobs.values():
        for one in executions:
            by_runner[normalise_labels(one.job.labels)].append(one)
    for labels, executions in by_runner.items():
        longest: dict[int, float] = defaultdict(float)
        for run, job in sorted(executions, key=lambda one: one.run.started):
            longest[run.id] = max(longest[run.id], job.queued)
        if sum(seconds >= LONG_QUEUE_SECONDS for seconds in list(longest.values())[-RECENT_RUNS:]) < LEAST_RUNS:
            continue
        slow = [one for one in executions if one.job.queued >= LONG_QUEUE_SECONDS]
        runner = code(", ".join(labels)) if labels else "jobs without a label"
        yield Advice(
            kind="queue",
            subject=" ".join(labels),
            workflows=sorted({history.workflow_names[run.workflow_id] for run, _ in slow}),
            jobs=sorted({job.name for _, job in slow}),
            problem=f"{len(slow):,} of {len(executions):,} jobs queued for a minute or more, "
            f"and those for a median of {duration(median(job.queued for _, job in slow))}.",
            change=f"Add runners for {runner}, or move jobs to a label with free ones. "
            "A matrix's `max-parallel` makes jobs queue too.",
            evidence=history.replay(
                Execution(run, replace(job, queued=FREE_RUNNER_SECONDS))
                for run, job in executions
                if job.queued > FREE_RUNNER_SECONDS
            ),
        )
