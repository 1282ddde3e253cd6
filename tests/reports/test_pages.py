"""The dashboard's pages of tests, in Chromium."""

from tests.dashboard.conftest import chromium, server, tab  # noqa: F401
from tests.reports.files import suite
from tests.reports.test_through_the_server import pushes

NAME = f"test_x[<img src=x><b>a</b>\u202e{'y' * 300}]"


def test_from_the_list_to_a_tests_history_and_a_search_on_a_phone(server, tab):  # noqa: F811
    def check(*expected):
        tab.assert_sound()
        assert [words for words in expected if words not in tab.text] == []
        assert tab.chromium.execute_script("return document.documentElement.scrollWidth") <= 360

    repo = server.github.install().repo()
    server.handle(*pushes(repo, 3, lambda: suite([NAME], **{NAME: 500})))
    tab.resize(360)
    tab.sign_in("maintainer")
    tab.open(f"/repos/{repo.full_name}/tests")
    check("11 tests", "<img src=x><b>a</b>")
    tab.follow(tab.all("#failing td a")[0])
    check("History", "assert 10.01 == 10.0")
    assert len(tab.all("#history tbody tr")) == 3
    tab.chromium.back()
    tab.all("main form input[type=search]")[0].send_keys("IMPORT")
    tab.follow(tab.all("main form button")[0])
    assert tab.texts("#slowest td a") == ["shop.test_import"]
