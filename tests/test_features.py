"""What a module brings is wired into the server."""

import importlib
import pkgutil

import bot
from bot.app import FEATURES
from bot.tasks.feature import Feature


def test_no_modules_feature_is_left_out():
    names = (found.name for found in pkgutil.walk_packages(bot.__path__, "bot."))
    modules = (importlib.import_module(name) for name in names if ".migrations." not in name)
    features = [one for module in modules if isinstance(one := getattr(module, "feature", None), Feature)]
    for part in vars(FEATURES):
        brought = [entry for feature in features for entry in getattr(feature, part)]
        assert brought and [entry for entry in brought if entry not in getattr(FEATURES, part)] == []
