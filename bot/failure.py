"""The kind of error that the terminal shows as a plain message, with exit status 2."""


class Failure(Exception):
    """Its message names the cause in a user's terms, and holds no secret."""
