"""The stored result of one workflow on one commit, and a pull request's results as they are read together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.model.artifacts import ArtifactState
from bot.model.branch_shift import AnyChange, BranchShift
from bot.model.finding import AnyFinding, Source
from bot.model.report import Verdicts
from bot.model.run import RunSummary

# Raise it when the same runs would get other verdicts. Each result is then computed again before it is next published.
RESULT_VERSION = 2

State = Literal["findings", "clear", "pending", "no-baseline"]

# Why a pull request has no comment.
Silence = Literal[
    "clear",
    "pending",
    "no-baseline",
    "muted",
    "draft",
    "never",
    "ignored",
    "closed",
    "deleted",
    "refused",
    "not-recorded",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Verdicts):
    """It is stored with all the records that it holds, so a new field in any of them needs a default."""

    version: int
    source: Source
    baseline: Sequence[RunSummary]  # oldest first
    others: Sequence[RunSummary]
    rests_on: Sequence[int] = ()  # the ids of all runs behind its verdicts. Any other run may revise them
    inherited_shifts: Sequence[BranchShift] = ()  # slowdowns of the base branch that the run shows too


@dataclass(frozen=True, slots=True)
class Problem:
    """A mistake in a settings file. All three are plain text, and the key is whatever the file's author typed."""

    file: str
    key: str  # dotted; empty if the whole file is at fault
    advice: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Caveats:
    """What a commit's results leave out. It is stored with its pull request."""

    awaiting_baseline: Sequence[str] = ()  # workflows that finished, but whose history is still being fetched
    running: Sequence[str] = ()  # workflows known to be running on the head
    ignored: Sequence[str] = ()  # workflows that ran on the head, and that the settings leave out
    problems: Sequence[Problem] = ()
    required_artifacts: Sequence[ArtifactState] = ()  # the settings' patterns that no run on the head has met


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    """What a feature tells a merged pull request, in Markdown. It is stored, so a new field needs a default."""

    headline: str
    body: str
    counts_as: str = ""  # the marker's key, for as long as it is an open finding
    counted: Sequence[str] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    """All that the comment, the marker, the API, the dashboard and the terminal say about a commit."""

    head: str
    results: Sequence[Result]  # each workflow's latest: of an earlier commit if it has not finished on the head
    findings: Sequence[AnyFinding] = ()  # those of the head, over all workflows
    caveats: Caveats = Caveats()
    after_merge: Sequence[AnyChange] = ()  # changes of the base branch that this pull request's merge was blamed for
    notices: Sequence[Notice] = ()  # the open ones first
    muted: bool = False
    muted_by: str = ""
    repository_url: str = ""
    prices: Mapping[str, float] = field(default_factory=dict)  # US dollars per minute, by runner label

    # Where it is shown:
    asked: bool = False  # somebody asked for this comparison, so it shows the figures whatever the verdict
    reply_to: int | None = None
    from_files: bool = False  # saved jobs, which never hold annotations or artifacts
    details_url: str = ""  # of the pull request's page on the dashboard
    command_hints: bool = True  # False where slash commands do not work, such as in a job summary

    def with_problems(self, problems: Sequence[Problem]) -> "Overview":
        return replace(self, caveats=replace(self.caveats, problems=problems))

    @property
    def tells_of_merge(self) -> bool:
        return bool(self.after_merge or self.notices)

    @property
    def on_head(self) -> list[Result]:
        return [result for result in self.results if result.run.sha == self.head]

    @property
    def judged(self) -> list[Result]:
        """The results that say something about the head."""
        return [result for result in self.on_head if result.run.has_result]

    @property
    def open_findings(self) -> list[AnyFinding]:
        return [finding for finding in self.findings if finding.is_open]
