"""`compare` on a pull request or run of the stand-in."""

import os
import stat
from datetime import timedelta
from importlib import metadata

import pytest

from bot import settings
from bot.cli.address import Address, parse
from bot.render.marker import Marker
from tests.builders import github_history, github_jobs
from tests.cli.terminal import TOKEN, fetched_runs, writes
from tests.standin.payloads import WEB
from tests.standin.world import Artifact, Job, now

PULL = Address("acme", "engine", "github.com", pull=7)
RUN = Address("acme", "engine", "github.com", run=30000000001)


@pytest.fixture
def repo(terminal, github):
    return terminal.sign_in(github)


def url(run, tail=""):
    return f"{WEB}/{run.repo.full_name}/actions/runs/{run.id}{tail}"


def compared(terminal, *arguments):
    [run] = terminal("compare", *arguments, "--format", "json").json["runs"]
    return run


def slower(run):
    return [job["name"] for job in run["jobs"] if job["verdict"] == "slower"]


def ids(runs):
    return [run.id for run in runs]


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("https://github.com/acme/engine/pull/7", PULL),
        ("https://github.com/acme/engine/pull/7/", PULL),
        ("https://github.com/acme/engine/pull/7/files?diff=split#diff-1", PULL),
        ("http://www.GitHub.com/acme/engine/pull/7#issuecomment-5", PULL),
        (" github.com/acme/engine/pull/7\n", PULL),
        ("www.github.com/acme/engine/actions/runs/30000000001", RUN),
        ("https://github.com/acme/engine/actions/runs/30000000001/job/5?pr=7#step:3:1", RUN),
        ("https://git.corp:8443/a/b.js/actions/runs/1/attempts/2?pr=7", Address("a", "b.js", "git.corp", None, 1, 2)),
        ("acme/engine#7", Address("acme", "engine", pull=7)),
        ("acme/.github", Address("acme", ".github")),
        ("https://github.com/acme/engine.git", Address("acme", "engine", "github.com")),
        ("https://github.com/acme/engine/pull/7x", Address("acme", "engine", "github.com")),
        ("saved/acme/engine/pull/7", None),
        ("acme/..#7", None),
        ("https://github.com@elsewhere.example/acme/engine/pull/7", None),
    ],
)
def test_addresses_are_read_as_copied(text, address):
    assert parse(text) == address


def test_a_pull_request_in_every_format(terminal, github, repo):
    baseline = github_history(repo, github_jobs(), artifacts=[Artifact("wheel")])
    pull = repo.pull(fork=True)
    broken = [Job(name, 30, "failure", errors=["No module named yaml"]) for name in ("a", "b")]
    run = pull.run([*github_jobs(build=2), *broken], artifacts=[Artifact("wheel", 2500)])

    text = terminal("compare", "acme/engine#1")
    assert text.status == 0
    assert text.words.startswith("2 new failures · 1 slower job (+13m")
    assert f"CI · {pull.sha[:7]} against 10 runs of main" in text.words
    assert " No module named yaml" in text.out.splitlines()
    assert max(map(len, text.out.splitlines())) <= 80

    markdown = terminal("compare", f"{WEB}/acme/engine/pull/1/files", "--format", "markdown", "--fail-on-findings")
    assert markdown.status == 1
    assert Marker.read(markdown.out) == Marker(pull.sha, "findings", slow=1, errors=1, failed_new=2)
    assert "/ci-compare" not in markdown.out

    found = terminal("compare", "acme/engine#1", "--format", "json").json
    build, docs, *_ = found["runs"][0].pop("jobs")
    assert build | {"slower_from": None} == dict(
        name="build",
        seconds=1600,
        usual=pytest.approx(800, abs=20),
        slower_from=None,
        verdict="slower",
        reason="job-slower",
        explanation=None,
        labels=["ubuntu-latest"],
        url=url(run, f"/job/{run.all_jobs[1].id}"),
    )
    assert build["usual"] < build["slower_from"] < 1600
    assert docs["verdict"] == "usual"
    [failure] = found["runs"][0].pop("failures")
    assert (failure["kind"], failure["cause"], failure["jobs"]) == ("new", "No module named yaml", ["a", "b"])
    assert found == dict(head=pull.sha, state="findings", slow=1, errors=1, artifacts=0, added=0) | dict(
        failed_new=2,
        failed_inherited=0,
        failed_flaky=0,
        slow_tests=0,
        running=[],
        not_compared=[],
        required_artifacts=[],
        settings_problems=[],
        runs=[
            dict(workflow="CI", id=run.id, attempt=1, url=url(run), conclusion="failure", incomplete=[])
            | dict(baseline=ids(baseline), others=[])
            | dict(errors=[dict(message="No module named yaml", origin="new", count=2, jobs=["a", "b"])])
            | dict(
                artifacts=[dict(name="wheel", size=2500, usual_size=2400, problem=None, new=False, unjudged=None)],
                single_errors=[],
            )
            | dict(tests=None, failed_tests=[], slow_tests=[], unread_reports=[])
        ],
    )
    assert sorted(fetched_runs(github)) == ids([*baseline, run])
    assert not writes(github)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (terminal.cache, *terminal.cache.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("github", ["/api/v3"], indirect=True)
def test_a_run_is_held_against_its_target_or_its_branch_or_the_default(terminal, repo):
    main, release = (
        github_history(repo, github_jobs(), 8),
        github_history(repo, github_jobs(build=2), 8, branch="release"),
    )
    merged = repo.pull(base="release", branch="fix")
    merged.state = "closed"
    of_pull = merged.run(github_jobs(build=2))
    repo.pull(branch="fix").opened = now() - timedelta(hours=1)  # the same name, used again later

    assert compared(terminal, url(of_pull, "/job/1"))["baseline"] == ids(release)
    assert terminal("compare", url(of_pull), "--fail-on-findings").status == 0
    assert slower(compared(terminal, url(of_pull), "--against", "origin/main")) == ["build"]
    assert compared(terminal, url(repo.run(github_jobs(), branch="release")))["baseline"] == ids(release)
    assert compared(terminal, url(repo.run(github_jobs(), branch="experiment")))["baseline"] == ids(main)
    repo.pulls.pop()
    after_the_merge = repo.run(github_jobs(), branch="fix", hours_ago=-1)
    assert compared(terminal, url(after_the_merge))["baseline"] == ids(main)


def test_an_attempt_is_that_attempt_whatever_is_cached(terminal, repo):
    github_history(repo, github_jobs(), 8)
    run = repo.pull().run(github_jobs(build=2))
    run.rerun([Job("build", 800)])

    seen = [compared(terminal, url(run, tail)) for tail in ("/attempts/1", "", "/attempts/1")]
    assert [(one["attempt"], slower(one)) for one in seen] == [(1, ["build"]), (2, []), (1, ["build"])]


def test_a_full_cache_does_not_hide_newer_runs(terminal, repo):
    old = github_history(repo, github_jobs(), 20, ending_hours_ago=30)
    run = repo.pull(base="release").run(github_jobs())
    assert compared(terminal, url(run))["baseline"] == ids(old)
    for hours_ago, against in (20, ""), (10, "main"):
        newer = repo.run(github_jobs(), hours_ago=hours_ago)
        assert compared(terminal, url(run), "--against", against)["baseline"][-1] == newer.id


def test_old_runs_leave_the_cache_in_a_later_week(terminal, github, repo):
    old, recent = (repo.pull(fork=True).run(github_jobs(), hours_ago=24 * days) for days in (100, 1))
    old.event = "workflow_dispatch"  # so that it is nobody's baseline

    def fetched_again():
        github.seen.clear()
        compared(terminal, url(old)), compared(terminal, url(recent))
        return fetched_runs(github)

    assert (fetched_again(), fetched_again()) == ([old.id, recent.id], [])
    [file] = terminal.cache.iterdir()
    os.utime(file, (0, file.stat().st_mtime - 8 * 86400))
    assert (fetched_again(), fetched_again()) == ([old.id], [])


@pytest.mark.parametrize(("read_logs", "config"), [("true", ""), ("false", "logs: true"), ("true", "logs: false")])
def test_logs_are_read_unless_either_setting_forbids_it(terminal, github, repo, read_logs, config):
    terminal.export(CI_COMPARE_READ_LOGS=read_logs)
    repo.config = config
    run = repo.pull().run([Job("test", 60, "failure", output="AssertionError: 1 != 2")])
    allowed = "false" not in read_logs + config
    assert ("1 != 2" in str(compared(terminal, url(run))["failures"])) is allowed
    assert any(seen.line.endswith("/logs") for seen in github.seen) is allowed


def test_the_repositorys_settings_apply(terminal, repo):
    github_history(repo, github_jobs(), 8)
    repo.pull().run(github_jobs(build=2))
    repo.config = "ignore:\n  jobs: [build]\nsensitivty: eager\n"
    result = terminal("compare", "acme/engine#1", "--fail-on-findings")
    assert result.status == 0
    assert "sensitivty" in result.out


def test_what_was_not_compared_is_named(terminal, github, repo):
    repo.config = "ignore: {workflows: Docs}"
    pull = repo.pull()
    pull.run(github_jobs(), workflow="Docs")
    pull.run(github_jobs(), workflow="Lint", conclusion="cancelled")
    pull.run(github_jobs(), workflow="Wheels").running = True
    assert "ignore.workflows: Docs" in terminal("compare", "acme/engine#1").words

    github.fail(f"/{repo.full_name}/contents/", 403, message="Resource not accessible by personal access token")
    found = terminal("compare", "acme/engine#1", "--format", "json").json
    assert (found["running"], found["not_compared"]) == (["Wheels"], [dict(workflow="Lint", conclusion="cancelled")])
    assert [problem["file"] for problem in found["settings_problems"]] == ["acme/engine/.github/ci-compare.yml"]


@pytest.mark.parametrize("columns", [80, 50])
def test_a_narrow_terminal_keeps_names_whole(terminal, repo, columns):
    pull, workflow = repo.pull(), "Build and test on every platform"
    for name in (workflow, "Lint"):
        github_history(repo, [Job("compile", 900)], 8, workflow=name)
        pull.run([Job("compile", 1800)], workflow=name)
    terminal.export(COLUMNS=str(columns))
    result = terminal("compare", "acme/engine#1")
    assert len([line for line in result.out.splitlines() if line.startswith("compile ") and "30m" in line]) == 2
    assert max(map(len, result.out.splitlines())) <= columns and "…" not in result.out


def test_version(terminal):
    assert terminal("--version").out == f"ci-compare {metadata.version('ci-compare')}\n"


def test_names_are_neither_markup_nor_terminal_codes(terminal, repo):
    name = "[red]x[/] :smile: `a|b` <br> @me"
    repo.pull().run([Job(f"\x1b]0;title\x07{name}\x1b[2J", 100)], workflow="**w** [/]")
    out = terminal("compare", "acme/engine#1").out
    assert name in out
    assert "**w** [/]" in out
    assert not {"\x1b", "\x07"} & set(out)


def test_another_hosts_url_is_not_taken_for_this_ones_namesake(terminal, github, repo):
    repo.pull().run(github_jobs())
    for name in "engine", "unknown":
        line = terminal("compare", f"https://git.corp.example/acme/{name}/pull/1").failure
        assert "git.corp.example" in line
        assert "CI_COMPARE_GITHUB_API_URL" in line
    assert not fetched_runs(github)


def test_github_com_never_sees_the_token_that_came_with_another_hosts_url(terminal, github, repo, monkeypatch):
    monkeypatch.setattr(settings, "PUBLIC_API", github.url)
    assert "is not the API of git.corp.example" in terminal("compare", "git.corp.example/acme/engine/pull/1").failure
    assert not github.seen


def test_a_wrong_target_gets_one_line(terminal, repo):
    run, running = repo.pull().run(github_jobs()), repo.run(github_jobs())
    running.running = True
    causes = {
        ("acme/engine#9",): "acme/engine has no pull request #9",
        ("acme/motor#1",): "no repository acme/motor that GH_TOKEN may read",
        (url(run, "0"),): f"has no run {run.id}0",
        (url(run, "/attempts/4"),): "has no attempt 4 of run",
        (url(running),): "has not finished yet",
        (url(run), "--against", "mian"): "did you mean 'main'?",
        (url(run), "--baseline", "a.json"): "use --against",
        (f"{WEB}/acme/engine/issues/1",): "is not a run's or pull request's URL",
        ("acme/engine",): "is not a run's or pull request's URL",
        ("https://me:secret@github.example/acme/engine/pull/1",): "'https://github.example/acme/engine/pull/1' is not",
    }
    for arguments, cause in causes.items():
        assert cause in terminal("compare", *arguments).failure


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        (dict(GH_TOKEN=None), "set GH_TOKEN or GITHUB_TOKEN"),
        (dict(GH_TOKEN="", GITHUB_TOKEN="secret"), "does not accept the token in GITHUB_TOKEN"),
        (dict(GH_TOKEN="secret", GITHUB_TOKEN=TOKEN), "does not accept the token in GH_TOKEN"),
        (dict(GH_TOKEN="Bearer secret"), "GH_TOKEN is not a token"),
        (dict(XDG_CACHE_HOME="/dev/null"), "set XDG_CACHE_HOME"),
    ],
)
def test_a_wrong_environment_gets_one_line(terminal, repo, variables, cause):
    terminal.export(**variables)
    line = terminal("compare", "acme/engine#1").failure
    assert cause in line
    assert "secret" not in line


def test_trouble_at_github_or_in_the_cache_gets_one_line(terminal, github, repo):
    repo.pull().run(github_jobs())
    for status, cause in (403, "needs read access"), (502, "no usable answer"), (429, "run this again after"):
        github.fail("/pulls/1", status, times=2 if status == 502 else 1)
        assert cause in terminal("compare", "acme/engine#1").failure
    [file] = terminal.cache.iterdir()
    file.write_text("not a database" * 100)
    assert f"{file}, which is safe to delete" in terminal("compare", "acme/engine#1").failure
