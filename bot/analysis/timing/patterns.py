"""The verdict on groups: which of them moved, and which of those explain the run best."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log, log1p, sqrt
from statistics import fmean, median

from bot.analysis.timing.groups import LEAST_JOBS, Group, families, groups
from bot.analysis.timing.jobs import Judged
from bot.analysis.timing.lines import JITTER, draw
from bot.analysis.timing.noise import learn
from bot.model.options import MIN_BASELINE_RUNS, Options
from bot.model.timing import Level

LEVELS: tuple[Level, ...] = ("slower", "above", "faster")
# A group has moved only if this share of its jobs went along.
LEAST_SHARE = 0.8
# Shifts within this ratio of each other may have one cause.
ALIKE = 1.5
# A group that spans families must explain the run clearly better than a family does.
SPANNING_HANDICAP = 0.85
# Most slowdowns of a group hit a whole family, and most bad days hit the whole run.
BUDGET_SHARE = {"family": 0.5, "slice": 0.05, "spanning": 0.025}
# A group's second sighting needs nearly all the evidence, since a cold cache comes back on the next push.
SEEN_TWICE = 0.9
JITTER_SECONDS = 2
# Groups have floors of their own, since `min_job_seconds` is about one job: for a member, and for what all gained.
TINY_SECONDS, LEAST_GAIN_SECONDS = 30, 60


@dataclass(frozen=True, slots=True)
class Pattern:
    level: Level
    group: Group
    moved: Sequence[Judged]


def find_patterns(jobs: Sequence[Judged], options: Options) -> list[Pattern]:
    """The best explanation takes its jobs first. A group that overlaps it is tested again on the rest."""
    candidates = [group for group in groups(jobs) if len(_voters(group.members)) >= LEAST_JOBS]
    kinds = Counter(group.kind for group in candidates)

    def test(group: Group, taken: set[Judged]) -> Pattern | None:
        free = [job for job in group.members if job not in taken]
        return _test(group, free, kinds[group.kind] / BUDGET_SHARE[group.kind], options)

    found = [pattern for group in candidates if (pattern := test(group, set()))]
    found.sort(key=lambda pattern: -_fit(pattern.group))
    found = [_sharpened(pattern, found[n + 1 :]) for n, pattern in enumerate(found)]
    taken: set[Judged] = set()
    chosen = []
    for pattern in sorted(found, key=lambda pattern: LEVELS.index(pattern.level)):
        if rest := pattern if taken.isdisjoint(pattern.group.members) else test(pattern.group, taken):
            chosen.append(rest)
            taken.update(rest.moved)
    return chosen


def _sharpened(pattern: Pattern, worse: Sequence[Pattern]) -> Pattern:
    """If a wider group is slower and this part of it is the better explanation, the finding is this part's."""
    if pattern.level != "above":
        return pattern
    members = set(pattern.group.members)
    if not any(wider.level == "slower" and members.issubset(wider.group.members) for wider in worse):
        return pattern
    alone = [job for job in pattern.group.members if job.timing.level == "slower"]
    return Pattern("slower", pattern.group, [*pattern.moved, *alone])


def _voters(jobs: Iterable[Judged]) -> list[Judged]:
    """Tiny jobs are mostly set-up. They count only in a group of tiny jobs, once most of those are tiny no more."""
    known = [job for job in jobs if job.usual and job.timing.job.succeeded]
    if known and median(job.usual_seconds for job in known) < TINY_SECONDS <= median(job.seconds for job in known):
        return known
    return [job for job in known if job.usual_seconds >= TINY_SECONDS]


def _fit(group: Group) -> float:
    """The squared change that one shift of the whole group would account for. Bystanders dilute it."""
    shifts = [job.shift for job in _voters(group.members)]
    return len(shifts) * fmean(shifts) ** 2 * (1 if group.family else SPANNING_HANDICAP)


def _test(group: Group, members: Sequence[Judged], tests: float, options: Options) -> Pattern | None:
    voters = _voters(members)
    shift = median(job.shift for job in voters) if len(voters) >= LEAST_JOBS else 0
    if not shift or abs(shift) < log1p(options.min_group_percent / 100):
        return None
    along = [job for job in voters if _went_along(job, shift)]
    if len(along) < LEAST_SHARE * len(voters) or not (group.family or _families_agree(voters, shift)):
        return None
    level = _level(voters, shift, tests, options)
    if not level:
        return None
    moved = [job for job in along if _belongs(job, shift, level)]
    if len(moved) < LEAST_JOBS or abs(sum(job.seconds - job.usual_seconds for job in moved)) < LEAST_GAIN_SECONDS:
        return None
    new = [job for job in members if job.timing.basis == "estimate" and job.timing.job.succeeded]
    return Pattern(level, group, moved + [job for job in new if 0.5 <= job.shift / shift <= 2])


def _went_along(job: Judged, shift: float) -> bool:
    """It came at least half way, or fell short by no more than its own noise."""
    return job.shift / shift >= 0.5 or abs(shift - job.shift) <= 2 * job.noise


def _belongs(job: Judged, shift: float, level: Level) -> bool:
    """Whether the group's row tells the truth about the job. One that is far slower still gets its own."""
    if job.timing.level == "slower" and (level != "slower" or job.shift - shift > log(ALIKE) + 2 * job.noise):
        return False
    return job.shift / shift >= (0.5 if job.noise > abs(shift) else 0.1)


def _families_agree(voters: Sequence[Judged], shift: float) -> bool:
    return all(
        1 / ALIKE < median(job.shift for job in family) / shift < ALIKE
        for family in families(voters).values()
        if len(family) >= LEAST_JOBS
    )


def _level(voters: Sequence[Judged], shift: float, tests: float, options: Options) -> Level | None:
    """The group is held against its own history, run by run, because siblings share their runners' bad days."""
    runs, on_branch = list(zip(*(job.past_shifts for job in voters), strict=True)), len(voters[0].track.baseline)
    baseline, others = _median_shifts(runs[:on_branch]), _median_shifts(runs[on_branch:])
    if len(baseline) + len(others) < MIN_BASELINE_RUNS:
        return None
    usual = learn(baseline, others)
    jitter = JITTER / sqrt(len(voters)) + JITTER_SECONDS / median(job.usual_seconds for job in voters)
    lines = draw(usual, jitter, tests, options.sensitivity)
    if shift < 0:
        clear = shift - usual.centre < -lines.faster and shift < min((baseline or others)[-MIN_BASELINE_RUNS:])
        return "faster" if clear else None
    excess = shift - usual.centre
    previous = median(job.previous_shift or 0 for job in voters) - usual.centre
    if excess >= lines.once or min(excess, previous) >= SEEN_TWICE * lines.once:
        return "slower"
    return "above" if excess > lines.above else None


def _median_shifts(runs: Iterable[Sequence[float | None]]) -> list[float]:
    """One figure for each earlier run in which at least half of the jobs succeeded."""
    return [median(known) for run in runs if 2 * len(known := [one for one in run if one is not None]) >= len(run)]
