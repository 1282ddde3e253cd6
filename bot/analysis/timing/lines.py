"""How far from usual is too far. The figures were tuned on real histories: see docs/timing.md."""

from dataclasses import dataclass

from bot.analysis.timing.noise import Usual
from bot.model.options import Sensitivity


@dataclass(frozen=True, slots=True)
class Strictness:
    spreads: float  # where the line lies for a run with a single test
    beyond_record: float  # a doubled job is always slower at this multiple of its longest run


STRICTNESS: dict[Sensitivity, Strictness] = {
    "quiet": Strictness(spreads=3.6, beyond_record=2.3),
    "normal": Strictness(spreads=2.3, beyond_record=1.4),
    "eager": Strictness(spreads=1.8, beyond_record=1.2),
}
# Noise has a heavy tail: going twice as far is only 2**TAIL times as rare.
TAIL = 6
# The second sighting of a slowdown needs this share of the evidence.
SEEN_TWICE = 0.75
# Learning from n runs widens the line by DOUBT / n.
DOUBT = 3
RANGE_SPREADS = 2.5
# Noise that every job is assumed to have, even if its history shows none: a share, and seconds of set-up.
JITTER, JITTER_SECONDS = 0.005, 5
DOUBLED, DOUBLED_SECONDS = 1.9, 240


@dataclass(frozen=True, slots=True)
class Lines:
    """Distances from the centre, as logarithms."""

    once: float
    twice: float
    above: float
    below: float
    faster: float


def draw(usual: Usual, jitter: float, tests: float, sensitivity: Sensitivity) -> Lines:
    """`jitter` is the noise that even a history of identical durations must be assumed to have."""
    spreads = STRICTNESS[sensitivity].spreads * tests ** (1 / TAIL) * (1 + DOUBT / usual.runs)
    return Lines(
        once=spreads * (usual.spread + jitter),
        # Spikes seldom strike twice, so they need no room.
        twice=spreads * SEEN_TWICE * (usual.sway + jitter),
        above=min(spreads, RANGE_SPREADS) * (usual.spread + jitter),
        below=min(spreads, RANGE_SPREADS) * (usual.dip + jitter),
        faster=spreads * (usual.dip + jitter),
    )
