"""Runs stored tasks on DBOS.

A task is a row of our own, which lasts until the work is done. Each try at it is one DBOS workflow that carries
nothing but the task's id. The row names that workflow as its claim, and a try whose claim was replaced can store
nothing. DBOS decides when and where a try runs, at least once.
"""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from bot.store import tasks
from bot.store.database import Connection, Database
from bot.store.tasks import StoredTask

# Stored with queued work, so they never change. DBOS's own default version would strand it at every upgrade.
APPLICATION, VERSION, QUEUE, WORKFLOW = "ci-compare", "1", "tasks", "attempt"
ACTIVE = ["DELAYED", "ENQUEUED", "PENDING"]
ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
POLLING_SECONDS = 0.5  # for other replicas' work; our own wakes the queue
BATCH = 500


class Engine:
    def __init__(self, database: Database) -> None:
        self._database = database
        # DBOS resumes its own executor's work at launch. That is right for SQLite's one process; a replica
        # would repeat another's live work.
        self.replica = "sqlite" if database.file else uuid.uuid4().hex
        self.running: dict[str, asyncio.Task[Any]] = {}
        self.on_try_ended: Callable[[], None] = lambda: None
        self._launched = False
        self._client = DBOSClient(
            system_database_url=database.url,
            application_name=APPLICATION,
            serializer=DBOSPortableJSONSerializer(),
            lazy=True,
        )

    async def launch(self, try_task: Callable[[StoredTask], Awaitable[None]]) -> None:
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": VERSION,
                "executor_id": self.replica,
                "system_database_url": self._database.url,
                "sys_db_pool_size": 4 if self._database.file else 8,
                "max_executor_threads": 8,  # the event loop's too; without a limit, each burst leaves more behind
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        async def execute(task_id: str) -> None:
            claim, this = DBOS.workflow_id, asyncio.current_task()
            assert claim and this
            self.running[claim] = this
            this.add_done_callback(lambda _: self._ended(claim))
            if task := await self._database.read(tasks.get, task_id, claim):
                await try_task(task)

        DBOS.launch()
        self._launched = True
        await DBOS.register_queue_async(QUEUE, partition_concurrency=1, polling_interval_sec=POLLING_SECONDS)

    def _ended(self, claim: str) -> None:
        self.running.pop(claim, None)
        self.wake()  # its lane is free
        self.on_try_ended()

    def wake(self) -> None:
        """Call after committing a transaction that added tasks."""
        if self._launched:
            DBOS.wake_queue(QUEUE)

    def add(self, connection: Connection, new: Sequence[StoredTask]) -> None:
        """Store the tasks and dispatch them at once. DBOS holds each back until it is due."""
        self.enqueue(connection, tasks.add(connection, [replace(task, claim=uuid.uuid4().hex) for task in new]))

    def retry_after(self, connection: Connection, /, task: StoredTask, delay: float, **changes: object) -> None:
        """Another try after `delay` seconds, during which the task holds no lane."""
        claim, due = uuid.uuid4().hex, datetime.now(UTC) + timedelta(seconds=delay)
        if tasks.change(connection, task, claim=claim, due=due, **changes):
            self.enqueue(connection, [replace(task, claim=claim, due=due)])

    def enqueue(self, connection: Connection, claimed: Sequence[StoredTask]) -> None:
        for task in claimed:
            options: EnqueueOptions = {
                "workflow_name": WORKFLOW,
                "workflow_id": task.claim,
                "queue_name": QUEUE,
                "queue_partition_key": task.lane,
                "app_version": VERSION,
            }
            if (delay := (task.due - datetime.now(UTC)).total_seconds()) > 0:
                options["delay_seconds"] = delay
            self._client.enqueue_in_transaction(connection, options, task.id)

    async def started(self) -> dict[str, str]:
        """The claims that DBOS believes to be running, each with its replica."""
        found = await DBOS.list_workflows_async(status="PENDING", load_input=False, load_output=False)
        return {workflow.workflow_id: workflow.executor_id or "" for workflow in found}

    async def active(self, claims: Collection[str]) -> set[str]:
        found = await DBOS.list_workflows_async(workflow_ids=list(claims), load_input=False, load_output=False)
        return {workflow.workflow_id for workflow in found if workflow.status in ACTIVE}

    async def take_over(self, replicas: Collection[str]) -> None:
        await DBOS.recover_workflows_async(list(replicas))
        self.wake()

    async def discard(self, claims: Collection[str]) -> None:
        await DBOS.delete_workflows_async(list(claims))

    async def prune(self) -> None:
        before = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
        while ended := await DBOS.list_workflows_async(
            status=ENDED, completed_before=before, limit=BATCH, load_input=False, load_output=False
        ):
            await self.discard([workflow.workflow_id for workflow in ended])

    async def stop(self, timeout_seconds: int) -> None:
        """Take no more work, and give running tries `timeout_seconds`. The rest stay queued for a successor."""
        self._launched = False
        with ThreadPoolExecutor(1) as thread:  # DBOS shuts the loop's own pool down
            await asyncio.wrap_future(
                thread.submit(DBOS.destroy, workflow_completion_timeout_sec=timeout_seconds if self.running else 0)
            )
        for unfinished in self.running.values():
            unfinished.cancel()
        self._client.destroy()
