"""Which job uploaded an artifact, which GitHub does not say, and which jobs of other runs are like it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from bot.model.identity import normalise_labels
from bot.model.run import Artifact, Job, Run
from bot.test_reports.report import Origin

UNLIKE, SAME_RUNNER, OTHER_SHARD, SAME_JOB = range(4)

_WORD = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]+")
_IN_ANY_NAME = {"test", "tests", "result", "results", "report", "reports", "junit", "xml"}
_SHARD_NUMBER = re.compile(r"(?<![\d.])\d+(?![\d.])")


def find_origin(artifact: Artifact, run: Run, *, has_failures: bool) -> Origin:
    """Of the jobs that were running at the upload: by name, then by outcome, then the one that ended next."""
    attempt = attempt_of(artifact, run)
    jobs = [job for job in _executions(run) if (job.attempt or run.attempt) == attempt]
    uploaded = artifact.created

    def ended_after(job: Job) -> float:
        return (job.finished - uploaded).total_seconds() if job.finished and uploaded else 0

    # A time at the very end of the attempt, or past it, rules out no job.
    if any(ended_after(job) > 0 for job in jobs):
        jobs = [job for job in jobs if 0 <= ended_after(job) <= job.seconds] or jobs
    words, pairs = _words(artifact.name)

    def rank(job: Job) -> tuple[int, int, bool, float]:
        own_words, own_pairs = _words(job.name)
        shared = (words & own_words).total(), (pairs & own_pairs).total()
        return *shared, has_failures and job.failed, -abs(ended_after(job))

    ranked = sorted(jobs, key=rank, reverse=True)
    if not ranked or (len(ranked) > 1 and rank(ranked[0]) == rank(ranked[1])):
        return Origin(artifact.name, attempt)
    return Origin(artifact.name, attempt, ranked[0].name, normalise_labels(ranked[0].labels), ranked[0].url)


def attempt_of(artifact: Artifact, run: Run) -> int:
    begun = (job for job in _executions(run) if job.started and artifact.created and job.started <= artifact.created)
    return max((job.attempt or run.attempt for job in begun), default=1 if artifact.created else run.result_attempt)


def jobs_of(origin: Origin, run: Run) -> list[Job]:
    """Among the run's latest executions. There are several only if they share their name and runner."""
    place = origin.job, origin.labels, origin.attempt
    return [job for job in run.jobs if (job.name, normalise_labels(job.labels), job.attempt or run.attempt) == place]


def likeness(one: Origin, other: Origin) -> int:
    if one.place == other.place or (one.artifact == other.artifact and not (one.job and other.job)):
        return SAME_JOB
    if one.job and other.job and one.labels != other.labels:
        return UNLIKE
    return OTHER_SHARD if _without_shard(one.place[0]) == _without_shard(other.place[0]) else SAME_RUNNER


def _executions(run: Run) -> Sequence[Job]:
    return [job for job in (*run.superseded_jobs, *run.jobs) if job.conclusion != "skipped" and job.got_runner]


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[Counter[str], Counter[tuple[str, str]]]:
    """Each word, and each two in a row, which tell `1-2` from `2-1`."""
    words = [word for word in _WORD.findall(name.lower()) if word not in _IN_ANY_NAME]
    return Counter(words), Counter(pairwise(words))


@lru_cache(maxsize=1024)
def _without_shard(name: str) -> str:
    return _SHARD_NUMBER.sub("#", name)
