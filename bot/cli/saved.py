"""Compares jobs that were saved with `gh api …/jobs` or `gh run view --json jobs`. It needs no network or token."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator
from pydantic.alias_generators import to_snake

from bot.analysis.comparison import compare
from bot.analysis.overview import to_result, with_findings
from bot.cli.address import quoted
from bot.failure import Failure
from bot.github.client import parse
from bot.github.jobs import MAX_JOBS, ListedJob, of_attempt
from bot.model.finding import Source
from bot.model.json_text import replace_unstorable_characters
from bot.model.result import Overview
from bot.model.run import Run
from bot.render.text import plain

MAX_MEGABYTES = 100

_ZERO_TIME = "0001-01-01T00:00:00Z"  # gh's spelling of null
_RUN_URL = re.compile(r".*/actions/runs/(?P<id>[0-9]{1,18})(?=/job)")
_BETWEEN_DOCUMENTS = re.compile(r"\s*")
_OTHER_REPLIES = {
    "annotation_level": "annotations",
    "artifacts": "artifacts",
    "check_runs": "check runs",
    "workflow_runs": "a list of runs",
    "jobs_url": "a run's summary",
}


def compare_files(file: Path, baseline_files: Sequence[Path]) -> Overview:
    files = [found for path in baseline_files for found in (sorted(path.glob("*.json")) if path.is_dir() else [path])]
    run, *given = _comparable([_read(one) for one in (file, *files)])
    for path, past in zip(files, given, strict=True):
        if "jobs" in past.incomplete and _identity(past) != _identity(run):
            raise Failure(f"{quoted(str(path))} holds only part of a run; save it with --paginate once it has finished")
    # A glob may well take in the run itself, or two attempts of one run.
    latest = {_identity(past): past for past in sorted(given, key=lambda past: past.attempt)}
    baseline = [past for identity, past in latest.items() if identity != _identity(run)]
    branches = {past.branch for past in baseline}
    source = Source("branch", branches.pop()) if len(branches) == 1 and all(branches) else Source("files", "")
    results = [to_result(compare(run, baseline), source)]
    return with_findings(Overview(head=run.sha, results=results, asked=True, from_files=True), {}, now=None)


def _read(file: Path) -> Run:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_MEGABYTES * 2**20 + 1)
        if len(content) > MAX_MEGABYTES * 2**20:
            raise Failure(f"is larger than {MAX_MEGABYTES} MB")
        run = _parse_run(content)
    except OSError as error:
        raise Failure(f"{quoted(str(file))} cannot be read: {error.strerror}") from None
    except Failure as failure:
        raise Failure(f"{quoted(str(file))} {plain(str(failure))}") from None
    return replace(run, workflow=run.workflow or file.name)


def _identity(run: Run) -> object:
    return run.id or run.started


def _comparable(runs: list[Run]) -> list[Run]:
    """Jobs are matched by name and runner labels, but `gh run view` leaves out the labels."""
    if all(any(job.labels for job in run.jobs) for run in runs):
        return runs
    return [replace(run, jobs=[replace(job, labels=()) for job in run.jobs]) for run in runs]


class _About(BaseModel):
    """What REST says about the run in every job, and gh once, if it was asked to."""

    workflow: str | None = Field(None, validation_alias=AliasChoices("workflow_name", "workflowName"))
    sha: str | None = Field(None, validation_alias=AliasChoices("head_sha", "headSha"))
    branch: str | None = Field(None, validation_alias=AliasChoices("head_branch", "headBranch"))


class _SavedJob(ListedJob, _About):
    run_id: int = 0

    @model_validator(mode="before")
    @classmethod
    def _from_gh(cls, job: Any) -> Any:
        if not (isinstance(job, dict) and "databaseId" in job):
            return job
        run = _RUN_URL.match(str(job.get("url")))
        return _respelled(job) | dict(id=job["databaseId"], html_url=job.get("url"), run_id=run["id"] if run else 0)


class _Page(_About):
    total_count: int = 0
    jobs: list[_SavedJob]


def _parse_run(content: bytes) -> Run:
    """The latest attempt in `content`. A failure's message continues a sentence that starts with the file's name."""
    try:
        text = content.decode(json.detect_encoding(content))
        pages = [_page(part) for part in _parts(replace_unstorable_characters(text.encode()).decode())]
    except ValidationError as error:
        fault = error.errors()[0]
        raise Failure(f"is not what GitHub lists, at {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise Failure(f"is not JSON: {error}") from None
    listed = list({job.id: job for page in pages for job in page.jobs}.values())
    if not listed:
        raise Failure("holds no jobs")
    if len({job.run_id for job in listed}) > 1:
        raise Failure("holds the jobs of several runs; save each run to a file of its own")
    return _run(listed, max(pages, key=lambda page: page.total_count))


def _parts(text: str) -> Iterator[object]:
    """Pages or single jobs: `--paginate` strings documents together, and `--slurp` or `--jq` makes arrays."""
    decoder, position, end = json.JSONDecoder(), 0, len(text.rstrip())
    while position < end and (gap := _BETWEEN_DOCUMENTS.match(text, position)):
        document, position = decoder.raw_decode(text, gap.end())
        yield from document if isinstance(document, list) else [document]


def _page(part: object) -> _Page:
    fields = part if isinstance(part, dict) else {}
    if "jobs" in fields:
        return parse(_Page, fields)
    if other := next((name for key, name in _OTHER_REPLIES.items() if key in fields), None):
        raise Failure(f"holds {other}, not a run's jobs")
    if "message" in fields:
        raise Failure(f"holds an error from GitHub, not a run's jobs: {str(fields['message'])[:200]}")
    if not fields.keys() & {"steps", "run_id", "completed_at", "completedAt"}:
        raise Failure("is not the output of `gh api …/jobs` or `gh run view --json jobs`")
    return parse(_Page, {"jobs": [fields]})


def _respelled(fields: dict[str, Any]) -> dict[str, Any]:
    spelled = {to_snake(key): None if value == _ZERO_TIME else value for key, value in fields.items()}
    if isinstance(steps := spelled.get("steps"), list):
        spelled["steps"] = [_respelled(step) if isinstance(step, dict) else step for step in steps]
    return spelled


def _run(listed: Sequence[_SavedJob], page: _Page) -> Run:
    attempt = max(job.run_attempt for job in listed)
    latest = of_attempt(listed, attempt)
    if len(latest) > MAX_JOBS:
        raise Failure(f"holds more than {MAX_JOBS:,} jobs")
    jobs = [job.job() for job in latest if job.status == "completed"]
    times = [time for job in listed for time in (job.created_at, job.started_at) if time]
    if not (jobs and times):
        raise Failure("holds no job that has finished")
    first = listed[0]
    url = _RUN_URL.match(first.html_url or "")
    # Without annotations a timeout looks like a cancellation, so neither may discard the run.
    failed = any(job.conclusion in ("failure", "timed_out", "cancelled") for job in jobs)
    partial = len(listed) < page.total_count or len(jobs) < len(latest)
    return Run(
        id=first.run_id,
        attempt=attempt,
        url=url[0] if url else "",
        workflow=first.workflow or page.workflow or "",
        sha=first.sha or page.sha or "",
        branch=first.branch or page.branch or "",
        conclusion="failure" if failed else "success",
        started=min(times).astimezone(UTC),
        finished=max((job.finished for job in jobs if job.finished), default=None),
        jobs=jobs,
        incomplete=[*(["jobs"] if partial else []), "annotations", "artifacts"],
    )
