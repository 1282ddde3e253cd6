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
from bot.model.options import MIN_BASELINE_RUNS, Options, matches_any
from bot.model.run import Job, Run

# An error is repeated from this many jobs, times, or pushes in a row.
REPEATED_JOBS, REPEATED_TIMES, REPEATED_PUSHES = 2, 3, 3
# It has left the base branch after this many runs without it, unless it is known to stay away longer.
GONE_AFTER_RUNS = 5
# One other pull request may have made the same mistake, or be stacked on this one.
MIN_OTHER_PULLS = 2
# GitHub drops annotations beyond these.
ERRORS_PER_STEP, ANNOTATIONS_PER_JOB = 10, 50


@dataclass(frozen=True, slots=True)
class _Occurrence:
    job: Job
    annotation: Annotation


@dataclass(frozen=True, slots=True)
class _ErrorSignature:
    """What to look for in other runs."""

    error: str
    jobs: set[str]
    files: set[str]  # without their folders, so that moving a file makes none of its errors new


@dataclass(frozen=True, slots=True)
class _RunErrors:
    """A run's errors by fingerprint, and what their absence proves."""

    started: datetime
    errors: dict[str, list[_Occurrence]]
    names: dict[str, str]  # each job's stable name
    incomplete: bool
    fully_read: dict[str, Job]  # by stable name: the jobs that ran to their end and lost no annotation

    def signature(self, error: str) -> _ErrorSignature:
        occurrences = self.errors[error]
        return _ErrorSignature(
            error,
            jobs={self.names[occurrence.job.name] for occurrence in occurrences},
            files={basename(occurrence.annotation.path) for occurrence in occurrences if occurrence.annotation.path},
        )

    def shows(self, signature: _ErrorSignature) -> bool:
        """The same words about other files are another error, unless some of the files went unread."""
        if signature.error not in self.errors:
            return False
        own = self.signature(signature.error)
        elsewhere = own.files and signature.files and own.files.isdisjoint(signature.files)
        return not (elsewhere and own.jobs <= self.fully_read.keys())

    def can_tell(self, signature: _ErrorSignature) -> bool:
        return self.shows(signature) or any(name in self.fully_read for name in signature.jobs)


def repeated_errors(
    run: Run, baseline: Sequence[Run], other_pulls: Sequence[Run], earlier: Sequence[Run], options: Options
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
    base, others = [read(past) for past in baseline], [read(peer) for peer in other_pulls]
    errors = [_describe_error(log, error, in_a_row, base, others) for error, in_a_row in repeated.items()]
    return sorted(errors, key=lambda error: (-len(error.jobs), -error.count, error.message))


def fixed_errors(run: Run, baseline: Sequence[Run], earlier: Sequence[Run], options: Options) -> list[str]:
    """Errors that the previous push repeated, or the baseline steadily did, and whose jobs now pass without them."""
    read = _reader(options)
    log = read(run)
    known: dict[str, _RunErrors] = {}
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
        _full_message(_typical(past.errors[error]))
        for error, past in known.items()
        if error not in log.errors and past.signature(error).jobs <= passed
    )


def _reader(options: Options) -> Callable[[Run], _RunErrors]:
    @cache  # a matrix says the same thing in every job of every run
    def identify(annotation: Annotation) -> str | None:
        if annotation.level != "failure" or is_noise(annotation.message or annotation.title):
            return None
        wording = _full_message(annotation)
        spellings = (wording, annotation.message[:LONGEST_MESSAGE].strip())
        return None if any(matches_any(text, options.ignore_errors) for text in spellings) else fingerprint(wording)

    def read(run: Run) -> _RunErrors:
        errors = defaultdict(list)
        for job in run.jobs:
            for annotation in job.annotations:
                if (error := identify(annotation)) is not None:
                    errors[error].append(_Occurrence(job, annotation))
        ended = [job for job in run.jobs if job.conclusion in ("success", "failure") and not _at_cap(job)]
        names, incomplete = stable_names((job.name for job in run.jobs), run), "annotations" in run.incomplete
        fully_read = {} if incomplete else {names[job.name]: job for job in ended}
        return _RunErrors(run.started, dict(errors), names, incomplete, fully_read)

    return read


def _full_message(annotation: Annotation) -> str:
    """Test reporters put the test's name in the title, and only the failed assertion in the message."""
    title, message = annotation.title.strip(), annotation.message.strip()
    return (message if title in message else f"{title}: {message}".removesuffix(": "))[:LONGEST_MESSAGE]


def _at_cap(job: Job) -> bool:
    failures = sum(annotation.level == "failure" for annotation in job.annotations)
    return failures >= ERRORS_PER_STEP or len(job.annotations) >= ANNOTATIONS_PER_JOB


def _repeated(log: _RunErrors, pushes: Sequence[_RunErrors]) -> dict[str, int]:
    """The log's repeated errors, each with the number of pushes in a row that showed it."""
    repeated = {}
    for error, occurrences in log.errors.items():
        shown = _presence_by_run(log.signature(error), pushes)
        in_a_row = 1 + sum(takewhile(bool, reversed(shown)))
        jobs = len(_per_job(occurrences))
        if jobs >= REPEATED_JOBS or len(occurrences) >= REPEATED_TIMES or in_a_row >= REPEATED_PUSHES:
            repeated[error] = in_a_row
    return repeated


def _presence_by_run(signature: _ErrorSignature, logs: Iterable[_RunErrors]) -> list[bool]:
    """Whether each run showed the error, leaving out runs that could not have."""
    return [log.shows(signature) for log in logs if log.can_tell(signature)]


def _origin(
    signature: _ErrorSignature, baseline: Sequence[_RunErrors], other_pulls: Sequence[_RunErrors]
) -> Literal["new", "inherited", "unknown"]:
    on_base, on_peers = _presence_by_run(signature, baseline), _presence_by_run(signature, other_pulls)
    # Other pull requests stand in for a baseline that is short, or that does not run these jobs.
    # Otherwise only the very latest count: they show an outage that began after the base branch's last run.
    if on_base and len(baseline) >= MIN_BASELINE_RUNS:
        on_peers = _presence_by_run(signature, (peer for peer in other_pulls if peer.started > baseline[-1].started))[
            -MIN_OTHER_PULLS:
        ]
    if _still_occurs(on_base) or (sum(on_peers) >= MIN_OTHER_PULLS and _still_occurs(on_peers)):
        return "inherited"
    if on_base or on_peers.count(False) >= MIN_OTHER_PULLS:
        return "new"
    # Jobs that the baseline skips may fail like this for everybody. Jobs that it does not have are new themselves.
    added = all(signature.jobs.isdisjoint(log.names.values()) for log in baseline)
    return "new" if added and any(log.fully_read for log in baseline) else "unknown"


def _still_occurs(record: Sequence[bool]) -> bool:
    """A flaky error has gone only once it has stayed away twice as long as it ever did."""
    seen = [index for index, shown in enumerate(record) if shown]
    if not seen:
        return False
    longest_absence = max((later - former - 1 for former, later in pairwise(seen)), default=0)
    return len(record) - 1 - seen[-1] < max(GONE_AFTER_RUNS, 2 * longest_absence)


def _describe_error(
    log: _RunErrors, error: str, pushes: int, baseline: Sequence[_RunErrors], other_pulls: Sequence[_RunErrors]
) -> Error:
    typical, jobs, signature = _typical(log.errors[error]), _per_job(log.errors[error]), log.signature(error)
    return Error(
        message=_full_message(typical),
        jobs=sorted(jobs, key=lambda pair: (-pair[1], pair[0].name, pair[0].url)),
        origin=_origin(signature, baseline, other_pulls),
        in_baseline=any(past.shows(signature) for past in baseline),
        pushes=pushes,
        at_least=log.incomplete or any(_at_cap(job) for job, _ in jobs),
        path=typical.path,
        line=typical.line if typical.path else None,
    )


def _per_job(occurrences: Sequence[_Occurrence]) -> list[tuple[Job, int]]:
    """By identity, since two jobs can share a name."""
    jobs = {id(occurrence.job): occurrence.job for occurrence in occurrences}
    return [(jobs[key], times) for key, times in Counter(id(occurrence.job) for occurrence in occurrences).items()]


def _typical(occurrences: Sequence[_Occurrence]) -> Annotation:
    """The commonest annotation, preferably one with a place in the code, whatever the order of the jobs."""
    times = Counter(occurrence.annotation for occurrence in occurrences)
    return min(times, key=lambda one: (not one.path, -times[one], one.path or "", one.line or 0, _full_message(one)))
