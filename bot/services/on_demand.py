"""A comparison that somebody waits for, in a comment or a terminal. It fetches whatever it lacks on the spot."""

from collections.abc import Sequence
from dataclasses import replace

from bot.analysis.baseline import History, Pool
from bot.analysis.overview import with_findings
from bot.config import Config
from bot.github.accounts import Repository
from bot.github.pulls import Pull, list_from_branch
from bot.model.result import Caveats, Overview
from bot.services import shared_branches
from bot.services.baselines import pools_needing_backfill
from bot.services.comparisons import RunUnderReview, compare_with_history, load_pull_runs, select_runs_to_review
from bot.services.refs import fetch_head_runs, resolve_ref
from bot.services.required_artifacts import check_required_artifacts
from bot.services.run_repository import RunRepository
from bot.store import pulls


async def compare_on_demand(run_repository: RunRepository, pull: Pull, ref: str, config: Config) -> Overview:
    storage, scope = run_repository.storage, run_repository.scope
    from_branch = await list_from_branch(run_repository.repo, pull.source, state="open")
    other_targets = await storage.read(shared_branches.other_targets, scope, pull)
    other_targets |= {other.target for other in from_branch if other.number != pull.number} - {pull.target}
    listed = await fetch_head_runs(run_repository, pull, target=None if other_targets else pull.target)
    own = await load_pull_runs(run_repository, pull)
    reviews = await select_runs_to_review(run_repository, pull, own, config, pulls_on_branch=1 + len(other_targets))
    is_theirs = shared_branches.is_for_another_target
    ours = [
        one
        for one in reviews
        if not await storage.read(is_theirs, scope, one.run, own, pull.target, other_targets, config)
    ]
    overview = await compare_runs(run_repository, pull.repository, pull.sha, ours, ref, config)
    ignored = {summary.run.workflow for summary in listed if config.ignores(summary.run)}
    running = {summary.run.workflow for summary in listed if not summary.completed} - ignored
    required, _ = await check_required_artifacts(run_repository, pull, config)
    caveats = Caveats(running=sorted(running), ignored=sorted(ignored), required_artifacts=required)
    overview = replace(overview, caveats=caveats)
    return with_findings(overview, await storage.read(pulls.accepted, scope, pull.number), now=None)


async def compare_runs(
    run_repository: RunRepository,
    repository: Repository,
    head: str,
    reviews: Sequence[RunUnderReview],
    ref: str,
    config: Config,
) -> Overview:
    """Against `ref` or, if that is empty, as the comment would. Raises `BadRef`."""
    if ref and not any(ref == review.target for review in reviews):
        histories = await resolve_ref(run_repository, repository, ref, [review.run for review in reviews], config)
    else:
        histories = {
            review.run.id: await fetch_default_history(run_repository, repository, review, config) for review in reviews
        }
    results = [
        await compare_with_history(run_repository, review, histories[review.run.id], config)
        for review in reviews
        if review.run.id in histories
    ]
    overview = Overview(
        head=head, results=results, repository_url=repository.html_url, prices=config.prices, asked=True
    )
    return with_findings(overview, {}, now=None)


async def fetch_default_history(
    run_repository: RunRepository, repository: Repository, review: RunUnderReview, config: Config
) -> History:
    filled: set[Pool] = set()
    while True:
        history = await run_repository.storage.read(
            run_repository.history, review.run, review.target, repository.default_branch, config
        )
        stale = (
            pools_needing_backfill(history, review.run, config)
            if run_repository.receives_webhooks
            else history.consulted
        )
        pool = next((pool for pool in stale if pool not in filled), None)
        if pool is None or not review.run.has_result:
            return history
        await run_repository.fill(pool, review.run, config.baseline.days)
        filled.add(pool)
