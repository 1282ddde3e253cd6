"""The REST endpoints, as plain functions from a call to JSON."""

from __future__ import annotations

import base64
import functools
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import web

from . import graph
from .payloads import PERMISSIONS, REACTIONS, Json, ids, stamp, workflow_path
from .world import BOT_LOGIN, Artifact, Comment, Installation, Job, Pull, Repo, Run, new_id, now

if TYPE_CHECKING:
    from .server import GitHub

T = TypeVar("T")
ROUTES: list[tuple[str, str, Callable[[Call], Any]]] = []
REPO = "/repos/{owner}/{repo}"


class Refusal(Exception):
    def __init__(self, status: int, message: str = "Not Found", headers: dict[str, str] | None = None) -> None:
        self.status, self.message, self.headers = status, message, headers or {}


def one(items: Iterable[T]) -> T:
    for item in items:
        return item
    raise Refusal(404)


def route(method: str, *paths: str) -> Callable[[Callable[[Call], Any]], None]:
    return lambda handler: ROUTES.extend((method, path, handler) for path in paths)


@dataclass
class Call:
    github: GitHub
    request: web.Request
    body: Json
    caller: Installation | str | None  # a person is their login
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.json, self.path, self.query = self.github.json, self.request.match_info, self.request.query

    @property
    def installation(self) -> Installation:
        if not isinstance(self.caller, Installation):
            raise Refusal(401, "Bad credentials")
        return self.caller

    @property
    def person(self) -> str:
        if not isinstance(self.caller, str):
            raise Refusal(403, "Resource not accessible by integration")
        return self.caller

    @property
    def repos(self) -> list[Repo]:
        if isinstance(self.caller, str):
            return [r for it in self.github.installations for r in it.repos if r.visible_to(self.caller)]
        return self.installation.repos

    @property
    def repo(self) -> Repo:
        if "repo_id" in self.path:
            return one(r for r in self.repos if str(r.id) == self.path["repo_id"])
        name = f"{self.path['owner']}/{self.path['repo']}".lower()
        return one(r for r in self.repos if r.full_name.lower() == name)

    @property
    def run(self) -> Run:
        return one(self.repo.find_runs(int(self.path["run"])))

    @property
    def attempt(self) -> int:
        return one(n for n in range(1, len(self.run.attempts) + 1) if str(n) == self.path["attempt"])

    @property
    def job(self) -> tuple[Run, Job]:
        wanted = int(self.path["job"])
        run = self.repo.runs_by_job.get(wanted)
        return one((run, job) for job in (run.all_jobs if run else []) if job.id == wanted)

    @property
    def workflow(self) -> str:
        return one(
            n
            for n, id in self.repo.workflows.items()
            if self.path["workflow"] in (str(id), workflow_path(n).split("/")[-1])
            and n not in self.repo.required_workflows
        )

    @property
    def pull(self) -> Pull:
        return one(pull for pull in self.repo.pulls if str(pull.number) == self.path["number"])

    @property
    def comment(self) -> Comment:
        return one(c for pull in self.repo.pulls for c in pull.comments if str(c.id) == self.path["comment"])

    def page(self, items: list[T], render: Callable[[T], Json], key: str | None = None) -> Any:
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        if number * size < len(items):
            following, last = (self.request.url.update_query(page=n) for n in (number + 1, -(-len(items) // size)))
            self.headers["Link"] = f'<{following}>; rel="next", <{last}>; rel="last"'
        shown = [render(item) for item in items[(number - 1) * size : number * size]]
        return {"total_count": len(items), key: shown} if key else shown


# The App itself; these take its JWT.

route("GET", "/app")(lambda c: c.json.app())
route("GET", "/app/installations")(lambda c: c.page(c.github.installations, c.json.installation))
route("GET", "/app/hook/config")(
    lambda c: dict(url=c.github.hook_url, content_type="json", secret="********", insecure_ssl="0")
)


def named_installation(c: Call) -> Installation:
    return one(it for it in c.github.installations if str(it.id) == c.path["id"])


route("GET", "/app/installations/{id}")(lambda c: c.json.installation(named_installation(c)))


@route("GET", f"{REPO}/installation")
def repo_installation(c: Call) -> Json:
    wanted = c.path.get("repo_id") or f"{c.path['owner']}/{c.path['repo']}"
    holders = (it for it in c.github.installations for r in it.repos if wanted in (str(r.id), r.full_name))
    return c.json.installation(one(holders))


@route("POST", "/app/installations/{id}/access_tokens")
def mint_token(c: Call) -> Json:
    installation = named_installation(c)
    if installation.suspended:
        raise Refusal(403, "This installation has been suspended")
    token = f"ghs_4242_{secrets.token_urlsafe(190)}.{secrets.token_urlsafe(190)}"
    c.github.tokens[token], c.status = installation, 201
    return dict(
        token=token, expires_at=stamp(now() + timedelta(hours=1)), permissions=PERMISSIONS | installation.granted
    )


@route("GET", "/app/hook/deliveries")
def deliveries(c: Call) -> list[Json]:
    return c.page(c.github.deliveries[::-1], lambda delivery: delivery.summary())


@route("POST", "/app/hook/deliveries/{id}/attempts")
def redeliver(c: Call) -> Json:
    c.github.redeliver_soon(one(d for d in c.github.deliveries if str(d.id) == c.path["id"]))
    c.status = 202
    return {}


# People; these take a token from `GitHub.sign_in`.

route("GET", "/user")(lambda c: c.json.user(c.person))


@route("GET", "/user/installations")
def persons_installations(c: Call) -> Json:
    if "ghp_" in c.request.headers["Authorization"]:  # a personal token
        raise Refusal(403, "You must authenticate with an access token authorized to a GitHub App")
    found = [it for it in c.github.installations if any(c.person in repo.permissions for repo in it.repos)]
    return c.page(found, c.json.installation, "installations")


@route("GET", "/user/installations/{id}/repositories")
def persons_repositories(c: Call) -> Json:
    found = [repo for repo in named_installation(c).repos if c.person in repo.permissions]
    return c.page(found, c.json.repo, "repositories")


route("GET", "/user/repos")(lambda c: c.page([r for r in c.repos if c.person in r.permissions], c.json.repo))


# Repositories

route("GET", "/installation/repositories")(lambda c: c.page(c.installation.repos, c.json.repo, "repositories"))
route("GET", REPO)(lambda c: c.json.repo(c.repo))
route("POST", "/graphql")(lambda c: graph.execute(c.json, c.repos, c.body))


@route("GET", "/rate_limit")
def rate_limit(c: Call) -> Json:
    budget = dict(limit=5000, remaining=4999, used=1, reset=int(now().timestamp()) + 3600)
    return dict(rate=budget, resources=dict(core=budget, graphql=budget, search=budget))


@route("GET", f"{REPO}/contents/{{path:.+}}")
def contents(c: Call) -> Any:
    if c.path["path"] != ".github/ci-compare.yml" or c.repo.config is None:
        raise Refusal(404)
    if "raw" in c.request.headers.get("Accept", ""):
        return c.repo.config
    data = c.repo.config.encode()
    return dict(
        type="file",
        encoding="base64",
        content=base64.encodebytes(data).decode(),
        size=len(data),
        name="ci-compare.yml",
        path=c.path["path"],
        sha="c" * 40,
        url=str(c.request.url),
        git_url=None,
        html_url=None,
        download_url=None,
        _links=dict(git=None, html=None, self=str(c.request.url)),
    )


@route("GET", f"{REPO}/collaborators/{{login}}/permission")
def permission(c: Call) -> Json:
    level = c.repo.permissions.get(c.path["login"], "read")
    return dict(permission=level, role_name=level, user=c.json.user(c.path["login"]) | dict(role_name=level))


# Actions


@route("GET", f"{REPO}/actions/workflows")
def workflows(c: Call) -> Json:
    own = [name for name in c.repo.workflows if name not in c.repo.required_workflows]
    return c.page(own, lambda name: c.json.workflow(c.repo, name), "workflows")


route("GET", f"{REPO}/actions/workflows/{{workflow}}")(lambda c: c.json.workflow(c.repo, c.workflow))
route("GET", f"{REPO}/actions/runs/{{run}}")(lambda c: c.json.run(c.run))
route("GET", f"{REPO}/actions/runs/{{run}}/attempts/{{attempt}}")(lambda c: c.json.run(c.run, c.attempt))
route("GET", f"{REPO}/actions/jobs/{{job}}")(lambda c: c.json.job(*c.job))


@route("GET", f"{REPO}/actions/jobs/{{job}}/logs")
def job_log(c: Call) -> None:
    _, job = c.job
    if job.log_status != 200:
        raise Refusal(job.log_status, "Server Error" if job.log_status == 410 else "Not Found")
    raise Refusal(302, "Found", {"Location": c.github.storage.link(job.log)})


def created_within(moment: datetime, term: str) -> bool:
    first, last = parse_period(term)
    return first <= moment <= last


@functools.cache
def parse_period(term: str) -> tuple[datetime, datetime]:
    """The first and last second of A, >A, >=A, <A, <=A or A..B, where a bare date means that whole day."""
    earliest, latest, second = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC), timedelta(seconds=1)

    def span(text: str) -> tuple[datetime, datetime]:
        if text == "*":
            return earliest, latest
        start = datetime.fromisoformat(text)
        start = start if start.tzinfo else start.replace(tzinfo=UTC)
        return start, start + timedelta(seconds=86399 if len(text) == 10 else 0)

    if ".." in term:
        low, high = term.split("..")
        return span(low)[0], span(high)[1]
    text = term.lstrip("<>=")
    first, last = span(text)
    periods = {
        ">": (last + second, latest),
        ">=": (first, latest),
        "<": (earliest, first - second),
        "<=": (earliest, last),
        "": (first, last),
    }
    return periods[term.removesuffix(text)]


@route("GET", f"{REPO}/actions/runs", f"{REPO}/actions/workflows/{{workflow}}/runs")
def runs(c: Call) -> Json:
    found, filters = c.repo.runs, dict(c.query, workflow=c.workflow) if "workflow" in c.path else c.query
    fields = dict(head_sha="sha", check_suite_id="suite_id", workflow="workflow", branch="branch", event="event")
    for key, name in fields.items():
        if wanted := filters.get(key):
            found = [run for run in found if str(getattr(run, name)) == wanted]
    period, status = c.query.get("created", "*"), c.query.get("status", "completed")
    found = [
        r for r in found if created_within(r.created, period) and status in ("completed", r.attempts[-1].conclusion)
    ]
    return c.page(sorted(found, key=lambda run: run.created, reverse=True), c.json.run, "workflow_runs")


@route("GET", f"{REPO}/actions/runs/{{run}}/jobs", f"{REPO}/actions/runs/{{run}}/attempts/{{attempt}}/jobs")
def jobs(c: Call) -> Json:
    run = c.run
    if int(c.query.get("per_page", 30)) > c.github.largest_job_page:
        raise Refusal(502, "Server Error")
    attempt = c.attempt if "attempt" in c.path else len(run.attempts)
    listed = run.all_jobs if c.query.get("filter") == "all" else run.attempts[attempt - 1].jobs
    reply = c.page(listed, lambda job: c.json.job(run, job), "jobs")
    if c.github.lagging_reads.get(run.id):
        c.github.lagging_reads[run.id] -= 1
        reply["jobs"][-1].update(status="in_progress", conclusion=None, completed_at=None)
    return reply


def visible(c: Call, runs: list[Run]) -> list[tuple[Run, Artifact]]:
    return [(run, a) for run in runs for a in run.artifacts if c.github.lists_expired_artifacts or not a.expired]


@route("GET", f"{REPO}/actions/runs/{{run}}/artifacts", f"{REPO}/actions/artifacts")
def artifacts(c: Call) -> Json:
    found = visible(c, [c.run] if "run" in c.path else c.repo.runs[::-1])
    found = [(run, a) for run, a in found if c.query.get("name", a.name) == a.name]
    return c.page(found, lambda pair: c.json.artifact(*pair), "artifacts")


@route("GET", f"{REPO}/actions/artifacts/{{id}}/zip")
def download(c: Call) -> None:
    _, found = one(pair for pair in visible(c, c.repo.runs) if str(pair[1].id) == c.path["id"])
    if found.expired or found.content is None:
        raise Refusal(410, "Artifact has expired")
    raise Refusal(302, "Found", {"Location": c.github.storage.link(found.content)})


@route("GET", f"{REPO}/actions/artifacts/{{id}}")
def artifact(c: Call) -> Json:
    return c.json.artifact(*one(pair for pair in visible(c, c.repo.runs) if str(pair[1].id) == c.path["id"]))


# Checks

route("GET", f"{REPO}/check-runs/{{job}}")(lambda c: c.json.check_run(*c.job))
route("GET", f"{REPO}/check-runs/{{job}}/annotations")(lambda c: c.page(c.json.annotations(*c.job), dict))


@route("GET", f"{REPO}/check-suites/{{suite}}/check-runs", f"{REPO}/commits/{{sha}}/check-runs")
def check_runs(c: Call) -> Json:
    if "suite" in c.path:
        found = c.repo.find_runs(int(c.path["suite"]), "suite_id")
    else:
        found = [run for run in c.repo.runs if run.sha == c.path["sha"]]
    everything = c.query.get("filter") == "all"
    pairs = [(run, job) for run in found for job in (run.all_jobs if everything else run.attempts[-1].jobs)]
    return c.page(pairs, lambda pair: c.json.check_run(*pair), "check_runs")


# Pull requests and comments

route("GET", f"{REPO}/pulls/{{number}}")(lambda c: c.json.pull(c.pull))
route("GET", f"{REPO}/issues/comments/{{comment}}")(lambda c: c.json.comment(c.comment))
route("GET", f"{REPO}/issues/{{number}}/comments")(lambda c: c.page(c.pull.comments, c.json.comment))


@route("GET", f"{REPO}/pulls")
def pulls(c: Call) -> list[Json]:
    def wanted(pull: Pull) -> bool:
        head = f"{pull.head_repo.owner}:{pull.branch}"
        return (
            c.query.get("state", "open") in ("all", pull.state)
            and c.query.get("head", head) == head
            and c.query.get("base", pull.base) == pull.base
        )

    return c.page([pull for pull in c.repo.pulls[::-1] if wanted(pull)], c.json.pull)


@route("GET", f"{REPO}/commits/{{sha}}/pulls")
def pulls_of_commit(c: Call) -> list[Json]:
    sha = c.path["sha"]
    found = [p for p in c.repo.pulls if sha == p.merge_sha or (sha == p.sha and p.head_repo is p.repo)]
    return c.page(found, c.json.pull)


def comment_text(c: Call, pull: Pull) -> str:
    if pull.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    if not 0 < len(c.body.get("body", "")) <= 65536:
        raise Refusal(422, "Body is too long (maximum is 65536 characters)")
    return c.body["body"]


@route("POST", f"{REPO}/issues/{{number}}/comments")
def create_comment(c: Call) -> Json:
    c.status = 201
    return c.json.comment(c.pull.comment(BOT_LOGIN, comment_text(c, c.pull)))


@route("PATCH", f"{REPO}/issues/comments/{{comment}}")
def edit_comment(c: Call) -> Json:
    comment = c.comment  # with write access an App can edit anyone's comment
    comment.body = comment_text(c, comment.pull)
    comment.edits += 1
    return c.json.comment(comment)


@route("DELETE", f"{REPO}/issues/comments/{{comment}}")
def delete_comment(c: Call) -> None:
    c.comment.pull.comments.remove(c.comment)


@route("POST", f"{REPO}/statuses/{{sha}}")
def create_status(c: Call) -> Json:
    if c.installation.granted.get("statuses") != "write":
        raise Refusal(403, "Resource not accessible by integration")
    if c.body["state"] not in ("error", "failure", "pending", "success") or len(c.body["description"]) > 140:
        raise Refusal(422, "Validation Failed")
    c.repo.statuses.setdefault(c.path["sha"], []).append(c.body)
    c.status = 201
    return c.body | ids("SC", new_id())


@route("POST", f"{REPO}/issues/comments/{{comment}}/reactions")
def react(c: Call) -> Json:
    content = c.body.get("content")
    if content not in REACTIONS:
        raise Refusal(422, "Validation Failed")
    if content not in c.comment.reactions:
        c.comment.reactions.append(content)
        c.status = 201
    return ids("RE", new_id()) | dict(content=content, user=c.json.user(BOT_LOGIN), created_at=stamp(now()))


route("DELETE", f"{REPO}/issues/comments/{{comment}}/reactions/{{id}}")(lambda c: None)
