"""`compare` on saved jobs. There is no token, and nothing answers at the API's address."""

import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bot.cli import saved as saved_jobs
from tests.harness import PROGRAM

SECONDS = dict(build=600, tëst=900)


def stamp(day, seconds=0):
    return f"{datetime(2026, 3, day, tzinfo=UTC) + timedelta(seconds=seconds):%FT%TZ}"


def rest(day=20, attempt=1, **seconds):
    """The jobs of the run on that day, as the API lists them."""
    return [
        dict(id=day * 100 + attempt * 10 + n, run_id=day, run_attempt=attempt, name=name, labels=["ubuntu-latest"])
        | dict(html_url=f"https://github.example/acme/engine/actions/runs/{day}/job/{n}")
        | dict(workflow_name="CI", head_sha=f"{day:040}", head_branch="main", status="completed", conclusion="success")
        | dict(created_at=stamp(day), started_at=stamp(day), completed_at=stamp(day, taken), steps=[])
        for n, (name, taken) in enumerate((SECONDS | seconds).items())
    ]


def page(jobs, total=None):
    return json.dumps(dict(total_count=total or len(jobs), jobs=jobs), ensure_ascii=False)


def viewed(jobs):
    """As `gh run view --json jobs` prints them."""
    never = dict(name="Post", startedAt="0001-01-01T00:00:00Z", completedAt="0001-01-01T00:00:00Z")
    return json.dumps(
        dict(
            jobs=[
                dict(databaseId=job["id"], name=job["name"], status=job["status"], conclusion=job["conclusion"])
                | dict(url=job["html_url"], startedAt=job["started_at"], completedAt=job["completed_at"], steps=[never])
                for job in jobs
            ]
        )
    )


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def baseline(count=8):
    return [save(f"{day}.json", page(rest(day))) for day in range(1, count + 1)]


def compared(terminal, content):
    [run] = terminal("compare", save("run.json", content), "--baseline", *baseline(), "--format", "json").json["runs"]
    return run


SLOW = rest(build=1500)
SPELLINGS = {
    "one page": page(SLOW),
    "--paginate": page(SLOW[:1], 2) + page(SLOW[1:], 2) + "\n",
    "--slurp": f"[{page(SLOW[:1], 2)},{page(SLOW[1:], 2)}]",
    "--jq .jobs": json.dumps(SLOW),
    "--paginate --jq .jobs": f"{json.dumps(SLOW[:1])}\n{json.dumps(SLOW[1:])}\n",
    "--jq .jobs[]": "\r\n".join(map(json.dumps, SLOW)),
    "filter=all": page(rest() + rest(attempt=2, build=1500)),
    "gh run view": viewed(SLOW),
    "UTF-8 with a BOM": page(SLOW).encode("utf-8-sig"),
    "UTF-16": f"{page(SLOW)}\r\n".encode("utf-16"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_way_of_saving_gives_the_same_verdict(terminal, spelling):
    run = compared(terminal, SPELLINGS[spelling])
    figures = [(job["name"], job["seconds"], job["usual"], job["verdict"]) for job in run["jobs"]]
    assert figures == [("build", 1500, 600, "slower"), ("tëst", 900, 900, "usual")]
    assert (run["id"], run["incomplete"]) == (20, ["annotations", "artifacts"])


@pytest.mark.parametrize(
    "content",
    [
        page(SLOW[:1], total=2),
        viewed([SLOW[0], SLOW[1] | dict(status="in_progress", conclusion="", completed_at="0001-01-01T00:00:00Z")]),
    ],
    ids=["one page of several", "still running"],
)
def test_part_of_a_run_is_flagged(terminal, content):
    run = compared(terminal, content)
    assert "jobs" in run["incomplete"]
    assert [job["name"] for job in run["jobs"]] == ["build"]


def test_a_glob_may_hold_the_run_itself_and_a_run_twice(terminal):
    first, *files = [*baseline(), save("again.json", viewed(rest(3))), save("run.json", page(SLOW))]
    result = terminal("compare", f"--baseline={first}", *files, "--format", "json", "run.json")
    assert result.json["runs"][0]["baseline"] == [1, 2, 3, 4, 5, 6, 7, 8]


def test_a_folder_stands_for_its_files(terminal):
    baseline()
    result = terminal("compare", save("run.json", page(SLOW)), "--baseline", ".")
    assert "against 8 runs" in result.words and "only durations were judged" in result.words
    assert "Could not be read" not in result.words


def test_too_few_files_give_figures_but_no_verdict(terminal):
    files = [save(f"{day}.json", viewed(rest(day))) for day in (1, 2)]
    result = terminal("compare", save("run.json", viewed(SLOW)), "--fail-on-findings", "--baseline", *files)
    assert result.status == 0
    assert result.words.startswith("Too little history for a verdict run.json · against 2 runs of the baseline")
    assert "build 10m 25m +150%" in result.words


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no jobs"),
        (page([]), "holds no jobs"),
        (page(SLOW)[:-20], "is not JSON"),
        (b"PK\x03\x04\xff\xfe", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("42", "is not the output of `gh api"),
        ('{"total_count": 0, "artifacts": []}', "holds artifacts"),
        ('[{"annotation_level": "failure", "message": "x"}]', "holds annotations"),
        ('{"message": "Not\\nFound\\u001b[2J"}', "holds an error from GitHub, not a run's jobs: Not Found"),
        (page(rest(1)[:1], total=2), "holds only part of a run"),
        (page(rest(1)) + page(rest(2)), "several runs"),
        (page([SLOW[0] | dict(started_at="yesterday")]), "at jobs.0.started_at"),
        (page([SLOW[0] | dict(status="queued")]), "no job that has finished"),
        (page([SLOW[0] | dict(id=n) for n in range(2001)]), "more than 2,000 jobs"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_wrong_file_gets_one_line_with_its_name(terminal, content, cause):
    line = terminal("compare", save("run.json", page(SLOW)), "--baseline", save("wrong.json", content)).failure
    assert line.startswith("ci-compare: 'wrong.json' ")
    assert cause in line


def test_other_mistakes_get_one_line(terminal, monkeypatch):
    assert "'absent.json' cannot be read: No such file" in terminal("compare", "absent.json").failure
    assert "'.' cannot be read" in terminal("compare", ".").failure
    assert "with --baseline" in terminal("compare", save("run.json", page(SLOW)), "--against", "main").failure
    monkeypatch.setattr(saved_jobs, "MAX_MEGABYTES", 1)
    assert "larger than 1 MB" in terminal("compare", save("huge.json", " " * 2**21)).failure


@pytest.mark.parametrize("format", ["text", "json"])
def test_output_that_cannot_be_written_is_a_failure_and_no_finding(terminal, format):
    reader, closed_pipe = os.pipe()
    os.close(reader)
    command = [PROGRAM, "compare", save("run.json", page(SLOW)), "--format", format, "--fail-on-findings"]
    ended = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE, text=True)
    os.close(closed_pipe)
    assert (ended.returncode, ended.stderr) == (2, "ci-compare: cannot write the output: Broken pipe\n")
