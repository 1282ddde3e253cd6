"""A comparison that somebody waits for, in a comment or a terminal. It fetches whatever it lacks on the spot."""

from collections.abc import Sequence
from dataclasses import replace

from bot.analysis.baseline import History, Pool
from bot.config import Config
from bot.github.accounts import Repository
from bot.github.pulls import Pull
from bot.render.view import View
from bot.services.comparisons import RunUnderReview, compare_with_history, load_pull_runs, select_runs_to_review
from bot.services.refs import fetch_head_runs, resolve_ref
from bot.services.run_repository import RunRepository, pools_needing_backfill


async def compare_on_demand(run_repository: RunRepository, pull: Pull, ref: str, config: Config) -> View:
    listed = await fetch_head_runs(run_repository, pull)
    found = await select_runs_to_review(run_repository, pull, await load_pull_runs(run_repository, pull), config)
    view = await compare_cases(run_repository, pull.repository, pull.sha, found, ref, config)
    ignored = {summary.run.workflow for summary in listed if config.ignores(summary.run)}
    running = {summary.run.workflow for summary in listed if not summary.completed} - ignored
    return replace(view, running=sorted(running), ignored=sorted(ignored))


async def compare_cases(
    run_repository: RunRepository,
    repository: Repository,
    head: str,
    found: Sequence[RunUnderReview],
    ref: str,
    config: Config,
) -> View:
    """Against `ref` or, if that is empty, as the report would. Raises `BadRef`."""
    if ref and not any(ref == case.target for case in found):
        histories = await resolve_ref(run_repository, repository, ref, [case.run for case in found], config)
    else:
        histories = {
            case.run.id: await fetch_default_history(run_repository, repository, case, config) for case in found
        }
    sections = [
        await compare_with_history(run_repository, case, histories[case.run.id], config)
        for case in found
        if case.run.id in histories
    ]
    return View(head=head, sections=sections, repository_url=repository.html_url, prices=config.prices, asked=True)


async def fetch_default_history(
    run_repository: RunRepository, repository: Repository, case: RunUnderReview, config: Config
) -> History:
    filled: set[Pool] = set()
    while True:
        history = await run_repository.storage.read(
            run_repository.history, case.run, case.target, repository.default_branch, config
        )
        doubtful = (
            pools_needing_backfill(history, case.run, config) if run_repository.receives_webhooks else history.consulted
        )
        pool = next((pool for pool in doubtful if pool not in filled), None)
        if pool is None or not case.run.has_result:
            return history
        await run_repository.fill(pool, case.run, config.baseline.days)
        filled.add(pool)
