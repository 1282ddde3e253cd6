"""Leads an admin's browser through GitHub's manifest flow, from a page on loopback."""

import asyncio
import secrets
from dataclasses import dataclass, field

import aiohttp
import typer
from aiohttp import web
from aiohttp.typedefs import Handler

from bot.cli.admin import env_file, manifest, pages
from bot.cli.admin.reachability import explain_unreachable
from bot.failure import Failure
from bot.github.app import App
from bot.github.client import Client, Token, new_session
from bot.github.errors import GitHubError


@dataclass(frozen=True)
class Outcome:
    install_url: str
    manual_steps: list[str]  # what the admin must put right by hand


async def register(api_url: str, server_url: str, organisation: str | None, public_url: str | None) -> Outcome:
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
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    redeeming: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def warnings(self) -> list[str]:
        found = []
        if reason := explain_unreachable(self.server_url, self.api_url):
            found.append(
                f"GitHub cannot reach this webhook address: {reason}. "
                "Start again with the --url of a public proxy or a tunnel, or change it later in the App's settings."
            )
        if not self.public_url:
            found.append("The dashboard stays off, since its address can have no path. --public-url gives it another.")
        return found

    async def run(self) -> Outcome:
        for warning in self.warnings:
            typer.echo(f"Warning: {warning}\n")
        site = web.Application(middlewares=[self._check_state])
        site.add_routes([web.get("/", self._offer), web.get("/registered", self._registered, allow_head=False)])
        runner = web.AppRunner(site, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            page = f"http://127.0.0.1:{runner.addresses[0][1]}/?state={self.state}"
            typer.echo(f"Open this in a browser that is signed in to GitHub:\n\n    {page}\n")
            # On Ctrl-C, the clean-up waits for a code that is being redeemed.
            return await asyncio.shield(self.outcome)
        finally:
            await runner.cleanup()

    @web.middleware
    async def _check_state(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """On every page, or any program on this machine could learn the state and slip in an App of its own."""
        if not secrets.compare_digest(request.query.get("state", "").encode(errors="replace"), self.state.encode()):
            return pages.show_error(
                403, "This link is not from the setup that is running. Use the one in the terminal."
            )
        return await handler(request)

    async def _offer(self, request: web.Request) -> web.Response:
        webhook = f"{self.server_url}/webhook"
        return pages.show_offer(
            manifest.read().for_server(self.server_url, webhook, self.organisation, self.public_url),
            owner=self.organisation or "your personal account",
            webhook=webhook,
            warnings=self.warnings,
            action=manifest.form_url(self.api_url, self.organisation, self.state),
            redirect=str(request.url.with_path("/registered")),  # by the browser's address, which a tunnel may change
        )

    async def _registered(self, request: web.Request) -> web.Response:
        if not (code := request.query.get("code")):
            return pages.show_error(400, "GitHub sent no code. Start again from the link in the terminal.")
        async with self.redeeming:  # a code works once, and people reload slow pages
            if not self.outcome.done():
                try:
                    app = await manifest.redeem(Client(self.session, self.api_url, Token()), code)
                except GitHubError as error:
                    return pages.show_error(
                        502,
                        f"GitHub did not hand over the App's credentials: {str(error).replace(code, 'CODE')}",
                        "Reload this page to try again. After an hour, delete the App on GitHub and start again.",
                    )
                self.outcome.set_result(await self._save_credentials(app))
        outcome = self.outcome.result()
        steps = outcome.manual_steps or [f"Its credentials are in {env_file.PATH.resolve()}."]
        return pages.show_success([*steps, "Start the server with ci-compare serve, then:"], outcome.install_url)

    async def _save_credentials(self, app: manifest.Registered) -> Outcome:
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
            env_file.append(values)
        except (OSError, Failure) as error:
            typer.echo(f"{error}\nGitHub will not show these again:\n\n{env_file.format_lines(values)}")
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
        return Outcome(manifest.install_url(app.html_url), manual_steps)
