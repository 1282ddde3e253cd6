"""What a REF stands for. The bot reads no code, so it knows branches, tags and commits only by their runs."""

import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from bot.analysis.baseline import PULL_EVENTS, History, Pool, Source, pushes
from bot.commands import WORDS
from bot.config import Config
from bot.failure import Failure
from bot.github import pulls
from bot.github import runs as api
from bot.github.accounts import Repository
from bot.github.errors import NotFound
from bot.github.pools import BACKFILL_RUNS
from bot.github.runs import Header
from bot.model.run import Run
from bot.services.comparisons import own_runs
from bot.services.run_repository import Archive, is_doubtful
from bot.store import runs

LONGEST_REF = 300
LISTED_RUNS = 100
SCANNED_RUNS = 300

_SHA = re.compile(r"[0-9a-fA-F]{7,40}")
_PULL = re.compile(r"#(?P<pull>[0-9]{1,9})")
_PAGE = re.compile(
    r"/(actions/runs/(?P<run>[0-9]{1,18})|pull/(?P<pull>[0-9]{1,9})|commit/(?P<name>\w+)|tree/(?P<branch>[^?#]+))"
    r"([/?#].*)?"
)

Histories = dict[int, History]  # by the id of the run under review


class BadRef(Failure):
    def __init__(self, ref: str, reason: str, suggestion: str = "") -> None:
        super().__init__(f"{ref!r} {reason}" + (f"; did you mean {suggestion!r}?" if suggestion else ""))
        self.ref, self.reason, self.suggestion = ref, reason, suggestion


async def histories_at(
    archive: Archive, repository: Repository, ref: str, reviewed: Sequence[Run], config: Config
) -> Histories:
    if len(ref) > LONGEST_REF:
        raise BadRef(ref, "is too long to be a branch, tag, commit or run")
    named = _parts(ref, repository)
    try:
        if run := named.get("run"):
            return await _at_run(archive, ref, int(run), reviewed)
        if pull := named.get("pull"):
            return await _at_pull(archive, ref, int(pull), reviewed)
    except NotFound:
        raise BadRef(ref, "does not exist in this repository") from None
    name = unquote(named["branch"]).rstrip("/") if named.get("branch") else named["name"]
    if not name.isprintable():
        raise BadRef(ref, "holds characters that no branch or tag can")
    if (histories := await _at_branch(archive, name, reviewed, config)) is not None:
        return histories
    if _SHA.fullmatch(name) and (found := await _at_commit(archive, name.lower())):
        return await _against(archive, Source("commit", found[0].run.sha), found, reviewed)
    raise BadRef(
        name, "is not a branch, tag or commit that has finished runs", await _nearest(archive, repository, name)
    )


def _parts(ref: str, repository: Repository) -> dict[str, str]:
    if "://" not in ref:
        return pull.groupdict() if (pull := _PULL.fullmatch(ref)) else {"name": ref}
    home = repository.html_url
    if not (ref.lower().startswith(home.lower()) and (page := _PAGE.fullmatch(ref[len(home) :]))):
        raise BadRef(ref, "is not the address of a run, pull request, commit or branch of this repository")
    return page.groupdict()


async def runs_at_head(archive: Archive, pull: pulls.Pull) -> list[Header]:
    """What GitHub lists for a pull request's head. Those that have finished are stored on the way."""
    own = [
        replace(header, run=replace(header.run, target=pull.target))
        async for header in api.listing(archive.repo, sha=pull.sha, limit=SCANNED_RUNS)
        if (header.run.fork, header.run.branch) == (pull.source.fork, pull.source.branch)
        and header.run.event in PULL_EVENTS
        and header.run.conclusion != "skipped"
    ]
    await archive.fetch([header for header in own if header.completed], mend=True)
    return own


async def _at_run(archive: Archive, ref: str, id: int, reviewed: Sequence[Run]) -> Histories:
    found = list((await archive.storage.read(runs.headers, archive.scope, [id])).values())
    if not found:
        header = await api.get(archive.repo, id)
        if header.completed:
            await archive.fetch([header])
        found = [header.run]
    if not found[0].has_result:
        raise BadRef(ref, "was cancelled or has not finished")
    same = [run for run in reviewed if run.workflow_id == found[0].workflow_id]
    if reviewed and not same:
        raise BadRef(ref, "is a run of a workflow that has no finished run here")
    return {run.id: History(Source("run", str(id)), found) for run in same}


async def _at_pull(archive: Archive, ref: str, number: int, reviewed: Sequence[Run]) -> Histories:
    pull = await pulls.get(archive.repo, number)
    await runs_at_head(archive, pull)
    finished = [run for run in await own_runs(archive, pull) if run.has_result]
    if not finished:
        raise BadRef(ref, "has no finished runs")
    latest = [run for *_, run in pushes(finished, pull.sha)]
    return {run.id: History(Source("pull", str(number)), _like(run, latest)) for run in reviewed}


async def _at_branch(archive: Archive, name: str, reviewed: Sequence[Run], config: Config) -> Histories | None:
    listed = [header async for header in api.listing(archive.repo, branch=name, limit=LISTED_RUNS)]
    stored = await archive.storage.read(runs.on_branch, archive.scope, name)
    if not (listed or stored):
        return None
    source, pool = Source("branch", name), Pool("branch", name)
    histories = {}
    for run in reviewed:
        known = await archive.storage.read(archive.members, pool, run, config)
        if is_doubtful(known, run, config) or not archive.hears_webhooks:
            await archive.fill(pool, run, config.baseline.days)
        if baseline := await archive.storage.read(archive.members, pool, run, config):
            others = await archive.storage.read(archive.members, Pool("pulls", name), run, config)
            histories[run.id] = History(source, baseline, others)
    # A tag that is newer than the run, or a branch that is built only for its pull request: any of its runs will do.
    own = _finished([*_as_headers(stored), *(header for header in listed if not header.run.fork)])
    if not (histories or own):
        return None
    return await _against(archive, source, own, [run for run in reviewed if run.id not in histories]) | histories


async def _at_commit(archive: Archive, prefix: str) -> list[Header]:
    stored = await archive.storage.read(runs.at_commit, archive.scope, prefix)
    commits = {prefix} if len(prefix) == 40 else {run.sha for run in stored}
    if not commits:
        recent = api.listing(archive.repo, limit=SCANNED_RUNS)
        commits = {header.run.sha async for header in recent if header.run.sha.startswith(prefix)}
    if len(commits) > 1:
        raise BadRef(prefix, "is the start of several commits")
    listed = [header for sha in commits async for header in api.listing(archive.repo, sha=sha, limit=LISTED_RUNS)]
    return _finished([*_as_headers(stored), *listed])


async def _against(archive: Archive, source: Source, found: Sequence[Header], reviewed: Sequence[Run]) -> Histories:
    by_id = {header.run.id: header for header in found}
    baselines = {run.id: _like(run, (header.run for header in by_id.values())) for run in reviewed}
    await archive.fetch([by_id[past.id] for baseline in baselines.values() for past in baseline])
    return {id: History(source, baseline) for id, baseline in baselines.items()}


def _like(run: Run, candidates: Iterable[Run]) -> list[Run]:
    same = (past for past in candidates if past.workflow_id == run.workflow_id and past.id != run.id)
    return sorted(same, key=lambda past: past.started)[-BACKFILL_RUNS:]


def _as_headers(stored: Iterable[Run]) -> list[Header]:
    return [Header(run, owner="", suite_id=None, suite_node_id=None) for run in stored]


def _finished(headers: Iterable[Header]) -> list[Header]:
    return [header for header in headers if header.run.has_result]


async def _nearest(archive: Archive, repository: Repository, name: str) -> str:
    recent = [header.run async for header in api.listing(archive.repo, limit=LISTED_RUNS)]
    stored = await archive.storage.read(runs.branches, archive.scope)
    known = [*WORDS, *stored, *(run.branch for run in recent if not run.fork), repository.default_branch]
    spellings = {ref.lower(): ref for ref in known if ref != name}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    return spellings[close[0]] if close else ""
