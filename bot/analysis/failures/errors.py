"""Error annotations that repeat, whose they are, and which have gone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, takewhile
from posixpath import basename
from typing import Literal

from bot.analysis.failures.annotations import full_message, identify_annotation, is_at_cap
from bot.analysis.failures.fingerprint import LONGEST_MESSAGE
from bot.analysis.failures.groups import find_shared_values
from bot.analysis.failures.job_lookup import JobLookup
from bot.analysis.failures.kinds import LEAST_OTHER_PULLS
from bot.model.failures import Error
from bot.model.options import MIN_BASELINE_RUNS, Options, matches_any
from bot.model.run import Annotation, ExecutionId, Job, Run

# An error is repeated from this many jobs, times, or pushes in a row.
REPEATED_JOBS, REPEATED_TIMES, REPEATED_PUSHES = 2, 3, 3
# It has left the base branch after this many runs without it, unless it is known to stay away longer.
GONE_AFTER_RUNS = 5


@dataclass(frozen=True, slots=True)
class _Occurrence:
    job: Job
    annotation: Annotation


@dataclass(frozen=True, slots=True)
class _Search:
    """One run's error, as it is looked for in other runs."""

    fingerprint: str
    jobs: list[Job]
    home: JobLookup
    files: set[str]  # without their folders, so that moving a file makes none of its errors new


@dataclass(frozen=True, slots=True)
class _RunErrors:
    """A run's errors by fingerprint, and what their absence proves."""

    index: JobLookup
    errors: dict[str, list[_Occurrence]]
    incomplete: bool
    fully_read: set[ExecutionId]  # each job that ran to its end and lost no annotation

    def search_for(self, fingerprint: str) -> _Search:
        jobs = [job for job, _ in _count_per_job(self.errors[fingerprint])]
        return _Search(fingerprint, jobs, self.index, self._files(fingerprint))

    def shows(self, search: _Search) -> bool:
        """The same words about other files are another error, unless some of the files went unread."""
        if search.fingerprint not in self.errors:
            return False
        files = self._files(search.fingerprint)
        elsewhere = files and search.files and files.isdisjoint(search.files)
        return not (elsewhere and all(one.job.execution in self.fully_read for one in self.errors[search.fingerprint]))

    def can_tell(self, search: _Search) -> bool:
        return self.shows(search) or any(self.find_fully_read(job, search) for job in search.jobs)

    def find_fully_read(self, job: Job, search: _Search) -> list[Job]:
        return [same for same in self.index.find(job, search.home) if same.execution in self.fully_read]

    def _files(self, fingerprint: str) -> set[str]:
        return {basename(one.annotation.path) for one in self.errors[fingerprint] if one.annotation.path}


def repeated_errors(
    run: Run,
    baseline: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    options: Options,
    stacked_on: Sequence[Run] = (),
) -> list[Error]:
    """The run's repeated errors. Earlier runs are given oldest first."""
    read = _make_reader(options)
    now = read(run)
    repeated = _find_repeated(now, [read(past) for past in earlier]) if now.errors else {}
    if not repeated:
        return []
    on_base, on_others, below = ([read(past) for past in runs] for runs in (baseline, others, stacked_on))
    errors = []
    for fingerprint, pushes in repeated.items():
        occurrences, search = now.errors[fingerprint], now.search_for(fingerprint)
        typical, jobs = _most_typical(occurrences), _count_per_job(occurrences)
        errors.append(
            Error(
                message=full_message(typical),
                jobs=sorted(jobs, key=lambda pair: (-pair[1], pair[0].name, pair[0].url)),
                origin="inherited" if any(_presence(search, below)[-1:]) else _find_origin(search, on_base, on_others),
                in_baseline=any(past.shows(search) for past in on_base),
                pushes=pushes,
                at_least=now.incomplete or any(is_at_cap(job) for job, _ in jobs),
                path=typical.path,
                line=typical.line if typical.path else None,
                values=find_shared_values(search.jobs, run),
            )
        )
    return errors


def fixed_errors(run: Run, baseline: Sequence[Run], earlier: Sequence[Run], options: Options) -> list[str]:
    """Errors that the previous push repeated, or the baseline steadily did, and whose jobs now pass without them."""
    read = _make_reader(options)
    now = read(run)
    known: dict[str, _RunErrors] = {}
    if baseline:
        # An error that comes and goes on the base branch is not fixed by staying away once.
        *before, latest = map(read, baseline[-REPEATED_PUSHES:])
        steady = (error for error in _find_repeated(latest, ()) if all(error in past.errors for past in before))
        known |= dict.fromkeys(steady, latest)
    if earlier:
        *before, latest = map(read, earlier)
        known |= dict.fromkeys(_find_repeated(latest, before), latest)

    def jobs_pass(search: _Search) -> bool:
        return all(any(same.succeeded for same in now.find_fully_read(job, search)) for job in search.jobs)

    return sorted(
        full_message(_most_typical(past.errors[error]))
        for error, past in known.items()
        if error not in now.errors and jobs_pass(past.search_for(error))
    )


def _make_reader(options: Options) -> Callable[[Run], _RunErrors]:
    @cache  # a matrix says the same thing in every job of every run
    def identify(annotation: Annotation) -> str:
        spellings = (full_message(annotation), annotation.message[:LONGEST_MESSAGE].strip())
        ignored = any(matches_any(text, options.ignore_errors) for text in spellings)
        return "" if ignored else identify_annotation(annotation)

    def read(run: Run) -> _RunErrors:
        errors = defaultdict(list)
        for job in run.jobs:
            for annotation in job.annotations:
                if fingerprint := identify(annotation):
                    errors[fingerprint].append(_Occurrence(job, annotation))
        incomplete = "annotations" in run.incomplete
        ended = {job.execution for job in run.jobs if job.conclusion in ("success", "failure") and not is_at_cap(job)}
        return _RunErrors(JobLookup(run), dict(errors), incomplete, set() if incomplete else ended)

    return read


def _find_repeated(now: _RunErrors, pushes: Sequence[_RunErrors]) -> dict[str, int]:
    """The run's repeated errors, each with the number of pushes in a row that showed it."""
    repeated = {}
    for fingerprint, occurrences in now.errors.items():
        search = now.search_for(fingerprint)
        in_a_row = 1 + sum(takewhile(bool, reversed(_presence(search, pushes))))
        if len(search.jobs) >= REPEATED_JOBS or len(occurrences) >= REPEATED_TIMES or in_a_row >= REPEATED_PUSHES:
            repeated[fingerprint] = in_a_row
    return repeated


def _presence(search: _Search, runs: Iterable[_RunErrors]) -> list[bool]:
    """Whether each run showed the error, leaving out runs that could not have."""
    return [past.shows(search) for past in runs if past.can_tell(search)]


def _find_origin(
    search: _Search, baseline: Sequence[_RunErrors], others: Sequence[_RunErrors]
) -> Literal["new", "inherited", "unknown"]:
    on_base, on_others = _presence(search, baseline), _presence(search, others)
    # Other pull requests stand in for a baseline that is short, or that does not run these jobs.
    # Otherwise only the very latest count: they show an outage that began after the base branch's last run.
    if on_base and len(baseline) >= MIN_BASELINE_RUNS:
        since = baseline[-1].index.run.started
        on_others = _presence(search, (past for past in others if past.index.run.started > since))[-LEAST_OTHER_PULLS:]
    if _still_occurs(on_base) or (sum(on_others) >= LEAST_OTHER_PULLS and _still_occurs(on_others)):
        return "inherited"
    if on_base or on_others.count(False) >= LEAST_OTHER_PULLS:
        return "new"
    # Jobs that the baseline skips may fail like this for everybody. Jobs that it does not have are new themselves.
    added = not any(past.index.find(job, search.home) for past in baseline for job in search.jobs)
    return "new" if added and any(past.fully_read for past in baseline) else "unknown"


def _still_occurs(presence: Sequence[bool]) -> bool:
    """An error that comes and goes has gone only once it has stayed away twice as long as it ever did."""
    seen = [index for index, shown in enumerate(presence) if shown]
    if not seen:
        return False
    longest_absence = max((later - former - 1 for former, later in pairwise(seen)), default=0)
    return len(presence) - 1 - seen[-1] < max(GONE_AFTER_RUNS, 2 * longest_absence)


def _count_per_job(occurrences: Sequence[_Occurrence]) -> list[tuple[Job, int]]:
    jobs = {one.job.execution: one.job for one in occurrences}
    return [(jobs[key], times) for key, times in Counter(one.job.execution for one in occurrences).items()]


def _most_typical(occurrences: Sequence[_Occurrence]) -> Annotation:
    """The commonest annotation, preferably one with a place in the code, whatever the order of the jobs."""
    times = Counter(one.annotation for one in occurrences)
    return min(times, key=lambda one: (not one.path, -times[one], one.path or "", one.line or 0, full_message(one)))
