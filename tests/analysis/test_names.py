from datetime import UTC, datetime

import pytest

from bot.model.names import stable_names
from bot.model.run import Artifact, Job, Run


def stable_name(name, run):
    return stable_names([name], run)[name]


def run_with(*names: str, number: int = 42, attempt: int = 1) -> Run:
    return Run(
        started=datetime(2026, 3, 1, tzinfo=UTC),
        jobs=[Job(name=name, seconds=1) for name in names],
        id=30_000_000_123,
        number=number,
        attempt=attempt,
        sha="1234567" + "a" * 33,
    )


@pytest.mark.parametrize(
    ("name", "stable"),
    [
        ("Packages-42", "Packages-#"),
        ("logs_30000000123_1.zip", "logs_#_#.zip"),
        ("logs-attempt-1", "logs-attempt-#"),
        ("image (4f2c9e1, linux)", "image (#, linux)"),
        ("image-1234567", "image-#"),
        (f"publish {'4f2c9e1a' * 5}", "publish #"),
        ("nightly-2026-03-01", "nightly-#"),
        ("nightly-20260301T120000Z-linux", "nightly-#-linux"),
        ("engine-1.4.2-cp39.whl", "engine-#-cp39.whl"),
        ("engine-v1.4.2-17-g4f2c9e1.tar.gz", "engine-#.tar.gz"),
        ("engine-2.0.dev17+g4f2c9e1.d20260301-py3.10", "engine-#-py3.10"),
        ("release (2.0.0-rc.1)", "release (#)"),
    ],
)
def test_volatile_parts_are_blanked(name, stable):
    assert stable_name(name, run_with(name)) == stable


@pytest.mark.parametrize("number", [1, 3, 9, 12, 64])
@pytest.mark.parametrize(
    "name",
    ["test (3.9)", "python 3.10", "cuda 12.4.1", "wheel_cu12.4.1", "build (12.4.1, gcc)", "arm64", "defaced", "gfx942"],
)
def test_matrix_values_stay(name, number):
    assert stable_name(name, run_with(name, number=number)) == name


@pytest.mark.parametrize(
    "names",
    [
        ["shard 3", "shard 4"],
        ["rust nightly-2025-01-01", "rust nightly-2026-01-01"],
        ["against postgres-15.4.0", "against postgres-16.1.0"],
    ],
)
def test_what_tells_two_names_of_a_run_apart_stays(names):
    assert list(stable_names(names, run_with(*names, number=4)).values()) == names


def test_shard_and_run_number_in_one_name():
    artifacts = [Artifact(name=f"shard-{shard}-of-run-4", size=1) for shard in (3, 4)]
    run = Run(started=datetime(2026, 3, 1, tzinfo=UTC), number=4, artifacts=artifacts)
    assert stable_name("shard-4-of-run-4", run) == "shard-4-of-run-#"


def test_attempt_is_only_blanked_where_it_reads_as_one():
    assert stable_name("part-2", run_with(attempt=2)) == "part-2"
