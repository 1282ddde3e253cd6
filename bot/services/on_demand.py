"""A comparison that somebody waits for, in a comment or a terminal. It fetches whatever it lacks on the spot."""

from collections.abc import Sequence
from dataclasses import replace

from bot.analysis.baseline import History, Pool
from bot.config import Config
from bot.github.accounts import Repository
from bot.github.pulls import Pull
from bot.render.view import View
from bot.services.comparisons import Case, cases, judge, own_runs
from bot.services.refs import histories_at, runs_at_head
from bot.services.run_repository import Archive, doubtful_pools


async def compare_pull(archive: Archive, pull: Pull, ref: str, config: Config) -> View:
    listed = await runs_at_head(archive, pull)
    found = await cases(archive, pull, await own_runs(archive, pull), config)
    view = await compare_cases(archive, pull.repository, pull.sha, found, ref, config)
    ignored = {header.run.workflow for header in listed if config.ignores(header.run)}
    running = {header.run.workflow for header in listed if not header.completed} - ignored
    return replace(view, running=sorted(running), ignored=sorted(ignored))


async def compare_cases(
    archive: Archive, repository: Repository, head: str, found: Sequence[Case], ref: str, config: Config
) -> View:
    """Against `ref` or, if that is empty, as the report would. Raises `BadRef`."""
    if ref and not any(ref == case.target for case in found):
        histories = await histories_at(archive, repository, ref, [case.run for case in found], config)
    else:
        histories = {case.run.id: await usual_history(archive, repository, case, config) for case in found}
    sections = [
        await judge(archive, case, histories[case.run.id], config) for case in found if case.run.id in histories
    ]
    return View(head=head, sections=sections, repository_url=repository.html_url, prices=config.prices, asked=True)


async def usual_history(archive: Archive, repository: Repository, case: Case, config: Config) -> History:
    filled: set[Pool] = set()
    while True:
        history = await archive.storage.read(archive.history, case.run, case.target, repository.default_branch, config)
        doubtful = doubtful_pools(history, case.run, config) if archive.hears_webhooks else history.consulted
        pool = next((pool for pool in doubtful if pool not in filled), None)
        if pool is None or not case.run.has_result:
            return history
        await archive.fill(pool, case.run, config.baseline.days)
        filled.add(pool)
