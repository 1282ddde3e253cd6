import json
import re
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot import Options, Run
from bot.config import MAX_BYTES, Config, combine, parse
from bot.config.model import FileModel

DOCS = Path(__file__).parent.parent / "docs"
SCHEMA = json.loads((DOCS / "ci-compare.schema.json").read_text())
EXAMPLES = re.findall(r"```yaml\n(.*?)```", (DOCS / "settings.md").read_text(encoding="utf-8"), re.DOTALL)


def load(files):
    in_force = combine([parse(name, raw) for name, raw in files])
    return in_force.config, in_force.problems


def loaded(*texts):
    return load([(f"file {n}", text.encode()) for n, text in enumerate(texts, 1)])


def valid(*texts):
    config, problems = loaded(*texts)
    assert problems == []
    return config


def test_the_defaults_are_those_of_the_analysis():
    assert valid().options == Options()


def test_every_setting_reaches_the_analysis():
    config = valid(
        "sensitivity: eager\n"
        "ignore: {jobs: [a], errors: [b], artifacts: [c]}\n"
        "thresholds: {job_seconds: 30, group_percent: 2.5, added_minutes: 9, always_factor: 2}\n"
        "baseline: {runs: 20}"
    )
    assert config.options == Options(
        sensitivity="eager",
        min_job_seconds=30,
        min_group_percent=2.5,
        min_added_minutes=9,
        always_factor=2,
        baseline_runs=20,
        ignore_jobs=("a",),
        ignore_errors=("b",),
        ignore_artifacts=("c",),
    )


def test_the_repository_is_laid_over_the_organisation_key_by_key():
    organisation = "comment: always\ndrafts: false\nignore: {jobs: [a], errors: [b]}\nprices: {linux: 1, macos: 2}"
    config = valid(organisation, "drafts: true\nignore: {jobs: [c]}\nprices: {macos: 3}")
    assert (config.comment, config.drafts) == ("always", True)
    assert (config.ignore.jobs, config.ignore.errors) == (("c",), ("b",))
    assert config.prices == {"linux": 1, "macos": 3}


def test_a_repository_can_add_to_a_list():
    config = valid("ignore: {jobs: [a], errors: [e]}", "extend_ignore: {jobs: b, errors: f}\nignore: {errors: [g]}")
    assert (config.ignore.jobs, config.ignore.errors) == (("a", "b"), ("g", "f"))


def test_an_organisation_can_lock_keys_and_sections():
    config, problems = loaded(
        "locked: [logs, comment, ignore.jobs, prices]\nlogs: false\nignore: {jobs: [a]}",
        "logs: true\ncomment: never\nprices: {gpu: 1}\nignore: {jobs: [], errors: [e]}\nextend_ignore: {jobs: [b]}",
    )
    assert config == Config(logs=False, ignore={"jobs": ["a"], "errors": ["e"]})
    assert [one.key for one in problems] == ["logs", "comment", "prices.gpu", "ignore.jobs", "extend_ignore.jobs"]
    assert all("locks this key" in problem.advice for problem in problems)


def test_each_value_in_force_has_its_origin():
    organisation = parse("org", b"locked: drafts\ncomment: Off\nignore: {jobs: a, errors: e}\nprices: {gpu: 2}")
    repository = parse("repo", b"extend_ignore: {jobs: b}\nignore: {errors: []}")
    rows = {
        (".".join(it.key), it.value, it.origin, it.is_locked) for it in combine([organisation, repository]).settings
    }
    assert rows >= {
        ("comment", "never", "org", False),
        ("drafts", "true", "", True),
        ("ignore.jobs", "a", "org", False),
        ("ignore.jobs", "b", "repo", False),
        ("ignore.errors", "[]", "repo", False),
        ("thresholds.job_seconds", "60", "", False),
        ("prices.gpu", "2", "org", False),
    }


def test_a_repository_can_undo_the_organisations_settings():
    organisation = "ignore: {jobs: [a]}\nthresholds: {always_factor: 2}"
    assert valid(organisation, "ignore: {jobs: []}\nthresholds: {always_factor: null}") == Config()


@pytest.mark.parametrize("text", ["", "\n", "# nothing yet", "---\n", "{}", "ignore:\nprices:", "ignore:\n  jobs:"])
def test_an_empty_file_or_key_changes_nothing(text):
    assert valid("ignore: {jobs: [a]}\nprices: {x: 1}", text) == valid("ignore: {jobs: [a]}\nprices: {x: 1}")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(encoding, newline):
    text = "comment: always\nignore:\n  jobs: [größe]\n  errors: *oops\n".replace("\n", newline)
    config, [problem] = load([("file", text.encode(encoding))])
    assert (config.comment, config.ignore.jobs) == ("always", ("größe",))
    assert (problem.key, problem.advice[:6]) == ("ignore.errors", "Line 4")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("---\ncomment: always\n---\n", {"comment": "always"}),
        ("comment: Always", {"comment": "always"}),
        ("comment: Off", {"comment": "never"}),
        ("comment: false", {"comment": "never"}),
        ("sensitivity: QUIET", {"sensitivity": "quiet"}),
        ("comment: “never”\nprices: {“gpu”: 1}", {"comment": "never", "prices": {"gpu": 1}}),
        ("drafts: No", {"drafts": False}),
        ("drafts: 'false'", {"drafts": False}),
        ("ignore: {jobs: lint}", {"ignore": {"jobs": ["lint"]}}),
        ("ignore: {jobs: [3.10, 010, on, 2026-13-45]}", {"ignore": {"jobs": ["3.10", "010", "on", "2026-13-45"]}}),
        ("ignore: {jobs: &docs [d], artifacts: *docs}", {"ignore": {"jobs": ["d"], "artifacts": ["d"]}}),
        ("prices: {22.10: 6e-3}", {"prices": {"22.10": 0.006}}),
    ],
)
def test_values_as_people_type_them(text, meaning):
    assert valid(text) == Config.model_validate(meaning)


@pytest.mark.parametrize(
    ("mistake", "key", "advice"),
    [
        ("coment: always", "coment", 'Did you mean "comment"?'),
        ("Comment:", "Comment", 'Did you mean "comment"?'),
        ("xyzzy: {a: 1, b: 2}", "xyzzy", "The keys here are comment, drafts,"),
        ("jobs: [a]", "jobs", 'Did you mean "jobs", indented under "ignore:"?'),
        ("ignore.jobs: [a]", "ignore.jobs", 'indented under "ignore:"'),
        ("ignore: {job: [a]}", "ignore.job", 'Did you mean "jobs"?'),
        ("ignore: {comment: never}", "ignore.comment", "without indentation"),
        ("ignore: [a]", "ignore", "The keys here are workflows, jobs, errors, artifacts."),
        ("comment: allways", "comment", 'Did you mean "always"?'),
        ("comment: on", "comment", "Use one of findings, failures, always, never."),
        ("comment: [never]", "comment", "Use one of"),
        ("baseline: {runs: 3}", "baseline.runs", "Use 8 or more."),
        ("baseline: {runs: 500}", "baseline.runs", "Use 100 or less."),
        ("baseline: {days: 30d}", "baseline.days", "whole number"),
        ("thresholds: {group_percent: 5%}", "thresholds.group_percent", "no unit"),
        ("thresholds: {always_factor: 1}", "thresholds.always_factor", "Use more than 1."),
        ("prices: {linux: $0.01}", "prices.linux", "plain number"),
        ("prices: {linux: inf}", "prices.linux", "finite"),
        ("prices: 0.01", "prices", "runner label"),
        ("ignore:\n  jobs:\n    - Error: timeout", "ignore.jobs", "Put quotes"),
        ("ignore:\n  jobs:\n    - !lint", "ignore.jobs", "Put quotes"),
        ("ignore:\n  jobs:\n    - #1", "ignore.jobs", "Put quotes"),
        ("ignore:\n  jobs: {{ name }}", "ignore.jobs", "Put quotes"),
        ("ignore:\n  jobs:\n    - *-nightly", "ignore.jobs", "Line 4 has a pattern that starts with *"),
        ("ignore:\n  jobs: [*.zip]", "ignore.jobs", "Line 3 has a pattern that starts with *"),
        ('ignore:\n  jobs: "C:\\dir"', "ignore.jobs", "Use single quotes."),
        ("ignore:\n\tjobs: [a]", "ignore.jobs", "Line 3 has a tab"),
        ("ignore:\n  jobs: [a", "ignore.jobs", "Line 3 is not valid YAML"),
        ("ignore:\n  jobs: 'a", "ignore.jobs", "Line 3 is not valid YAML"),
        ("comment:never", "comment", "Line 2 needs a space"),
        ("drafts: false", "drafts", "appears twice"),
        ("prices: {ubuntu-latest: 0,006}", "prices.ubuntu-latest", "with a point"),
        ("prices: {linux:0.006}", "prices", "space after the colon"),
        ("thresholds: {job_seconds: 1,000,000}", "thresholds.job_seconds", "a comma ends the value"),
        ("artifacts:\n  max_size: {bundle: 1,5 MB}", "artifacts.max_size.bundle", "with a point"),
        ("ignore: {jobs: test (*, 3.12)}", "ignore.jobs", "a comma ends the value"),
        ("ignore: {jobs: lint, docs}", "ignore.jobs", "a list within [ ]"),
        ("ignore: {jobs: [test (*, 3.12*]}", "ignore.jobs", "a comma ends a pattern"),
        ("ignore: {jobs: [t*, 3.12)]}", "ignore.jobs", "a comma ends a pattern"),
        ("ignore: {jobs: [test (*, '3.12')]}", "ignore", "not valid YAML"),
        ("ignore:\n  jobs:\n    - Build #2", "ignore.jobs", "starts a comment"),
        ("ignore:\n  jobs: Build # 2", "ignore.jobs", "starts a comment"),
        ("extend_ignore:\n  errors: Failed #*", "extend_ignore.errors", "starts a comment"),
        ("extend_ignore: {job: a}", "extend_ignore.job", 'Did you mean "jobs"?'),
        ("extend-ignore: {jobs: a}", "extend-ignore", 'Did you mean "extend_ignore"?'),
        ("locked: [sensitivty]", "locked", 'Did you mean "sensitivity"?'),
        ("locked: comment", "locked", "Only the organisation's file"),
    ],
)
def test_a_mistake_is_named_and_costs_only_its_own_key(mistake, key, advice):
    organisation = "comment: always\nignore: {jobs: [docs]}"
    config, [problem] = loaded(organisation, f"drafts: false\n{mistake}\nsensitivity: quiet\n")
    assert (problem.file, problem.key) == ("file 2", key)
    assert advice in problem.advice
    assert config == valid(organisation, "drafts: false\nsensitivity: quiet")


@pytest.mark.parametrize(
    ("raw", "advice"),
    [
        (b"comment: never\nx: " + b"[" * 30000, "nests too deeply"),
        (b"comment: never\nx: &x [*x]", "aliases expand"),
        (b"a0: &0 [x]\n" + b"".join(b"a%d: &%d [%s]\n" % (n + 1, n + 1, b"*%d," % n * 99) for n in range(5)), "expand"),
        (b"ignore: {jobs: [&x " + b"x" * 30000 + b",*x" * 9000 + b"]}", "aliases expand"),
        ("comment: never # größe".encode("latin-1"), "UTF-8"),
        (b'comment: "\\UFFFFFFFF"', "cannot read"),
        (b'ignore: {jobs: "\\ud83d"}', "cannot read"),
        (b"- comment: never", '"key: value"'),
        (b"never", '"key: value"'),
    ],
    ids=["deep", "circular", "bomb", "wide", "latin-1", "escape", "half a pair", "list", "word"],
)
def test_a_file_is_refused_whole(raw, advice):
    config, [*_, problem] = load([("file", raw)])
    assert (config.comment, problem.key) == ("findings", "")
    assert advice in problem.advice


def test_a_file_past_the_limit_is_refused_unread():
    config, problems = loaded("comment: never\n" + "#" * MAX_BYTES)
    assert config == Config(logs=False)
    assert "over 64 KB" in problems[1].advice


@pytest.mark.parametrize(
    "raw",
    [
        b"logs: never",
        b"logs:false",
        b"logs = false",
        b"logs false",
        b"log: false",
        b"lgos: false",
        b"Logs: false",
        b"read_logs: false",
        b"download-job-logs: no",
        b"- logs: false",
        b"ignore:\n  logs: false",
        b"comment: always\n  logs: false",
        b"{comment: [always, logs: false}",
        "logs: false # größe".encode("latin-1"),
        "x: &x [*x]\nlogs: false".encode("utf-16"),
    ],
)
def test_a_mistake_that_may_hide_logs_false_turns_logs_off_and_says_so(raw):
    config, problems = load([("organisation", b"logs: true"), ("repository", raw)])
    assert config.logs is False
    assert (problems[0].key, "no job log is read" in problems[0].advice) == ("logs", True)


def test_other_mistakes_leave_logs_as_they_are_set():
    assert loaded("coment: x\n# logs: false\nignore: {artifacts: ['*-logs'], errors: ['catalog: no']}")[0].logs
    assert loaded("coment: x\nlogs: true")[0].logs
    assert not loaded("ignore: {jobs: 'a}\nlogs: false")[0].logs
    assert not loaded("logs: false", "coment: x")[0].logs
    assert valid("logs: false", "logs: true").logs
    assert valid("drafts: true").model_fields_set == {"drafts"}
    config, problems = loaded("log: false", "logs: true")
    assert (config.logs, [problem.key for problem in problems]) == (True, ["log"])


def test_problems_stay_few_and_short():
    _, problems = loaded("".join(f"{'k' * 500}{n}: 1\n" for n in range(100)))
    assert 0 < len(problems) <= 10
    assert max(len(problem.key) for problem in problems) <= 80


PIECES = ["ignore:", "jobs:", "prices:", "comment:", "never", "\n", "\n  ", "\r", "\t", " ", "- ", "---", "&a ", "*a"]


@given(st.lists(st.sampled_from([*PIECES, *"[]{}'\"!?:#%|>“,\\1"]) | st.text(max_size=2), max_size=30).map("".join))
def test_no_file_takes_away_what_it_does_not_name(text):
    config, _ = loaded("drafts: false", text)
    assert config.drafts is False


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [("Night*", True), ("nightly.yml", True), (".github/workflows/nightly.yml", True), ("ci.yml", False)],
)
def test_a_workflow_is_ignored_by_name_path_or_file_name(pattern, ignored):
    run = Run(started=datetime.now(UTC), workflow="Nightly build", workflow_path=".github/workflows/nightly.yml")
    assert valid(f"ignore: {{workflows: '{pattern}'}}").ignores(run) is ignored


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("jobs: |\n    lint\n\n    test (a, b)  \n", ["lint", "test (a, b)"]),
        ("jobs: |+\n    '*-nightly'\n    \"docs\"\n\n", ["*-nightly", "docs"]),
        ("jobs: >\n    lint*\n", ["lint*"]),
        ("jobs:\n    - >\n      test (a, b)\n    - |\n      x\n      y\n", ["test (a, b)", "x", "y"]),
        ('jobs: [“lint”, ‘docs’, „x“, «y», “z"]', ["lint", "docs", "x", "y", "z"]),  # noqa: RUF001
        ("jobs:\n    - “*-nightly”\n    - “test (a, b)”", ["*-nightly", "test (a, b)"]),
        ("jobs: lint\u00a0", ["lint"]),
        ("jobs: test (a, b)", ["test (a, b)"]),
        ("jobs: [test (*, 3.12)]", ["test (*, 3.12)"]),
        ("jobs: [a, test (3.12, gcc (arm), x), b (c, d)]", ["a", "test (3.12, gcc (arm), x)", "b (c, d)"]),
        ("jobs: [lint, test (*]", ["lint", "test (*"]),
        ("jobs: ['test (*', '* arm)']", ["test (*", "* arm)"]),
        ("jobs:\n    - lint # slow\n    - docs  #slow\n    - C#\n    - 'Build #2'", ["lint", "docs", "C#", "Build #2"]),
        ("jobs: t* a, b)", ["t* a, b)"]),
        ("jobs: ['“lint”', ' -x, ']", ["“lint”", " -x, "]),
        ("errors: >\n    'a' is not 'b'\n", ["'a' is not 'b'"]),
        ("errors: -Werror, again*", ["-Werror, again*"]),
        ("errors: [‘x’ was not declared*]", ["‘x’ was not declared*"]),  # noqa: RUF001
        ("errors:\n    - a long\n      message", ["a long message"]),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_patterns_as_people_type_them(typed, meant, newline):
    config = valid(f"\ufeffignore:\n  {typed}".replace("\n", newline))
    assert list(config.ignore.jobs + config.ignore.errors) == meant


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("jobs:\n    -lint", "dash"),
        ("jobs:\n  -lint\n  -docs", "not valid YAML"),
        ("jobs:\n    -lint\n    -docs", "dash"),
        ('jobs:\n    -"lint"', "dash"),
        ("jobs:\n    -\u00a0lint", "dash"),
        ("jobs:\n    – lint\n    • docs", "dash"),
        ("jobs:\n    - lint\n    -docs", "not valid YAML"),
        ("jobs:\n    - lint\n      - docs", "dash"),
        ("jobs: |\n    - lint\n    - docs", "dash"),
        ("jobs: -lint", "dash"),
        ("errors:\n    -timeout*", "dash"),
        ("jobs:\n    lint\n    docs", "Several lines"),
        ("jobs:\n    - lint\n      docs", "Several lines"),
        ("jobs: >\n    lint\n    docs", "Several lines"),
        ("errors: |\n    timeout*\n    refused*", "Several lines"),
        ("jobs: [“a, b”]", "curly"),
        ("jobs: “a”, “b”", "curly"),
        ("jobs:\n    - “a #1”", "straight quotes"),
        ("errors: [\u2018a, b\u2019]", "curly"),
        ("jobs:\n    - >\n      lint\n      docs", "Several lines"),
        ("errors:\n    - |\n      foo*\n      bar*", "Several lines"),
        ("jobs: |\n    * lint", "bullet"),
        ("jobs: |\n    [lint, docs]", "comma"),
        ("jobs: lint, docs", "comma"),
        ("jobs:\n    - lint,\n    - docs", "comma"),
        ("jobs: |\n    lint # slow", "#"),
    ],
)
def test_patterns_that_may_be_misread_are_named(typed, advice):
    _, problems = loaded(f"\ufeffignore:\n  {typed}\n")
    assert {problem.key for problem in problems} == {f"ignore.{typed.partition(':')[0]}"}
    assert advice in problems[0].advice


def test_a_message_of_several_lines_is_named_and_still_applies():
    config, [problem] = loaded("ignore:\n  errors:\n    - |\n      Expected:\n      - 1*")
    assert (config.ignore.errors, problem.key) == (("Expected:\n- 1*",), "ignore.errors")


def test_curly_quotes_are_dropped_around_an_apostrophe():
    typed = "ignore:\n  errors:\n    - \u2018can\u2019t open*\u2019\n    - “Bob\u2019s*”"
    assert valid(typed).ignore.errors == ("can\u2019t open*", "Bob\u2019s*")


def test_the_published_schema_is_the_models():
    """To renew it: python -m tests.test_config"""
    assert FileModel.model_json_schema() == SCHEMA


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_examples_in_the_docs_load_and_fit_the_schema(example):
    jsonschema.validate(yaml.safe_load(example), SCHEMA)
    assert loaded(example)[1] == []


def test_the_first_example_shows_every_default():
    assert yaml.safe_load(EXAMPLES[0]) == Config().model_dump(mode="json")


if __name__ == "__main__":
    (DOCS / "ci-compare.schema.json").write_text(json.dumps(FileModel.model_json_schema(), indent=2) + "\n")
