"""The settings file that a replay speaks for."""

import glob
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import yaml

from bot.cli.replay.judging import SENSITIVITIES
from bot.cli.replay.tally import ReplaySummary
from bot.config import Config
from bot.model.options import Sensitivity

LEAST_PULLS = 20  # with fewer, a share says little
BEARABLE_SHARE = 0.1  # of pull requests that are told of a slowdown
# A job that is flagged by itself on this many pull requests, and on this share of them, is crying wolf.
OFTEN_FLAGGED_PULLS, OFTEN_FLAGGED_SHARE = 3, 0.2
MOST_IGNORED = 10


@dataclass(frozen=True, slots=True)
class Advice:
    reasons: str
    file: str


def advise(replayed: ReplaySummary, config: Config) -> Advice:
    """Only the keys that the replay speaks to: the rest may come from the organisation, or override it."""
    settings: dict[str, object] = {}
    pulls = len(replayed.judged_pulls)
    if pulls < LEAST_PULLS:
        reasons = f"It takes {LEAST_PULLS} pull requests with a verdict to suggest a change; try more `--runs`."
        return Advice(reasons, _dump(settings, config.sensitivity))

    often_flagged = _often_flagged_jobs(replayed)
    told = {level: _count_notified_pulls(replayed, level, often_flagged) for level in SENSITIVITIES}
    bearable = [level for level in SENSITIVITIES if told[level] <= BEARABLE_SHARE * pulls]
    level = bearable[-1] if bearable else SENSITIVITIES[0]
    reasons = f"With these settings, {told[level]} of {pulls} pull requests would have been told of a slowdown. " + (
        f"`{level}` is the most sensitive level that stays within {BEARABLE_SHARE:.0%}."
        if bearable
        else f"No level stays within {BEARABLE_SHARE:.0%}, so see whether those slowdowns were real."
    )
    if often_flagged:
        settings["ignore"] = {"jobs": [*config.ignore.jobs, *map(_pattern, often_flagged)]}
        reasons += (
            f" Each newly ignored job was flagged by itself on at least {OFTEN_FLAGGED_SHARE:.0%} of pull requests."
        )
    return Advice(reasons, _dump(settings, level))


def _often_flagged_jobs(replayed: ReplaySummary) -> list[str]:
    flagged = {
        (change.jobs[0].job.name, outcome.pull)
        for outcome in replayed.outcomes
        for change in outcome.report.slowdowns
        if outcome.pull and len(change.jobs) == 1
    }
    enough = max(OFTEN_FLAGGED_PULLS, OFTEN_FLAGGED_SHARE * len(replayed.judged_pulls))
    pulls = Counter(sorted(name for name, _ in flagged))
    return [name for name, count in pulls.most_common(MOST_IGNORED) if count >= enough]


def _pattern(name: str) -> str:
    return glob.escape(name) if {"*", "?"} & set(name) else name


def _count_notified_pulls(replayed: ReplaySummary, level: Sensitivity, ignored: Collection[str]) -> int:
    return sum(
        any(job.name not in ignored for at in runs for job in at[level].slow_jobs) for runs in replayed.pulls.values()
    )


def _dump(settings: dict[str, object], sensitivity: Sensitivity) -> str:
    # Escaped to ASCII, so that a job's name can hold no terminal codes.
    return yaml.safe_dump(settings | {"sensitivity": sensitivity}, sort_keys=False, width=1000)
