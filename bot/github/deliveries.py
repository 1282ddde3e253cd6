"""GitHub's record of the webhooks that it sent."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta

from pydantic import AwareDatetime, BaseModel

from bot.github.client import Client

REDELIVERY_WINDOW = timedelta(days=3)


class Delivery(BaseModel):
    """One attempt. A redelivery has a new id and the same guid."""

    id: int
    guid: str
    delivered_at: AwareDatetime
    status: str
    status_code: int
    event: str
    action: str | None = None

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status_code < 300


async def list_since(app: Client, moment: datetime) -> AsyncIterator[Delivery]:
    """Newest first. GitHub's own filter for failures would miss time-outs."""
    async for delivery in app.each(Delivery, "/app/hook/deliveries{?per_page}", per_page=100):
        if delivery.delivered_at < moment:
            return
        yield delivery


async def redeliver(app: Client, delivery_id: int) -> None:
    await app.post(object, "/app/hook/deliveries/{id}/attempts", id=delivery_id)
