"""What a job said about itself."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    message: str
    level: str = "failure"  # or "warning", "notice"
    title: str = ""
    path: str | None = None  # a file of the repository, if it is about one
    line: int | None = None
    # Kept with a stored run, so that no comparison has to work it out again. It starts with its version.
    fingerprint: str = field(default="", compare=False, repr=False)
