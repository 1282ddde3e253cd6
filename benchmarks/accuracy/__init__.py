"""Adapters between the product and scorers that replay real data."""

from benchmarks.accuracy.timing import *  # noqa: F403
