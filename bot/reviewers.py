"""The features that add evidence to a result, in order. Apart from `app`, so that the terminal loads no server."""

from bot.services.comparisons import Reviewer

REVIEWERS: list[Reviewer] = []
