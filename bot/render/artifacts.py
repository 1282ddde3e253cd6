"""Artifacts: a line for each kind of finding, and a table of them all."""

from collections.abc import Sequence

from bot.model.report import ArtifactState, Report
from bot.render.durations import history_sparkline
from bot.render.figures import date_and_time, size
from bot.render.text import code, join_with_and, join_with_dots, paragraphs, pluralise, table

TITLES = {"expired": "Expired", "missing": "Missing", "grown": "Grown"}


def artifact_findings(report: Report, most: int) -> str:
    def line(problem: str, title: str) -> str:
        states = [state for state in report.flagged_artifacts if state.problem == problem]
        noun = "artifact" if len(states) == 1 else "artifacts"
        return f"**{title} {noun}:** {join_with_and(states, _finding, most)}" if states else ""

    return paragraphs(*(line(problem, title) for problem, title in TITLES.items()))


def artifacts_summary(report: Report) -> str:
    lapsed = sum(state.problem == "lapsed" for state in report.artifacts)
    return pluralise(len(report.artifacts), "artifact") + (f", {lapsed} expired since the run" if lapsed else "")


def by_urgency(states: Sequence[ArtifactState]) -> list[ArtifactState]:
    return sorted(states, key=lambda state: (state.problem not in TITLES, not state.problem, state.artifact.name))


def artifacts_table(states: Sequence[ArtifactState]) -> str:
    rows = (
        [
            code(state.artifact.name, 80),
            "" if state.usual_size is None else size(state.usual_size),
            "" if state.problem == "missing" else size(state.artifact.size),
            _digest(state),
            _status(state),
        ]
        for state in states
    )
    return table(["Artifact", "Usually", "Size", "Digest", "Status"], rows, figures=("Usually", "Size"))


def _finding(state: ArtifactState) -> str:
    name, now, usually = code(state.artifact.name, 60), size(state.artifact.size), size(state.usual_size or 0)
    if state.problem == "missing":
        return f"{name} (usually {usually})"
    if state.problem == "grown":
        return f"{name} ({now}, usually {usually}) {history_sparkline([*state.history, state.artifact.size])}"
    return f"{name} ({now})"


def _digest(state: ArtifactState) -> str:
    if state.problem == "missing" or not state.artifact.digest:
        return ""
    return join_with_dots(code(state.artifact.digest[: len("sha256:") + 12]), state.digest or "")


def _status(state: ArtifactState) -> str:
    expires = state.artifact.expires
    if state.problem in ("expired", "lapsed"):
        status = f"expired {date_and_time(expires)}" if expires else "expired"
    else:
        status = state.problem or (f"expires {date_and_time(expires)}" if expires else "")
    return join_with_dots(
        status,
        "the baseline's copy has expired" if state.baseline_expired else "",
        f"accepted by {code(state.accepted_by)}" if state.accepted_by else "",
    )
