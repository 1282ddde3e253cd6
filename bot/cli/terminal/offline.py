"""Compares saved files. Nothing here needs a network or a token."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.analysis.comparison import compare
from bot.analysis.overview import to_result, with_findings
from bot.cli.terminal.address import quoted
from bot.cli.terminal.saved import read_run
from bot.failure import Failure
from bot.model.finding import Source
from bot.model.result import Overview
from bot.model.run import Run
from bot.render.text import plain

MAX_MEGABYTES = 100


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
        run = read_run(content)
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
