"""The names and defaults of release 0.1.0, on which other people's programs rely.

These lists are frozen. Never edit one to make a test pass: keep the old name working beside the new one.
"""

import dataclasses
import functools
import inspect
import json
import operator
import re
import zlib
from pathlib import Path
from typing import get_args
from unittest.mock import Mock

import pytest
import typer
from prometheus_client.metrics import MetricWrapperBase
from typer.testing import CliRunner

import bot
from bot import config, metrics
from bot.cli import program
from bot.commands import parse_command
from bot.render.json_report import as_json
from bot.render.marker import Marker, State
from bot.settings import PREFIX, Settings
from bot.tasks.kinds import KINDS
from bot.web import application
from tests import builders
from tests.standin.server import PEM

ROOT = Path(__file__).parent.parent

# For each type: the required fields, the optional ones with their defaults, and the read-only properties.
TYPES = {
    "Annotation": ("message", dict(level="failure", title="", path=None, line=None), ""),
    "Artifact": ("name size", dict(digest=None, expires=None), ""),
    "ArtifactState": (
        "artifact",
        dict(problem=None, usual_size=None, history=(), digest=None, baseline_expired=False),
        "",
    ),
    "Change": (
        "level jobs",
        dict(family=None, value=None, out_of=1, history=(), step=None, step_seconds=0, seen_before=False),
        "usual now extra",
    ),
    "Error": ("message origin jobs", dict(path=None, line=None, pushes=1, at_least=False), "count"),
    "Job": (
        "name seconds",
        dict(labels=(), conclusion="success", started=None, queued=0, steps={}, annotations=(), url=""),
        "succeeded timed_out finished",
    ),
    "JobTiming": (
        "job family",
        dict(level=None, usual=None, history=(), usual_range=None, slower_from=None, basis="none", values=()),
        "judged",
    ),
    "Options": (
        "",
        dict(sensitivity="normal", min_job_seconds=60, min_group_percent=5, always_factor=None, baseline_runs=60)
        | dict(ignore_jobs=(), ignore_errors=(), ignore_artifacts=()),
        "",
    ),
    "Report": (
        "timing errors artifacts fixed_errors run baseline others",
        dict(rerun_by=None),
        "has_findings slowdowns slow_jobs open_errors flagged_artifacts",
    ),
    "Run": (
        "started",
        dict(finished=None, jobs=(), artifacts=(), conclusion="success", id=0, number=0, attempt=1, sha="", branch="")
        | dict(url="", workflow="", collected=None, incomplete=()),
        "has_result",
    ),
    "Timing": ("jobs changes added removed runner_time wait queue_time", {}, ""),
    "Total": ("now", dict(usual=None), ""),
}
LITERALS = {"Level": {"slower", "above", "faster"}, "Sensitivity": {"quiet", "normal", "eager"}}

COMMAND_LINES = [
    "compare TARGET --against REF --format text --fail-on-findings",
    "compare FILE --baseline A B --format markdown",
    "compare TARGET --format json",
    "backtest OWNER/REPO --runs 2000 --html FILE",
    "serve",
    "setup --url URL",
    "setup --url URL --org NAME",
    "doctor",
    "tasks",
    "tasks --retry all",
]
REQUIRED_SETTINGS = dict(app_id="1", private_key=PEM, webhook_secret="secret")
SETTINGS = dict(
    private_key_file=None,
    github_api_url="https://api.github.com",
    database_url="sqlite:///ci-compare.db",
    host="127.0.0.1",
    port=8080,
    allowed_accounts=frozenset(),
    retention_days=90,
    log_level="info",
)
# Each key's default, then other values that it takes.
FILE_KEYS = {
    "comment": ["findings", "always", "never"],
    "drafts": [True, False],
    "sensitivity": ["normal", "quiet", "eager"],
    "ignore.workflows": [[], ["a*"]],
    "ignore.jobs": [[], ["a*"]],
    "ignore.errors": [[], ["a*"]],
    "ignore.artifacts": [[], ["a*"]],
    "thresholds.job_seconds": [60, 0],
    "thresholds.group_percent": [5, 0],
    "thresholds.always_factor": [None, 1.5],
    "baseline.runs": [60, 8, 100],
    "baseline.days": [365, 1, 3650],
    "prices": [{}, {"gpu": 0.05}],
}
ROUTES = {("POST", "/webhook"), ("GET", "/healthz"), ("GET", "/readyz"), ("GET", "/metrics")}
METRICS = {
    "tasks_pending": ("gauge", ()),
    "tasks_oldest_seconds": ("gauge", ()),
    "tasks_given_up": ("gauge", ()),
    "task_attempts_total": ("counter", ("kind", "outcome")),
    "time_to_comment_seconds": ("histogram", ()),
    "webhooks_total": ("counter", ("status",)),
    "github_requests_total": ("counter", ("api", "status")),
    "github_remaining": ("gauge", ("installation",)),
}
MARKER = dict(head="a" * 40, state="findings", slow=30, errors=1, artifacts=2, reply_to=7)
STATES = {"findings", "clear", "pending", "no-baseline"}
JSON_KEYS = {
    "": "head state slow errors artifacts runs running not_compared settings_problems",
    "not_compared": "workflow conclusion",
    "settings_problems": "file key advice",
    "runs": "workflow id attempt url conclusion incomplete baseline others jobs errors artifacts",
    "runs.jobs": "name labels url seconds usual slower_from verdict",
    "runs.errors": "message origin count jobs",
    "runs.artifacts": "name size usual_size problem",
}
SLASH_COMMANDS = ["accept", "mute", "unmute", "help"]
LOG_EVENTS = {
    "chore failed",
    "cleaned up",
    "command answered",
    "duplicate comment removed",
    "freeing stuck lanes",
    "installation forgotten",
    "no history to fetch",
    "older deliveries were not checked",
    "redelivery refused",
    "redelivery requested",
    "report created",
    "report edited",
    "repositories forgotten",
    "serving",
    "stopping",
    "taking over",
    "task done",
    "task failed",
    "webhook not stored",
    "webhook refused",
}


def assert_documented(page, names):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    words = set(re.findall(r"[\w./-]*\w", " ".join(re.findall(r"`([^`\n]+)`", text))))
    assert set(names) - words == set()


def settings():
    return Settings(_env_file=None, **REQUIRED_SETTINGS)


@pytest.mark.parametrize("name", TYPES)
def test_a_type_is_built_and_read_as_before(name):
    kind, (required, defaults, properties) = getattr(bot, name), TYPES[name]
    given = {field: object() for field in required.split()}
    built = kind(**given)
    assert {field: getattr(built, field) for field in given | defaults} == given | defaults
    assert kind(**given, **defaults) == built
    assert [field for field in properties.split() if not hasattr(kind, field)] == []
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(built, next(iter(given | defaults)), None)
    assert_documented("library.md", [name, *given, *defaults, *properties.split()])


def test_the_package_and_compare():
    assert {*TYPES, *LITERALS, "compare"} <= set(bot.__all__)
    assert {name: set(get_args(getattr(bot, name))) for name in LITERALS} == LITERALS
    call = inspect.signature(bot.compare).bind("run", "baseline")
    call.apply_defaults()
    released = dict(run="run", baseline="baseline", others=(), earlier=(), options=None, now=None)
    assert released.items() <= call.arguments.items()
    assert_documented("library.md", released)


def test_command_lines():
    group = typer.main.get_command(program)

    def parse(line):
        name, *arguments = line.split()
        return group.commands[name].make_context(name, arguments).params

    for line in COMMAND_LINES:
        parse(line)
    assert (parse("compare TARGET")["format"], parse("backtest OWNER/REPO")["runs"]) == ("text", 300)
    assert CliRunner().invoke(program, ["--version"]).stdout.startswith("ci-compare ")


def test_the_servers_settings_and_routes():
    assert PREFIX == "CI_COMPARE_"
    assert {name: Settings.model_fields[name].default for name in SETTINGS} == SETTINGS
    assert_documented("operations.md", map(str.upper, REQUIRED_SETTINGS | SETTINGS))
    routes = application(settings(), *[Mock()] * 4).router.routes()
    assert {(route.method, route.resource.canonical) for route in routes} >= ROUTES


def test_the_settings_file():
    def read(key, text):
        loaded, problems = config.load([("file", text.encode())])
        assert problems == []
        return functools.reduce(operator.getitem, key.split("."), loaded.model_dump(mode="json"))

    for key, values in FILE_KEYS.items():
        assert read(key, "") == values[0]
        for value in values:
            assert read(key, key.replace(".", ":\n  ") + f": {json.dumps(value)}") == value
    assert_documented("settings.md", FILE_KEYS)


def test_metrics():
    defined = {}
    for metric in vars(metrics).values():
        if isinstance(metric, MetricWrapperBase):
            [family] = metric.describe()
            defined[family.name + "_total" * (family.type == "counter")] = family.type, metric._labelnames
    assert {name: defined.get(f"ci_compare_{name}") for name in METRICS} == METRICS
    assert_documented("operations.md", METRICS)


def test_the_marker():
    """The release refuses an unknown state, so a replica that is not upgraded yet would post a second report."""
    assert set(get_args(State)) == STATES
    written = Marker.read(f"<!-- ci-compare {json.dumps(MARKER)} -->\nA report").line()
    assert MARKER.items() <= json.loads(written.removeprefix("<!-- ci-compare ").removesuffix(" -->")).items()


def test_the_json_of_compare():
    failing = [builders.job(name, "No module named yaml", conclusion="failure") for name in "ab"]
    run = builders.run([*builders.jobs(), *failing], artifacts=[builders.artifact("wheel")])
    sections = builders.section(run), builders.section(builders.run(workflow="Lint", conclusion="cancelled"))
    output = json.loads(as_json(builders.view(*sections, problems=config.load([("file", b"oops: 1")])[1])))
    for path, keys in JSON_KEYS.items():
        found = functools.reduce(lambda parent, key: parent[key][0], filter(None, path.split(".")), output)
        assert set(keys.split()) <= set(found)
        assert_documented("terminal.md", keys.split())


def test_slash_commands():
    assert [parse_command(f"/ci-compare {verb}").verb for verb in SLASH_COMMANDS] == SLASH_COMMANDS
    assert [parse_command(f"/ci-compare {ref}").ref for ref in ("", "main", "#123")] == ["", "main", "#123"]
    assert_documented("commands.md", SLASH_COMMANDS)


@pytest.mark.parametrize(
    ("kind", "lanes", "key"),
    [
        ("collect", 4, "{n}"),
        ("refresh", 4, "2:{n}:topic"),
        ("backfill", 2, "2:{n}"),
        ("command", 2, "2:{n}"),
        ("answer", 2, "2:{n}"),
        *((kind, 0, "") for kind in ("uninstall", "suspend", "remove", "transfer", "audit")),
    ],
)
def test_queued_work_keeps_its_kind_and_lane(kind, lanes, key):
    for n in range(20):
        run = dict(id=n, workflow_id=n, started="2026-01-01T00:00:00Z")
        fields = {
            "collect": dict(header=dict(run=run, owner="acme", suite_id=None, suite_node_id=None)),
            "refresh": dict(head=dict(fork=n, owner="acme", branch="topic")),
            "backfill": dict(pool=dict(kind="branch", branch="main"), run=run, days=1),
            "remove": dict(repositories=[n]),
        }
        command = dict(pull=n, comment=1, written=run["started"], login="a", by_author=True, verb="compare")
        task = KINDS[kind].model_validate_json(
            json.dumps(dict(installation=1, repository=2, **fields.get(kind, command)))
        )
        assert task.lane == (f"{kind}-{zlib.crc32(key.format(n=n).encode()) % lanes}" if lanes else "installation")


def test_log_events():
    source = "".join(file.read_text(encoding="utf-8") for file in (ROOT / "bot").rglob("*.py"))
    assert {event for event in LOG_EVENTS if f'"{event}"' not in source} == set()
