"""Which step took the extra time."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from bot.analysis.timing.jobs import Judged
from bot.analysis.timing.tracks import successes

TYPICAL_RUNS = 7


def leading_step(jobs: Sequence[Judged]) -> tuple[str | None, float]:
    """The step that accounts for most of the jobs' change, if one does, and its change per job."""
    known = [(job, changes) for job in jobs if (changes := _step_changes(job))]
    whole = sum(job.seconds - job.usual_seconds for job, _ in known)
    if not whole:
        return None, 0
    totals: dict[str, float] = defaultdict(float)
    for _, changes in known:
        for step, change in changes.items():
            totals[step] += change
    step = max(sorted(totals), key=lambda step: totals[step] / whole)
    return (step, totals[step] / len(known)) if totals[step] / whole > 0.5 else (None, 0)


def _step_changes(job: Judged) -> dict[str, float]:
    now, usual = job.timing.job.steps, job.usual_seconds
    history = [past for past in successes([*job.track.others, *job.track.baseline]) if past.steps]
    # The runs nearest to the usual duration, so that a level which the branch has left behind plays no part.
    typical = sorted(history, key=lambda past: abs(past.seconds - usual))[:TYPICAL_RUNS]
    typical = [past for past in typical if abs(past.seconds - usual) <= 0.2 * usual] or typical[:1]
    if not now or not typical:
        return {}
    names = sorted({step for past in typical for step in past.steps})
    before = {step: median(past.steps.get(step, 0) for past in typical) for step in names}
    new, gone = [step for step in now if step not in before], [step for step in before if step not in now]
    if new and gone:  # renamed, most likely: the new name must not be charged with the old one's time
        before[max(sorted(new), key=now.__getitem__)] = sum(before.pop(step) for step in gone)
    return {step: now.get(step, 0) - before.get(step, 0) for step in (*now, *before)}
