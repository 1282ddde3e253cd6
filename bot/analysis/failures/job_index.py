"""Finds a job of one run in another."""

from collections import defaultdict
from dataclasses import replace

from bot.model.identity import JobKey, job_keys, normalise_labels
from bot.model.run import Job, Run


class JobIndex:
    """A run's jobs by their keys. All runs compared are of one workflow, even if moving its file changed its id."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._keys: dict[int, JobKey] = {}
        self._by_key: dict[JobKey, list[Job]] = defaultdict(list)
        self._by_name: dict[str, list[Job]] = defaultdict(list)
        for job, key in zip(run.jobs, job_keys(replace(run, workflow_id=0)), strict=True):
            self._keys[id(job)] = key
            for spelling in {key, _literal_key(job)}:
                self._by_key[spelling].append(job)
                self._by_name[spelling.name].append(job)

    def key_of(self, job: Job) -> JobKey:
        return self._keys[id(job)]

    def find(self, job: Job, home: "JobIndex") -> list[Job]:
        """The executions here of a job of `home`. It is still the same job if only its runner label changed."""
        key = home.key_of(job)
        same = self._by_key.get(_literal_key(job)) or self._by_key.get(key)
        namesakes = self._by_name.get(job.name) or self._by_name.get(key.name, [])
        return same or [other for other in namesakes if self.key_of(other) not in home._by_key]


def _literal_key(job: Job) -> JobKey:
    """In run 18, the stable name of `node-18` has lost its number."""
    return JobKey(0, job.name, normalise_labels(job.labels))
