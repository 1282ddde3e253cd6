"""Finds a job of one run in another."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from bot.analysis.failures.causes import find_cause
from bot.analysis.jobs.shards import count_shards
from bot.analysis.matrix import MatrixCell, parse_with_numbers
from bot.model.identity import JobKey, job_keys, normalise_labels
from bot.model.run import Cause, ExecutionId, Job, Run


class JobLookup:
    """A run's jobs by their keys. All runs compared are of one workflow, even if moving its file changed its id."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._causes: dict[ExecutionId, Cause | None] = {}

    def key_of(self, job: Job) -> JobKey:
        return self._keys[job.execution]

    def cause_of(self, job: Job) -> Cause | None:
        if job.execution not in self._causes:
            self._causes[job.execution] = find_cause(job) if job.failed else None
        return self._causes[job.execution]

    def faults_of(self, job: Job) -> Mapping[str, str]:
        """Those that it is known to have, and not just inferred to."""
        cause = self.cause_of(job)
        return cause.faults if cause and not cause.inferred else {}

    def unsharded(self, job: Job) -> MatrixCell:
        """Its place in its matrix without the number of its shard, which is the same for all that share its work."""
        cell = parse_with_numbers(job.name)
        numbers = self._shard_axes[cell.family]
        return replace(cell, values=tuple(value for axis, value in enumerate(cell.values) if axis not in numbers))

    @cached_property
    def failed(self) -> list[Job]:
        return [job for job in self.run.jobs if job.failed]

    @cached_property
    def spread(self) -> Counter[str]:
        """How many jobs have each fault."""
        return Counter(fault for cause in map(self.cause_of, self.failed) if cause for fault in cause.faults)

    def find(self, job: Job, home: "JobLookup") -> list[Job]:
        """The executions here of a job of `home`. It is still the same job if only its runner label changed."""
        labels = normalise_labels(job.labels)
        if same := [other for other in self._by_name.get(job.name, ()) if normalise_labels(other.labels) == labels]:
            return same
        key = home.key_of(job)
        namesakes = self._by_name.get(job.name) or self._by_stable_name.get(key.name, [])
        same = [other for other in self._by_stable_name.get(key.name, ()) if self.key_of(other) == key]
        return same or [other for other in namesakes if self.key_of(other) not in home._all_keys]

    @cached_property
    def _by_name(self) -> dict[str, list[Job]]:
        """Most jobs are found here, so most runs of a history never need their keys worked out."""
        found = defaultdict(list)
        for job in self.run.jobs:
            found[job.name].append(job)
        return found

    @cached_property
    def _keys(self) -> dict[ExecutionId, JobKey]:
        keys = job_keys(replace(self.run, workflow_id=0))
        return {job.execution: key for job, key in zip(self.run.jobs, keys, strict=True)}

    @cached_property
    def _shard_axes(self) -> dict[str, set[int]]:
        """By matrix."""
        axes = defaultdict(list)
        for cell in map(parse_with_numbers, self._by_name):
            for axis, value in enumerate(cell.values):
                axes[cell.family, axis].append(MatrixCell(cell.family, (value,)))
        found = defaultdict(set)
        for (family, axis), values in axes.items():
            if count_shards(values) > 1:
                found[family].add(axis)
        return found

    @cached_property
    def _by_stable_name(self) -> dict[str, list[Job]]:
        found = defaultdict(list)
        for job in self.run.jobs:
            found[self.key_of(job).name].append(job)
        return found

    @cached_property
    def _all_keys(self) -> set[JobKey]:
        """With the names as they stand too: in run 18, the stable name of `node-18` has lost its number."""
        return {*self._keys.values(), *(JobKey(0, job.name, normalise_labels(job.labels)) for job in self.run.jobs)}
