"""Whether the App, and each of its installations, may do what the manifest asks for."""

from collections.abc import AsyncIterator, Iterator, Mapping

from bot.cli import manifest
from bot.cli.doctor import inspection
from bot.cli.doctor.inspection import Budget, CheckResult, Grant, Installation, Registration, uncovered_permissions
from bot.cli.doctor.run import check_one_run
from bot.github.app import App
from bot.github.errors import GitHubError
from bot.settings import Settings

OPTIONAL_PERMISSION = "contents"
FOR_THE_STATUS = {"statuses": "write"}  # not in the manifest, since the status is off by default
LOW_ALLOWANCE = 0.1

_WHERE = "in the App's settings on GitHub, under Permissions & events"


def check_registration(registration: Registration) -> Iterator[CheckResult]:
    wanted = manifest.read()
    results = list(
        _check_grant("App", registration, wanted.default_permissions, wanted.default_events, f"Change this {_WHERE}.")
    )
    if surplus := uncovered_permissions(registration.permissions, {**wanted.default_permissions, **FOR_THE_STATUS}):
        results.append(
            CheckResult("warning", "App", f"does not need {_format_permissions(surplus)}", f"Lower this {_WHERE}.")
        )
    yield from results or [CheckResult("ok", "App", "its permissions and events are those of app.yaml")]


async def check_installations(app: App, registration: Registration, settings: Settings) -> AsyncIterator[CheckResult]:
    installations = await inspection.fetch_installations(app.client)
    if not any(settings.allows(installation.account) for installation in installations):
        remedy = f"Install the App at {manifest.install_url(registration.html_url)}"
        yield CheckResult("fault", "Installations", "none that this server would work for", remedy)
    usable = []
    for installation in installations:
        subject = f"Installation on {installation.account or installation.id}"
        if not settings.allows(installation.account):
            remedy = "If it is one of yours, add it to CI_COMPARE_ALLOWED_ACCOUNTS."
            yield CheckResult("warning", subject, "ignored, since the account is not allowed", remedy)
        elif installation.suspended_at:
            yield CheckResult("fault", subject, "suspended", f"Unsuspend or uninstall it at {installation.html_url}")
        else:
            allowance = await _check_allowance(subject, installation, app)
            for result in [*_check_approval(subject, installation, registration), allowance]:
                yield result
            if allowance.level == "ok":
                usable.append(installation.id)
    async for result in check_one_run(app, usable, settings):
        yield result


def _check_approval(subject: str, installation: Installation, registration: Registration) -> Iterator[CheckResult]:
    """What the App lacks too is left out: an owner cannot approve what was never asked for."""
    wanted = manifest.read()
    not_asked = uncovered_permissions(wanted.default_permissions, registration.permissions)
    permissions = {name: level for name, level in wanted.default_permissions.items() if name not in not_asked}
    events = [event for event in wanted.default_events if event in registration.events]
    remedy = f"An owner must approve the App's request at {installation.html_url}"
    return _check_grant(subject, installation, permissions, events, remedy)


def _check_grant(
    subject: str, grant: Grant, permissions: Mapping[str, str], events: list[str], remedy: str
) -> Iterator[CheckResult]:
    lacking = uncovered_permissions(permissions, grant.permissions)
    if lacking.pop(OPTIONAL_PERMISSION, None):
        yield CheckResult(
            "warning",
            subject,
            f"cannot read {OPTIONAL_PERMISSION}, so settings files do not apply and no job log is read",
            remedy,
        )
    if lacking:
        yield CheckResult("fault", subject, f"lacks permission for {_format_permissions(lacking)}", remedy)
    if unsubscribed := [event for event in events if event not in grant.events]:
        yield CheckResult("fault", subject, f"is not subscribed to {', '.join(unsubscribed)}", remedy)


async def _check_allowance(subject: str, installation: Installation, app: App) -> CheckResult:
    try:
        budgets = await inspection.fetch_budgets(app.installation(installation.id))
    except GitHubError as error:
        remedy = f"Try again. If it lasts, check the account's IP allow list and {installation.html_url}"
        return CheckResult("fault", subject, str(error), remedy)
    fact = "; ".join(f"{api} allowance {it.remaining:,} of {it.limit:,}" for api, it in budgets.items())
    if low := list(filter(_is_low, budgets.values())):
        remedy = (
            f"Work that needs more waits until {max(budget.reset for budget in low):%H:%M} UTC. "
            "If this recurs, ignore busy workflows or install the App on fewer repositories."
        )
        return CheckResult("warning", subject, fact, remedy)
    return CheckResult("ok", subject, fact or "no rate limit")


def _is_low(budget: Budget) -> bool:
    return budget.remaining < LOW_ALLOWANCE * budget.limit


def _format_permissions(permissions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} ({level})" for name, level in permissions.items())
