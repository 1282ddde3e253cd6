"""Whether webhooks arrive: as seen from here, and as GitHub recorded it."""

import re
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

import aiohttp

from bot.cli.admin import inspection
from bot.cli.admin.reachability import explain_unreachable, is_loopback
from bot.cli.admin.result import CheckResult
from bot.github import deliveries
from bot.github.app import App
from bot.github.deliveries import Delivery
from bot.github.events import INTERESTING
from bot.settings import Settings
from bot.tasks.redelivery import PERMANENT_STATUSES

RECENT_HOURS = 24
MAX_DELIVERIES = 1000  # ten requests

_WHERE = "in the App's settings on GitHub"


async def check_webhook(app: App, session: aiohttp.ClientSession, settings: Settings) -> AsyncIterator[CheckResult]:
    hook = await inspection.fetch_webhook(app.client)
    if not hook.url:
        yield CheckResult(
            "fault", "Webhook", "the App has none", f"Activate it {_WHERE}, with the server's /webhook URL."
        )
        return
    if not hook.secret:
        yield CheckResult("fault", "Webhook", "GitHub has no secret to sign with", _remedy(401))
    if hook.insecure_ssl:
        yield CheckResult(
            "warning", "Webhook", "GitHub does not check the certificate", f"Enable SSL verification {_WHERE}."
        )
    if not is_loopback(settings.github_api_url) and (reason := explain_unreachable(hook.url, settings.github_api_url)):
        yield CheckResult("warning", "Webhook", reason, f"Give the App an address that GitHub can reach, {_WHERE}.")
    yield await _probe(session, hook.url, settings.webhook_secret.get_secret_value())


async def _probe(session: aiohttp.ClientSession, url: str, secret: str) -> CheckResult:
    shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", url)  # a proxy's password or token
    try:
        signed = await inspection.ping(session, url, secret)
        forged = await inspection.ping(session, url, secrets.token_hex())
    except (aiohttp.ClientError, TimeoutError) as error:
        reason = str(error).replace(url, shown) or "timed out"
        return CheckResult("fault", "Webhook", f"no answer from {shown}: {reason}", _remedy(0))
    if signed >= 300:
        return CheckResult("fault", "Webhook", f"{shown} answers {signed} to a signed ping", _remedy(signed))
    if forged != 401:
        fact = f"{shown} answers {forged} to a wrong signature, so it is not ci-compare"
        return CheckResult("fault", "Webhook", fact, _remedy(404))
    return CheckResult("ok", "Webhook", f"{shown} accepts our signature and refuses another")


async def check_deliveries(app: App) -> AsyncIterator[CheckResult]:
    recent = await _recent_deliveries(app)
    arrived = {delivery.guid for delivery in recent if delivery.succeeded}
    latest_attempts = {delivery.guid: delivery for delivery in reversed(recent)}
    failures = Counter((it.status_code, it.status) for guid, it in latest_attempts.items() if guid not in arrived)
    for (code, status), count in failures.most_common():
        fact = f"{count} of the last {len(latest_attempts)} failed: {status}"
        resend = (
            f"Then redeliver them {_WHERE}." if code in PERMANENT_STATUSES else "A running server has them sent again."
        )
        yield CheckResult("fault", "Deliveries", fact, f"{_remedy(code)} {resend}")
    if not failures:
        fact = f"none of the last {len(arrived)} is missing" if recent else f"none in the last {RECENT_HOURS} hours"
        yield CheckResult("ok", "Deliveries", fact)


async def _recent_deliveries(app: App) -> list[Delivery]:
    """Those that matter. The ping at registration, for one, always fails: no server can have the secret yet."""
    recent = []
    async for delivery in deliveries.list_since(app.client, datetime.now(UTC) - timedelta(hours=RECENT_HOURS)):
        recent.append(delivery)
        if len(recent) == MAX_DELIVERIES:
            break
    return [it for it in recent if it.event in INTERESTING and it.action in INTERESTING[it.event][1]]


def _remedy(status: int) -> str:
    match status:
        case 0 | 502 | 504:
            return "Start `ci-compare serve`, and check the DNS name, certificate, firewall and proxy in front of it."
        case 401:
            return f"Make the webhook secret the same {_WHERE} and in the server's CI_COMPARE_WEBHOOK_SECRET."
        case 413:
            return "Let the proxy in front of the server pass bodies of up to 25 MB."
        case _ if status >= 500:
            return "See the server's log, and check its database and disk."
        case _:
            return f"Point the URL {_WHERE} at the server's /webhook, with no redirect or sign-in on the way."
