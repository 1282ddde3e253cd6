"""Whether the server can be reached: by GitHub's webhooks, and by people who sign in."""

import re
import secrets
from collections import Counter
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta

import aiohttp

from bot.cli.doctor import inspection
from bot.cli.doctor.inspection import CheckResult, Registration
from bot.cli.manifest import explain_unreachable, is_loopback
from bot.github import oauth
from bot.github.app import App
from bot.github.errors import GitHubError
from bot.github.events import INTERESTING, Delivery, list_deliveries
from bot.settings import Settings
from bot.tasks.redelivery import PERMANENT_STATUSES
from bot.web.auth import LOGIN_PATH

RECENT_HOURS = 24
MAX_DELIVERIES = 1000  # ten requests

_WHERE = "in the App's settings on GitHub"
_GUIDE = 'See "Sign-in for the dashboard" in docs/install.md.'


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
    async for delivery in list_deliveries(app.client, datetime.now(UTC) - timedelta(hours=RECENT_HOURS)):
        recent.append(delivery)
        if len(recent) == MAX_DELIVERIES:
            break
    return [it for it in recent if it.action in INTERESTING.get(it.event, ())]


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


async def check_sign_in(
    session: aiohttp.ClientSession, registration: Registration, settings: Settings
) -> AsyncIterator[CheckResult]:
    if missing := settings.missing_for_sign_in:
        fact = f"off, so there is no dashboard; it needs {', '.join(missing)}"
        yield CheckResult(
            "warning" if settings.client_id or settings.client_secret else "note", "Sign-in", fact, _GUIDE
        )
        return
    if registration.client_id not in (None, settings.client_id):
        remedy = f"Set it to {registration.client_id}."
        yield CheckResult("fault", "Sign-in", f"CI_COMPARE_CLIENT_ID is not that of {registration.slug}", remedy)
    else:
        yield await _check_credentials(oauth.OAuthClient.from_settings(session, settings))
    assert settings.public_url
    yield await _check_address(session, settings.public_url)


async def _check_credentials(github: oauth.OAuthClient) -> CheckResult:
    """GitHub refuses a made-up code in any case, but its reason tells whether the rest was right."""
    try:
        await github.redeem_code(secrets.token_hex(10), secrets.token_urlsafe())
        reason = "GitHub took a made-up code"
    except oauth.CodeRefused as refusal:
        reason = refusal.reason
    except GitHubError as error:
        reason = str(error)
    match reason:
        case oauth.BAD_CODE:
            return CheckResult(
                "ok", "Sign-in", f"GitHub accepts the client secret; the callback is {github.callback_url}"
            )
        case oauth.BAD_CREDENTIALS:
            remedy = "Generate one in the App's settings on GitHub, and set CI_COMPARE_CLIENT_SECRET."
            return CheckResult("fault", "Sign-in", "GitHub does not accept the client secret", remedy)
        case oauth.BAD_CALLBACK:
            remedy = "Add it as a callback URL in the App's settings on GitHub."
            return CheckResult("fault", "Sign-in", f"GitHub does not know {github.callback_url}", remedy)
    return CheckResult("warning", "Sign-in", f"the client secret could not be checked: {reason}", "Try to sign in.")


async def _check_address(session: aiohttp.ClientSession, url: str) -> CheckResult:
    """Only warnings: the dashboard may be on a network, or behind a gateway, that this machine is not let into."""
    remedy = "Check CI_COMPARE_PUBLIC_URL and the proxy's paths, and restart the server after changing its settings."
    try:
        async with session.get(url + LOGIN_PATH, allow_redirects=False, timeout=oauth.TIMEOUT) as login:
            if "/login/oauth/authorize" not in login.headers.get("Location", ""):
                return CheckResult("warning", "Dashboard", f"{url}{LOGIN_PATH} does not lead to GitHub", remedy)
        async with session.get(f"{url}/metrics", allow_redirects=False, timeout=oauth.TIMEOUT) as metrics:
            shows_metrics = metrics.status == 200
    except (aiohttp.ClientError, TimeoutError) as error:
        return CheckResult("warning", "Dashboard", f"no answer from {url}: {str(error) or 'timed out'}", remedy)
    if shows_metrics and not is_loopback(url):
        remedy = "Have the proxy pass only the paths in docs/deploy.md."
        return CheckResult("warning", "Dashboard", f"{url}/metrics is open to whoever reaches the dashboard", remedy)
    if url.startswith("http:") and not is_loopback(url):
        return CheckResult("warning", "Dashboard", f"{url} sends people's cookies in the clear", "Serve it over https.")
    return CheckResult("ok", "Dashboard", f"{url} leads to GitHub's sign-in")
