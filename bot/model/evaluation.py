"""What the bot concluded about a pull request's head, and why it spoke or was silent.

Evaluations are stored, so a new field needs a default.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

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

# "unjudged" is no clean bill of health: the reason says what was lacking.
JobOutcome = Literal["slower", "accepted", "added", "above", "usual", "faster", "unjudged"]

SILENCE_SENTENCES: dict[Silence, str] = {
    "clear": "The bot is silent because it found nothing that opens a comment.",
    "pending": "The bot is silent because it has no result for the latest commit yet.",
    "no-baseline": "The bot is silent because there are too few earlier runs to compare with.",
    "muted": "The bot is silent because somebody muted it on this pull request.",
    "draft": "The bot is silent because this is a draft, and the settings say `drafts: false`.",
    "never": "The bot is silent because the settings say `comment: never`.",
    "ignored": "The bot is silent because the settings ignore every workflow that ran.",
    "closed": "The bot is silent because the pull request is closed.",
    "deleted": "The bot is silent because its report was deleted, and only a new run or push brings it back.",
    "refused": "The bot is silent because GitHub refused its comment, as it does on a locked conversation.",
    "not-recorded": "The bot is silent, and kept no reason. It records one with the next run or push.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class JobVerdict:
    name: str
    labels: Sequence[str]
    url: str
    conclusion: str
    seconds: float
    verdict: JobOutcome
    reason: str
    usual_seconds: float | None = None
    usual_range: tuple[float, float] | None = None
    threshold_seconds: float | None = None  # the duration from which the job alone is a finding
    step: str | None = None  # the step that accounts for most of its change
    step_change_seconds: float | None = None  # for jobs that moved together, their mean


@dataclass(frozen=True, slots=True, kw_only=True)
class ErrorVerdict:
    message: str
    origin: str
    jobs: int
    accepted: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class ArtifactVerdict:
    name: str
    size: int | None  # None for one that is missing
    usual_size: int | None
    digest: str | None
    expires: datetime | None
    problem: str | None
    accepted: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkflowEvaluation:
    workflow: str
    workflow_id: int
    run_id: int
    attempt: int
    url: str
    conclusion: str
    incomplete: Sequence[str]  # what could not be read in full
    baseline: str  # the branch whose runs it was compared with
    baseline_runs: int
    other_pull_runs: int
    jobs: Sequence[JobVerdict]
    errors: Sequence[ErrorVerdict]
    artifacts: Sequence[ArtifactVerdict]


@dataclass(frozen=True, slots=True, kw_only=True)
class Evaluation:
    pull: int
    head: str
    evaluated: datetime
    state: str  # as in the comment's marker; empty if only the first release has seen the pull request
    silent_because: Silence | None  # None where there is a report
    summary: str = ""  # the open findings in a few words
    muted: bool = False
    workflows: Sequence[WorkflowEvaluation] = ()  # those that finished on the head

    @property
    def explanation(self) -> str:
        """In one sentence, why the bot spoke or was silent."""
        if self.silent_because:
            return SILENCE_SENTENCES[self.silent_because]
        if self.muted:
            return "The bot has a report here, which is muted and may be out of date."
        if self.summary:
            return f"The bot commented because of what it found ({self.summary})."
        if not self.state:
            return "The bot has a report here. It records the details with the next run or push."
        return "The bot has a report here, which shows no open findings on the latest commit."
