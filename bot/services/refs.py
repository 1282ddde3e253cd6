"""What a REF stands for. The bot reads no code, so it knows branches, tags and commits only by their runs."""

import contextlib
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import unquote

from bot.analysis.baseline import PULL_EVENTS, History, Pool, RunQuery
from bot.analysis.commit_runs import select_latest_full_run
from bot.config import Config
from bot.failure import Failure
from bot.github import pulls
from bot.github import runs as api
from bot.github.accounts import Repository
from bot.github.errors import NotFound
from bot.github.pools import BACKFILL_RUNS
from bot.github.runs import RunHeader
from bot.model.finding import Source
from bot.model.run import Run, RunSummary
from bot.services.baselines import StoredBaselines, needs_backfill
from bot.services.comparisons import load_pull_runs, load_runs_per_commit
from bot.services.run_repository import RunRepository
from bot.store import runs
from bot.store.database import Connection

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
    def __init__(self, ref: str, reason: str, known: Sequence[str] = ()) -> None:
        self.ref, self.reason, self._known = ref, reason, known
        suggestion = self.suggest()
        super().__init__(f"{ref!r} {reason}" + (f"; did you mean {suggestion!r}?" if suggestion else ""))

    def suggest(self, words: Iterable[str] = ()) -> str:
        """The known ref, or the one of `words`, that was probably meant."""
        spellings = {ref.lower(): ref for ref in (*words, *self._known) if ref != self.ref}
        close = difflib.get_close_matches(self.ref.lower(), spellings, n=1)
        return spellings[close[0]] if close else ""


async def resolve_ref(
    run_repository: RunRepository, repository: Repository, ref: str, reviewed: Sequence[Run], config: Config
) -> Histories:
    if len(ref) > LONGEST_REF:
        raise BadRef(ref, "is too long to be a branch, tag, commit or run")
    named = _parts(ref, repository)
    try:
        if run := named.get("run"):
            return await _at_run(run_repository, ref, int(run), reviewed)
        if pull := named.get("pull"):
            return await _at_pull(run_repository, ref, int(pull), reviewed)
    except NotFound:
        raise BadRef(ref, "does not exist in this repository") from None
    name = unquote(named["branch"]).rstrip("/") if named.get("branch") else named["name"]
    if not name.isprintable():
        raise BadRef(ref, "holds characters that no branch or tag can")
    if (histories := await _at_branch(run_repository, name, reviewed, config)) is not None:
        return histories
    if _SHA.fullmatch(name) and (found := await _at_commit(run_repository, name.lower())):
        return await _against(run_repository, Source("commit", found[0].run.sha), found, reviewed)
    raise BadRef(
        name,
        "is not a branch, tag or commit that has finished runs",
        await _known_refs(run_repository, repository),
    )


def _parts(ref: str, repository: Repository) -> dict[str, str]:
    if "://" not in ref:
        return pull.groupdict() if (pull := _PULL.fullmatch(ref)) else {"name": ref}
    home = repository.html_url
    if not (ref.lower().startswith(home.lower()) and (page := _PAGE.fullmatch(ref[len(home) :]))):
        raise BadRef(ref, "is not the address of a run, pull request, commit or branch of this repository")
    return page.groupdict()


async def fetch_head_runs(run_repository: RunRepository, pull: pulls.Pull, *, target: str | None) -> list[RunHeader]:
    """What GitHub lists for a pull request's head. Those that have finished are stored on the way."""
    own = [
        replace(summary, run=replace(summary.run, target=target))
        async for summary in api.list_runs(run_repository.repo, sha=pull.sha, limit=SCANNED_RUNS)
        if (summary.run.fork, summary.run.branch) == (pull.source.fork, pull.source.branch)
        and summary.run.event in PULL_EVENTS
        and summary.run.conclusion != "skipped"
    ]
    await run_repository.fetch([summary for summary in own if summary.completed], under_review=True)
    return own


async def _at_run(run_repository: RunRepository, ref: str, id: int, reviewed: Sequence[Run]) -> Histories:
    summary = None
    with contextlib.suppress(NotFound):  # GitHub deletes old runs, and the bot may still have this one
        summary = await api.get(run_repository.repo.expecting_not_found(), id)
    if summary and summary.completed:  # even if it is stored: no webhook is kept for a re-run of a dispatched run
        await run_repository.fetch([summary])
    found = list((await run_repository.storage.read(runs.load_summaries, run_repository.scope, [id])).values())
    if not (found or summary):
        raise BadRef(ref, "does not exist in this repository")
    if not (found and found[0].has_result):
        raise BadRef(ref, "was cancelled or has not finished")
    same = [run for run in reviewed if run.workflow_id == found[0].workflow_id]
    if reviewed and not same:
        raise BadRef(ref, "is a run of a workflow that has no finished run here")
    return {run.id: History(Source("run", str(id)), found) for run in same}


async def _at_pull(run_repository: RunRepository, ref: str, number: int, reviewed: Sequence[Run]) -> Histories:
    pull = await pulls.get(run_repository.repo.expecting_not_found(), number)
    await fetch_head_runs(run_repository, pull, target=pull.target)
    finished = [run for run in await load_pull_runs(run_repository, pull) if run.has_result]
    if not finished:
        raise BadRef(ref, "has no finished runs")
    latest = list(map(select_latest_full_run, await load_runs_per_commit(run_repository, finished, pull.sha)))
    return {run.id: History(Source("pull", str(number)), _of_same_workflow(run, latest)) for run in reviewed}


async def _at_branch(
    run_repository: RunRepository, name: str, reviewed: Sequence[Run], config: Config
) -> Histories | None:
    listed = [summary async for summary in api.list_runs(run_repository.repo, branch=name, limit=LISTED_RUNS)]
    stored = await run_repository.storage.read(runs.on_branch, run_repository.scope, name)
    if not (listed or stored):
        return None
    source, pool = Source("branch", name), Pool("branch", name)

    def in_pool(connection: Connection, pool: Pool, run: RunSummary) -> list[RunSummary]:
        return StoredBaselines(connection, run_repository.scope, config).in_pool(pool, RunQuery.before(run))

    histories = {}
    for run in reviewed:
        known = await run_repository.storage.read(in_pool, pool, run)
        if needs_backfill(known, run, config, BACKFILL_RUNS) or not run_repository.receives_webhooks:
            await run_repository.fill(pool, run, config.baseline.days)
        if baseline := await run_repository.storage.read(in_pool, pool, run):
            others = await run_repository.storage.read(in_pool, Pool("pulls", name), run)
            histories[run.id] = History(source, baseline, others)
    # A tag that is newer than the run, or a branch that is built only for its pull request: any of its runs will do.
    own = _finished([*_as_headers(stored), *(summary for summary in listed if not summary.run.fork)])
    if not (histories or own):
        return None
    return await _against(run_repository, source, own, [run for run in reviewed if run.id not in histories]) | histories


async def _at_commit(run_repository: RunRepository, prefix: str) -> list[RunHeader]:
    stored = await run_repository.storage.read(runs.at_commit, run_repository.scope, prefix)
    commits = {prefix} if len(prefix) == 40 else {run.sha for run in stored}
    if not commits:
        recent = api.list_runs(run_repository.repo, limit=SCANNED_RUNS)
        commits = {summary.run.sha async for summary in recent if summary.run.sha.startswith(prefix)}
    if len(commits) > 1:
        raise BadRef(prefix, "is the start of several commits")
    listed = [
        summary for sha in commits async for summary in api.list_runs(run_repository.repo, sha=sha, limit=LISTED_RUNS)
    ]
    return _finished([*_as_headers(stored), *listed])


async def _against(
    run_repository: RunRepository, source: Source, found: Sequence[RunHeader], reviewed: Sequence[Run]
) -> Histories:
    by_id = {summary.run.id: summary for summary in found}
    baselines = {run.id: _of_same_workflow(run, (summary.run for summary in by_id.values())) for run in reviewed}
    await run_repository.fetch([by_id[past.id] for baseline in baselines.values() for past in baseline])
    return {id: History(source, baseline) for id, baseline in baselines.items()}


def _of_same_workflow(run: RunSummary, candidates: Iterable[RunSummary]) -> list[RunSummary]:
    same = (past for past in candidates if past.workflow_id == run.workflow_id and past.id != run.id)
    return sorted(same, key=lambda past: past.started)[-BACKFILL_RUNS:]


def _as_headers(stored: Iterable[RunSummary]) -> list[RunHeader]:
    return [RunHeader(run, owner="", suite_id=None, suite_node_id=None) for run in stored]


def _finished(summaries: Iterable[RunHeader]) -> list[RunHeader]:
    return [summary for summary in summaries if summary.run.has_result]


async def _known_refs(run_repository: RunRepository, repository: Repository) -> list[str]:
    recent = [summary.run async for summary in api.list_runs(run_repository.repo, limit=LISTED_RUNS)]
    stored = await run_repository.storage.read(runs.branches, run_repository.scope)
    return [*stored, *(run.branch for run in recent if not run.fork), repository.default_branch]
