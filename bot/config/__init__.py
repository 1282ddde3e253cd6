"""A repository's settings file, `.github/ci-compare.yml`. Nothing here does I/O."""

from bot.config.document import MAX_BYTES
from bot.config.layers import Setting, SettingsFile, SettingsInForce, combine, parse
from bot.config.model import Config, workflow_names
from bot.model.result import Problem

__all__ = [
    "MAX_BYTES",
    "Config",
    "Problem",
    "Setting",
    "SettingsFile",
    "SettingsInForce",
    "combine",
    "parse",
    "workflow_names",
]
