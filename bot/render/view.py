"""Everything that one comment is rendered from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.analysis.baseline import Source
from bot.config import Problem
from bot.model.branch_shift import BranchShift
from bot.model.report import Report


@dataclass(frozen=True, slots=True)
class Section:
    """One workflow's latest run. It is of an earlier commit if the workflow has not finished on the head."""

    report: Report
    source: Source


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    head: str
    sections: Sequence[Section]
    repository_url: str = ""
    awaiting_baseline: Sequence[str] = ()  # workflows that finished, but whose history is still being fetched
    running: Sequence[str] = ()  # workflows known to be running on the head
    problems: Sequence[Problem] = ()
    prices: Mapping[str, float] = field(default_factory=dict)  # US dollars per minute, by runner label
    asked: bool = False  # somebody asked for this comparison, so it shows the figures whatever the verdict
    ignored: Sequence[str] = ()  # workflows that ran on the head, and that the settings leave out
    from_files: bool = False  # saved jobs, which never hold annotations or artifacts
    after_merge: Sequence[BranchShift] = ()  # slowdowns of the base branch that began with this pull request's merge
    inherited_shifts: Sequence[BranchShift] = ()  # those that this pull request shows, but that came from there
    muted: bool = False  # the report no longer follows the runs
    details_url: str = ""  # of the pull request's page on the dashboard
    reply_to: int | None = None
    command_hints: bool = True  # False where slash commands do not work, such as in a job summary
