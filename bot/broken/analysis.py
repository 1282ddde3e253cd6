"""Finds where a base branch stayed red, and whether a merge is to blame.

A matrix is followed as a whole, since fail-fast and sharding move one failure from job to job.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice
from zlib import crc32

from bot.analysis.failures.causes import find_cause, find_failed_step
from bot.analysis.failures.gates import find_gates
from bot.analysis.matrix import parse_with_numbers
from bot.analysis.shifts.blame import CommitRange, assign_blame, blame_only_commit, reconsider
from bot.analysis.symptoms import is_external
from bot.broken.model import Breakage
from bot.model.branch_shift import Blame
from bot.model.identity import job_keys
from bot.model.options import Options, matches_any
from bot.model.run import ExecutionId, Job, Run

# So many runs in a row must fail alike. A failure that has come and gone by itself before needs more.
MIN_RED_RUNS, MIN_RED_RUNS_IF_FLAKY = 2, 4
# A job that only some runs have is taken for deleted once so many green runs lack it.
RUNS_TO_BE_GONE = 10


@dataclass(frozen=True, slots=True)
class Outcome:
    """How one matrix, or one job by itself, did in a run."""

    run: Run
    failed: Sequence[Job] = ()
    passed: Sequence[Job] = ()
    cured: Sequence[Job] = ()  # failed executions whose re-runs passed
    faults: frozenset[str] = frozenset()  # of those that failed
    stable_names: Mapping[ExecutionId, str] = field(default_factory=dict)

    def names(self, jobs: Iterable[Job]) -> set[str]:
        return {self.stable_names[job.execution] for job in jobs}

    def ran_any(self, names: set[str]) -> bool:
        return not names.isdisjoint(self.names([*self.failed, *self.passed]))

    def with_failed(self, jobs: Sequence[Job]) -> "Outcome":
        return replace(self, failed=jobs, faults=_list_faults(jobs))

    def fails_with(self, faults: Collection[str]) -> bool:
        """Where either cause is unknown, any failure will do."""
        return bool(self.failed) and not (faults and self.faults and self.faults.isdisjoint(faults))


ByFamily = dict[str, Outcome | None]


@dataclass(frozen=True, slots=True)
class RedSpell:
    """The time that one matrix stayed red."""

    family: str
    before: Run | None  # the last run without the failure; None if the history starts with it
    red: Sequence[Outcome]
    mended: Run | None
    excuse: Blame | None


@dataclass(frozen=True, slots=True)
class SameFailure:
    """The `Symptom` of a breakage."""

    found: Breakage

    def could_show_in(self, run: Run) -> bool:
        return bool(self._outcomes(run))

    def shows_in(self, pushes: Sequence[Run]) -> bool:
        return any(outcome.fails_with(self.found.faults) for outcome in self._outcomes(pushes[-1]))

    def _outcomes(self, run: Run) -> list[Outcome]:
        """Of its latest attempt alone: a commit that passed once and fails now shows that the cause is outside."""
        outcomes = _read_outcomes(replace(run, superseded_jobs=()), Options())
        return [outcome for family in self.found.families if (outcome := outcomes.get(family))]


def find_breakages(runs: Sequence[Run], branch: str, options: Options) -> list[Breakage]:
    """`runs` are oldest first. A breakage has a `blame` already if the runs alone show that no merge is to blame."""
    if not any(run.conclusion != "success" for run in runs):
        return []
    by_run = [_read_outcomes(run, options) for run in runs]
    together = defaultdict(list)
    for family in sorted({name for outcomes in by_run for name, one in outcomes.items() if one and one.failed}):
        for spell in _find_spells(family, runs, by_run):
            together[spell.red[0].run.id, spell.before and spell.before.id].append(spell)
    found = (_describe(spells, runs[-1], branch) for spells in together.values())
    return sorted(found, key=lambda one: (one.began, one.id))


def blame_breakage(found: Breakage, commits: CommitRange) -> Breakage:
    """A pull request is green when it merges, as a rule. So it is also blamed if no other commit came with it."""
    traced = assign_blame(found, SameFailure(found), commits)
    if traced.blame not in ("not-slow-before", "no-runs"):
        return traced
    found = blame_only_commit(found, commits)
    return (
        reconsider(found, SameFailure(found), commits.branch_runs, commits.suspects[0].others) if found.pull else found
    )


def reconcile(
    known: Sequence[Breakage], found: Sequence[Breakage], runs: Sequence[Run]
) -> tuple[list[Breakage], list[tuple[Breakage, list[Breakage]]]]:
    """The known breakages brought up to date, and those still to be traced, each with the record that it replaces."""
    unmatched, settled = list(known), []
    untraced: list[tuple[Breakage, list[Breakage]]] = []
    for new in found:
        old = next((old for old in unmatched if _overlap(old, new)), None)
        if not old:
            untraced.append((new, []))
            continue
        unmatched.remove(old)
        now = replace(old, jobs=new.jobs, recovered=new.recovered, mended_url=new.mended_url)
        if old.last_unchanged < runs[0].started and new.began >= old.began:  # its start has left the window
            settled.append(now)
        elif (old.last_unchanged, old.began) == (new.last_unchanged, new.began):
            cause = new.cause or old.cause  # a log may have been read since
            settled.append(replace(now, families=new.families, cause=cause, blame=new.blame or old.blame))
        else:  # a run that arrived late, or a re-run, moved its start
            untraced.append((replace(new, id=old.id), [old]))
    return [*settled, *(_close(old, runs) for old in unmatched)], untraced


def _close(old: Breakage, runs: Sequence[Run]) -> Breakage:
    """For one that the runs no longer show. A re-run may have passed, or the settings may ignore its jobs by now."""
    later = [run for run in runs if run.started >= old.began]
    symptom = SameFailure(old)
    passed = next((run for run in later if symptom.could_show_in(run) and not symptom.shows_in([run])), None)
    if old.recovered or not (mended := passed or next((run for run in later if run.conclusion == "success"), None)):
        return old
    blame = "same-commit" if passed and passed.attempt > 1 else old.blame
    return replace(old, recovered=mended.ended, mended_url=mended.url, blame=blame)


def _overlap(old: Breakage, new: Breakage) -> bool:
    is_over = any(one.recovered and one.recovered <= other.began for one, other in ((old, new), (new, old)))
    return not (is_over or set(old.families).isdisjoint(new.families))


def _read_outcomes(run: Run, options: Options) -> ByFamily:
    """By family. None for one that says nothing: it was skipped or cancelled, or only passed on another's failure."""
    gates = {job.execution for job in find_gates(run.jobs)}
    names = {job.execution: key.name for key, job in zip(job_keys(run), run.jobs, strict=True)}
    families = defaultdict(list)
    for job in run.jobs:
        if not matches_any(job.name, options.ignore_jobs):
            families[parse_with_numbers(names[job.execution]).family].append(job)
    # A failure after a pass at the same commit is not that commit's. Nor is one that the workflow tolerates.
    passed_before = {job.name for job in run.superseded_jobs if job.succeeded}

    def read(jobs: Sequence[Job]) -> Outcome | None:
        ended = [job for job in jobs if (job.succeeded or job.failed) and job.execution not in gates]
        failed = [job for job in ended if job.failed and job.name not in passed_before and run.conclusion != "success"]
        if not (failed or (ended and all(job.conclusion != "cancelled" for job in jobs))):
            return None
        passed = [job for job in ended if job.succeeded]
        cured = [past for past in run.superseded_jobs if past.failed and any(job.name == past.name for job in passed)]
        return Outcome(run, failed, passed, cured, _list_faults(failed), names)

    return {family: read(jobs) for family, jobs in families.items()}


def _list_faults(jobs: Sequence[Job]) -> frozenset[str]:
    return frozenset(fault for cause in map(find_cause, jobs) if cause for fault in cause.faults)


def _find_spells(family: str, runs: Sequence[Run], by_run: Sequence[ByFamily]) -> Iterator[RedSpell]:
    outcomes = [outcome for of_run in by_run if (outcome := of_run.get(family))]
    # A scheduled run may do other work under the same name.
    outcomes = [one for one in outcomes if one.run.event == "push"] or outcomes
    unexplained = list(outcomes)  # without the failures that belong to the spells found so far
    flakes: list[Outcome] = []
    for place in range(len(outcomes)):
        first = unexplained[place]
        if not _is_start(unexplained[place:], flakes):
            flakes += [first.with_failed(jobs) for jobs in (first.failed, first.cured) if jobs]
            continue
        red, still_red, mended = _follow(unexplained[place:])
        taken = {(one.run.id, job.execution) for one in red for job in one.failed}
        unexplained = [
            one.with_failed([job for job in one.failed if (one.run.id, job.execution) not in taken])
            for one in unexplained
        ]
        before = _find_last_without(first, outcomes[:place], family, runs, by_run)
        mended = mended or _find_removal(still_red, outcomes) or _find_deletion(family, runs, by_run)
        yield RedSpell(family, before, red, mended, _find_excuse(before, red, mended))


def _is_start(outcomes: Sequence[Outcome], flakes: Sequence[Outcome]) -> bool:
    """Whether the next runs of its jobs repeat the first one's failure. A matrix may leave a job out of some runs."""
    first, known = outcomes[0], {fault for flake in flakes for fault in flake.faults}
    is_flaky = bool(flakes) and first.faults <= known
    needed = MIN_RED_RUNS_IF_FLAKY if is_flaky else MIN_RED_RUNS
    lasting, names = first.faults if is_flaky else first.faults - known, first.names(first.failed)
    telling = (one for one in outcomes if one.fails_with(lasting) or one.ran_any(names))
    return bool(names) and sum(one.fails_with(lasting) for one in islice(telling, needed)) == needed


def _follow(outcomes: Sequence[Outcome]) -> tuple[list[Outcome], set[str], Run | None]:
    """The first one's failure in each run, the jobs that have not passed since, and the run that mended it."""
    first = outcomes[0]
    red: list[Outcome] = []
    names: set[str] = set()
    for one in outcomes:
        own = [job for job in one.failed if one.names([job]) <= names or first.fails_with(_list_faults([job]))]
        names = (names - one.names(one.passed)) | one.names(own)
        if not names:
            return red, names, one.run
        if own:
            red.append(one.with_failed(own))
    return red, names, None


def _find_last_without(
    first: Outcome, earlier: Sequence[Outcome], family: str, runs: Sequence[Run], by_run: Sequence[ByFamily]
) -> Run | None:
    """The last run that could have had the failure. A job that was skipped so far may have been broken all along."""
    names, place = first.names(first.failed), runs.index(first.run)
    if earlier:
        return next((one for one in reversed(earlier) if one.ran_any(names)), earlier[-1]).run
    if any(family in of_run for of_run in by_run[:place]):
        return None
    return next((run for run in reversed(runs[:place]) if run.event == first.run.event), None)


def _find_removal(names: set[str], outcomes: Sequence[Outcome]) -> Run | None:
    """The first run of their matrix without these jobs, if they have left it for good."""
    presence = list(dropwhile(lambda ran: not ran, (one.ran_any(names) for one in outcomes)))
    absences = presence[::-1].index(True)
    ran_always = all(presence[: len(presence) - absences])
    return outcomes[-absences].run if absences >= (1 if ran_always else RUNS_TO_BE_GONE) else None


def _find_deletion(family: str, runs: Sequence[Run], by_run: Sequence[ByFamily]) -> Run | None:
    """The first green run without a job that is gone for good."""
    having = [place for place, of_run in enumerate(by_run) if family in of_run]
    alike = [place for place, run in enumerate(runs) if run.event == runs[having[-1]].event]
    green = [runs[place] for place in alike if place > having[-1] and runs[place].conclusion == "success"]
    ran_always = all(place in having for place in alike if having[0] <= place <= having[-1])
    return green[0] if len(green) >= (1 if ran_always else RUNS_TO_BE_GONE) else None


def _find_excuse(before: Run | None, red: Sequence[Outcome], mended: Run | None) -> Blame | None:
    if not before:
        return "no-history"
    if before.sha == red[0].run.sha or (mended and mended.sha in {one.run.sha for one in red}):
        return "same-commit"
    cured = [job for job in mended.superseded_jobs if job.failed] if mended else []
    if cured and _list_faults(cured) & red[0].faults:
        return "same-commit"
    causes = [cause for job in red[0].failed if (cause := find_cause(job)) and cause.faults]
    return "outside" if causes and all(is_external("\n".join(one.faults.values())) for one in causes) else None


def _describe(spells: Sequence[RedSpell], newest: Run, branch: str) -> Breakage:
    first, before = spells[0].red[0].run, spells[0].before
    lasting = [spell for spell in spells if not spell.mended] or spells
    ends = [spell.mended for spell in lasting if spell.mended]
    mended = max(ends, key=lambda run: run.started, default=None)
    example = max((job for spell in spells for job in _list_repeated(spell)), key=_is_explained)
    cause = find_cause(example)
    step = find_failed_step(example)
    excuses = [spell.excuse for spell in spells]
    return Breakage(
        id=f"{first.id}-{crc32(spells[0].family.encode(errors='replace')):08x}",
        workflow_id=first.workflow_id,
        workflow=newest.workflow,
        branch=branch,
        last_unchanged=(before or first).started,
        began=first.started,
        confirmed=newest.started,
        run_url=first.url,
        blame=excuses[0] if all(excuses) else None,
        recovered=mended.started if mended else None,
        families=[spell.family for spell in spells],
        jobs=sorted({name for spell in lasting for name in _list_red_jobs(spell)}),
        cause=list(cause.lines) if cause else [],
        step=step.name if step else "",
        faults=sorted({fault for spell in spells for fault in spell.red[0].faults}),
        job_url=example.url,
        mended_url=mended.url if mended else "",
    )


def _is_explained(job: Job) -> bool:
    cause = find_cause(job)
    return bool(cause and cause.faults and not cause.inferred)


def _list_repeated(spell: RedSpell) -> list[Job]:
    """The failed jobs of its first run, without those that only had a flake there."""
    first, second = spell.red[:2]
    return [job for job in first.failed if second.fails_with(_list_faults([job]))]


def _list_red_jobs(spell: RedSpell) -> set[str]:
    """Those that failed like the first run, and have not passed since."""
    names: set[str] = set()
    for outcome in spell.red:
        names -= {job.name for job in outcome.passed}
        names |= {job.name for job in outcome.failed if spell.red[0].fails_with(_list_faults([job]))}
    return names or {job.name for job in spell.red[-1].failed}
