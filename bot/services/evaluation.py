"""Brings a pull request's stored results up to date, and reads them. Publishing them is apart.

A result is a function of stored runs and settings. It is computed again only if its workflow's runs on the pull
request or the settings have changed, or if a later run bears on it.
"""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from bot.analysis.acceptance import NOTICE_DIGEST
from bot.analysis.artifacts import listing_may_lag
from bot.analysis.baseline import History, Pool
from bot.analysis.commit_runs import of_latest_commits, stopped_early
from bot.analysis.findings import list_findings
from bot.analysis.overview import with_findings
from bot.config import Config
from bot.github.pulls import Pull
from bot.model.result import RESULT_VERSION, Caveats, Overview, Result
from bot.model.run import Run, RunSummary
from bot.services.baselines import pools_needing_backfill, runs_wanted
from bot.services.comparisons import RunUnderReview, compare_with_history, load_pull_runs, select_runs_to_review
from bot.services.refs import fetch_head_runs
from bot.services.required_artifacts import check_required_artifacts
from bot.services.run_repository import RunRepository
from bot.services.shared_branches import is_for_another_target, other_targets
from bot.services.shifts import inherited_shifts
from bot.store import backfills, notices, pulls, repositories, results, runs, shifts, symptoms
from bot.store.database import Connection
from bot.store.pulls import PullState
from bot.store.schema import Scope

PROVISIONAL = ""  # as the inputs of a result that every refresh computes again


@dataclass(frozen=True)
class PoolRequest:
    """A pool of which more runs are wanted, to compare `run` with."""

    pool: Pool
    run: RunSummary
    count: int


@dataclass
class Evaluation:
    """What to store about a pull request, and what would make its results better."""

    computed: list[tuple[Result, bytes, str]] = field(default_factory=list)  # each encoded too, and with its inputs
    withdrawn: set[int] = field(default_factory=set)  # workflows whose stored results no longer hold
    caveats: Caveats = field(default_factory=Caveats)
    awaited: list[PoolRequest] = field(default_factory=list)  # a workflow has no result until these are fetched
    extensible: list[PoolRequest] = field(default_factory=list)  # fetched only as far as a first comment waits for
    lagging_listings: list[Run] = field(default_factory=list)  # an artifact is absent, but may yet be listed


def save_pull(connection: Connection, scope: Scope, pull: Pull) -> PullState:
    repository, source = pull.repository, pull.source
    names = dict(full_name=repository.full_name, url=repository.html_url, default_branch=repository.default_branch)
    repositories.save(connection, scope, **names)
    facts: dict[str, str | int] = dict(
        head=pull.sha, target=pull.target, is_open=pull.state == "open", title=pull.title, author=pull.author
    )
    state = pulls.save(connection, scope, pull.number, repository_name=repository.full_name, **vars(source), **facts)
    if pull.state == "open":  # afterwards the branch's name may be another pull request's
        target = None if other_targets(connection, scope, pull) else pull.target
        own = runs.of_pull(connection, scope, source.fork, source.branch, sha=pull.sha, opened=pull.created_at)
        runs.set_target_branch(connection, scope, [run.id for run in own if run.target != target], target)
    return state


def save_evaluation(connection: Connection, scope: Scope, pull: Pull, evaluation: Evaluation) -> None:
    if evaluation.withdrawn:
        results.withdraw(connection, scope, pull.number, evaluation.withdrawn)
    for result, encoded, inputs in evaluation.computed:
        results.save(connection, scope, pull.number, result, encoded, inputs)
        symptoms.replace_for_run(connection, scope, pull.number, pull.author, result.run, result.assessments)
    pulls.set_evaluated(connection, scope, pull.number, evaluation.caveats)


def load_overview(connection: Connection, scope: Scope, pull: PullState) -> Overview:
    """What is stored about the pull request, as of now. Whatever shows a pull request starts here."""
    repository = repositories.get(connection, scope)
    tells_of_merge = not pull.is_open and repository.config.after_merge
    if tells_of_merge and pull.muted:  # the edit that says so must not bring a notice with it
        tells_of_merge = NOTICE_DIGEST in (pulls.get_shown(connection, scope, pull.number) or ())
    overview = Overview(
        head=pull.head,
        results=results.load_current(connection, scope, pull.number),
        caveats=pull.caveats,
        after_merge=shifts.told_to(connection, scope, pull.number) if tells_of_merge else (),
        notices=notices.of_pull(connection, scope, pull.number) if tells_of_merge else (),
        muted=pull.muted,
        muted_by=pull.muted_by,
        repository_url=repository.url,
        prices=repository.config.prices,
    )
    return with_findings(overview, pulls.accepted(connection, scope, pull.number), datetime.now(UTC))


async def evaluate_pull(run_repository: RunRepository, pull: Pull, config: Config, *, revise: int = 0) -> Evaluation:
    """`revise` names a workflow to compare again although its own runs are the same."""
    storage, scope = run_repository.storage, run_repository.scope
    rivals = await storage.read(other_targets, scope, pull)
    stored = await storage.read(results.current_inputs, scope, pull.number)
    own = await load_pull_runs(run_repository, pull)
    inputs = _digest_inputs(own, pull, rivals, config)
    outdated = {id for id, digests in inputs.items() if id == revise or stored.get(id) not in digests}
    own, reviews, unsettled, running = await _select_runs(run_repository, pull, config, own, outdated, 1 + len(rivals))

    evaluation = Evaluation(withdrawn=stored.keys() & outdated | stored.keys() - inputs.keys())
    for review in reviews:
        history, awaited, extensible = await storage.read(_find_history, run_repository, review, pull, config)
        if awaited:
            evaluation.awaited.append(awaited)
        elif not await storage.read(is_for_another_target, scope, review.run, own, pull.target, rivals, config):
            result = await _evaluate_workflow(run_repository, review, history, pull, config, evaluation)
            is_final = review.run.workflow_id not in unsettled and review.run not in evaluation.lagging_listings
            digest = inputs[review.run.workflow_id][0] if is_final else PROVISIONAL
            evaluation.computed.append((result, await asyncio.to_thread(results.encode, result), digest))
            evaluation.withdrawn.discard(review.run.workflow_id)
            evaluation.extensible += extensible
    ignored = outdated & {run.workflow_id for run in own if run.sha == pull.sha}
    ignored -= unsettled | {review.run.workflow_id for review in reviews}
    names = await storage.read(repositories.workflow_names, scope) if ignored else {}
    required, lagging = await check_required_artifacts(run_repository, pull, config)
    evaluation.lagging_listings += [run for run in lagging if run not in evaluation.lagging_listings]
    evaluation.caveats = Caveats(
        required_artifacts=required,
        awaiting_baseline=[request.run.workflow for request in evaluation.awaited],
        running=running,
        ignored=sorted(names.get(id, "") for id in ignored),
    )
    return evaluation


def _digest_inputs(own: Sequence[RunSummary], pull: Pull, rivals: set[str], config: Config) -> dict[int, list[str]]:
    """By workflow: the digest for a result that is computed now, and any other that is as good.

    Only the head's run waits for its baseline. So a result that was computed for an earlier commit will not do
    if that commit becomes the head again.
    """
    by_workflow = defaultdict(list)
    for run in of_latest_commits(own, pull.sha):
        by_workflow[run.workflow_id].append(run)
    shared = [RESULT_VERSION, pull.target, pull.repository.default_branch, sorted(rivals), config.model_dump_json()]

    def digest(summaries: Sequence[RunSummary], *, as_head: bool) -> str:
        facts = [*shared, as_head, *((run.id, run.attempt, run.conclusion, run.ended.timestamp()) for run in summaries)]
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    return {
        id: [digest(found, as_head=as_head) for as_head in (found[-1].sha == pull.sha and pull.state == "open", True)]
        for id, found in by_workflow.items()
    }


async def _select_runs(
    run_repository: RunRepository,
    pull: Pull,
    config: Config,
    own: list[RunSummary],
    workflows: set[int],
    pulls_on_branch: int,
) -> tuple[list[RunSummary], list[RunUnderReview], set[int], list[str]]:
    """The pull request's runs, those to judge, the workflows that GitHub was asked about, and those still running."""

    async def select(summaries: Sequence[RunSummary]) -> list[RunUnderReview]:
        wanted = [run for run in summaries if run.workflow_id in workflows]
        return await select_runs_to_review(run_repository, pull, wanted, config, pulls_on_branch=pulls_on_branch)

    reviews = await select(own)
    # A run that has finished may be another pull request's, or have stopped early beside one that does the work.
    doubtful = {
        review.run.workflow_id
        for review in reviews
        if review.run.sha == pull.sha
        and (pulls_on_branch > 1 or any(stopped_early(review.run, earlier) for earlier in review.earlier))
    }
    if not doubtful:
        return own, reviews, doubtful, []
    listed = await fetch_head_runs(run_repository, pull, target=pull.target if pulls_on_branch == 1 else None)
    without_result = [
        one for one in listed if one.run.workflow_id in doubtful and not (one.completed and one.run.has_result)
    ]
    running = {one.run.workflow_id: one.run.workflow for one in without_result if not one.completed}
    unsettled = {one.run.workflow_id for one in without_result} if pulls_on_branch == 1 else running.keys()
    own = [
        run
        for run in await load_pull_runs(run_repository, pull)
        if not (run.sha == pull.sha and run.workflow_id in unsettled and run.has_result)
    ]
    return own, await select(own), doubtful, sorted(running.values())


async def _evaluate_workflow(
    run_repository: RunRepository,
    review: RunUnderReview,
    history: History,
    pull: Pull,
    config: Config,
    evaluation: Evaluation,
) -> Result:
    """A listing of artifacts that may lag is noted in `evaluation`."""
    storage, run = run_repository.storage, review.run
    result = await compare_with_history(run_repository, review, history, config)
    if listing_may_lag(run) and any(state.problem == "missing" for state in result.artifacts):
        evaluation.lagging_listings.append(run)
        states = [
            replace(state, problem=None, doubt="unlisted") if state.problem == "missing" else state
            for state in result.artifacts
        ]
        result = replace(result, artifacts=states)
    if run.sha == pull.sha and pull.state == "open":
        inherited = await storage.read(inherited_shifts, run_repository.scope, run, history.source.name)
        result = replace(result, inherited_shifts=inherited)
    return replace(result, findings=list_findings(result))


def _find_history(
    connection: Connection, run_repository: RunRepository, review: RunUnderReview, pull: Pull, config: Config
) -> tuple[History, PoolRequest | None, list[PoolRequest]]:
    """The stored history, the pool to fetch before it is used, and the pools to fetch more of afterwards."""
    run, scope = review.run, run_repository.scope
    # Read first: a backfill that ends while the history is being read must not pass for one that it includes.
    fetched = backfills.backfilled_pools(connection, scope, run)
    history = run_repository.history(connection, run, review.target, pull.repository.default_branch, config)
    if not (run.sha == pull.sha and run.has_result and pull.state == "open"):
        return history, None, []
    summary = run.summary()
    for pool, count in pools_needing_backfill(history, run, config).items():
        if pool not in fetched:
            return history, PoolRequest(pool, summary, count), []
    extended, wanted = backfills.extended_since(connection, scope, run.workflow_id), runs_wanted(history, run)
    full = [pool for pool, found in history.consulted.items() if len(found) >= min(wanted[pool], config.baseline.runs)]
    return history, None, [PoolRequest(pool, summary, config.baseline.runs) for pool in full if pool not in extended]
