"""From the profiles of a slow job and a usual one to the explanation."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bot.analysis.timing.arrays import Indices, Mask
from bot.log_profiles.caches import CacheUse, Work, find_cold_caches
from bot.log_profiles.gains import Gains, find_stretches, measure_gains
from bot.log_profiles.profile import Profile
from bot.model.explanation import ColdCache, Explanation, Quote, StepTime, Stretch
from bot.model.run import Job

MAX_STRETCHES, MAX_QUOTES, MAX_CACHES = 3, 3, 3
# Beside the line that gained most, a stretch quotes those that gained this share of it all.
MIN_QUOTED_SHARE = 0.2
WHOLE_JOB = ""  # stands for the steps of a job that lists none


@dataclass(frozen=True, slots=True)
class ProfiledJob:
    job: Job
    profile: Profile

    @property
    def steps(self) -> dict[str, float]:
        return dict(self.job.steps) or {WHOLE_JOB: self.job.seconds}


def explain(usual: ProfiledJob, now: ProfiledJob) -> Explanation:
    gains, steps = measure_gains(usual.profile, now.profile), _find_steps(now)
    cold = list(find_cold_caches(usual.profile.caches, now.profile.caches))
    # No cache could have spared the job a step that it did not have.
    is_saved = (
        _mark_cacheable(now.profile, [use for _, use in cold]) & np.isin(list(now.steps), list(usual.steps))[steps]
    )
    most = [seconds - usual.steps.get(name, 0) for name, seconds in now.steps.items()]
    saved = (
        np.minimum(np.bincount(steps, (gains.now - gains.usual) * is_saved, len(most)), most).clip(0).round(1).tolist()
    )
    rest = Gains(gains.usual, np.where(is_saved, gains.usual, gains.now), gains.is_new)
    found = islice(find_stretches(rest.usual, rest.now), MAX_STRETCHES)
    old_image, image = usual.profile.image, now.profile.image
    return Explanation(
        job=now.job.name,
        url=now.job.url,
        usual_url=usual.job.url,
        stretches=[_describe_stretch(lines, rest, now, steps) for lines in found],
        caches=[_describe_cache(*pair) for pair in cold[:MAX_CACHES]],
        images=(old_image, image) if old_image and image and old_image != image else None,
        steps=[
            StepTime(name=name, usual_seconds=usual.steps.get(name, 0), seconds=seconds, cache_seconds=cache_seconds)
            for (name, seconds), cache_seconds in zip(now.steps.items(), saved, strict=True)
        ],
    )


def _find_steps(now: ProfiledJob) -> Indices:
    """The position of the step that each line's time was spent in. A log does not name its steps, so time decides."""
    seconds = now.profile.lines["seconds"].astype(float)
    sections = np.searchsorted(now.profile.headings, np.arange(len(seconds)))
    lengths = np.bincount(sections, seconds)
    ends = np.cumsum(list(now.steps.values()))
    return np.asarray(np.searchsorted(ends[:-1], lengths.cumsum() - lengths / 2, side="right")[sections])


def _mark_cacheable(profile: Profile, cold: Sequence[CacheUse]) -> Mask:
    """The lines whose work one of these caches would have saved."""
    work, marked = profile.lines["work"], np.zeros(len(profile.lines), dtype=bool)
    for use in cold:
        lines = slice(use.line) if use.is_summary else slice(use.line, None)
        kinds = [Work.FETCH] * (not use.is_summary) + [Work.BUILD] * use.saves_builds
        marked[lines] |= np.isin(work[lines], kinds)
    return marked


def _describe_stretch(lines: range, gains: Gains, now: ProfiledJob, steps: Indices) -> Stretch:
    part = slice(lines.start, lines.stop)
    gained = gains.now[part] - gains.usual[part]
    ranked = (lines.start + np.argsort(-gained, kind="stable")).tolist()
    quotable = islice((line for line in ranked if line in now.profile.quotes), MAX_QUOTES)
    quotes = [
        Quote(line=line + 1, text=now.profile.quote(line), seconds=round(gained[line - lines.start].item(), 1))
        for line in quotable
    ]
    step = int(steps[ranked[0]])
    return Stretch(
        first_line=lines.start + 1,
        last_line=lines.stop,
        step=list(now.steps)[step] or None,
        url=_link_to_line(now, step, ranked[0]),
        usual_seconds=round(float(gains.usual[part].sum()), 1),
        seconds=round(float(gains.now[part].sum()), 1),
        is_new=bool(gained[gains.is_new[part]].sum() >= 0.9 * gained.sum()),
        quotes=[*quotes[:1], *(one for one in quotes[1:] if one.seconds >= MIN_QUOTED_SHARE * gained.sum())],
    )


def _link_to_line(now: ProfiledJob, step: int, line: int) -> str:
    """GitHub numbers steps from 1, except those that clean up, and lines from their step's heading."""
    name, starts = list(now.steps)[step], [0, *now.profile.headings]
    if not now.job.url or name == WHOLE_JOB or name.startswith("Post "):
        return now.job.url
    heading = starts[bisect_right(starts, max(line - 1, 0)) - 1]
    return f"{now.job.url}#step:{step + 1}:{line - heading + (line not in starts)}"


def _describe_cache(usual: CacheUse, now: CacheUse) -> ColdCache:
    return ColdCache(
        key=now.key,
        usual_key=usual.key,
        tool=now.tool,
        is_partial=not now.is_summary and now.hits > 0,
        hit_rates=(usual.hits, now.hits) if now.is_summary else None,
    )
