"""Requests against the stand-in."""

import asyncio
import contextlib

import pytest

from bot.analysis.baseline import Pool
from bot.github import artifacts, jobs, pools, pulls, runs
from bot.github.accounts import by_id
from bot.github.annotations import FirstPages
from bot.github.client import Client, Token, new_session
from bot.github.details import fetch_run
from bot.github.errors import Unavailable
from tests.builders import github_history, github_jobs
from tests.standin import rest
from tests.standin.server import GitHub
from tests.standin.world import Artifact, Job


@pytest.fixture
def repo(github):
    github.tokens["token"] = github.install()
    return github.tokens["token"].repo()


@pytest.fixture
def ask(github, repo):
    cache = {}

    async def ask(question):
        async with new_session() as session:
            return await question(by_id(Client(session, github.url, Token("token"), cache), repo.id))

    return lambda question: asyncio.run(ask(question))


def fetched(run, **options):
    async def question(api):
        return await fetch_run(api, await runs.get(api, run.id), **options)

    return question


def test_a_login_in_netrc_does_not_displace_the_token(repo, ask, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password made-up\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    run = repo.run([])
    assert ask(lambda api: runs.get(api, run.id)).run.id == run.id


def test_a_large_run_arrives_whole_by_either_api(github, repo, ask):
    many = [Job(f"job {number}", 60, errors=[f"error {number}"], labels=("gpu",), queued=9) for number in range(130)]
    run = repo.run(many, artifacts=[Artifact(f"wheel {number}") for number in range(120)])
    whole = ask(fetched(run))
    assert [job.annotations[0].message for job in whole.jobs] == [job.errors[0] for job in many]
    assert (whole.jobs[0].labels, whole.jobs[0].queued, len(whole.artifacts), whole.incomplete) == (
        ("gpu",),
        9,
        120,
        [],
    )
    github.fail("graphql", 200, message="neither data nor errors")
    assert ask(fetched(run)).jobs == whole.jobs


def test_a_page_size_that_failed_is_not_tried_again_for_the_workflows_next_run(github, repo, ask):
    github.largest_job_page = 50
    for refused in (2, 0):
        github.seen.clear()
        assert len(ask(fetched(repo.run([Job(f"job {number}", 60) for number in range(70)]))).jobs) == 70
        assert sum(seen.status == 502 for seen in github.seen) == refused


@pytest.mark.parametrize(("failures", "requests"), [(0, 3), (1, 12)])
def test_many_runs_share_the_requests_for_their_annotations(github, repo, ask, failures, requests):
    """The fourth run takes a second page. If the shared request fails, each run asks for itself."""
    widths = [2, 2, 2, 130, 2, 2, 2, 2, 2, 2]
    made = [repo.run([Job(f"job {n}", 60, errors=[f"{at}.{n}"]) for n in range(of)]) for at, of in enumerate(widths)]
    github.fail("graphql", 502, times=failures)

    async def question(api):
        headers = [await runs.get(api, run.id) for run in made]
        first_pages = FirstPages(headers)
        return await asyncio.gather(*(fetch_run(api, header, first_pages=first_pages) for header in headers))

    messages = [[job.annotations[0].message for job in run.jobs] for run in ask(question)]
    assert messages == [[job.errors[0] for job in run.all_jobs] for run in made]
    assert sum("graphql" in seen.line for seen in github.seen) == requests


def test_past_the_limits_a_run_says_that_it_is_incomplete(monkeypatch, repo, ask):
    monkeypatch.setattr(jobs, "MAX_JOBS", 3)
    monkeypatch.setattr(artifacts, "MAX_ARTIFACTS", 1)
    run = ask(fetched(repo.run(github_jobs(), artifacts=[Artifact("a"), Artifact("b")])))
    assert (len(run.jobs), len(run.artifacts), run.incomplete) == (3, 1, ["jobs", "artifacts"])


def test_a_listing_that_never_catches_up(github, repo, ask):
    run = repo.run(github_jobs())
    github.lagging_reads[run.id] = 99
    with pytest.raises(Unavailable):
        ask(fetched(run, insist=True))
    assert ask(fetched(run)).incomplete == ["jobs"]


def test_a_link_to_another_host_is_followed_on_ours(github, repo, ask):
    for _ in range(3):
        repo.pull()
    with contextlib.closing(GitHub()) as elsewhere:
        original = rest.Call.page

        def page(call, *arguments):
            reply = original(call, *arguments)
            if "page" not in call.query:
                call.headers["Link"] = f'<{elsewhere.url}{call.request.path}?page=2&per_page=2>; rel="next"'
            return reply

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(rest.Call, "page", page)
            assert [pull.number for pull in ask(pulls.list_recent)] == [3, 2, 1, 1]
        assert not elsewhere.seen


def test_an_unchanged_reply_is_free(github, repo, ask):
    repo.pull()
    assert ask(pulls.list_recent) == ask(pulls.list_recent)
    assert [seen.status for seen in github.seen] == [200, 304]


def test_a_branch_name_stays_data(repo, ask):
    branch = "a&state=closed#{b}+c"
    pull = repo.pull(branch=branch)
    repo.pull()
    assert [
        found.number for found in ask(lambda api: pulls.list_from_branch(api, pulls.SourceBranch(0, "acme", branch)))
    ] == [pull.number]


def test_a_stale_search_index_is_made_up_for(monkeypatch, repo, ask):
    pushed, reviewed = github_history(repo, github_jobs(), 5), repo.pull().run(github_jobs())
    monkeypatch.setattr(rest, "created_within", lambda moment, term: term == "*" or moment <= pushed[1].created)

    async def question(api):
        return await pools.find_pool_runs(api, Pool("branch", "main"), (await runs.get(api, reviewed.id)).run, days=30)

    assert [header.run.id for header in ask(question)] == [run.id for run in reversed(pushed)]
