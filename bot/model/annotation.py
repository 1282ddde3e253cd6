"""What a job said about itself."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    message: str
    level: str = "failure"  # or "warning", "notice"
    title: str = ""
    path: str | None = None  # a file of the repository, if it is about one
    line: int | None = None
