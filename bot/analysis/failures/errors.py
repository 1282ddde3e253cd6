"""Error annotations: which repeat, whose they are, and which have gone."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise, takewhile
from posixpath import basename
from typing import Literal

from bot.analysis.failures.annotations import full_message, identify_annotation, is_at_cap
from bot.analysis.failures.fingerprint import LONGEST_MESSAGE, normalise_path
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
# An inherited error has spread at this multiple of the most that this many of the last runs with it had.
SPREAD_FACTOR, SPREAD_RUNS = 2, 10


@dataclass(frozen=True, slots=True)
class _Occurrence:
    job: Job
    annotation: Annotation
    position: int  # among the job's annotations
    path: str  # empty if it is about no file


@dataclass(frozen=True)
class _Search:
    """One run's error, as it is looked for in other runs."""

    fingerprint: str
    occurrences: Sequence[_Occurrence]
    home: JobLookup

    @cached_property
    def jobs(self) -> list[Job]:
        return [job for job, _ in _count_per_job(self.occurrences)]

    @cached_property
    def files(self) -> set[str]:
        return _file_names(self.occurrences)


class _RunErrors:
    """A run's errors by fingerprint, and what their absence proves."""

    def __init__(self, run: Run, identify: Callable[[Annotation], str]) -> None:
        self.index, self.incomplete = JobLookup(run), "annotations" in run.incomplete
        self.errors: dict[str, list[_Occurrence]] = {}
        for job in run.jobs:
            for position, annotation in enumerate(job.annotations):
                if fingerprint := identify(annotation):
                    occurrence = _Occurrence(job, annotation, position, normalise_path(annotation.path))
                    self.errors.setdefault(fingerprint, []).append(occurrence)
        ended = [job for job in run.jobs if job.conclusion in ("success", "failure") and not self.incomplete]
        self.capped = {job.execution for job in ended if is_at_cap(job)}
        self.fully_read = {job.execution for job in ended} - self.capped
        self._caps: dict[tuple[JobLookup, ExecutionId], int | None] = {}

    def search_for(self, fingerprint: str) -> _Search:
        return _Search(fingerprint, self.errors[fingerprint], self.index)

    def shows(self, search: _Search) -> bool:
        """The same words about other files are another error, unless some of the files went unread."""
        if not (occurrences := self.errors.get(search.fingerprint)):
            return False
        files = _file_names(occurrences)
        elsewhere = files and search.files and files.isdisjoint(search.files)
        return not (elsewhere and all(one.job.execution in self.fully_read for one in occurrences))

    def can_tell(self, search: _Search) -> bool:
        return self.shows(search) or any(self.find_fully_read(job, search) for job in search.jobs)

    def find_fully_read(self, job: Job, search: _Search) -> list[Job]:
        return [same for same in self.index.find(job, search.home) if same.execution in self.fully_read]

    def would_show(self, one: _Occurrence, search: _Search) -> bool:
        """Whether this run would show another run's occurrence if it had it too."""
        return bool(self.find_fully_read(one.job, search)) or one.position < (self.find_cap(one.job, search) or 0)

    def find_cap(self, job: Job, search: _Search) -> int | None:
        """If GitHub cut off this run's errors of that job: where in that job's annotations the cut would be."""
        key = search.home, job.execution
        if key not in self._caps:
            same = (one for one in self.index.find(job, search.home) if one.execution in self.capped)
            self._caps[key] = next((_find_cut(job, one) for one in same), None)
        return self._caps[key]


@dataclass(frozen=True, slots=True)
class _Excess:
    """How an error goes beyond the one that it inherits."""

    usual: Sequence[_Occurrence]  # in the run that had it most often
    surplus: int  # how many more times it occurs here, in the jobs that both runs read
    further: Sequence[_Occurrence]  # those in files that it was not in

    @property
    def exists(self) -> bool:
        return self.surplus > 0 or bool(self.further)

    @property
    def is_spread(self) -> bool:
        return _is_frequent(self.further) or self.surplus >= max(REPEATED_TIMES, (SPREAD_FACTOR - 1) * len(self.usual))


@dataclass(frozen=True, slots=True)
class PastErrors:
    """What became of the errors that were repeated before this run, by their messages."""

    fixed: Sequence[str]  # their jobs now pass without them
    unchecked: Sequence[str]  # the pull request's own, whose jobs did not get that far this time


def find_errors(
    run: Run,
    baseline: Sequence[Run],
    others: Sequence[Run],
    earlier: Sequence[Run],
    options: Options,
    stacked_on: Sequence[Run] = (),
) -> list[Error]:
    """The run's repeated errors, and its single ones that are not inherited. Earlier runs are given oldest first."""
    read = _make_reader(options)
    now = read(run)
    if not now.errors:
        return []
    on_base, on_others, pushes, below = ([*map(read, runs)] for runs in (baseline, others, earlier, stacked_on))

    def judge(search: _Search) -> Error:
        error = replace(
            _describe(search, now, pushes),
            origin="inherited" if any(_presence(search, below)[-1:]) else _find_origin(search, on_base, on_others),
            in_baseline=any(past.shows(search) for past in on_base),
        )
        if error.origin == "inherited":
            return _with_spread(error, search, [*on_base, *below], on_others, pushes)
        return _with_caps(error, search, on_base)

    errors = (judge(now.search_for(fingerprint)) for fingerprint in now.errors)
    return [error for error in errors if error.repeated or error.origin != "inherited" or error.beyond_cap]


def find_past_errors(run: Run, baseline: Sequence[Run], earlier: Sequence[Run], options: Options) -> PastErrors:
    """Of the errors that earlier pushes left repeated, or the baseline steadily did, those that this run lacks."""
    read = _make_reader(options)
    now, recent, pushes = read(run), [*map(read, baseline[-GONE_AFTER_RUNS:])], [*map(read, earlier)]
    known: dict[str, _Search] = {}
    if recent:
        # An error that comes and goes on the base branch is not fixed by staying away once.
        steady = (one for one in recent[-1].errors if all(one in past.errors for past in recent[-REPEATED_PUSHES:]))
        known |= {one: recent[-1].search_for(one) for one in steady if _is_frequent(recent[-1].errors[one])}
    for index, push in enumerate(pushes):
        for search in map(push.search_for, push.errors):
            is_latest_word = not any(later.can_tell(search) for later in pushes[index + 1 :])
            if is_latest_word and _is_repeated(search, pushes[:index]):
                known[search.fingerprint] = search

    fixed, unchecked = [], []
    for search in (search for fingerprint, search in known.items() if fingerprint not in now.errors):
        message = full_message(_most_typical(search.occurrences))
        if all(any(same.succeeded for same in now.find_fully_read(job, search)) for job in search.jobs):
            fixed.append(message)
        elif not any(past.shows(search) for past in recent):
            unchecked.append(message)
    return PastErrors(sorted(fixed), sorted(unchecked))


def _make_reader(options: Options) -> Callable[[Run], _RunErrors]:
    @cache  # a matrix says the same thing in every job of every run
    def identify(annotation: Annotation) -> str:
        spellings = (full_message(annotation), annotation.message[:LONGEST_MESSAGE].strip())
        ignored = any(matches_any(text, options.ignore_errors) for text in spellings)
        return "" if ignored else identify_annotation(annotation)

    return lambda run: _RunErrors(run, identify)


def _describe(search: _Search, now: _RunErrors, pushes: Sequence[_RunErrors]) -> Error:
    typical, jobs = _most_typical(search.occurrences), _count_per_job(search.occurrences)
    return Error(
        message=full_message(typical),
        jobs=sorted(jobs, key=lambda pair: (-pair[1], pair[0].name, pair[0].url)),
        origin="unknown",
        repeated=_is_repeated(search, pushes),
        pushes=1 + len(_find_streak(search, pushes)),
        at_least=now.incomplete or any(map(is_at_cap, search.jobs)),
        path=typical.path,
        line=typical.line if typical.path else None,
        values=find_shared_values(search.jobs, now.index.run),
    )


def _is_frequent(occurrences: Sequence[_Occurrence]) -> bool:
    return len(occurrences) >= REPEATED_TIMES or len({one.job.execution for one in occurrences}) >= REPEATED_JOBS


def _is_repeated(search: _Search, pushes: Sequence[_RunErrors]) -> bool:
    """Once it is, it stays so while any job shows it."""
    streak = [search, *_find_streak(search, pushes)]
    return len(streak) >= REPEATED_PUSHES or any(_is_frequent(one.occurrences) for one in streak)


def _find_streak(search: _Search, pushes: Sequence[_RunErrors]) -> list[_Search]:
    """The error on the pushes just before, newest first, leaving out those that could not have shown it."""
    telling = (past for past in reversed(pushes) if past.can_tell(search))
    return [past.search_for(search.fingerprint) for past in takewhile(lambda past: past.shows(search), telling)]


def _with_spread(
    error: Error,
    search: _Search,
    baseline: Sequence[_RunErrors],
    others: Sequence[_RunErrors],
    pushes: Sequence[_RunErrors],
) -> Error:
    """An inherited error is new where it reaches further files, or occurs much more often."""
    on_base, on_others = ([past for past in runs if past.shows(search)][-SPREAD_RUNS:] for runs in (baseline, others))
    if not on_base:  # an outage that only other pull requests show has no usual extent
        return error
    measured = (_measure_excess(one, on_base, on_others) for one in (search, *_find_streak(search, pushes)))
    streak = list(takewhile(lambda excess: excess.exists, measured))
    lasting = len(streak) >= REPEATED_PUSHES and all(excess.further for excess in streak[:REPEATED_PUSHES])
    repeated = lasting or any(excess.is_spread for excess in streak)
    if not (repeated or (streak and streak[0].further)):
        return error
    excess = streak[0]
    typical = _most_typical(excess.further or search.occurrences)
    return replace(
        error,
        origin="new",
        repeated=repeated,
        pushes=len(streak),
        usual_count=len(excess.usual),
        usual_jobs=len(_count_per_job(excess.usual)),
        further_files=len({one.path for one in excess.further}),
        path=typical.path,
        line=typical.line if typical.path else None,
    )


def _measure_excess(search: _Search, baseline: Sequence[_RunErrors], others: Sequence[_RunErrors]) -> _Excess:
    """All these runs show the error. Among other pull requests, it takes two to make something usual."""

    def found_in(past: _RunErrors) -> list[_Occurrence]:
        return past.errors[search.fingerprint]

    def frequency(past: _RunErrors) -> int:
        return len(found_in(past))

    most = max([*sorted(others, key=frequency)[: 1 - LEAST_OTHER_PULLS], *reversed(baseline)], key=frequency)
    comparable = [one for one in search.occurrences if most.would_show(one, search)]
    elsewhere = Counter(path for past in others for path in {one.path for one in found_in(past)})
    known = {one.path for past in baseline for one in found_in(past)}
    known |= {path for path, pulls in elsewhere.items() if pulls >= LEAST_OTHER_PULLS}
    # A file that has left its folder may turn up in another.
    moved = Counter(map(basename, known - {one.path for one in search.occurrences}))
    further = set()
    for path in sorted({one.path for one in comparable} - known - {""} if any(known) else ()):
        moved[basename(path)] -= 1
        if moved[basename(path)] < 0:
            further.add(path)
    usual = found_in(most)
    return _Excess(usual, len(comparable) - len(usual), [one for one in comparable if one.path in further])


def _with_caps(error: Error, search: _Search, baseline: Sequence[_RunErrors]) -> Error:
    """GitHub shows a job's first errors only, so mending some of a backlog brings the next into view."""

    def is_hidden(one: _Occurrence) -> bool | None:
        """On the base branch. None if that has not run the job to its end."""
        for past in reversed(baseline):
            if past.would_show(one, search):
                return False
            if (cut := past.find_cap(one.job, search)) is not None:
                return True if is_at_cap(one.job) and one.position >= cut else None
        return None

    hidden = set(map(is_hidden, search.occurrences))
    if hidden == {True}:
        return replace(error, origin="inherited", beyond_cap=True)
    return replace(error, origin="new") if False in hidden else error


def _find_cut(job: Job, capped: Job) -> int | None:
    """The position in `job` just after the last error of `capped`. None if the two have no order in common."""
    ours, theirs = (
        [(identify_annotation(one), normalise_path(one.path)) for one in side.annotations] for side in (job, capped)
    )
    theirs = [error for error in theirs if error[0]]
    cut, unmatched = None, Counter(theirs)
    for position, error in enumerate(ours):
        if unmatched[error]:
            cut = position + 1
            unmatched[error] -= 1
    # If all of them were mended: a linter that goes through the files by name would have come to later ones next.
    paths = [path for _, path in theirs]
    if cut is None and len(set(paths)) > 1 and all(paths) and paths == sorted(paths):
        return next((position for position, (error, path) in enumerate(ours) if error and path >= paths[-1]), None)
    return cut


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


def _file_names(occurrences: Iterable[_Occurrence]) -> set[str]:
    """Without their folders, so that moving a file makes none of its errors new."""
    return {basename(one.path) for one in occurrences if one.path}


def _count_per_job(occurrences: Sequence[_Occurrence]) -> list[tuple[Job, int]]:
    jobs = {one.job.execution: one.job for one in occurrences}
    return [(jobs[key], times) for key, times in Counter(one.job.execution for one in occurrences).items()]


def _most_typical(occurrences: Sequence[_Occurrence]) -> Annotation:
    """The commonest annotation, preferably one with a place in the code, whatever the order of the jobs."""
    times = Counter(one.annotation for one in occurrences)
    return min(times, key=lambda one: (not one.path, -times[one], one.path or "", one.line or 0, full_message(one)))
