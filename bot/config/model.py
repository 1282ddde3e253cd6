"""The settings, their defaults and their limits. The descriptions reach editors through the JSON Schema."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bot.model.options import MIN_BASELINE_RUNS, Options, Sensitivity, matches_any
from bot.model.run import RunSummary

Key = tuple[str, ...]

_DEFAULT = Options()

_UNITS = {None: 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])(?:i?b)?|b|bytes?)", re.IGNORECASE)


def _lower(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _off_is_never(value: object) -> object:
    return "never" if value in ("off", "no", "false") else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _bytes(size: str) -> int:
    """A KB is 1,024 bytes, as on GitHub's pages. A bare number is refused, since it may mean bytes or megabytes."""
    if not (match := _SIZE.fullmatch(size)):
        raise ValueError("Give a size with its unit, such as 500 KB, 1.5 MB or 2 GB.")
    return round(float(match[1]) * _UNITS[match[2] and match[2].lower()])


def _check_size(size: object) -> object:
    _bytes(size if isinstance(size, str) else "")
    return size


When = Annotated[
    Literal["findings", "failures", "always", "never"], BeforeValidator(_off_is_never), BeforeValidator(_lower)
]
AlertKind = Literal["broken", "slower", "incident", "digest"]
Patterns = Annotated[tuple[str, ...], BeforeValidator(_as_list, json_schema_input_type=list[str | float] | str | float)]


class SettingsGroup(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Ignore(SettingsGroup):
    """What to leave out of comparisons, as glob patterns."""

    workflows: Patterns = ()
    """Matched against the workflow's name, its path and its file name."""
    jobs: Patterns = ()
    """Matched against the job's whole name, matrix values included."""
    errors: Patterns = ()
    """Matched against the error's message."""
    artifacts: Patterns = ()
    """Matched against the artifact's name."""


class Artifacts(SettingsGroup):
    """Rules for artifacts that need no history."""

    required: Patterns = ()
    """Each pattern must match an artifact of one of a commit's runs."""
    max_size: Mapping[str, Annotated[str, BeforeValidator(_check_size)]] = {}
    """The largest allowed size, such as 1 MB, by a pattern for the artifact's name."""


class Thresholds(SettingsGroup):
    """How large a slowdown must be to count."""

    job_seconds: float = Field(_DEFAULT.min_job_seconds, ge=0)
    """A job that gained fewer seconds than this is no finding."""
    group_percent: float = Field(_DEFAULT.min_group_percent, ge=0)
    """A group of jobs that gained a smaller percentage than this is no finding."""
    added_minutes: float = Field(_DEFAULT.min_added_minutes, ge=0)
    """New jobs that add fewer minutes of runner time than this, and under a third of it to the wait, are no finding."""
    always_factor: float | None = Field(_DEFAULT.always_factor, gt=1)
    """A job that takes this multiple of its usual time is slower, however much it usually varies."""


class Baseline(SettingsGroup):
    """Which earlier runs say what is usual."""

    runs: int = Field(_DEFAULT.baseline_runs, ge=MIN_BASELINE_RUNS, le=100)
    """How many of the newest runs to learn from."""
    days: int = Field(365, ge=1, le=3650)
    """Runs older than this are not used."""


class Budget(SettingsGroup):
    """What a pull request's slowdowns and new jobs may add to each push."""

    runner_minutes: float = Field(30, ge=0, le=1_000_000)
    """Summed over all jobs."""
    wait_minutes: float = Field(10, ge=0, le=1_000_000)
    """Until the last workflow has finished."""


class Alerts(SettingsGroup):
    """Messages to a chat channel or a webhook."""

    channel: str | None = None
    """The name of a channel that the server's operator has set up for this account."""
    about: Annotated[
        tuple[AlertKind, ...], BeforeValidator(_as_list, json_schema_input_type=list[AlertKind] | AlertKind)
    ] = get_args(AlertKind)
    """A broken base branch, a slower one, an incident, and the weekly digest."""


class Config(SettingsGroup):
    """The settings in force for a repository."""

    comment: When = "findings"
    """When to comment: for findings, for failures too, always (even with no baseline) or never."""
    drafts: bool = True
    """If false, a pull request gets no comment until it is ready for review."""
    sensitivity: Annotated[Sensitivity, BeforeValidator(_lower)] = _DEFAULT.sensitivity
    """Quiet raises fewer false alarms; eager misses fewer slowdowns."""
    logs: bool = True
    """If false, this repository's job logs and test reports are never downloaded."""
    after_merge: bool = True
    """If false, a merged pull request is not told that its base branch became slower or red, or lost an artifact."""
    test_reports: Patterns = (
        "*junit*",
        "*test?result*",
        "*testresult*",
        "*test?report*",
        "*surefire*",
        "*ctrf*",
        "*.trx",
    )
    """The artifacts to read as test reports, as glob patterns in any letter case. An empty list reads none."""
    status: Annotated[
        Literal["never", "inform", "enforce"], BeforeValidator(_off_is_never), BeforeValidator(_lower)
    ] = "never"
    """The commit status: none, one that always passes, or one that fails over the budget."""
    budget: Budget = Budget()
    artifacts: Artifacts = Artifacts()
    alerts: Alerts = Alerts()
    ignore: Ignore = Ignore()
    thresholds: Thresholds = Thresholds()
    baseline: Baseline = Baseline()
    prices: Mapping[str, Annotated[float, Field(ge=0)]] = {}
    """US dollars per minute, by runner label. They turn extra minutes into an estimated cost."""

    @property
    def options(self) -> Options:
        return Options(
            sensitivity=self.sensitivity,
            min_job_seconds=self.thresholds.job_seconds,
            min_group_percent=self.thresholds.group_percent,
            min_added_minutes=self.thresholds.added_minutes,
            always_factor=self.thresholds.always_factor,
            baseline_runs=self.baseline.runs,
            ignore_jobs=self.ignore.jobs,
            ignore_errors=self.ignore.errors,
            ignore_artifacts=self.ignore.artifacts,
            max_artifact_sizes=tuple((pattern, _bytes(size)) for pattern, size in self.artifacts.max_size.items()),
        )

    def ignores(self, run: RunSummary) -> bool:
        return any(matches_any(name, self.ignore.workflows) for name in workflow_names(run))


def workflow_names(run: RunSummary) -> tuple[str, ...]:
    return run.workflow, run.workflow_path, run.workflow_path.rpartition("/")[2]


def _keys_of(group: SettingsGroup, section: Key = ()) -> dict[Key, object]:
    """Every key and section, with its default."""
    keys: dict[Key, object] = {(*section, name): default for name, default in group}
    for key, default in list(keys.items()):
        if isinstance(default, SettingsGroup):
            keys |= _keys_of(default, key)
    return keys


LOCKABLE = [".".join(key) for key in _keys_of(Config())]
if TYPE_CHECKING:
    Lockable = str
else:
    Lockable = Literal[*LOCKABLE]


class FileModel(Config):
    """The settings in .github/ci-compare.yml."""

    model_config = ConfigDict(title="ci-compare")

    extend_ignore: Ignore = Ignore()
    """Patterns to add to the organisation's ignore lists, which the key ignore would replace."""
    locked: Annotated[
        tuple[Lockable, ...], BeforeValidator(_as_list, json_schema_input_type=list[Lockable] | Lockable)
    ] = ()
    """In the organisation's file: the keys and sections that its repositories cannot change."""


KEYS = _keys_of(FileModel())
LISTS = {key for key, default in KEYS.items() if isinstance(default, tuple)}
NAMED_BY_USER = {key for key, default in KEYS.items() if isinstance(default, dict)}  # sections such as `prices`
