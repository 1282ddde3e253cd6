"""`ci-compare setup` leads an admin's browser through GitHub's manifest flow, from a page on loopback."""

import asyncio
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

import aiohttp
import jinja2
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import HttpUrl, ValidationError

from bot.cli import env_file, manifest
from bot.cli.output import write
from bot.failure import Failure
from bot.github.app import App
from bot.github.client import Client, Token, new_session
from bot.github.errors import GitHubError
from bot.github.oauth import site_url
from bot.settings import GitHubSettings, load, parse_origin

NO_DASHBOARD = "The dashboard stays off, since its address can have no path. --public-url gives it another."

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
}
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("bot.cli", "."), autoescape=True)


def set_up(url: str, org: str | None, public_url: str | None) -> bool:
    """Whether it all worked. If not, the output says what is left to do by hand."""
    server_url, organisation = _parse_server_url(url), _parse_organisation(org)
    dashboard_url = _choose_dashboard_url(public_url or env_file.read_public_url(), server_url)
    env_file.check_can_save_credentials()
    outcome = asyncio.run(_register(load(GitHubSettings).github_api_url, server_url, organisation, dashboard_url))
    write("The App is registered.")
    write("\n".join(outcome.manual_steps) or f"Its credentials are in {env_file.PATH.resolve()}.")
    write("\n1. Start the server:  ci-compare serve")
    write(f"2. Install the App:   {outcome.install_url}")
    write("3. Check it all:      ci-compare doctor")
    write(f"\nThe dashboard will be at {dashboard_url}" if dashboard_url else f"\n{NO_DASHBOARD}")
    return not outcome.manual_steps


def _parse_server_url(text: str) -> str:
    advice = "--url must be the server's address, as in https://ci-compare.example.com, with no password or query"
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise Failure(advice) from None
    if url.username or url.password or re.search("[?#]", text):
        raise Failure(advice)
    if manifest.is_loopback(str(url)):
        raise Failure(
            f"GitHub refuses to register an App whose webhook goes to {url.host}, which only this machine can reach\n"
            "Give --url the public address of a proxy or tunnel that leads to the server. "
            "The dashboard can stay local: --public-url http://localhost:8080"
        )
    return str(url).rstrip("/").removesuffix("/webhook")


def _choose_dashboard_url(chosen: str | None, server_url: str) -> str | None:
    """None if none was chosen and the server's address has a path, which suits the webhook only."""
    try:
        return parse_origin(chosen or server_url)
    except ValueError as error:
        if chosen:
            raise Failure(f"--public-url, or CI_COMPARE_PUBLIC_URL, {error}") from None
        return None


def _parse_organisation(text: str | None) -> str | None:
    if text is None:
        return None
    if not (name := re.fullmatch(r"@?([\w-]+)", text.strip(), re.ASCII)):
        raise Failure("--org must be the organisation's name as it stands in its address: acme for github.com/acme")
    return name[1]


@dataclass(frozen=True)
class _Outcome:
    install_url: str
    manual_steps: list[str]  # what the admin must put right by hand


async def _register(api_url: str, server_url: str, organisation: str | None, public_url: str | None) -> _Outcome:
    async with new_session() as session:
        return await _Flow(session, api_url, server_url, organisation, public_url).run()


@dataclass
class _Flow:
    session: aiohttp.ClientSession
    api_url: str
    server_url: str
    organisation: str | None
    public_url: str | None
    state: str = field(default_factory=secrets.token_urlsafe)
    outcome: asyncio.Future[_Outcome] = field(default_factory=asyncio.Future)
    redeeming: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def warnings(self) -> list[str]:
        found = []
        if reason := manifest.explain_unreachable(self.server_url, self.api_url):
            found.append(
                f"GitHub cannot reach this webhook address: {reason}. "
                "Start again with the --url of a public proxy or a tunnel, or change it later in the App's settings."
            )
        if not self.public_url:
            found.append(NO_DASHBOARD)
        return found

    async def run(self) -> _Outcome:
        for warning in self.warnings:
            write(f"Warning: {warning}\n")
        site = web.Application(middlewares=[self._check_state])
        site.add_routes([web.get("/", self._offer), web.get("/registered", self._registered, allow_head=False)])
        runner = web.AppRunner(site, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            page = f"http://127.0.0.1:{runner.addresses[0][1]}/?state={self.state}"
            write(f"Open this in a browser that is signed in to GitHub:\n\n    {page}\n")
            # On Ctrl-C, the clean-up waits for a code that is being redeemed.
            return await asyncio.shield(self.outcome)
        finally:
            await runner.cleanup()

    @web.middleware
    async def _check_state(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """On every page, or any program on this machine could learn the state and slip in an App of its own."""
        if not secrets.compare_digest(request.query.get("state", "").encode(errors="replace"), self.state.encode()):
            return _error_page(403, "This link is not from the setup that is running. Use the one in the terminal.")
        return await handler(request)

    async def _offer(self, request: web.Request) -> web.Response:
        webhook = f"{self.server_url}/webhook"
        owner = self.organisation or "your personal account"
        return _render(
            "Register ci-compare",
            [
                f"This creates a GitHub App owned by {owner}, which sends its webhooks to {webhook}.",
                f"{site_url(self.api_url)} will ask you to confirm the App's name. It will have these permissions:",
            ],
            manifest=manifest.read().for_server(self.server_url, webhook, self.organisation, self.public_url),
            warnings=self.warnings,
            action=manifest.form_url(self.api_url, self.organisation, self.state),
            redirect=str(request.url.with_path("/registered")),  # by the browser's address, which a tunnel may change
        )

    async def _registered(self, request: web.Request) -> web.Response:
        if not (code := request.query.get("code")):
            return _error_page(400, "GitHub sent no code. Start again from the link in the terminal.")
        async with self.redeeming:  # a code works once, and people reload slow pages
            if not self.outcome.done():
                try:
                    app = await manifest.redeem(Client(self.session, self.api_url, Token()), code)
                except GitHubError as error:
                    return _error_page(
                        502,
                        f"GitHub did not hand over the App's credentials: {str(error).replace(code, 'CODE')}",
                        "Reload this page to try again. After an hour, delete the App on GitHub and start again.",
                    )
                self.outcome.set_result(await self._save_credentials(app))
        outcome = self.outcome.result()
        steps = outcome.manual_steps or [f"Its credentials are in {env_file.PATH.resolve()}."]
        return _render(
            "The App is registered",
            [*steps, "Start the server with ci-compare serve, then:"],
            install_url=outcome.install_url,
        )

    async def _save_credentials(self, app: manifest.Registered) -> _Outcome:
        manual_steps = []
        pem = app.pem.get_secret_value()
        secret = app.webhook_secret.get_secret_value() if app.webhook_secret else secrets.token_hex(32)
        values = {
            "GITHUB_API_URL": self.api_url,
            "APP_ID": str(app.id),
            "WEBHOOK_SECRET": secret,
            "PRIVATE_KEY": pem,
            "PUBLIC_URL": self.public_url,
            "CLIENT_ID": app.client_id,
            "CLIENT_SECRET": app.client_secret.get_secret_value() if app.client_secret else None,
        }
        try:
            env_file.save(values)
        except (OSError, Failure) as error:
            write(f"{error}\nGitHub will not show these again:\n\n{env_file.format_lines(values)}")
            manual_steps.append("The credentials could not be saved. Copy them from the terminal into a private .env.")
        if not app.webhook_secret:
            client = App(self.session, self.api_url, str(app.id), pem, retry_refusals=False).client
            try:
                await manifest.set_webhook_secret(client, secret)
            except GitHubError as error:
                manual_steps.append(
                    f"The App has no webhook secret yet ({error}). "
                    "Copy CI_COMPARE_WEBHOOK_SECRET from .env into the App's settings on GitHub."
                )
        return _Outcome(manifest.install_url(app.html_url), manual_steps)


def _error_page(status: int, *text: str) -> web.Response:
    return _render("That did not work", text, status)


def _render(title: str, paragraphs: Sequence[str], status: int = 200, **context: object) -> web.Response:
    page = _TEMPLATES.get_template("setup.html").render(context, title=title, paragraphs=paragraphs)
    return web.Response(text=page, content_type="text/html", status=status, headers=_HEADERS)
