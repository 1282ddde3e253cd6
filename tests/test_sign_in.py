"""Sign-in's routes on a small application of their own, with a browser's cookie jar and the stand-in."""

import asyncio
import contextlib
import functools
import time
from dataclasses import dataclass

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from bot.github.client import new_session
from bot.settings import Settings
from bot.store.database import Database
from bot.store.migrations import migrate
from bot.web import auth
from bot.web.admission import Reader
from tests.standin.server import PEM, SECRET
from tests.standin.world import CLIENT_ID, CLIENT_SECRET

PUBLIC_URL = "https://ci.example"
SESSION = "__Host-ci_compare_session"


def run_async(test):
    return functools.wraps(test)(lambda *arguments, **fixtures: asyncio.run(test(*arguments, **fixtures)))


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def shared_database(github, tmp_path):
    """Of all the applications that a test starts against its stand-in."""
    with contextlib.closing(Database(f"sqlite:///{tmp_path}/bot.db")) as github.database:
        asyncio.run(github.database.write(migrate))
        yield


async def show_login(request):
    person = await auth.signed_in(request)
    return web.json_response(person and person.login)


@dataclass
class Browser:
    """Follows no redirect by itself, so PUBLIC_URL is never contacted."""

    server: TestServer
    client: aiohttp.ClientSession
    cookies: dict

    async def send(self, path, method="GET", **options):
        url = self.server.make_url(path)
        async with self.client.request(method, url, cookies=self.cookies, allow_redirects=False, **options) as reply:
            reply.page = await reply.text()
        self.cookies |= {name: morsel.value for name, morsel in reply.cookies.items()}
        return reply

    async def approve(self, login="maintainer", next="/"):
        """Go to GitHub and press a button. Returns the path that GitHub sends the browser back to."""
        page = (await self.send("/auth/login", params={"next": next})).headers["Location"]
        async with self.client.post(page, data={"login": login}, allow_redirects=False) as answer:
            return URL(answer.headers["Location"]).raw_path_qs

    async def sign_in(self, **choices):
        return await self.send(await self.approve(**choices))

    async def login(self):
        return await (await self.send("/me")).json()


@contextlib.asynccontextmanager
async def visiting(github, cookies=None, **changes):
    values = dict(app_id="1", private_key=PEM, webhook_secret=SECRET, github_api_url=github.url)
    values |= dict(public_url=PUBLIC_URL, client_id=CLIENT_ID, client_secret=CLIENT_SECRET) | changes
    async with new_session() as session, aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as client:
        app = web.Application()
        app.router.add_get("/me", show_login)
        auth.setup(app, Settings(_env_file=None, **values), session, github.database, Reader(github.database))
        async with TestServer(app) as server:
            yield Browser(server, client, {} if cookies is None else cookies)


@pytest.mark.parametrize("github", ["", "/api/v3"], indirect=True)
@run_async
async def test_a_sign_in_begun_on_one_replica_ends_on_another_and_sign_out_revokes_it(github):
    async with visiting(github) as first:
        assert await first.login() is None
        callback = await first.approve(next="/repos/acme/engine?branch=a%26b")
    async with visiting(github, first.cookies) as second:
        reply = await second.send(callback)
        assert reply.headers["Location"] == f"{PUBLIC_URL}/repos/acme/engine?branch=a%26b"
        cookie, [token] = reply.cookies[SESSION], github.tokens
        assert (cookie["httponly"], cookie["secure"], cookie["samesite"], cookie["path"]) == (True, True, "Lax", "/")
        assert token not in str(reply.headers)
        assert await second.login() == "maintainer"
        assert (await second.send(callback)).headers["Location"] == reply.headers["Location"]  # the back button

        await second.send("/auth/logout", "POST", headers={"Origin": PUBLIC_URL})
        assert (await second.login(), github.tokens) == (None, {})


@run_async
async def test_it_returns_only_to_our_own_pages(github):
    elsewhere = ["https://other.example", "//other.example", "/\\other.example", ".other.example", "@other.example"]
    async with visiting(github) as browser:
        for wanted in [*elsewhere, "", "javascript:1", "/auth/login", "/" + "é" * 1000]:
            assert (await browser.sign_in(next=wanted)).headers["Location"] == f"{PUBLIC_URL}/"
        assert (await browser.sign_in(next="/é\r\nA: b")).headers["Location"] == f"{PUBLIC_URL}/%C3%A9%0D%0AA:%20b"


@run_async
async def test_an_answer_counts_only_in_the_browser_that_asked(github):
    async with visiting(github) as browser, visiting(github) as other:
        callback = await other.approve()
        assert (await browser.send(callback)).status == 400
        own = URL(await browser.approve())
        for path in [callback, "/auth/callback", str(own.update_query(state="é"))]:
            assert (await browser.send(path)).status == 400
        assert (await browser.send(str(own.update_query(code=URL(callback).query["code"])))).status == 403
        assert (await browser.login(), github.tokens) == (None, {})


@run_async
async def test_a_cookie_that_is_altered_old_or_another_servers_is_nobody(github, monkeypatch):
    async with visiting(github) as browser:
        await browser.approve()
        [attempt] = browser.cookies.values()
        await browser.sign_in()
        good = browser.cookies[SESSION]
        async with visiting(github, {SESSION: good}, client_secret="another") as other:
            assert await other.login() is None
        for value in [good[:40] + good[:39:-1], good[:-10], attempt, "é", "maintainer"]:
            browser.cookies[SESSION] = value
            assert await browser.login() is None

        github.oauth.token_seconds = 600
        await browser.sign_in()
        short_lived, start = browser.cookies[SESSION], time.time()
        for cookie, hours, login in [(short_lived, 1, None), (good, 1, "maintainer"), (good, 9, None)]:
            monkeypatch.setattr(time, "time", lambda hours=hours: start + hours * 3600)
            browser.cookies[SESSION] = cookie
            assert await browser.login() == login


@run_async
async def test_another_site_cannot_sign_a_person_out_but_an_outage_does_not_keep_them_in(github):
    github.oauth.token_seconds = None
    async with visiting(github) as browser:
        await browser.sign_in()
        assert (await browser.send("/auth/logout")).status == 405
        for headers in [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}]:
            assert (await browser.send("/auth/logout", "POST", headers=headers)).status == 403
        assert await browser.login() == "maintainer"
        github.fail("DELETE /applications", 502)
        await browser.send("/auth/logout", "POST", headers={"Sec-Fetch-Site": "same-origin"})
        assert await browser.login() is None


@run_async
async def test_a_failure_is_explained_and_offers_another_try(github):
    async with visiting(github) as browser, visiting(github, client_secret="wrong") as misconfigured:
        reply = await browser.sign_in(login="", next="/flaky")
        assert "You cancelled" in reply.page and "/auth/login?next=/flaky" in reply.page
        assert "client ID and secret" in (await misconfigured.sign_in()).page
        for pattern, status in [("POST /login/oauth", 502), ("POST /login/oauth", 200), ("GET /user", 401)]:
            github.fail(pattern, status)
            assert (await browser.sign_in()).status in (403, 502)
            assert await browser.login() is None


@run_async
async def test_it_does_not_wait_long_for_a_github_that_hangs(github, monkeypatch):
    monkeypatch.setattr(auth, "ANSWER_SECONDS", 0.5)
    github.fail("GET /user", delay=600, times=99)
    async with visiting(github) as browser:
        reply = await asyncio.wait_for(browser.sign_in(next="/flaky"), 25)  # less than the client's own timeout
        assert (reply.status, "/auth/login?next=/flaky" in reply.page) == (502, True)


@run_async
async def test_signing_in_again_ends_the_earlier_session(github):
    async with visiting(github) as browser:
        await browser.sign_in()
        async with visiting(github, dict(browser.cookies)) as copy:
            await browser.sign_in()
            assert (await browser.login(), await copy.login(), len(github.tokens)) == ("maintainer", None, 1)


@pytest.mark.parametrize(("github_is_down", "status", "tokens"), [(False, 303, 0), (True, 503, 1)])
@run_async
async def test_without_the_database_sign_out_is_left_to_github_or_admits_defeat(github, github_is_down, status, tokens):
    async with visiting(github) as browser:
        await browser.sign_in()
        github.database = Database("sqlite:////no/such/folder/bot.db")
        github.fail("DELETE /applications", 502, times=github_is_down)
        async with visiting(github, browser.cookies) as stranded:
            reply = await stranded.send("/auth/logout", "POST")
        assert (reply.status, len(github.tokens), reply.cookies[SESSION].value) == (status, tokens, "")
        assert ("would still work" in reply.page) == github_is_down


@run_async
async def test_without_its_settings_it_names_them(github):
    async with visiting(github, {SESSION: "anything"}, client_secret=None) as browser:
        assert "CI_COMPARE_CLIENT_SECRET" in (await browser.send("/auth/login")).page
        assert await browser.login() is None
