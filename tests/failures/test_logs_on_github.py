"""Which logs are fetched, and how much of each, against the stand-in and its storage."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from bot.github import logs, runs, transport
from bot.github.accounts import by_id
from bot.github.client import Client, Token, new_session
from bot.github.details import fetch_run
from bot.github.logs import FIRST_BYTES, MAX_TAIL_BYTES, WINDOW_BYTES
from bot.services import causes
from tests.standin.world import Job

EXIT = "Process completed with exit code 1."
SUM, LINK = "FAILED t.py::test_sum - assert 3 == 4", "a.c:1: undefined reference to `frob'"
MEGABYTE = "".join(f"t.py::test_{n:04} PASSED{' ' * 970}\n" for n in range(1000))


@pytest.fixture
def repo(github):
    github.tokens["token"] = github.install()
    return github.tokens["token"].repo()


@pytest.fixture
def collect(github, repo, monkeypatch):
    monkeypatch.setattr(transport, "RETRY_DELAYS", (0, 0))

    async def collect(run, stored=None, **options):
        async with new_session() as session:
            api = by_id(Client(session, github.url, Token("token"), refusals=transport.Refusals()), repo.id)
            return await causes.add_causes(api, await fetch_run(api, await runs.get(api, run.id)), stored, **options)

    return lambda *args, **options: asyncio.run(collect(*args, **options))


def failed(name, output=SUM, **fields):
    return Job(name, 600, **dict(conclusion="failure", errors=[EXIT], output=output) | fields)


def first_lines(jobs):
    return [job.cause and job.cause.lines[0] for job in jobs]


def logs_read(github):
    return sum(seen.line.endswith("/logs") for seen in github.seen)


def test_a_failure_without_an_annotated_file_costs_a_log_and_only_once(github, repo, collect):
    jobs = [failed("a"), failed("b", errors=["Tests failed"]), failed("c", errors=[LINK]), Job("d", 9, "cancelled")]
    run = repo.run([*jobs, Job("e", 9)], hours_ago=3)
    stored = collect(run)
    assert first_lines(stored.jobs) == [SUM, SUM, LINK, None, None]
    run.rerun([Job("a", 600)])
    again = collect(run, stored)
    assert first_lines(again.superseded_jobs) == [SUM]
    assert (logs_read(github), github.storage.credentials_seen) == (3, 0)


def test_a_large_log_is_read_from_its_end_and_no_further_than_needed(github, repo, collect):
    assert first_lines(collect(repo.run([failed("a", MEGABYTE * 6 + SUM)])).jobs) == [SUM]
    assert github.storage.bytes_sent == FIRST_BYTES + WINDOW_BYTES
    dumping = f"{MEGABYTE * 4}{SUM}\n##[error]{EXIT}\n##[group]Run cat server.log\n##[endgroup]\n{MEGABYTE * 2}"
    assert first_lines(collect(repo.run([failed("a", dumping, errors=[])])).jobs) == [SUM]
    github.storage.bytes_sent = 0
    assert not collect(repo.run([failed("a", "x" * 9_000_000)])).jobs[0].cause.faults
    assert github.storage.bytes_sent == FIRST_BYTES + MAX_TAIL_BYTES


def test_a_red_matrix_is_sampled_across_its_axes_and_steps(github, repo, collect):
    def cell(system, shard):
        return failed(f"test ({system}, {shard})", LINK if system == "mac" else SUM, steps={"Test": 600})

    jobs = [cell(system, shard) for system in ("linux", "mac", "windows") for shard in range(20)]
    jobs[37] = replace(jobs[37], output="error: no such package", steps={"Install": 600})
    run = repo.run(jobs)
    stored = collect(run)
    assert first_lines(stored.jobs) == [job.output for job in jobs]
    assert sum(job.cause.inferred for job in stored.jobs) == len(jobs) - causes.MAX_LOGS
    assert collect(run, stored).jobs == stored.jobs
    assert logs_read(github) == causes.MAX_LOGS


def test_nothing_is_inferred_where_the_sample_disagrees(repo, collect):
    jobs = [failed(f"test ({shard})", f"FAILED t.py::test_{shard}") for shard in range(10)]
    assert sum(job.cause is not None for job in collect(repo.run(jobs), max_logs=4).jobs) == 4


def test_a_log_that_cannot_be_had_costs_only_its_cause(github, repo, collect, monkeypatch):
    jobs = [failed("a"), *(failed(f"b{status}", log_status=status) for status in (403, 404, 410, 500))]
    read = collect(repo.run(jobs, hours_ago=3)).jobs
    assert first_lines(read) == [SUM, None, None, None, None]
    assert [job.log_gap for job in read] == [None, "refused", "missing", "missing", "unavailable"]
    github.storage.hangs = True
    monkeypatch.setattr(causes, "LOGS_TIMEOUT_SECONDS", 0.1)
    assert [(job.cause, job.log_gap) for job in collect(repo.run([failed("a")])).jobs] == [(None, "unavailable")]


def test_a_log_of_any_size_is_read_where_the_storage_ignores_ranges(github, repo, collect):
    github.storage.honours_ranges = False
    read = collect(repo.run([failed("a", MEGABYTE + SUM), failed("b", MEGABYTE * 5 + SUM)], hours_ago=3)).jobs
    assert (first_lines(read), [job.log_gap for job in read]) == ([SUM, SUM], [None, "cut"])


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_whole_log_is_read_up_to_a_limit(github, repo, monkeypatch, honours_ranges):
    monkeypatch.setattr(logs, "MAX_LOG_BYTES", 2 * 2**20)
    github.storage.honours_ranges = honours_ranges
    run = repo.run([failed(f"a{size}", f"{LINK}\n{MEGABYTE * size}{SUM}") for size in (1, 3)], hours_ago=3)

    async def read():
        async with new_session() as session:
            api = by_id(Client(session, github.url, Token("token")), repo.id)
            jobs = (await fetch_run(api, await runs.get(api, run.id))).jobs
            return await causes.read_whole_logs(api, jobs), await logs.fetch_log_head(api, jobs[1].id)

    readings, head = asyncio.run(read())
    assert [(len(one.cause.faults), one.gap) for one in readings.values()] == [(2, None), (1, "too-long")]
    assert LINK in head and len(head) <= logs.HEAD_BYTES


def test_a_passing_refusal_is_outlasted_and_a_lasting_one_is_waited_for_once(github, repo, collect, monkeypatch):
    monkeypatch.setattr(causes, "PARALLEL_LOGS", 1)
    github.fail("/logs", 403)
    assert first_lines(collect(repo.run([failed("a")], hours_ago=3)).jobs) == [SUM]
    lasting = github.fail("/logs", 403, times=100)
    assert first_lines(collect(repo.run([failed(name) for name in "abcde"], hours_ago=3)).jobs) == [None] * 5
    assert len(lasting.hits) == 1 + len(transport.RETRY_DELAYS) + 4 * 2  # the other four get one quick retry each


def test_logs_that_are_slow_to_parse_hold_up_no_other_installation(github, repo, monkeypatch):
    red, other = repo.run([failed(f"a{n}", LINK) for n in range(8)]), repo.run([failed("b")])
    parsing, released, read_cause = threading.Event(), threading.Event(), causes.read_cause

    def read_slowly(text, **options):
        if LINK in text:
            parsing.set()
            assert released.wait(10)
        return read_cause(text, **options)

    async def add_causes(session, run):
        api = by_id(Client(session, github.url, Token("token")), repo.id)
        return await causes.add_causes(api, await fetch_run(api, await runs.get(api, run.id)))

    async def race():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
        async with new_session() as session:
            slow = asyncio.create_task(add_causes(session, red))
            await asyncio.to_thread(parsing.wait, 10)
            quick = await add_causes(session, other)
            await asyncio.to_thread(released.set)
            return quick, await slow

    monkeypatch.setattr(causes, "read_cause", read_slowly)
    quick, slow = asyncio.run(race())
    assert first_lines([*quick.jobs, *slow.jobs]) == [SUM, *[LINK] * 8]


def test_a_log_that_is_late_is_asked_for_again(github, repo, collect, monkeypatch):
    monkeypatch.setattr(causes, "LATE_LOG_RETRY_SECONDS", (0, 0))
    github.storage.refusals = [404, 503]
    assert first_lines(collect(repo.run([failed("a")], hours_ago=0)).jobs) == [SUM]


def test_an_annotation_is_redacted_and_fingerprinted_before_it_is_stored(repo, collect):
    [job] = collect(repo.run([failed("a", errors=["cannot clone https://me:hunter2@a.example"])])).jobs
    assert job.annotations[0].message == "cannot clone https://***@a.example"
    assert job.annotations[0].fingerprint
