"""A second look at a run's artifacts. GitHub can list one some seconds after it says that the run has finished."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.analysis.baseline import pool_of
from bot.github.artifacts import list_artifacts
from bot.github.pulls import SourceBranch
from bot.model.run import Run
from bot.store import pull_branches, rechecks, runs
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.dependents import refresh_pulls_into
from bot.tasks.kinds import RecheckArtifacts, Refresh

RECHECK_AFTER = timedelta(seconds=6)


def schedule_recheck(connection: Connection, scope: Scope, run: Run) -> None:
    rechecks.schedule(connection, scope, run.id, (run.collected or datetime.now(UTC)) + RECHECK_AFTER)


async def recheck_artifacts(context: TaskContext, task: RecheckArtifacts) -> None:
    now = datetime.now(UTC)
    listed, _ = await list_artifacts(context.repo, task.run, now)

    def store(connection: Connection) -> None:
        run = runs.load(connection, context.scope, [task.run]).get(task.run)
        if not run:
            return
        artifacts = {artifact.name: artifact for artifact in (*run.artifacts, *listed)}
        runs.save(connection, context.scope, replace(run, artifacts=list(artifacts.values()), artifacts_rechecked=True))
        for one in pull_branches.from_branch(connection, context.scope, run.fork, run.branch):
            if one.is_open:
                context.enqueue(
                    connection, context.task(Refresh, head=SourceBranch(one.fork, one.owner, one.branch), pull=one.pull)
                )
        if len(artifacts) > len(run.artifacts) and (pool := pool_of(run)):
            refresh_pulls_into(connection, context, pool.branch, seen_since=(run.collected or now) - RECHECK_AFTER)

    await context.write(store)
