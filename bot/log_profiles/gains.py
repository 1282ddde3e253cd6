"""How many seconds each line of a log gained over a usual log, and the stretches of lines that gained most."""
# mypy: warn-return-any=False

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bot.analysis.timing.arrays import Floats, Indices, Mask
from bot.log_profiles.profile import Profile

Keys = NDArray[np.uint64]

# A stretch pays this share of the log's time for each of its lines, so that it is as short as it can be.
LINE_COST = 0.002
MIN_GAIN_SECONDS = 10
# A stretch is named if it gained this share of what all of the log, or the first stretch, did.
MIN_SHARE = 0.2
# Unmatched lines are new work, unless those that they replace took more than this share of their time.
NEW_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Gains:
    """For each line of the later log."""

    usual: Floats  # seconds
    now: Floats
    is_new: Mask


def measure_gains(usual: Profile, now: Profile) -> Gains:
    before, after = (profile.lines["seconds"].astype(float) for profile in (usual, now))
    partners = _match_lines(usual, now)
    is_matched = partners >= 0
    expected = np.zeros_like(after)
    expected[is_matched] = before[partners[is_matched]]

    # Lines that match none may be reworded ones: those that are gone from after the same line, and took no longer.
    is_gone = np.ones(len(before), dtype=bool)
    is_gone[partners[is_matched]] = False
    old_places, new_places = _last_where(~is_gone), np.append(0, partners + 1)[_last_where(is_matched)]
    gone = np.bincount(old_places, before * is_gone, len(before) + 1)[new_places]
    come = np.bincount(new_places, after * ~is_matched, len(before) + 1)[new_places]
    is_reworded = ~is_matched & (gone < 2 * come)
    expected[is_reworded] = after[is_reworded] * gone[is_reworded] / come[is_reworded]
    return Gains(expected, after, ~is_matched & (expected <= NEW_SHARE * after))


def find_stretches(usual: Floats, now: Floats) -> Iterator[range]:
    """The clearest gain first. Where it is spread thinly over many lines, longer stretches are allowed."""
    gains = now - usual
    # Long lines vary by more seconds, so a gain counts by how large a part of its line it is.
    scores = gains * np.abs(gains) / np.maximum(np.maximum(usual, now), 1e-9)
    least = max(MIN_GAIN_SECONDS, MIN_SHARE * gains.sum())
    while True:
        found = (_find_best_stretch(scores, now.sum() * LINE_COST / 4**n) for n in range(10))
        if not (stretch := next((one for one in found if gains[one.start : one.stop].sum() >= least), None)):
            return
        yield stretch
        least = max(least, MIN_SHARE * gains[stretch.start : stretch.stop].sum())
        scores[stretch.start : stretch.stop] = -now.sum()  # no other stretch crosses it


def _find_best_stretch(gains: Floats, cost: float) -> range:
    """The maximum subarray."""
    sums = np.append(0, np.cumsum(gains - cost))
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    return range(int(sums[: end + 1].argmin()), end)


def _last_where(chosen: Mask) -> Indices:
    """For each place, the latest chosen one so far, counted from 1."""
    return np.maximum.accumulate(chosen * np.arange(1, len(chosen) + 1))


def _match_lines(usual: Profile, now: Profile) -> Indices:
    """For each line, its partner in the usual log, or -1. The surest keys go first. Order counts only among equals."""
    partners, is_free = np.full(len(now.lines), -1), np.ones(len(usual.lines), dtype=bool)
    for old_keys, new_keys in zip(_list_keys(usual), _list_keys(now), strict=True):
        old, new = np.flatnonzero(is_free), np.flatnonzero(partners < 0)
        numbered = _number_repeats(old_keys[old]), _number_repeats(new_keys[new])
        _, in_old, in_new = np.intersect1d(*numbered, return_indices=True)
        partners[new[in_new]], is_free[old[in_old]] = old[in_old], False
    return partners


def _list_keys(profile: Profile) -> Iterator[Keys]:
    text, shape = (profile.lines[name].astype(np.uint64) for name in ("text", "shape"))
    is_heading = np.isin(np.arange(len(shape)), profile.headings)
    section = np.append(np.uint64(0), shape)[_last_where(is_heading)]
    previous = np.roll(shape, 1)
    yield _combine(section, text, previous)
    yield _combine(section, text)
    yield _combine(section, shape, previous)
    yield _combine(section, shape)
    yield shape


def _number_repeats(keys: Keys) -> Keys:
    """The third line with a key gets another key than the second."""
    order = keys.argsort(kind="stable")
    ranks = np.empty_like(keys)
    ranks[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return _combine(keys, ranks)


def _combine(first: Keys, *others: Keys) -> Keys:
    for other in others:
        first = first * np.uint64(0x9E3779B97F4A7C15) + other
    return first
