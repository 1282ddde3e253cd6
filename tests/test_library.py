"""docs/library.md is true of the package."""

import ast
import inspect
import re
from importlib.resources import files
from pathlib import Path

import pytest

import bot
from tests.builders import history, jobs, run

PAGE = (Path(__file__).parents[1] / "docs" / "library.md").read_text("utf-8")
FUNCTIONS = ("compare", "read_cause")


def rows(name):
    """For each name in the first column of a section's table, the next column."""
    section = re.search(rf"^#+ `{name}`\n(.*?)(?=^#|\Z)", PAGE, re.M | re.S)[1]
    cells = re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.M)
    return {field: second for first, second in cells for field in re.findall(r"`(\w+)`", first)}


def test_the_example_prints_what_the_page_says(capsys):
    example, output = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.M | re.S)
    exec(example, {})
    assert capsys.readouterr().out == output


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_arguments_are_all_documented(name):
    assert list(rows(name)) == list(inspect.signature(getattr(bot, name)).parameters)


@pytest.mark.parametrize("name", sorted(set(bot.__all__) - {*FUNCTIONS, "Level", "Sensitivity"}))
def test_each_public_type_has_the_fields_that_are_documented(name):
    assert rows(name)
    assert set(rows(name)) <= set(dir(getattr(bot, name)))


def test_the_defaults_are_as_documented():
    documented = {name: ast.literal_eval(cell.strip("`")) for name, cell in rows("Options").items()}
    assert bot.Options(**documented) == bot.Options()


def test_one_pattern_needs_no_list_and_wrong_options_are_refused():
    assert bot.Options(ignore_jobs="docs*") == bot.Options(ignore_jobs=("docs*",))
    for name, value in dict(sensitivity="Quiet", baseline_runs=0).items():
        with pytest.raises(ValueError, match=name):
            bot.Options(**{name: value})


def test_a_run_is_no_part_of_its_own_baseline():
    slow, usual = run(jobs(compile=2)), history(jobs())
    assert bot.compare(slow, [*usual, slow]).baseline == bot.compare(slow, usual).baseline


def test_the_package_says_that_it_is_typed():
    assert (files(bot) / "py.typed").is_file()
