"""The features that add evidence to a result, in order. Apart from `app`, so that the terminal loads no server."""

from bot.log_profiles.review import explain_slowdowns
from bot.services.comparisons import Reviewer
from bot.test_reports.review import review_tests

REVIEWERS: list[Reviewer] = [explain_slowdowns, review_tests]
