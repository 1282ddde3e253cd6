"""Finds a job of one run in another."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from bot.model.identity import JobKey, job_keys, normalise_labels
from bot.model.run import Job, Run


class JobLookup:
    """A run's jobs by their keys. All runs compared are of one workflow, even if moving its file changed its id."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def key_of(self, job: Job) -> JobKey:
        return self._keys[id(job)]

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
    def _keys(self) -> dict[int, JobKey]:
        return dict(zip(map(id, self.run.jobs), job_keys(replace(self.run, workflow_id=0)), strict=True))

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
