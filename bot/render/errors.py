"""Repeated errors: what was said, how often and where."""

from collections.abc import Sequence
from urllib.parse import quote

from bot.analysis.failures.errors import REPEATED_PUSHES
from bot.model.failures import Error
from bot.model.run import Job
from bot.render.failures import describe_axis, failed_job_link
from bot.render.text import code, join_with_and, join_with_dots, link, paragraphs, plain

MESSAGE_LIMIT = 200
KINDS = {"new": "New error", "inherited": "Inherited error", "unknown": "Repeated error"}


def error_list(errors: Sequence[Error], *, repository_url: str, sha: str) -> str:
    return paragraphs(*(_entry(error, _place(error, repository_url, sha)) for error in errors))


def _entry(error: Error, place: str) -> str:
    def job(occurrence: tuple[Job, int]) -> str:
        return failed_job_link(occurrence[0]) + (f" ({occurrence[1]})" if error.count > len(error.jobs) > 1 else "")

    facts = join_with_dots(
        f"**{KINDS[error.origin]}**{_extent(error)} {join_with_and(error.jobs, job)}",
        f"on {error.pushes} pushes in a row" if error.pushes >= REPEATED_PUSHES else "",
        "no baseline to tell if it is new" if error.origin == "unknown" else "",
        f"accepted by {code(error.accepted_by)}" if error.accepted_by else "",
    )
    return f"{facts}<br>{join_with_dots(code(error.message, MESSAGE_LIMIT), place)}"


def _extent(error: Error) -> str:
    at_least, jobs = "at least " if error.at_least else "", len(error.jobs)
    if error.count > jobs:
        return f", {at_least}{error.count:,} times in" + (
            f" {jobs:,} jobs{describe_axis(error.values)}:" if jobs > 1 else ""
        )
    return f" in {at_least}{jobs:,} jobs{describe_axis(error.values)}:" if jobs > 1 else " in"


def _place(error: Error, repository_url: str, sha: str) -> str:
    if not error.path:
        return ""
    path = plain(error.path).replace("\\", "/").removeprefix("./")
    label = code(f"{path}:{error.line}" if error.line else path, 60)
    # With `..`, a link could lead to any repository on the host.
    if not repository_url or {"", ".", ".."} & set(path.split("/")):
        return label
    return link(label, f"{repository_url}/blob/{sha}/{quote(path)}" + (f"#L{error.line}" if error.line else ""))
