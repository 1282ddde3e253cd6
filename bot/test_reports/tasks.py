"""What the server does about test reports: read them as runs finish, and sum each day that has ended."""

import asyncio
from dataclasses import replace
from datetime import UTC, datetime

from bot.model.run import Run
from bot.tasks.context import Services, TaskContext
from bot.tasks.feature import Feature
from bot.test_reports import store
from bot.test_reports.collecting import collect_reports
from bot.test_reports.totals import sum_day

feature = Feature()


@feature.collects
async def collect(context: TaskContext, run: Run) -> None:
    """At once, since a re-run of all jobs deletes them."""
    if run.artifacts and await context.may_read_logs() and not (config := await context.read_config()).ignores(run):
        await collect_reports(replace(context.run_repository, repo=context.repo), run, config)


@feature.every(3600)
async def sum_past_days(services: Services) -> None:
    database = services.database
    for scope, day in await database.read(store.days_to_sum, datetime.now(UTC).date()):
        sums = await database.read(sum_day, scope, day)
        await database.write(store.save_totals, scope, day, await asyncio.to_thread(sums.encode))
