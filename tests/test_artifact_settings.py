import pytest

from bot.config import combine, parse


def loaded(text):
    in_force = combine([parse("file", f"artifacts:\n  {text}\n".encode())])
    return in_force.config, [(problem.key, problem.advice) for problem in in_force.problems]


@pytest.mark.parametrize(
    ("typed", "size"),
    [("1 MB", 2**20), ("1.5mb", 3 * 2**19), ("2 GiB", 2**31), ("500k", 512_000), ("200 bytes", 200), ("“1 MB”", 2**20)],
)
def test_sizes_as_people_type_them(typed, size):
    config, problems = loaded(f"max_size:\n    app-1.0*: {typed}")
    assert (config.options.max_artifact_sizes, problems) == ((("app-1.0*", size),), [])


@pytest.mark.parametrize("typed", ["500", "1,500 KB", "-1 MB", "big", "[1 MB]", "9" * 400 + " MB"])
def test_an_unclear_size_is_named_and_the_others_apply(typed):
    config, [(key, advice)] = loaded(f"max_size:\n    bundle: {typed}\n    wheel: 1 KB")
    assert (config.options.max_artifact_sizes, key) == ((("wheel", 1024),), "artifacts.max_size.bundle")
    assert "with its unit" in advice


def test_a_size_without_a_pattern_is_named():
    _, [(_, advice)] = loaded("max_size: 1 MB")
    assert "bundle: 1 MB" in advice


def test_required_patterns_are_read_like_ignored_ones():
    assert loaded("required: |\n    wheel*\n    “docs”")[0].artifacts.required == ("wheel*", "docs")
