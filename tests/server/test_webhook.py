"""What `/webhook` answers."""

import hmac
import http.client
import json
import uuid
from urllib.parse import urlencode

import pytest

from tests.builders import github_jobs
from tests.harness import sql, wait_for
from tests.standin.server import SECRET

pytestmark = pytest.mark.parametrize("backend", ["sqlite"])


def signed(body, digest="sha256"):
    return f"{digest}={hmac.new(SECRET.encode(), body, digest).hexdigest()}"


def post(bot, body, **changes):
    headers = {
        "content-type": "application/json",
        "x-github-event": "workflow_run",
        "x-github-delivery": str(uuid.uuid4()),
        "x-hub-signature-256": signed(body),
    } | {name.replace("_", "-"): value for name, value in changes.items()}
    connection = http.client.HTTPConnection(bot.url.removeprefix("http://"), timeout=30)
    connection.request("POST", "/webhook", body, {name: value for name, value in headers.items() if value is not None})
    return connection.getresponse().status


@pytest.mark.parametrize("signature", [None, "", "sha256=", "sha256=" + "0" * 64, "sha256=é", signed(b"{}", "sha1")])
def test_bad_signature(bot, signature):
    assert post(bot, b"{}", x_hub_signature_256=signature, x_hub_signature=signed(b"{}", "sha1")) == 401


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"{}", b"\xff\xfe", b"[" * 100_000, b'{"action": "completed", "workflow_run": 7}'],
    ids=range(7),
)
def test_malformed_body(bot, body):
    assert post(bot, body) == 400


@pytest.mark.parametrize("header", ["content_type", "x_github_event", "x_github_delivery"])
def test_missing_header(bot, header):
    assert post(bot, b"{}", **{header: None}) == 400


def test_size_limit(bot):
    largest = json.dumps({"padding": "x" * (25 * 2**20 - 15)}).encode()
    assert post(bot, largest, x_github_event="push") == 200
    assert post(bot, largest + b" ", x_github_event="push") == 413


def test_a_form_encoded_webhook_is_stored_once(bot, repo):
    body = urlencode({"payload": json.dumps(bot.github.finished(repo.run(github_jobs())).payload)}).encode()
    for _ in range(2):
        assert post(bot, body, content_type="application/x-www-form-urlencoded", x_github_delivery="twice") == 202
    bot.settle()
    assert bot.rows("runs", repo) == 1
    assert len([seen for seen in bot.github.seen if seen.line.endswith("/pulls")]) == 1


def test_a_burst_waits_in_our_own_table_and_holds_up_no_other_installation(bot, repo):
    stall = bot.github.fail(f"/{repo.id}/.*/artifacts", delay=3, times=999)
    assert all(delivery.accepted for delivery in bot.send(*(repo.run(github_jobs()) for _ in range(100))))
    other = bot.github.install("other").repo()
    bot.send(other.run(github_jobs()))
    wait_for(lambda: bot.rows("runs", other), "the other installation's run")
    [[undispatched]] = sql(bot.database, "select count(*) from tasks where execution = ''")
    assert undispatched > 30
    stall.times = 0
    bot.settle()
    assert bot.rows("runs", repo) == 100


def test_a_webhook_that_cannot_be_stored_does_not_cost_its_neighbours(bot, repo):
    deliveries = [bot.github.finished(repo.run(github_jobs())) for _ in range(9)]
    deliveries[4].payload["installation"]["id"] = 2**70
    assert [delivery.accepted for delivery in bot.send(*deliveries)] == [number != 4 for number in range(9)]
    wait_for(lambda: bot.get("/readyz"), "/readyz")
    bot.settle()


def test_runs_of_no_interest_cost_nothing(bot, repo):
    started = bot.github.finished(repo.run(github_jobs()))
    started.payload["action"] = "requested"
    sent = bot.send(started, repo.run([], conclusion="skipped"))
    assert [delivery.status for delivery in sent] == [200, 200]
