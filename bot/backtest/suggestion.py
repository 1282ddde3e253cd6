"""The settings file that a backtest speaks for."""

import glob
from collections import Counter
from collections.abc import Collection

import yaml

from bot.backtest.markdown import SuggestedSettings
from bot.backtest.summary import SENSITIVITIES, Backtest
from bot.config import Config
from bot.model.options import Sensitivity
from bot.services.settings_files import PATH

MIN_PULLS = 20  # with fewer, a share says little
MAX_NOTIFIED_SHARE = 0.1  # of pull requests that are told of a slowdown
# A job that is flagged by itself on this many pull requests, and on this share of them, raises false alarms.
OFTEN_FLAGGED_PULLS, OFTEN_FLAGGED_SHARE = 3, 0.2
MAX_IGNORED_JOBS = 10


def suggest_settings(backtest: Backtest, config: Config) -> SuggestedSettings:
    """Only the keys that the backtest speaks to: the rest may come from the organisation, or override it."""
    settings: dict[str, object] = {}
    pulls = len(backtest.judged_pulls)
    if pulls < MIN_PULLS:
        reasons = f"It takes {MIN_PULLS} pull requests with a verdict to suggest a change; try more `--runs`."
        return SuggestedSettings(PATH, reasons, _dump_yaml(settings, config.sensitivity))

    often_flagged = _find_often_flagged_jobs(backtest)
    told = {level: _find_notified_pulls(backtest, level, often_flagged) for level in SENSITIVITIES}
    acceptable = [level for level in SENSITIVITIES if len(told[level]) <= MAX_NOTIFIED_SHARE * pulls]
    best = acceptable[-1] if acceptable else SENSITIVITIES[0]
    # Among levels that flag the same pull requests, the replay gives no reason to move further.
    alike = [level for level in SENSITIVITIES if told[level] == told[best]]
    level = min(alike, key=lambda one: abs(SENSITIVITIES.index(one) - SENSITIVITIES.index(config.sensitivity)))
    reasons = f"With these settings, {len(told[level])} of {pulls} pull requests would have been told of a slowdown. "
    if not acceptable:
        reasons += f"No level stays within {MAX_NOTIFIED_SHARE:.0%}, so see whether those slowdowns were real."
    elif len(alike) == len(SENSITIVITIES):
        reasons += "Every level flags the same ones, so keep yours."
    else:
        reasons += f"No level flags more than `{level}` and stays within {MAX_NOTIFIED_SHARE:.0%}."
    if often_flagged:
        settings["ignore"] = {"jobs": [*config.ignore.jobs, *map(_escape_pattern, often_flagged)]}
        reasons += (
            f" Each newly ignored job was flagged by itself on at least {OFTEN_FLAGGED_SHARE:.0%} of pull requests."
        )
    return SuggestedSettings(PATH, reasons, _dump_yaml(settings, level))


def _find_often_flagged_jobs(backtest: Backtest) -> list[str]:
    flagged = {
        (change.jobs[0].job.name, run.pull)
        for run in backtest.runs
        for change in run.result.slowdowns
        if run.pull and len(change.jobs) == 1
    }
    enough = max(OFTEN_FLAGGED_PULLS, OFTEN_FLAGGED_SHARE * len(backtest.judged_pulls))
    pulls = Counter(sorted(name for name, _ in flagged))
    return [name for name, count in pulls.most_common(MAX_IGNORED_JOBS) if count >= enough]


def _escape_pattern(name: str) -> str:
    return glob.escape(name) if {"*", "?"} & set(name) else name


def _find_notified_pulls(backtest: Backtest, level: Sensitivity, ignored: Collection[str]) -> set[int]:
    return {
        pull
        for pull, runs in backtest.pulls.items()
        if any(job.name not in ignored for results in runs for job in results[level].slow_jobs)
    }


def _dump_yaml(settings: dict[str, object], sensitivity: Sensitivity) -> str:
    # Escaped to ASCII, so that a job's name can hold no terminal codes.
    return yaml.safe_dump(settings | {"sensitivity": sensitivity}, sort_keys=False, width=1000)
