"""`ci-compare compare` reads test reports as the server does."""

from tests.reports.files import suite


def test_the_terminal_names_a_slower_test(terminal, github):
    repo = terminal.sign_in(github)
    for age in reversed(range(10)):
        repo.run(**suite(), hours_ago=24 + age)
    repo.pull().run(**suite(test_bill_sums=200))
    assert "shop.test_bill_sums" in terminal("compare", "acme/engine#1").words
    found = terminal("compare", "acme/engine#1", "--format", "json").json
    assert (found["slow_tests"], found["runs"][0]["tests"]["passed"]) == (1, 10)
    assert sum(seen.line.endswith("/zip") for seen in github.seen) < len(repo.runs)
