"""Reading a run's steps is costly, so pages read a bounded number of runs."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def sample_evenly(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` of them, in order, with the first and the last."""
    if len(items) <= count:
        return items
    return [items[index * (len(items) - 1) // (count - 1)] for index in range(count)]
