"""Sends a channel's alerts, oldest first. Its address is a secret, so no error repeats it."""

import asyncio
import hashlib
import json
from datetime import UTC, datetime

import aiohttp
import structlog
from standardwebhooks import Webhook
from yarl import URL

from bot.alerts import store
from bot.alerts.formats import FORMATS
from bot.alerts.store import Unsent
from bot.github.errors import Postponed, Refused, Unavailable
from bot.queue.task import Task
from bot.settings import Channel, Settings
from bot.store import repositories
from bot.store.repositories import StoredRepository
from bot.tasks.context import TaskContext
from bot.tasks.feature import Feature

TIMEOUT = aiohttp.ClientTimeout(total=15)
GAP_SECONDS = 1  # Slack takes one message a second
MAX_WAIT_SECONDS = 3600
ABOUT_THE_MESSAGE = (400, 413, 422)  # any other refusal is about the channel

feature = Feature()
log = structlog.get_logger(__name__)


class Deliver(Task):
    """Send the alerts that wait for a channel."""

    kind = "alert"
    obeys_pause = False
    channel: str

    @property
    def lane(self) -> str:
        return f"{self.kind}-{self.channel}"  # so one that is down holds up nothing else

    @property
    def merge_key(self) -> str:
        return self.channel

    @property
    def subject(self) -> dict[str, str | int]:
        return super().subject | {"channel": self.channel}


def find_channel(settings: Settings, name: str | None, repository: StoredRepository) -> Channel | None:
    """A channel serves only the repositories of its own account."""
    channel = settings.channels.get(name or "")
    return channel if channel and channel.account == repository.full_name.partition("/")[0].lower() else None


@feature.handles(Deliver)
async def deliver(context: TaskContext, task: Deliver) -> None:
    """Whatever is raised leaves the rest in the outbox, for this task's next try or for the next alert's."""
    channel = find_channel(context.services.settings, task.channel, await context.read(repositories.get, context.scope))
    if not channel:
        raise Refused(f"the server no longer has a channel {task.channel!r} for this account")
    for place, unsent in enumerate(await context.read(store.list_unsent, context.scope, task.channel)):
        await asyncio.sleep(GAP_SECONDS if place else 0)
        status, wait = await _post(context.client.session, channel, unsent, _identify(task, unsent))
        answer = f"the channel {task.channel!r} answered {status}"
        if status == 429 and wait.isdecimal():
            raise Postponed(answer, min(max(int(wait), GAP_SECONDS), MAX_WAIT_SECONDS))
        if status in (408, 429) or status >= 500:
            raise Unavailable(answer)
        # Teams answers 400 for a flow that is switched off, and finds fault with a card only after its answer.
        if status in ABOUT_THE_MESSAGE and (channel.format, status) != ("teams", 400):
            log.error("alert refused", type=unsent.alert.type, title=unsent.alert.title, status=status)
        elif status >= 300:
            raise Refused(answer)
        await context.write(store.mark_sent, context.scope, task.channel, unsent.key)


def _identify(task: Deliver, unsent: Unsent) -> str:
    """The same on every try, so that a receiver can drop a repeat."""
    return "msg_" + hashlib.sha256(f"{task.installation} {task.channel} {unsent.key}".encode()).hexdigest()[:32]


async def _post(session: aiohttp.ClientSession, channel: Channel, unsent: Unsent, id: str) -> tuple[int, str]:
    """The status, and any Retry-After."""
    url, body = URL(channel.url.get_secret_value(), encoded=True), FORMATS[channel.format](unsent.alert)
    headers, now = {"Content-Type": "application/json"}, datetime.now(UTC)
    if channel.format == "discord":  # or it answers before it knows whether the message was posted
        url = url.update_query(wait="true")
    if channel.format == "json":
        body["timestamp"] = unsent.created.isoformat(timespec="seconds")
        headers |= {"webhook-id": id, "webhook-timestamp": str(int(now.timestamp()))}
    data = json.dumps(body)
    if channel.secret:
        headers["webhook-signature"] = Webhook(channel.secret.get_secret_value()).sign(id, now, data)
    try:
        async with session.post(url, data=data, headers=headers, timeout=TIMEOUT, allow_redirects=False) as response:
            return response.status, response.headers.get("Retry-After", "")[:9]
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Unavailable(f"the channel did not answer: {type(error).__name__}") from None
