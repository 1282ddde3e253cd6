"""The JSON API shows what GitHub lets its caller see, and says why the bot spoke or was silent."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest

from bot.web.admission import MAX_OPEN_REQUESTS
from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, wait_for
from tests.standin.world import Artifact

PARTS = ["jobs", "shifts", "flaky", "pulls/1"]


def active(bot, repo, **factors):
    github_history(repo, github_jobs())
    bot.handle(repo.pull().run(github_jobs(**factors), artifacts=[Artifact("wheel")]))
    return repo


def test_jobs_by_period_branch_and_page(bot, repo):
    github_history(repo, github_jobs(build=4), 3, ending_hours_ago=24 * 40)
    active(bot, repo)
    listed = bot.query(repo, "jobs")
    assert [job["name"] for job in listed["jobs"]] == ["test", "build", "docs", "lint"]
    build = listed["jobs"][1]
    assert (build["workflow"], build["labels"], build["runs"]) == ("CI", ["ubuntu-latest"], 11)
    assert (build["usual_seconds"], build["runner_seconds"]) == pytest.approx((800, 11 * 800), rel=0.03)
    assert bot.query(repo, "jobs?days=60")["jobs"][0]["runs"] == 14
    assert bot.query(repo, "jobs?branch=main")["jobs"][0]["runs"] == 10

    first, second = (bot.query(repo, f"jobs?per_page=3&page={page}") for page in (1, 2))
    assert first["jobs"] + second["jobs"] == listed["jobs"]
    assert [(page["total_count"], page["next_page"]) for page in (first, second)] == [(4, 2), (4, None)]


def test_each_jobs_verdict_with_its_threshold_and_reason(bot, repo):
    active(bot, repo, build=2)
    evaluation = bot.query(repo, "pulls/1")
    assert (evaluation["state"], evaluation["silent_because"]) == ("findings", None)
    assert "slower" in evaluation["explanation"]
    [workflow] = evaluation["workflows"]
    verdicts = {job["name"]: job for job in workflow["jobs"]}
    assert {name: job["verdict"] for name, job in verdicts.items()} == dict(
        build="slower", lint="usual", test="usual", docs="usual"
    )
    assert all(job["reason"] and job["usual_seconds"] < job["threshold_seconds"] for job in verdicts.values())
    assert verdicts["build"]["first_threshold"]["now"] >= verdicts["build"]["first_threshold"]["slower_from"]
    assert workflow["artifacts"][0]["digest"].startswith("sha256:")
    assert bot.api(f"/repos/{repo.full_name}/pulls/99", bot.github.sign_in("maintainer"))[0] == 404


def test_every_silence_has_its_reason(bot, repo):
    repo.config = "drafts: false\nignore: {workflows: [Chores]}"
    github_history(repo, github_jobs())
    pulls = {
        reason: repo.pull()
        for reason in ["clear", "muted", "no-baseline", "pending", "draft", "ignored", "refused", "closed"]
    }
    pulls["draft"].draft = pulls["refused"].locked = True
    bot.ask(pulls["muted"], "/ci-compare mute")
    bot.handle(*(bot.github.pull_changed(pulls[reason], "opened") for reason in ("pending", "closed")))
    pulls["closed"].state, slower = "closed", dict(muted="build", draft="test", refused="docs")
    bot.handle(
        pulls["clear"].run(github_jobs()),
        *(pulls[reason].run(github_jobs(**{job: 3})) for reason, job in slower.items()),
        pulls["no-baseline"].run(github_jobs(), workflow="New"),
        pulls["ignored"].run(github_jobs(), workflow="Chores"),
        bot.github.pull_changed(pulls["closed"], "closed"),
    )
    answers = {reason: bot.query(repo, f"pulls/{pull.number}") for reason, pull in pulls.items()}
    assert [answer["silent_because"] for answer in answers.values()] == list(pulls)
    assert answers["muted"]["state"] == "findings"  # silence does not stop the evaluation

    never = repo.installation.repo("quiet")
    never.config = "comment: never"
    assert bot.query(active(bot, never, build=2), "pulls/1")["silent_because"] == "never"


@on_sqlite_only
def test_github_decides_who_sees_what(bot, repo):
    installation, github = repo.installation, bot.github
    secret = active(bot, installation.repo("skunkworks", private=True))
    active(bot, repo).permissions["colleague"] = "read"
    member, colleague = github.sign_in("maintainer"), github.sign_in("colleague")
    for part in PARTS:
        path = f"/repos/{secret.full_name}/{part}"
        assert [bot.api(path, token)[0] for token in (None, "ghu_madeup", "two words", member)] == [401, 401, 401, 200]
        assert bot.api(path, colleague) == bot.api(f"/repos/acme/absent/{part}", colleague) != bot.api(path, member)
    assert [one["full_name"] for one in bot.api("/repos", colleague)[1]["repositories"]] == [repo.full_name]
    assert bot.api("/repos", member)[1]["total_count"] == 2

    secret.name = "archive"  # and the webhook for that is lost
    installation.repo("skunkworks")
    assert bot.api("/repos/acme/skunkworks/jobs", github.sign_in("passer-by"))[1]["jobs"] == []
    assert bot.api("/repos/acme/archive/jobs", member)[1]["total_count"] == 4

    stored = b"".join(path.read_bytes() for path in bot.folder.iterdir() if path.is_file())
    assert member.encode() not in stored and colleague.encode() not in stored


@on_sqlite_only
def test_an_answer_is_remembered_for_one_token_and_none_is_guessed_while_github_is_down(bot, repo):
    path, token = f"/repos/{repo.full_name}/jobs", bot.github.sign_in("maintainer")
    assert bot.api(path, token)[0] == 200
    bot.github.fail("GET /repos/", 502, times=99)
    assert [bot.api(path, one)[0] for one in (token, bot.github.sign_in("maintainer"))] == [200, 503]


@on_sqlite_only
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("jobs?days=0", "days"),
        ("jobs?days=a+month", "days"),
        ("jobs?per_page=100000", "per_page"),
        ("jobs?page=1&page=2", "twice"),
        ("jobs?dayz=7", "dayz"),
        ("jobs?branch=%00", "branch"),
        ("shifts?kind=sideways", "kind"),
        ("pulls/first", "number"),
        ("pulls/99999999999999999999", "number"),
    ],
)
def test_a_bad_parameter_is_named(bot, repo, query, cause):
    status, answer = bot.api(f"/repos/{repo.full_name}/{query}", bot.github.sign_in("maintainer"))
    assert (status, cause in answer["error"]) == (400, True)


@on_sqlite_only
def test_replies_follow_the_openapi_description_and_the_docs_name_every_field(bot, repo):
    active(bot, repo, build=2)
    description, token = bot.api("/openapi.json", None)[1], bot.github.sign_in("maintainer")
    for template, path in description["paths"].items():
        address = template.removeprefix("/api").format(owner=repo.owner, repo=repo.name, number=1)
        for status, answer in (bot.api(address, token), bot.api(address, None)):
            schema = path["get"]["responses"][str(status)]["content"]["application/json"]["schema"]
            jsonschema.validate(answer, schema | {"components": description["components"]})

    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    fields = {field for schema in description["components"]["schemas"].values() for field in schema["properties"]}
    assert fields <= set(re.findall(r'[`"](\w+)[`"]', page))
    assert all(json.loads(example) for example in re.findall(r"```json\n(.*?)```", page, re.S))


@on_sqlite_only
def test_a_flood_of_requests_holds_up_neither_webhooks_nor_probes(new_bot, github):
    bot, repo = new_bot().start(), github.install().repo()
    github_history(repo, github_jobs())
    github.fail("GET /repos/acme/slow", delay=60, times=10_000)
    with ThreadPoolExecutor(MAX_OPEN_REQUESTS + 10) as visitors:
        flood = [visitors.submit(bot.api, "/repos/acme/slow/jobs", f"t{n}") for n in range(MAX_OPEN_REQUESTS + 10)]
        try:
            refused = wait_for(lambda: [one for one in flood if one.done()], "a refusal")
            assert {one.result()[0] for one in refused} == {429}
            pull = repo.pull()
            bot.handle(pull.run(github_jobs(build=2)))
            assert report(pull).slow == 1 and bot.get("/readyz")
        finally:
            bot.kill()
