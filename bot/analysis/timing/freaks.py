"""Runs so unlike the rest of a series of log durations that they must not hide the next slow one."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, median

from bot.analysis.timing.levels import MOST_PULLS

# In a series noisier than this, spikes recur, and none is a freak. A pull request may be slow by its own doing,
# so it is set aside more readily than a run of the base branch.
NOISY_FOR_PULLS, NOISY_FOR_BRANCH = 0.12, 0.06
# A freak lies this many times the noise above the middle, and this many times as far as any ordinary run.
FAR_NOISES, FAR_ORDINARY = 4, 2
LEAST_NOISE = 0.005


@dataclass(frozen=True, slots=True)
class Freaks:
    above: float  # every run beyond this is one
    noise: float  # of the ordinary runs

    def tolerance(self, calm: float) -> float:
        """The most that freaks may widen a `calm` spread to: hardly at all in a steady series, twice in a noisy one."""
        return max(calm, self.noise) * (1 + self.noise / NOISY_FOR_PULLS)


def find_freaks(baseline: Sequence[float], others: Sequence[float]) -> Freaks | None:
    """A few pull requests and one run of the branch, at most.

    The branch's latest run is never a freak: it may be the first at a level that this run has inherited.
    """
    suspects = min(MOST_PULLS - 1, len(others), (len(baseline) + len(others)) // 3)
    ordinary = [*sorted(baseline[:-1])[:-1], *baseline[-1:], *sorted(others)[: len(others) - suspects]]
    middle = median(ordinary)
    noise = sqrt(fmean((value - middle) ** 2 for value in ordinary))
    if noise >= NOISY_FOR_PULLS:
        return None
    highest = max(ordinary if noise < NOISY_FOR_BRANCH else [*ordinary, *baseline])
    above = middle + max(FAR_NOISES * max(noise, LEAST_NOISE), FAR_ORDINARY * (highest - middle))
    return Freaks(above, noise) if max([*baseline, *others]) > above else None
