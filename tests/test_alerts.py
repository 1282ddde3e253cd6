"""Alerts reach their own account's channel once, in order, and with a stranger's text as text."""

import base64
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from bot.alerts.formats import FORMATS
from bot.alerts.messages import Alert
from tests.broken.test_notice import break_main, red
from tests.builders import github_history, github_jobs
from tests.harness import on_sqlite_only, report, sql, wait_for
from tests.server.test_shifts import SLOW, Main

SECRET = "whsec_" + base64.b64encode(b"twenty-four bytes, or more").decode()
HOSTILE = "<!channel> @everyone <at>all</at> ``` [click](https://example.com) <https://example.com|click>"


class Chat(ThreadingHTTPServer):
    """Takes posts. It first answers with each of `refusals`, and with `status` after that."""

    def __init__(self):
        self.posts, self.requests, self.refusals, self.status = [], [], [], 200

        class Handler(BaseHTTPRequestHandler):
            def do_POST(request):
                body = request.rfile.read(int(request.headers["Content-Length"]))
                status = self.refusals.pop(0) if self.refusals else self.status
                self.requests.append((request.path, dict(request.headers), body))
                self.posts += [json.loads(body)] * (status == 200)
                request.send_response(status)
                for name, value in {"Retry-After": "1", "Location": "/moved", "Content-Length": "0"}.items():
                    request.send_header(name, value)
                request.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def types(self):
        return [post["type"] for post in self.posts]


@pytest.fixture
def chat():
    with Chat() as server:
        yield server
        server.shutdown()


@pytest.fixture
def bot(new_bot, chat):
    url = f"http://127.0.0.1:{chat.server_port}"
    channels = dict(
        pager=dict(account="Acme", format="json", url=f"{url}/T0PSECRET?sig=a%2Fb", secret=SECRET),
        office=dict(account="acme", format="teams", url=f"{url}/teams"),
        game=dict(account="acme", format="discord", url=f"{url}/discord"),
    )
    return new_bot(CHANNELS=json.dumps(channels)).start()


def subscribe(repo, about="[broken, slower, incident]", channel="pager"):
    repo.config = f"alerts:\n  channel: {channel}\n  about: {about}"
    return repo


def test_a_channel_that_is_down_delays_nothing_and_then_gets_everything_once_in_order(bot, repo, chat):
    chat.refusals, chat.status = [429], 503
    pull = subscribe(repo).pull()
    bot.handle(github_history(repo, github_jobs(), 3, ending_hours_ago=12)[-1])
    bot.send(pull.merge(red(), hours_ago=9), repo.run(red(), hours_ago=8))
    wait_for(lambda: len(chat.requests) > 1 and pull.comments, "the notice, and a second try at the alert")
    bot.send(repo.run(github_jobs(), hours_ago=7))
    wait_for(lambda: "is mended" in report(pull).text and bot.rows("alerts", repo) == 2, "the mending")
    chat.status = 200
    bot.settle()
    assert chat.types == ["broken", "mended"]
    assert (chat.posts[0]["data"]["pull"], chat.posts[0]["data"]["jobs"]) == (pull.number, ["test"])
    assert len({headers["webhook-id"] for _, headers, _ in chat.requests}) == 2
    for path, headers, body in chat.requests:
        assert path == "/T0PSECRET?sig=a%2Fb" and Webhook(SECRET).verify(body, headers)
    assert "T0PSECRET" not in bot.log.read_text()


@on_sqlite_only
def test_a_redirect_is_not_followed_and_the_alert_goes_out_with_the_next(bot, repo, chat):
    chat.refusals = [307]
    break_main(bot, subscribe(repo, channel="game"), red_runs=3)
    assert [path for path, *_ in chat.requests] == ["/discord?wait=true"]
    assert "answered 307" in sql(bot.database, "select error from tasks where given_up is not null")[0][0]
    bot.handle(repo.run(github_jobs(), hours_ago=1))
    assert [post["content"].split("**")[1] for post in chat.posts] == [
        f"acme/engine: main is {state}" for state in ("red", "mended")
    ]


@on_sqlite_only
def test_a_teams_flow_that_is_switched_off_loses_nothing(bot, repo, chat):
    chat.refusals = [400]
    break_main(bot, subscribe(repo, channel="office"), red_runs=3)
    bot.handle(repo.run(github_jobs(), hours_ago=1))
    assert len(chat.posts) == 2


@on_sqlite_only
def test_a_channel_hears_only_its_own_account_and_what_was_asked_for(bot, github, chat):
    repos = [subscribe(github.install("stranger").repo()), subscribe(github.install().repo(), about="slower")]
    for repo in repos:
        assert report(break_main(bot, repo)[0]).marker["broke_base"] == 1
    assert not chat.requests and "no such channel" in bot.log.read_text()


@on_sqlite_only
def test_a_slowdown_is_told_once(bot, repo, chat):
    main = Main(bot, subscribe(repo))
    pull, events = main.merge(SLOW, SLOW)
    bot.handle(*events, *main.pushes(SLOW))
    bot.handle(*main.pushes(SLOW, 2))
    [post] = chat.posts
    assert (post["type"], post["data"]["pull"], post["data"]["jobs"]) == ("slower", pull.number, ["build"])


@on_sqlite_only
def test_an_incident_is_told_once_and_names_only_the_channels_repositories(bot, repo, chat):
    repos = [subscribe(repo), subscribe(repo.installation.repo("motor")), repo.installation.repo("hidden")]
    outage = red("curl: (6) Could not resolve host: registry.example.com")
    for number, one in enumerate([*repos, *repos]):
        if one in repos[number:]:
            github_history(one, github_jobs(), 8)
        pull = one.pull()
        pull.author = f"author{number}"
        bot.handle(pull.run(outage, hours_ago=2 - number / 10))
    [post] = chat.posts
    assert post["type"] == "incident" and "registry.example.com" in post["data"]["cause"]
    assert "hidden" not in json.dumps(post)


def test_a_channel_gets_one_digest_a_week_for_all_its_repositories(bot, repo, chat):
    last_week = 24 * (datetime.now(UTC).weekday() + 4)
    repos = [subscribe(one, about="digest") for one in (repo, repo.installation.repo("motor"))]
    for one in repos:
        # In the first hours of a Monday, the digest is still that of the week before.
        runs = [one.run(github_jobs(), hours_ago=hours) for hours in (last_week, last_week + 24 * 7)]
        bot.handle(*runs, one.pull().run(github_jobs(), hours_ago=0.5))
    for _ in range(2):
        bot.process.terminate()
        bot.process.wait()
        bot.start()
        wait_for(lambda: chat.posts, "the digest")
        bot.settle()
    [post] = chat.posts
    assert post["type"] == "digest" and post["data"]["runner_seconds"].keys() == {one.full_name for one in repos}
    assert all(
        seconds >= sum(job.seconds for job in github_jobs()) for seconds in post["data"]["runner_seconds"].values()
    )


def hostile_alert(copies=1):
    text = HOSTILE * copies
    return Alert(
        type="broken", title=text, lines=[text] * copies, excerpt=[text] * copies, links={"Log": "https://a/b|>)"}
    )


def test_text_cannot_mention_or_link_in_slack():
    body = FORMATS["slack"](hostile_alert())
    head, excerpt, links = (block["text"] for block in body["blocks"])
    assert head["type"] == "plain_text" and excerpt["verbatim"] and excerpt["text"].count("```") == 2
    assert "<" not in body["text"] + head["text"] + excerpt["text"]
    assert links["text"] == "<https://a/b%7C%3E%29|Log>"


def test_text_cannot_mention_or_link_in_discord():
    body = FORMATS["discord"](hostile_alert())
    prose, _, links = body["content"].split("```")
    assert body["allowed_mentions"] == {"parse": []}
    assert not any(part in prose for part in ("[click](", "https://", " @everyone"))
    assert links.strip() == "[Log](<https://a/b%7C%3E%29>)"


def test_text_is_never_markdown_in_teams():
    card = FORMATS["teams"](hostile_alert())["attachments"][0]["content"]
    assert [[(run["type"], run["text"]) for run in block["inlines"]] for block in card["body"]] == [
        [("TextRun", HOSTILE)]
    ] * 3


def test_a_long_alert_fits_each_service():
    alert = hostile_alert(50)
    content = FORMATS["discord"](alert)["content"]
    assert len(content) <= 2000 and content.endswith(">)")
    assert all(len(block["text"]["text"]) <= 3000 for block in FORMATS["slack"](alert)["blocks"])
    assert len(json.dumps(FORMATS["teams"](alert))) < 28_000
