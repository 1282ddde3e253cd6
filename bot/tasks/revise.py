"""Takes a verdict back when other runs show otherwise. The comment is then edited, and never posted anew."""

import asyncio

from bot.analysis.symptoms import NEARBY_TIME, OUTAGE_TIME
from bot.model.run import Run
from bot.model.symptom import StoredSymptom
from bot.queue.task import Task
from bot.services.symptoms import Assessor, may_change
from bot.store import pulls, runs, symptoms
from bot.store.database import Connection
from bot.store.schema import Scope
from bot.tasks.context import TaskContext
from bot.tasks.dependents import Refresh, revise_pulls_into
from bot.tasks.feature import Feature

feature = Feature()


class SymptomsShared:
    """An event: several authors have one symptom, so there may be a new incident."""


class Reassess(Task):
    """Assess again the symptoms that a run bears on."""

    kind = "reassess"
    run: int

    @property
    def lane(self) -> str:
        return self.kind  # just one, since an outage joins repositories

    @property
    def merge_key(self) -> str:
        return str(self.run)

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"run": self.run}


def reassess_after(connection: Connection, context: TaskContext, run: Run) -> None:
    if symptoms.near(connection, context.scope, run, NEARBY_TIME, limit=1):
        context.enqueue(connection, context.task(Reassess, run=run.id))


def revise_after_branch_run(connection: Connection, context: TaskContext, run: Run, branch: str) -> None:
    """Runs that began after it were judged without it, although it belongs in their baseline."""
    revise_pulls_into(
        connection,
        context,
        branch,
        run.workflow_id,
        seen_since=run.started,
        only_findings=True,
        started_since=run.started,
    )
    reassess_after(connection, context, run)


@feature.handles(Reassess)
async def reassess(context: TaskContext, task: Reassess) -> None:
    run = (await context.read(runs.load, context.scope, [task.run])).get(task.run)
    if not run:
        return
    nearby = await context.read(symptoms.near, context.scope, run, NEARBY_TIME)
    doubtful = await asyncio.to_thread(lambda: [one for one in nearby if may_change(one, run)])
    for own in (one.symptom for one in nearby if one.run == run.id and one.symptom.is_external):
        found = await context.read(symptoms.in_other_repositories, context.scope, own, OUTAGE_TIME)
        doubtful += [one for one in found if not one.elsewhere]
    assessor = Assessor(context, task.installation)
    changes = [(before, now) for before in doubtful if (now := await assessor.reassess(before)) != before]
    if changes:
        await context.write(_record, context, changes)
    if any(one.elsewhere for one in (*(own for own in nearby if own.run == run.id), *(now for _, now in changes))):
        await context.write(context.notify, SymptomsShared())


def _record(connection: Connection, context: TaskContext, changes: list[tuple[StoredSymptom, StoredSymptom]]) -> None:
    revisions = set()
    for before, now in changes:
        symptoms.update(connection, context.scope.installation, now)
        if set(now.excused) != set(before.excused):
            revisions.add((now.repository, now.pull, now.symptom.jobs[0].key.workflow_id))
    for repository, number, workflow in revisions:
        pull = pulls.get(connection, Scope(context.scope.installation, repository), number)
        if pull and pull.is_open:
            context.enqueue(connection, Refresh.of(pull, may_create=False, revise=workflow))
