"""The yardsticks: `python -m benchmarks.plain_bot MODE PORT API_URL`, with the App's credentials in the environment.

`plain` is the gidgethub bot that one would write first. It works inside the handler, by sequential REST calls, and
keeps its history in memory. `bare` only verifies and parses.
"""

import os
import statistics
import sys
from collections import Counter, defaultdict
from datetime import datetime

import aiohttp
from aiohttp import web
from gidgethub import apps, sansio
from gidgethub.aiohttp import GitHubAPI

MARKER = "<!-- plain-bot -->"


class PlainBot:
    def __init__(self, api_url: str) -> None:
        self.api_url = api_url
        self.history: dict[str, list[float]] = defaultdict(list)
        self.tokens: dict[int, str] = {}

    async def handle(self, event: sansio.Event) -> None:
        async with aiohttp.ClientSession() as session:
            github = GitHubAPI(session, "plain-bot", base_url=self.api_url)
            installation = event.data["installation"]["id"]
            if installation not in self.tokens:
                app_id, key = os.environ["CI_COMPARE_APP_ID"], os.environ["CI_COMPARE_PRIVATE_KEY"]
                minted = await apps.get_installation_access_token(
                    github, installation_id=installation, app_id=app_id, private_key=key
                )
                self.tokens[installation] = minted["token"]
            github.oauth_token = self.tokens[installation]
            await self.report(github, event.data["repository"]["url"], event.data["workflow_run"])

    async def report(self, github: GitHubAPI, repo: str, run: dict) -> None:
        jobs = [job async for job in github.getiter(f"{run['url']}/jobs?per_page=100", iterable_key="jobs")]
        seconds = {
            job["name"]: (
                datetime.fromisoformat(job["completed_at"]) - datetime.fromisoformat(job["started_at"])
            ).seconds
            for job in jobs
        }
        if run["event"] == "push":
            for name, duration in seconds.items():
                self.history[name].append(duration)
            return
        errors: Counter[str] = Counter()
        for job in jobs:
            annotations = await github.getitem(f"{job['check_run_url']}/annotations")
            errors.update(one["message"] for one in annotations if one["annotation_level"] == "failure")
        artifacts = (await github.getitem(f"{run['url']}/artifacts"))["artifacts"]
        findings = [
            name for name, duration in seconds.items() if duration > 1.25 * statistics.median(self.history[name])
        ]
        findings += [message for message, count in errors.items() if count > 1]
        findings += [artifact["name"] for artifact in artifacts if artifact["expired"]]

        head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
        [pull] = await github.getitem(repo + "/pulls{?head}", {"head": head})
        body = {"body": "\n".join([MARKER, *findings])}
        async for comment in github.getiter(pull["comments_url"]):
            if comment["body"].startswith(MARKER):
                await github.patch(comment["url"], data=body)
                return
        await github.post(pull["comments_url"], data=body)


def main(mode: str, port: str, api_url: str) -> None:
    bot, secret = PlainBot(api_url), os.environ["CI_COMPARE_WEBHOOK_SECRET"]

    async def webhook(request: web.Request) -> web.Response:
        event = sansio.Event.from_http(request.headers, await request.read(), secret=secret)
        if mode == "plain":
            await bot.handle(event)
        return web.Response()

    async def ready(_request: web.Request) -> web.Response:
        return web.Response(text="ready")

    app = web.Application()
    app.add_routes([web.post("/webhook", webhook), web.get("/readyz", ready)])
    web.run_app(app, host="127.0.0.1", port=int(port), access_log=None, print=None)


if __name__ == "__main__":
    main(*sys.argv[1:])
