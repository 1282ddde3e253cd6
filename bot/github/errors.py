"""The ways in which a request fails, sorted by what the caller should do next."""

from bot.failure import Failure


class GitHubError(Failure):
    pass


class Unavailable(GitHubError):
    """No answer, or a broken one. A write may have been carried out all the same. Try again."""


class Lagging(Unavailable):
    """GitHub has not caught up with its own webhook yet."""


class Postponed(GitHubError):
    """We chose not to ask yet. Try again in `seconds`."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class RateLimited(Postponed):
    """GitHub told us to wait, which holds for every request with these credentials."""

    def __init__(self, message: str, seconds: float | None, *, secondary: bool = False) -> None:
        super().__init__(message, 60 if seconds is None else seconds)
        self.secondary = secondary
        self.stated = seconds is not None


class Refused(GitHubError):
    """Asking again will not help."""


class Forbidden(Refused):
    """These credentials may not do that."""


class NotFound(Refused):
    """Gone, or hidden from these credentials."""


class Unauthorized(GitHubError):
    """The credentials are wrong, and only their owner can mend that."""


class Suspended(GitHubError):
    pass


class Uninstalled(Refused):
    """Or so it seems: another App's key, or a wrong address, gets the same answer."""
