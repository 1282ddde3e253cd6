"""Artifacts: a line for each kind of finding, and a table of them all."""

from collections.abc import Sequence
from itertools import starmap

from bot.model.finding import Finding
from bot.model.report import ArtifactState
from bot.model.result import Overview, Result
from bot.render.durations import history_sparkline
from bot.render.figures import date_and_time, size
from bot.render.provenance import offer_accept
from bot.render.text import code, join_with_and, join_with_dots, paragraphs, pluralise, table

Artifacts = Sequence[Finding[ArtifactState]]

# By problem: its adjective, and what to do about it.
PROBLEMS = {
    "missing": ("missing", "check that the step which uploads it still runs, and finds its files"),
    "grown": ("grown", "download it, and see what was added"),
    "expired": ("expired", "re-run all jobs to rebuild it, or raise its `retention-days`"),
}


def count_artifacts(findings: Artifacts) -> str:
    return join_with_dots(
        *(pluralise(len(states), f"{PROBLEMS[problem][0]} artifact") for problem, states in _by_problem(findings))
    )


def show_artifacts(findings: Artifacts, _overview: Overview) -> str:
    def line(problem: str, states: Sequence[ArtifactState]) -> str:
        title = f"{PROBLEMS[problem][0].capitalize()} artifact{'s' * (len(states) > 1)}"
        return f"**{title}:** {join_with_and(states, _finding, len(states))}"

    return paragraphs(*starmap(line, _by_problem(findings)))


def advise_on_artifacts(findings: Artifacts, overview: Overview) -> str:
    found = [PROBLEMS[problem] for problem, _ in _by_problem(findings)]
    steps = (advice if len(found) == 1 else f"if {adjective}, {advice}" for adjective, advice in found)
    return f"{'; '.join(steps)}.{offer_accept(overview)}"


def _by_problem(findings: Artifacts) -> list[tuple[str, list[ArtifactState]]]:
    grouped: dict[str, list[ArtifactState]] = {problem: [] for problem in PROBLEMS}
    for finding in findings:
        grouped["expired" if finding.reason == "lapsed" else finding.reason].append(finding.evidence)
    return [(problem, states) for problem, states in grouped.items() if states]


def artifacts_summary(result: Result) -> str:
    return pluralise(len(result.artifacts), "artifact")


def by_urgency(states: Sequence[ArtifactState]) -> list[ArtifactState]:
    return sorted(states, key=lambda state: (not state.problem, state.problem == "lapsed", state.artifact.name))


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
    )
