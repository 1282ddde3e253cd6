"""Adapters between the product and scorers that replay real data."""

from benchmarks.accuracy.causes import *  # noqa: F403
from benchmarks.accuracy.profiles import *  # noqa: F403
from benchmarks.accuracy.tests import *  # noqa: F403
from benchmarks.accuracy.timing import *  # noqa: F403
