"""A repository's settings file, `.github/ci-compare.yml`. Nothing here does I/O."""

from bot.config.document import MAX_BYTES
from bot.config.layers import Problem, load
from bot.config.model import Config

__all__ = ["MAX_BYTES", "Config", "Problem", "load"]
