"""Errors that repeat, whose they are, and which have gone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from itertools import pairwise, takewhile
from posixpath import basename
from typing import Literal

from bot.analysis.failures.fingerprint import LONGEST_MESSAGE, fingerprint, is_noise
from bot.model.annotation import Annotation
from bot.model.failures import Error
from bot.model.names import stable_names
from bot.model.options import LEAST_RUNS, Options, matches
from bot.model.run import Job, Run

# An error is repeated from this many jobs, times, or pushes in a row.
REPEATED_JOBS, REPEATED_TIMES, REPEATED_PUSHES = 2, 3, 3
# It has left the base branch after this many runs without it, unless it is known to stay away longer.
GONE_AFTER_RUNS = 5
# One other pull request may have made the same mistake, or be stacked on this one.
LEAST_PEERS = 2
# GitHub drops annotations beyond these.
ERRORS_PER_STEP, ANNOTATIONS_PER_JOB = 10, 50


@dataclass(frozen=True, slots=True)
class _Sighting:
    job: Job
    annotation: Annotation


@dataclass(frozen=True, slots=True)
class _Trace:
    """What to look for in other runs."""

    error: str
    jobs: set[str]
    files: set[str]  # without their folders, so that moving a file makes none of its errors new


@dataclass(frozen=True, slots=True)
class _Log:
    """A run's errors by fingerprint, and what their absence proves."""

    started: datetime
    errors: dict[str, list[_Sighting]]
    names: dict[str, str]  # each job's stable name
    incomplete: bool
    fully_read: dict[str, Job]  # by stable name: the jobs that ran to their end and lost no annotation

    def trace(self, error: str) -> _Trace:
        sightings = self.errors[error]
        return _Trace(
            error,
            jobs={self.names[sighting.job.name] for sighting in sightings},
            files={basename(sighting.annotation.path) for sighting in sightings if sighting.annotation.path},
        )

    def shows(self, trace: _Trace) -> bool:
        """The same words about other files are another error, unless some of the files went unread."""
        if trace.error not in self.errors:
            return False
        own = self.trace(trace.error)
        elsewhere = own.files and trace.files and own.files.isdisjoint(trace.files)
        return not (elsewhere and own.jobs <= self.fully_read.keys())

    def can_tell(self, trace: _Trace) -> bool:
        return self.shows(trace) or any(name in self.fully_read for name in trace.jobs)


def repeated_errors(
    run: Run, baseline: Sequence[Run], peers: Sequence[Run], earlier: Sequence[Run], options: Options
) -> list[Error]:
    """The run's repeated errors, the most widespread first. Earlier runs are given oldest first."""
    read = _reader(options)
    log = read(run)
    if not log.errors:
        return []
    pushes = [read(past) for past in earlier]
    repeated = _repeated(log, pushes)
    if not repeated:
        return []
    base, others = [read(past) for past in baseline], [read(peer) for peer in peers]
    errors = [_described(log, error, in_a_row, base, others) for error, in_a_row in repeated.items()]
    return sorted(errors, key=lambda error: (-len(error.jobs), -error.count, error.message))


def fixed_errors(run: Run, baseline: Sequence[Run], earlier: Sequence[Run], options: Options) -> list[str]:
    """Errors that the previous push repeated, or the baseline steadily did, and whose jobs now pass without them."""
    read = _reader(options)
    log = read(run)
    known: dict[str, _Log] = {}
    if baseline:
        # An error that comes and goes on the base branch is not fixed by staying away once.
        *before, latest = map(read, baseline[-REPEATED_PUSHES:])
        steady = (error for error in _repeated(latest, ()) if all(error in past.errors for past in before))
        known |= dict.fromkeys(steady, latest)
    if earlier:
        *before, latest = map(read, earlier)
        known |= dict.fromkeys(_repeated(latest, before), latest)
    passed = {name for name, job in log.fully_read.items() if job.succeeded}
    return sorted(
        _wording(_typical(past.errors[error]))
        for error, past in known.items()
        if error not in log.errors and past.trace(error).jobs <= passed
    )


def _reader(options: Options) -> Callable[[Run], _Log]:
    @cache  # a matrix says the same thing in every job of every run
    def identify(annotation: Annotation) -> str | None:
        if annotation.level != "failure" or is_noise(annotation.message or annotation.title):
            return None
        wording = _wording(annotation)
        spellings = (wording, annotation.message[:LONGEST_MESSAGE].strip())
        return None if any(matches(text, options.ignore_errors) for text in spellings) else fingerprint(wording)

    def read(run: Run) -> _Log:
        errors = defaultdict(list)
        for job in run.jobs:
            for annotation in job.annotations:
                if (error := identify(annotation)) is not None:
                    errors[error].append(_Sighting(job, annotation))
        ended = [job for job in run.jobs if job.conclusion in ("success", "failure") and not _at_cap(job)]
        names, incomplete = stable_names((job.name for job in run.jobs), run), "annotations" in run.incomplete
        fully_read = {} if incomplete else {names[job.name]: job for job in ended}
        return _Log(run.started, dict(errors), names, incomplete, fully_read)

    return read


def _wording(annotation: Annotation) -> str:
    """Test reporters put the test's name in the title, and only the failed assertion in the message."""
    title, message = annotation.title.strip(), annotation.message.strip()
    return (message if title in message else f"{title}: {message}".removesuffix(": "))[:LONGEST_MESSAGE]


def _at_cap(job: Job) -> bool:
    failures = sum(annotation.level == "failure" for annotation in job.annotations)
    return failures >= ERRORS_PER_STEP or len(job.annotations) >= ANNOTATIONS_PER_JOB


def _repeated(log: _Log, pushes: Sequence[_Log]) -> dict[str, int]:
    """The log's repeated errors, each with the number of pushes in a row that showed it."""
    repeated = {}
    for error, sightings in log.errors.items():
        shown = _record(log.trace(error), pushes)
        in_a_row = 1 + sum(takewhile(bool, reversed(shown)))
        jobs = len(_per_job(sightings))
        if jobs >= REPEATED_JOBS or len(sightings) >= REPEATED_TIMES or in_a_row >= REPEATED_PUSHES:
            repeated[error] = in_a_row
    return repeated


def _record(trace: _Trace, logs: Iterable[_Log]) -> list[bool]:
    """Whether each run showed the error, leaving out runs that could not have."""
    return [log.shows(trace) for log in logs if log.can_tell(trace)]


def _origin(trace: _Trace, baseline: Sequence[_Log], peers: Sequence[_Log]) -> Literal["new", "inherited", "unknown"]:
    on_base, on_peers = _record(trace, baseline), _record(trace, peers)
    # Other pull requests stand in for a baseline that is short, or that does not run these jobs.
    # Otherwise only the very latest count: they show an outage that began after the base branch's last run.
    if on_base and len(baseline) >= LEAST_RUNS:
        on_peers = _record(trace, (peer for peer in peers if peer.started > baseline[-1].started))[-LEAST_PEERS:]
    if _still_occurs(on_base) or (sum(on_peers) >= LEAST_PEERS and _still_occurs(on_peers)):
        return "inherited"
    if on_base or on_peers.count(False) >= LEAST_PEERS:
        return "new"
    # Jobs that the baseline skips may fail like this for everybody. Jobs that it does not have are new themselves.
    added = all(trace.jobs.isdisjoint(log.names.values()) for log in baseline)
    return "new" if added and any(log.fully_read for log in baseline) else "unknown"


def _still_occurs(record: Sequence[bool]) -> bool:
    """A flaky error has gone only once it has stayed away twice as long as it ever did."""
    seen = [index for index, shown in enumerate(record) if shown]
    if not seen:
        return False
    longest_absence = max((later - former - 1 for former, later in pairwise(seen)), default=0)
    return len(record) - 1 - seen[-1] < max(GONE_AFTER_RUNS, 2 * longest_absence)


def _described(log: _Log, error: str, pushes: int, baseline: Sequence[_Log], peers: Sequence[_Log]) -> Error:
    typical, jobs, trace = _typical(log.errors[error]), _per_job(log.errors[error]), log.trace(error)
    return Error(
        message=_wording(typical),
        jobs=sorted(jobs, key=lambda pair: (-pair[1], pair[0].name, pair[0].url)),
        origin=_origin(trace, baseline, peers),
        in_baseline=any(past.shows(trace) for past in baseline),
        pushes=pushes,
        at_least=log.incomplete or any(_at_cap(job) for job, _ in jobs),
        path=typical.path,
        line=typical.line if typical.path else None,
    )


def _per_job(sightings: Sequence[_Sighting]) -> list[tuple[Job, int]]:
    """By identity, since two jobs can share a name."""
    jobs = {id(sighting.job): sighting.job for sighting in sightings}
    return [(jobs[key], times) for key, times in Counter(id(sighting.job) for sighting in sightings).items()]


def _typical(sightings: Sequence[_Sighting]) -> Annotation:
    """The commonest annotation, preferably one with a place in the code, whatever the order of the jobs."""
    times = Counter(sighting.annotation for sighting in sightings)
    return min(times, key=lambda one: (not one.path, -times[one], one.path or "", one.line or 0, _wording(one)))
