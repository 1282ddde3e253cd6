"""The stand-in's edge: credentials, ETags, injected faults and webhook delivery."""

from __future__ import annotations

import asyncio
import hashlib
import hmac
import json
import random
import re
import threading
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, TypeVar

import aiohttp
import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from . import graph
from .manifest import Registrar
from .oauth import Authorizer
from .payloads import Json, Payloads, stamp
from .rest import REPO, ROUTES, Call, Refusal
from .storage import Storage
from .world import APP_ID, CLIENT_ID, Comment, Installation, Pull, Repo, Run, new_id, now

T = TypeVar("T")
SECRET = "stand-in webhook secret"
KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
).decode()


@dataclass
class Fault:
    """Applies to the next `times` requests whose "METHOD /path" matches `pattern`."""

    pattern: str
    status: int | None = None
    message: str = "Server Error"
    headers: dict[str, str] = field(default_factory=dict)
    times: int = 1
    after_effect: bool = False  # the request is carried out, and only its reply is late or lost
    delay: float = 0
    hang_up: bool = False  # the connection is dropped instead of answered
    hits: list[float] = field(default_factory=list)


@dataclass
class Delivery:
    event: str
    payload: Json
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))
    id: int = field(default_factory=new_id)
    at: datetime = field(default_factory=now)
    status: int = 0
    seconds: float = 0
    redelivery: bool = False

    @property
    def accepted(self) -> bool:
        return 200 <= self.status < 300

    def summary(self) -> Json:
        return dict(
            id=self.id,
            guid=self.guid,
            delivered_at=stamp(self.at),
            redelivery=self.redelivery,
            duration=self.seconds,
            status="OK" if self.accepted else "failed to connect",
            status_code=self.status,
            event=self.event,
            action=self.payload.get("action"),
            installation_id=self.payload.get("installation", {}).get("id"),
            repository_id=self.payload.get("repository", {}).get("id"),
        )


@dataclass
class Seen:
    line: str
    status: int
    at: float
    query: str = ""


class GitHub:
    """Serves on its own thread, so that tests read as plain sequential code."""

    def __init__(self, prefix: str = "") -> None:
        self.tokens: dict[str, Installation | str] = {}  # a person is their login
        self.storage = Storage()
        self.oauth = Authorizer(self)
        self.reset()
        self.hook_url = ""
        self._prefix = prefix
        self._background: set[asyncio.Task[Delivery]] = set()
        self._loop = asyncio.new_event_loop()
        graph.schema()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._wait(self._start())

    def reset(self) -> None:
        self.installations: list[Installation] = []
        self.deliveries: list[Delivery] = []
        self.faults: list[Fault] = []
        self.seen: list[Seen] = []
        self.lagging_reads: dict[int, int] = {}  # run id -> job listings that still show a running job
        self.largest_job_page = 100
        self.lists_expired_artifacts = False  # github.com hides them; Enterprise Server lists them
        self.latency = 0.0
        self.error_rate = 0.0  # the share of requests that get a 502, half of them after taking effect
        self._dice = random.Random(1)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(120)

    async def _start(self) -> None:
        app = web.Application()
        for method, path, handler in ROUTES:
            prefix = self._prefix.removesuffix("/v3") if path == "/graphql" else self._prefix
            for spelling in {path, path.replace(REPO, "/repositories/{repo_id}")}:
                app.router.add_route(method, prefix + spelling, self._endpoint(handler))
        self.registrar = Registrar(PEM, SECRET)
        app.add_routes(self.registrar.routes(self._prefix))
        app.add_routes(self.oauth.routes(self._prefix))
        app.router.add_route("*", "/{rest:.*}", self._endpoint(self._unserved))
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}{self._prefix}"
        self.json = Payloads(self.url)
        await self.storage.start()
        self._client = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(10), connector=aiohttp.TCPConnector(force_close=True)
        )

    async def _stop(self) -> None:
        await self._client.close()
        await self._runner.cleanup()
        await self.storage.stop()
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)

    def close(self) -> None:
        self._wait(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    @staticmethod
    def _unserved(call: Call) -> None:
        raise Refusal(403, "Resource not accessible by integration")

    def _authenticate(self, request: web.Request, path: str) -> Installation | str | None:
        credential = request.headers.get("Authorization", " ").partition(" ")[2]
        if not re.fullmatch(r"/app(/.*)?|/(repos/[^/]+/[^/]+|repositories/\d+)/installation", path):
            if credential not in self.tokens:
                raise Refusal(401, "Bad credentials")
            return self.tokens[credential]
        try:
            claims = jwt.decode(credential, KEY.public_key(), ["RS256"], options={"require": ["iat", "exp", "iss"]})
        except jwt.PyJWTError as error:
            raise Refusal(401, "A JSON web token could not be decoded") from error
        if str(claims["iss"]) not in (str(APP_ID), CLIENT_ID) or claims["exp"] > time.time() + 601:
            raise Refusal(401, "Bad issuer, or an expiry too far in the future")
        return None

    @staticmethod
    def _is_metered(caller: Installation | str | None, path: str) -> bool:
        return isinstance(caller, Installation) and caller.remaining is not None and "graphql" not in path

    def _charge(self, caller: Installation | str | None, path: str) -> None:
        if self._is_metered(caller, path):
            if not caller.remaining:
                raise Refusal(403, "API rate limit exceeded")
            caller.remaining -= 1

    def _endpoint(self, handler: Callable[[Call], Any]) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def serve(request: web.Request) -> web.Response:
            path, arrived = request.path.removeprefix(self._prefix), time.monotonic()
            line = f"{request.method} {path}"
            body = await request.read()
            fault = self.take_fault(line)
            if not fault and self._dice.random() < self.error_rate:
                fault = Fault(line, 502, after_effect=self._dice.random() < 0.5)
            await asyncio.sleep(self.latency)
            caller = None
            try:
                if fault and fault.status and not fault.after_effect:
                    raise Refusal(fault.status, fault.message, fault.headers)
                caller = self._authenticate(request, path)
                self._charge(caller, path)
                call = Call(self, request, json.loads(body or "{}") or {}, caller)
                response = self._reply(call, handler(call))
                if fault and fault.status:
                    raise Refusal(fault.status, fault.message, fault.headers)
            except Refusal as refusal:
                response = web.json_response(
                    {"message": refusal.message}, status=refusal.status, headers=refusal.headers
                )
            budget = dict(
                limit=5000,
                remaining=caller.remaining if self._is_metered(caller, path) else 4999,
                used=1,
                reset=int(time.time()) + 3600,
                resource="graphql" if "graphql" in path else "core",
            )
            for name, value in budget.items():
                response.headers.setdefault(f"x-ratelimit-{name}", str(value))
            self.seen.append(Seen(line, response.status, arrived, request.query_string))
            if fault and fault.hang_up:
                request.transport.abort()
            await asyncio.sleep(fault.delay if fault else 0)
            return response

        return serve

    @staticmethod
    def _reply(call: Call, result: Any) -> web.Response:
        if result is None:
            return web.Response(status=204)
        if isinstance(result, str):
            return web.Response(text=result, content_type="application/vnd.github.raw")
        text = json.dumps(result)
        if call.request.method == "GET":
            call.headers["ETag"] = f'W/"{hashlib.sha1(text.encode()).hexdigest()}"'
            if call.request.headers.get("If-None-Match") == call.headers["ETag"]:
                return web.Response(status=304, headers=call.headers)
        return web.json_response(text=text, status=call.status, headers=call.headers)

    def install(self, account: str = "acme") -> Installation:
        self.installations.append(Installation(account))
        return self.installations[-1]

    def sign_in(self, login: str) -> str:
        """A person's token, as signing in through the App gives one."""
        token = f"ghu_{uuid.uuid4().hex}"
        self.tokens[token] = login
        return token

    def take_fault(self, line: str) -> Fault | None:
        fault = next((f for f in self.faults if len(f.hits) < f.times and re.search(f.pattern, line)), None)
        if fault:
            fault.hits.append(time.monotonic())
        return fault

    def fail(self, pattern: str, status: int | None = None, **options: Any) -> Fault:
        self.faults.append(Fault(pattern, status, **options))
        return self.faults[-1]

    async def _post(self, delivery: Delivery, url: str, secret: str | None = SECRET) -> Delivery:
        body = json.dumps(delivery.payload, ensure_ascii=False).encode(errors="backslashreplace")
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
        }
        if secret is not None:
            headers["X-Hub-Signature-256"] = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        started = time.monotonic()
        try:
            async with self._client.post(url, data=body, headers=headers) as response:
                delivery.status = response.status
        except (aiohttp.ClientError, TimeoutError):
            delivery.status = 0
        delivery.seconds = time.monotonic() - started
        if secret == SECRET:
            self.deliveries.append(delivery)
        return delivery

    def send(self, *deliveries: Delivery, urls: list[str] | None = None, secret: str | None = SECRET) -> list[Delivery]:
        """Deliver all at once, spread over `urls`, and wait for the replies."""
        targets = urls or [self.hook_url]

        async def together() -> list[Delivery]:
            posts = (
                self._post(replace(d, id=new_id(), at=now()), targets[n % len(targets)], secret)
                for n, d in enumerate(deliveries)
            )
            return await asyncio.gather(*posts)

        return self._wait(together())

    def redeliver_soon(self, delivery: Delivery) -> None:
        task = asyncio.create_task(self._post(replace(delivery, id=new_id(), at=now(), redelivery=True), self.hook_url))
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def finished(self, run: Run, attempt: int | None = None) -> Delivery:
        details = dict(workflow_run=self.json.run(run, attempt), workflow=self.json.workflow(run.repo, run.workflow))
        return Delivery("workflow_run", self.json.envelope(run.repo, "completed") | details)

    def started(self, run: Run) -> Delivery:
        return Delivery("workflow_run", self.finished(run).payload | {"action": "in_progress"})

    def commented(self, comment: Comment, action: str = "created") -> Delivery:
        details = dict(issue=self.json.issue(comment.pull), comment=self.json.comment(comment))
        return Delivery("issue_comment", self.json.envelope(comment.pull.repo, action, comment.author) | details)

    def pull_changed(self, pull: Pull, action: str) -> Delivery:
        details = dict(number=pull.number, pull_request=self.json.pull(pull))
        if action == "synchronize":
            details |= dict(before="a" * 40, after=pull.sha)
        return Delivery("pull_request", self.json.envelope(pull.repo, action) | details)

    def renamed(self, repo: Repo, name: str) -> Delivery:
        changes, repo.name = {"repository": {"name": {"from": repo.name}}}, name
        return Delivery("repository", self.json.envelope(repo, "renamed") | dict(changes=changes))

    def repository_changed(self, repo: Repo, action: str) -> Delivery:
        return Delivery("repository", self.json.envelope(repo, action))

    def repositories_removed(self, installation: Installation, repos: list[Repo]) -> Delivery:
        changes = dict(repositories_added=[], repositories_removed=[self.json.brief_repo(repo) for repo in repos])
        payload = dict(action="removed", installation=self.json.installation(installation))
        return Delivery("installation_repositories", payload | changes)

    def installation_changed(self, installation: Installation, action: str) -> Delivery:
        repositories = [self.json.brief_repo(repo) for repo in installation.repos]
        payload = dict(
            action=action, installation=self.json.installation(installation), sender=self.json.user("maintainer")
        )
        return Delivery("installation", payload | dict(repositories=repositories))
