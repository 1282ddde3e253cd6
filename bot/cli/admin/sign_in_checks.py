"""Whether people can sign in to the dashboard, and whether its address shows more than it should."""

import secrets
from collections.abc import AsyncIterator

import aiohttp

from bot.cli.admin.inspection import Registration
from bot.cli.admin.reachability import is_loopback
from bot.cli.admin.result import CheckResult
from bot.github import oauth
from bot.github.errors import GitHubError
from bot.settings import Settings
from bot.web.auth.flow import LOGIN_PATH

_GUIDE = 'See "Sign-in for the dashboard" in docs/install.md.'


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
