"""Which function carries out each kind of task."""

from collections.abc import Awaitable, Callable
from typing import Any

from bot.commands.answer import answer
from bot.commands.command import command
from bot.queue.task import Task
from bot.tasks import installation, kinds
from bot.tasks.artifacts import recheck_artifacts
from bot.tasks.backfill import backfill, extend_history
from bot.tasks.close import close
from bot.tasks.collect import collect
from bot.tasks.context import TaskContext
from bot.tasks.publish import publish_queued
from bot.tasks.refresh import refresh
from bot.tasks.repository import reindex, update_repository
from bot.tasks.shifts import look_for_shifts

HANDLERS: dict[type[Task], Callable[[TaskContext, Any], Awaitable[None]]] = {
    kinds.Collect: collect,
    kinds.Refresh: refresh,
    kinds.Backfill: backfill,
    kinds.Close: close,
    kinds.RecheckArtifacts: recheck_artifacts,
    kinds.ExtendHistory: extend_history,
    kinds.Announce: refresh,
    kinds.FindShifts: look_for_shifts,
    kinds.Reindex: reindex,
    kinds.UpdateRepository: update_repository,
    kinds.Publish: publish_queued,
    kinds.Command: command,
    kinds.Answer: answer,
    kinds.SharedLaneCommand: command,
    kinds.SharedLaneAnswer: answer,
    kinds.PermissionsChanged: installation.permissions_changed,
    kinds.Uninstall: installation.uninstall,
    kinds.Suspend: installation.suspend,
    kinds.Remove: installation.remove,
    kinds.Transfer: installation.transfer,
    kinds.Audit: installation.audit,
}
