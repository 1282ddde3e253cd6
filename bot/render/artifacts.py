"""Artifacts: a line for each kind of finding, notes on those without a verdict, and tables."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby, starmap

from bot.analysis.artifacts import MIN_COPIES
from bot.analysis.cost import storage_cost
from bot.model.artifacts import ArtifactDoubt, ArtifactState
from bot.model.finding import Finding
from bot.model.result import Overview, Result
from bot.render.durations import history_sparkline
from bot.render.figures import date_and_time, dollars, size
from bot.render.provenance import name_workflow_among, offer_accept, workflow_link
from bot.render.text import code, join_with_and, join_with_dots, paragraphs, pluralise, show_first, table

Artifacts = Sequence[Finding[ArtifactState]]

NAME_LIMIT = 60
# By problem: its adjective, and what to do about it.
PROBLEMS = {
    "missing": ("missing", "check that the step which uploads it still runs, and finds its files"),
    "shrunk": ("shrunk", "check that the step which uploads it still finds all its files"),
    "oversized": ("oversized", "make it smaller, or raise its `artifacts.max_size`"),
    "grown": ("grown", "download it, and see what was added"),
    "large": ("large new", "upload less, or lower its `retention-days`"),
    "expired": ("expired", "re-run all jobs to rebuild it, or raise its `retention-days`"),
}
TOLD_AS = {"lapsed": "expired", "required": "missing"}
DOUBTS: dict[ArtifactDoubt, str] = {
    "not-always": "a few baseline runs lack it too",
    "uploader-idle": "a job that may upload it did not do its usual work",
    "renamed": "it may have been renamed",
    "run-failed": "a run did not succeed",
    "running": "a workflow is still running",
    "unlisted": "GitHub's listing may be incomplete",
    "leftover": "a failed attempt uploaded it",
    "too-few-copies": f"there are fewer than {MIN_COPIES} earlier copies from successful runs",
}
SHARED_WITH = {
    "others": "other pull requests now have the same",
    "baseline": "the baseline now has the same",
    "stacked_on": "the pull request below this one has the same",
}


def count_artifacts(findings: Artifacts) -> str:
    return join_with_dots(
        *(pluralise(len(found), f"{PROBLEMS[problem][0]} artifact") for problem, found in _by_problem(findings))
    )


def show_artifacts(findings: Artifacts, overview: Overview) -> str:
    def entry(finding: Finding[ArtifactState]) -> str:
        state = finding.evidence
        trend = history_sparkline([*state.history, state.artifact.size]) if state.problem == "grown" else ""
        return f"{_describe(state)} {trend}".strip()

    def line(problem: str, found: Artifacts) -> str:
        title = f"{PROBLEMS[problem][0].capitalize()} artifact{'s' * (len(found) > 1)}"
        by_workflow = groupby(found, lambda finding: name_workflow_among(finding, overview))
        lists = (join_with_and([*own], entry, len(found)) + (name and f" in {name}") for name, own in by_workflow)
        return join_with_dots(f"**{title}:** {'; '.join(lists)}", _storage(found))

    return paragraphs(*starmap(line, _by_problem(findings)))


def advise_on_artifacts(findings: Artifacts, overview: Overview) -> str:
    found = [PROBLEMS[problem] for problem, _ in _by_problem(findings)]
    steps = (advice if len(found) == 1 else f"if {adjective}, {advice}" for adjective, advice in found)
    return f"{'; '.join(steps)}.{offer_accept(overview)}"


def artifact_notes(overview: Overview) -> list[str]:
    """What could not be judged, what stopped being a finding without being mended, and what is stored twice."""
    states = [*overview.caveats.required_artifacts, *(one for result in overview.judged for one in result.artifacts)]
    groups = [
        *(
            (f"Not counted, since {reason}", [one for one in states if one.shared_with == whose])
            for whose, reason in SHARED_WITH.items()
        ),
        *(
            (f"Artifact not judged, since {reason}", [one for one in states if one.doubt == doubt])
            for doubt, reason in DOUBTS.items()
        ),
    ]
    twins = [state for state in states if state.identical_to]
    return [
        *(f"{title}: {join_with_and(by_urgency(found), _describe)}" for title, found in groups if found),
        f"Uploaded twice: {join_with_and(twins, _with_twin)}" if twins else "",
    ]


def show_artifact_differences(overview: Overview, most: int | None = None) -> str:
    """Every artifact that is gone, new or of another size, whether or not that is a finding."""
    found = [(one, result) for result in overview.judged for one in by_urgency(result.artifacts) if one.differs]

    def row(state: ArtifactState, result: Result) -> list[str]:
        workflow = workflow_link(result.run) if len(overview.judged) > 1 else ""
        return [code(state.artifact.name, NAME_LIMIT), workflow, *_sizes(state), _difference(state)]

    columns = ["Artifact", "Workflow", "Usually", "Size", "Difference"]
    return show_first(
        found, lambda shown: table(columns, starmap(row, shown), figures=columns[2:4]), most or len(found)
    )


def artifacts_summary(result: Result) -> str:
    absent = sum(state.absent for state in result.artifacts)
    return pluralise(len(result.artifacts), "artifact") + (f", {absent:,} absent" if absent else "")


def by_urgency(states: Sequence[ArtifactState]) -> list[ArtifactState]:
    def urgency(state: ArtifactState) -> tuple[bool, bool, bool, bool, str]:
        came_or_went = state.absent or state.new
        return not state.problem, state.problem == "lapsed", not came_or_went, not state.differs, state.artifact.name

    return sorted(states, key=urgency)


def artifacts_table(states: Sequence[ArtifactState]) -> str:
    rows = ([code(state.artifact.name, 80), *_sizes(state), _digest(state), _status(state)] for state in states)
    return table(["Artifact", "Usually", "Size", "Digest", "Status"], rows, figures=("Usually", "Size"))


def _by_problem(findings: Artifacts) -> list[tuple[str, Artifacts]]:
    grouped: dict[str, list[Finding[ArtifactState]]] = {problem: [] for problem in PROBLEMS}
    for finding in findings:
        grouped[TOLD_AS.get(finding.reason, finding.reason)].append(finding)
    return [(problem, found) for problem, found in grouped.items() if found]


def _describe(state: ArtifactState) -> str:
    """Its name, and how it is now beside what is expected."""
    facts = ["" if state.problem else "absent"] if state.absent else [size(state.artifact.size)]
    if state.problem == "oversized":
        facts.append(f"at most {size(state.limit or 0)} allowed")
    elif state.usual_size is None:
        facts.append("required by the settings" if state.absent else "")
    elif state.doubt == "not-always":
        facts.append(f"but in {len(state.history)} of {state.out_of} runs")
    elif state.problem not in ("expired", "lapsed"):
        facts.append(f"usually {size(state.usual_size)}")
    return f"{code(state.artifact.name, NAME_LIMIT)} ({', '.join(filter(None, facts))})"


def _storage(findings: Artifacts) -> str:
    """What the added bytes cost until they expire."""
    added = [
        (one.evidence.artifact.size - (one.evidence.usual_size or 0), retention)
        for one in findings
        if one.reason in ("grown", "large") and one.run and (retention := one.evidence.artifact.retention(one.run))
    ]
    if not added:
        return ""
    days = {max(1, round(retention / timedelta(days=1))) for _, retention in added}
    kept = f"for {pluralise(days.pop(), 'day')}" if len(days) == 1 else "until it expires"
    cost = dollars(sum(starmap(storage_cost, added)))
    return f"keeping {size(sum(octets for octets, _ in added))} more {kept} costs {cost} a run at list price"


def _with_twin(state: ArtifactState) -> str:
    return f"{_describe(state)} is identical to {code(state.identical_to or '', NAME_LIMIT)}"


def _sizes(state: ArtifactState) -> list[str]:
    """The usual one, and this run's."""
    return [
        "" if state.usual_size is None else size(state.usual_size),
        "" if state.absent else size(state.artifact.size),
    ]


def _difference(state: ArtifactState) -> str:
    if state.absent or state.new:
        return "gone" if state.absent else "new"
    gained = state.artifact.size - (state.usual_size or 0)
    return f"{size(abs(gained))} {'larger' if gained > 0 else 'smaller'}"


def _digest(state: ArtifactState) -> str:
    if state.absent or not state.artifact.digest:
        return ""
    return join_with_dots(code(state.artifact.digest[: len("sha256:") + 12]), state.digest or "")


def _status(state: ArtifactState) -> str:
    expires = None if state.absent else state.artifact.expires
    if state.problem in ("expired", "lapsed"):
        status = f"expired {date_and_time(expires)}" if expires else "expired"
    elif state.problem:
        status = PROBLEMS[state.problem][0]
    elif state.absent:
        status = f"absent, but in {len(state.history)} of {pluralise(state.out_of, 'run')}"
    else:
        status = join_with_dots("new" if state.new else "", f"expires {date_and_time(expires)}" if expires else "")
    return join_with_dots(
        status,
        "deleted" if state.artifact.deleted and not state.absent else "",
        "as in other runs" if state.excused else "",
        "not judged" if state.doubt else "",
        "the baseline's copy has expired" if state.baseline_expired else "",
    )
