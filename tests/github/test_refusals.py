"""When a 401, 403 or 404 is believed. Waits are added up rather than slept."""

import asyncio

import pytest

from bot.config import combine
from bot.github import accounts, comments, pulls, transport
from bot.github.accounts import by_id
from bot.github.app import App
from bot.github.client import Client, Token, new_session
from bot.github.errors import NotFound, RateLimited, Refused, Unavailable
from bot.github.rate_limit import parse_graphql_rate_limit
from bot.github.transport import Transport
from bot.services.settings_files import SettingsFiles
from tests.builders import github_jobs
from tests.standin import graph
from tests.standin.server import PEM
from tests.standin.world import APP_ID

FORBIDDEN = "Resource not accessible by integration"
SETTINGS = ".github/ci-compare.yml"


@pytest.fixture
def waits(monkeypatch):
    waited = []

    async def sleep(_transport, seconds):
        waited.append(seconds)

    monkeypatch.setattr(Transport, "sleep", sleep)
    return waited


@pytest.fixture
def repo(github):
    return github.install().repo()


@pytest.fixture
def ask(github, repo, waits):
    """Puts questions to one client of the App."""

    async def connect():
        return new_session()

    with asyncio.Runner() as runner:
        session = runner.run(connect())
        api = by_id(App(session, github.url, str(APP_ID), PEM).installation(repo.installation.id), repo.id)
        yield lambda question, *arguments, **options: runner.run(question(api, *arguments, **options))
        runner.run(session.close())


@pytest.mark.parametrize("status", [401, 403, 404])
@pytest.mark.parametrize("route", ["access_tokens", "/pulls/"])
def test_a_passing_refusal_is_outwaited(github, repo, ask, route, status):
    fault = github.fail(route, status, message=FORBIDDEN, times=3)
    assert ask(pulls.get, repo.pull().number).number == 1
    assert len(fault.hits) == 3 and len(github.tokens) == 1


def test_a_missing_permission_is_waited_for_once_and_until_it_is_granted(github, repo, ask, waits):
    first, second = repo.pull(), repo.pull()
    fault = github.fail("/pulls/", 403, message=FORBIDDEN, times=99)
    for pull in (first, second, first):
        with pytest.raises(Refused):
            ask(pulls.get, pull.number)
    assert 10 < sum(waits[:-2]) <= 15 and sum(waits[-2:]) <= 1

    fault.times = len(fault.hits) + 1
    ask(pulls.get, first.number)
    github.fail("/pulls/", 403, message=FORBIDDEN, times=3)
    assert ask(pulls.get, second.number).number == second.number


def test_a_refused_comment_says_nothing_about_another_pull_request(github, repo, ask):
    first, second = repo.pull(), repo.pull()
    github.fail(f"/issues/{first.number}/", 403, message=FORBIDDEN, times=99)
    github.fail(f"/issues/{second.number}/", 403, message=FORBIDDEN, times=3)
    with pytest.raises(Refused):
        ask(comments.create, first.number, "text")
    assert ask(comments.create, second.number, "text").body == "text"


@pytest.fixture
def read_settings(ask, repo):
    """As a replica does that has only what the last call stored."""
    name, stored = accounts.RepositoryName(id=repo.id, full_name=repo.full_name), []

    def read():
        stored[:] = ask(SettingsFiles().fetch, name, stored=stored)
        return combine(stored)

    return read


def test_settings_that_could_not_be_read_are_not_taken_for_absent(github, repo, read_settings):
    repo.config = "comment: never"
    github.fail(f"/{repo.id}/contents/", 422, message="Validation Failed")
    with pytest.raises(Unavailable):
        read_settings()
    assert read_settings().config.comment == "never"


def test_a_settings_file_that_was_there_is_gone_only_after_a_lasting_404(github, repo, read_settings):
    repo.config = "comment: never"
    read_settings()
    github.fail(f"/{repo.id}/contents/", 404, times=3)
    assert read_settings().config.comment == "never"
    repo.config = None
    assert read_settings().config.comment == "findings"


@pytest.mark.parametrize(("read_before", "comment"), [(True, "never"), (False, "findings")])
def test_without_the_permission_no_log_is_read_and_known_settings_hold(
    github, repo, read_settings, read_before, comment
):
    repo.config = "comment: never\nlogs: true"
    if read_before:
        read_settings()
    github.fail("/contents/", 403, message=FORBIDDEN, times=99)
    for in_force in (read_settings(), read_settings()):
        assert (in_force.config.comment, in_force.config.logs) == (comment, False)
        assert ["Contents permission" in problem.advice for problem in in_force.problems] == [True]


def test_one_missing_object_says_nothing_about_the_next(github, repo, ask):
    with pytest.raises(NotFound):
        ask(pulls.get, 99)
    github.fail("/pulls/", 404)
    assert ask(pulls.get, repo.pull().number)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (403, "Unable to create comment because issue is locked."),
        (403, "Repository was archived so is read-only."),
        (403, "Commenting is disabled on issues with more than 2500 comments"),
        (410, "Gone"),
    ],
)
def test_a_permanent_refusal_is_believed_at_once(github, ask, waits, status, message):
    github.fail("/pulls/", status, message=message)
    with pytest.raises(Refused):
        ask(pulls.get, 1)
    assert not waits


@pytest.fixture
def settled_tokens(monkeypatch):
    monkeypatch.setattr(transport, "FRESH_TOKEN_SECONDS", 0)


def test_an_older_token_that_is_refused_is_replaced_at_once(github, repo, ask, waits, settled_tokens):
    ask(pulls.get, repo.pull().number)
    github.tokens.clear()
    assert ask(pulls.get, 1).number == 1 and not waits


@pytest.mark.parametrize(("has_worked", "refused"), [(False, 5), (True, 2)])
def test_a_fresh_token_does_not_make_a_settings_file_absent(github, repo, ask, has_worked, refused):
    repo.config = "comment: never"
    if has_worked:
        ask(pulls.get, repo.pull().number)
    github.fail(f"/{repo.id}/contents/", 404, times=refused)
    name = accounts.RepositoryName(id=repo.id, full_name=repo.full_name)
    assert combine(ask(SettingsFiles().fetch, name)).config.comment == "never"


def test_a_settings_file_is_absent_at_once_but_not_forbidden_at_once(github, repo, ask, waits, settled_tokens):
    assert ask(accounts.read_file, SETTINGS, limit=100) is None
    assert not waits
    repo.config = "comment: never"
    github.fail("/contents/", 403, message=FORBIDDEN)
    assert ask(accounts.read_file, SETTINGS, limit=100) == b"comment: never"


def test_a_person_is_not_kept_waiting(github, repo, ask, waits):
    async def as_person(api):
        client = Client(api.client.session, github.url, Token(github.sign_in("maintainer")))
        return await pulls.get(by_id(client, repo.id), 99)

    with pytest.raises(NotFound):
        ask(as_person)
    assert not waits


def test_a_redirect_is_returned_and_not_followed(github, repo, ask, waits, settled_tokens):
    def locate(api, job):
        return api.client.get_redirect(api.path + "/actions/jobs/{job}/logs", job=job)

    [job, *_] = repo.run(github_jobs()).all_jobs
    signed = "http://127.0.0.1:9/log?sig=a%2Bb%3D&se=12%3A00"
    github.fail("/logs", 301, headers={"Location": f"{github.url}/repositories/{repo.id}/actions/jobs/{job.id}/logs"})
    github.fail("/logs", 302, headers={"Location": signed})
    assert ask(locate, job.id) == signed
    with pytest.raises(NotFound):
        ask(locate, 1)
    assert not waits


def test_graphql_can_announce_a_rate_limit_in_a_200(monkeypatch, ask):
    def query(api):
        return api.client.graphql(object, "{ __typename }")

    error = {"type": "RATE_LIMITED", "message": "API rate limit exceeded"}
    monkeypatch.setattr(graph, "execute", lambda *_: {"errors": [error]})
    with pytest.raises(RateLimited) as hourly:
        ask(query)
    assert not hourly.value.secondary
    error.update(type="FORBIDDEN", message="You have exceeded a secondary rate limit.")
    with pytest.raises(RateLimited) as secondary:
        ask(query)
    assert secondary.value.secondary
    error.update(message="Something went wrong")
    with pytest.raises(Unavailable):
        ask(query)


def test_an_annotation_that_speaks_of_a_rate_limit_is_none():
    assert parse_graphql_rate_limit({}, b'{"data": {"title": "errors", "message": "API rate limit exceeded"}}') is None
