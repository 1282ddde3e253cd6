"""`backtest` on a repository of the stand-in."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
import yaml

from bot import config
from bot.model.result import Result
from tests.builders import github_history, github_jobs
from tests.cli.terminal import fetched_runs, writes
from tests.standin.payloads import WEB
from tests.standin.world import Job


@pytest.fixture
def repo(terminal, github):
    return terminal.sign_in(github)


def suggested(result):
    """The settings at the end of the output, as the bot would read them."""
    in_force = config.combine([config.parse("suggested", result.out.rpartition("\n\n")[2].encode())])
    assert not in_force.problems
    return in_force.config


def commented(result):
    return sorted(map(int, re.findall(r"^#(\d+) ", result.out, re.M)))


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], []
        self.feed(Path(file).read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += [(tag, name, value) for name, value in attrs]

    def handle_data(self, data):
        self.text.append(data)

    @property
    def figures(self):
        return [json.loads(text) for text in self.text if text.startswith('{"data"')]

    @property
    def charts(self):
        """Each chart's traces, by their name in the legend."""
        return [{trace["meta"]["name"]: trace for trace in one["data"] if "meta" in trace} for one in self.figures]


def test_it_tells_who_would_have_got_a_comment_and_repeats_for_free(terminal, github, repo):
    github_history(repo, github_jobs(), ending_hours_ago=12)
    repo.pull().run(github_jobs())
    mended = repo.pull(fork=True)
    mended.run(github_jobs(build=2), hours_ago=5)
    mended.push()
    mended.run(github_jobs())
    repo.pull().run(github_jobs(test=3), conclusion="cancelled")
    repo.run(github_jobs(test=3), branch="experiment")
    repo.run(github_jobs(test=3), event="issue_comment")

    first = terminal("backtest", "acme/engine")
    assert first.status == 0
    assert first.words.startswith("1 of 2 pull requests would have got a comment acme/engine: 13 runs of 1 workflow")
    assert "quiet 1 50% normal (current) 1 50% eager 1 50%" in first.words
    assert commented(first) == [mended.number]
    smallest = first.words.partition("Smallest slowdown")[2]
    assert re.findall(r"(\w+) \d+m(?: \d+s)? \+\d+m(?: \d+s)? \+\d+%", smallest) == ["test", "build"]
    assert max(map(len, first.out.splitlines())) <= 80
    assert "14/14" in first.err
    assert suggested(first) == config.Config()

    fetched = fetched_runs(github)
    assert terminal("backtest", f"{WEB}/acme/engine/").out == first.out
    assert fetched_runs(github) == fetched
    assert not writes(github)


def test_a_run_is_judged_only_by_what_had_finished(terminal, repo):
    github_history(repo, github_jobs(), 7, ending_hours_ago=20)
    repo.run(
        [*github_jobs(), Job("soak", 8 * 3600)], hours_ago=15
    )  # the eighth starts before both, and ends between them
    repo.pull().run(github_jobs(build=2), hours_ago=10)
    later = repo.pull()
    later.run(github_jobs(test=2), hours_ago=5)
    github_history(repo, github_jobs(test=2), 4, ending_hours_ago=-15)

    result = terminal("backtest", "acme/engine")
    assert commented(result) == [later.number]
    assert "1 pull request had too little history" in result.words


def test_an_error_that_the_base_branch_has_too_opens_no_comment(terminal, repo):
    def failing(message):
        return [Job(f"test ({n})", 60, conclusion="failure", output=f"error: {message}") for n in range(12)]

    github_history(repo, failing("no such page"), 2)
    for message in "no such page", "undefined symbol":
        repo.pull().run(failing(message))
    assert commented(terminal("backtest", "acme/engine")) == [2]


def test_what_it_could_not_judge_is_named(terminal, github, repo):
    github_history(repo, github_jobs(), 8)
    pull = repo.pull()
    pull.run(github_jobs())
    pull.run(github_jobs(), workflow="Young")
    github.fail("graphql|check-", 403, message="Resource not accessible by personal access token", times=99)
    words = terminal("backtest", "acme/engine").words
    assert "1 pull request had too little history to judge durations in Young," in words
    assert "the annotations of 10 runs were not all read" in words


def test_the_oldest_runs_get_a_baseline_from_before_the_replay(terminal, repo):
    github_history(repo, github_jobs(), 8)
    for hours_ago in 4, 3, 2:
        repo.pull().run(github_jobs(build=2), hours_ago=hours_ago)
    assert commented(terminal("backtest", "acme/engine", "--runs", 2)) == [2, 3]


def test_it_stops_before_the_rate_limit_and_resumes(terminal, github, repo):
    github_history(repo, github_jobs(), 24)
    repo.pull().run(github_jobs(build=2))
    repo.installation.remaining = 540

    stopped = terminal("backtest", "acme/engine")
    assert stopped.status == 2
    assert re.search(r"run this again after \d+ \w+ \d+, \d\d:\d\d UTC$", stopped.err)
    assert "Incomplete" in stopped.out
    assert commented(stopped) == [1]
    assert repo.installation.remaining > 480

    kept = int(re.search(r"(\d+) runs of", stopped.words)[1])
    github.seen.clear()
    repo.installation.remaining = None
    resumed = terminal("backtest", "acme/engine")
    assert resumed.status == 0
    assert "25 runs of" in resumed.words
    assert 0 < len(set(fetched_runs(github))) <= 25 - kept


def test_a_run_that_cannot_be_fetched_does_not_cost_the_report(terminal, github, repo):
    lost, *_ = github_history(repo, github_jobs())
    repo.pull().run(github_jobs(build=2))
    github.fail(f"/runs/{lost.id}/artifacts", 502, times=100)
    result = terminal("backtest", "acme/engine")
    assert (result.status, commented(result)) == (2, [1])
    assert "could not be fetched" in result.err


def test_it_suggests_ignoring_a_job_that_cries_wolf_and_touches_no_other_key(terminal, repo):
    wolf = "fuzz [*]: \x1b[2J é"
    repo.config = "drafts: false\nignore:\n  jobs: [docs]\n"
    github_history(repo, [*github_jobs(), Job(wolf, 400)], 8, ending_hours_ago=30)
    for n in range(20):
        repo.pull().run([*github_jobs(), Job(wolf, 400 if n % 5 else 1600)], hours_ago=25 - n)

    before = terminal("backtest", "acme/engine")
    assert commented(before) == [1, 6, 11, 16]
    assert "\x1b" not in before.out
    settings = suggested(before)
    assert (settings.sensitivity, settings.ignore.jobs[0]) == ("normal", "docs")
    assert "Every level flags the same ones" in before.words

    repo.config = before.out.rpartition("\n\n")[2]
    assert yaml.safe_load(repo.config).keys() == {"ignore", "sensitivity"}
    assert terminal("backtest", "acme/engine").words.startswith("0 of 20 pull requests")


def test_the_page_is_self_contained_and_names_stay_text(terminal, repo):
    name, workflow = r"$\frac$ <script>x</script> 测试", "</h3><img src=x> $a^$"
    github_history(repo, [Job(name, 600)], 9, workflow=workflow)
    run = repo.pull().run([Job(name, 1800)], workflow=workflow)

    assert terminal("backtest", "acme/engine", "--html", "page.html").status == 0
    page = Page("page.html")
    assert {name, workflow, "#1"} <= set(page.text)
    whole_run, _ = page.charts
    assert whole_run["flagged"]["customdata"] == [f"{WEB}/acme/engine/actions/runs/{run.id}"]
    assert not {"img", "link", "image"} & set(page.tags)
    assert not [tag for tag, key, _ in page.attributes if key in ("href", "src") and tag != "a"]


def test_a_run_id_in_the_runner_labels_does_not_split_a_job(terminal, repo):
    for age in reversed(range(20)):
        repo.run([Job("build", 600 + age % 3, labels=(f"runs-on={9_100_200_300 + age}",))], hours_ago=6 + 6 * age)

    result = terminal("backtest", "acme/engine", "--html", "page.html")
    assert result.words.partition("Smallest slowdown")[2].count("build") == 1
    _, build = Page("page.html").charts
    assert len(build["branch"]["y"]) == 20


def test_shifts_of_the_default_branch_are_listed_and_marked(terminal, repo):
    github_history(repo, github_jobs(), 14, ending_hours_ago=60)
    first_slow, *_ = github_history(repo, github_jobs(build=1.5), 8)
    repo.pull().run(github_jobs(build=1.5, docs=3))

    result = terminal("backtest", "acme/engine", "--html", "page.html")
    [(jobs, change)] = re.findall(rf"{first_slow.sha[:7]} (\w+) .*? \+(\d+)%", result.words.partition("Shifts")[2])
    assert jobs == "build" and 45 <= int(change) <= 55
    marks = [figure["layout"]["annotations"] for figure in Page("page.html").figures]
    assert list(map(len, marks)) == [1, 1, 0, 0, 0]  # the whole run, then `build`
    assert f"/runs/{first_slow.id}" in marks[1][0]["text"]


def test_mistakes_are_refused_before_anything_is_fetched(terminal, github, repo):
    assert "'engine' is not OWNER/REPO" in terminal("backtest", "engine").failure
    assert "a folder that exists" in terminal("backtest", "acme/engine", "--html", "absent/page.html").failure
    assert terminal("backtest", "acme/engine", "--runs", 2001).status == 2
    assert not github.seen


def test_a_repository_without_runs_or_without_pull_requests(terminal, repo):
    assert "acme/engine has no finished runs" in terminal("backtest", "acme/engine").err
    github_history(repo, github_jobs(), 9)
    result = terminal("backtest", "acme/engine")
    assert result.words.startswith("No pull request among these runs")
    assert "Smallest slowdown" in result.out


def test_a_replay_is_not_spelled_out_on_its_way_out_of_the_event_loop(terminal, repo, monkeypatch):
    spelled = []
    monkeypatch.setattr(Result, "__repr__", lambda result: spelled.append(result) or "Result")
    github_history(repo, github_jobs(), 2)
    assert terminal("backtest", "acme/engine").status == 0
    assert not spelled
