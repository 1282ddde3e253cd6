"""`ci-compare setup`, as a process of its own, with an admin's browser between it and the stand-in."""

import os
import re
import stat
import subprocess
from html import unescape
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from bot import settings
from bot.cli import manifest
from bot.cli.manifest import explain_unreachable
from bot.cli.setup import set_up
from bot.failure import Failure
from tests.browser import start_chromium
from tests.harness import LOOPBACK, PROGRAM, environment
from tests.standin.payloads import EVENTS, PERMISSIONS, WEB
from tests.standin.server import PEM, SECRET
from tests.standin.world import APP_ID, CLIENT_ID, CLIENT_SECRET

SERVER = "https://bot.example"
INSTALL_URL = f"{WEB}/apps/ci-compare/installations/new"
ENV = Path(".env")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in os.environ.keys() - environment().keys():
        monkeypatch.delenv(name)


@pytest.fixture
def start(github):
    """Starts the command, and returns its process and the link that it printed."""
    processes = []

    def launch(*options):
        command = [PROGRAM, "setup", *(options or ["--url", SERVER])]
        env = environment(GITHUB_API_URL=github.url)
        processes.append(process := subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, umask=0))
        return process, next(line.strip() for line in process.stdout if "http://127.0.0.1:" in line)

    yield launch
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def browser():
    with start_chromium() as chrome:
        yield chrome


def visit(url, form=None):
    """The status, the text and the address after redirects."""
    try:
        response = LOOPBACK.open(url, None if form is None else urlencode(form).encode(), timeout=60)
    except HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode(), response.url


def register(github, link):
    """Press both buttons."""
    action, value = map(unescape, re.search(r'action="(.*?)".*value="(.*?)"', visit(link)[1]).groups())
    visit(action, {"manifest": value})
    return visit(f"{github.url.removesuffix('/api/v3')}/settings/apps", {})


def ending(process):
    return process.stdout.read(), process.wait()


def test_in_a_browser_from_the_link_to_credentials_that_serve_reads(github, start, browser):
    server = f"{SERVER}/it's&lt;"
    process, link = start("--org", "acme", "--url", server)
    wait = WebDriverWait(browser, 60, poll_frequency=0.05)
    browser.get(link)
    assert f"owned by acme, which sends its webhooks to {server}/webhook" in browser.find_element(By.TAG_NAME, "p").text
    assert "The dashboard stays off" in browser.find_element(By.CLASS_NAME, "warning").text
    browser.find_element(By.TAG_NAME, "button").click()
    wait.until(lambda page: page.find_element(By.ID, "create")).click()
    install = wait.until(lambda page: page.find_element(By.LINK_TEXT, "Install the App"))
    assert install.get_attribute("href") == INSTALL_URL

    output, status = ending(process)
    assert (status, INSTALL_URL in output) == (0, True)
    assert not re.search(f"{SECRET}|{CLIENT_SECRET}|PRIVATE KEY", output + browser.page_source)
    sent = github.registrar.manifest
    assert (github.registrar.owner, sent["name"], sent["public"]) == ("acme", "ci-compare-acme", False)
    assert (sent["default_permissions"], sent["default_events"]) == (PERMISSIONS, EVENTS)
    assert sent["hook_attributes"] == {"url": f"{server}/webhook"}
    saved = settings.load(settings.Settings)
    assert (saved.app_id, saved.pem, saved.webhook_secret.get_secret_value()) == (str(APP_ID), PEM.strip(), SECRET)
    assert (saved.missing_for_sign_in, "callback_urls" in sent) == (["CI_COMPARE_PUBLIC_URL"], False)
    assert stat.S_IMODE(ENV.stat().st_mode) == 0o600


@pytest.mark.parametrize("github", ["/api/v3"], indirect=True)
def test_a_personal_account_on_enterprise_server_with_other_settings_in_place(github, start):
    ENV.write_text(f"# mine\nCI_COMPARE_PUBLIC_URL={SERVER}\nCI_COMPARE_APP_ID=\nCI_COMPARE_PORT=9000")
    process, link = start("--url", f"{SERVER}/webhook/")
    register(github, link)
    assert ending(process)[1] == 0
    assert (github.registrar.owner, github.registrar.manifest["hook_attributes"]["url"]) == (None, f"{SERVER}/webhook")
    saved = settings.load(settings.Settings)
    assert (saved.github_api_url, saved.port, saved.app_id) == (github.url, 9000, str(APP_ID))
    assert (saved.public_url, saved.client_id, ENV.read_text().count("PUBLIC_URL")) == (SERVER, CLIENT_ID, 1)
    assert saved.client_secret.get_secret_value() == CLIENT_SECRET
    assert github.registrar.manifest["callback_urls"] == [f"{SERVER}/auth/callback"]
    assert stat.S_IMODE(ENV.stat().st_mode) == 0o600


def test_a_private_address_is_warned_of_and_the_dashboard_may_have_another(github, start):
    process, link = start("--url", "http://ci.internal:8080", "--public-url", "https://ci.corp/")
    assert "GitHub cannot reach this webhook address" in visit(link)[1]
    register(github, link)
    output, status = ending(process)
    assert (status, settings.load(settings.Settings).public_url) == (0, "https://ci.corp")
    assert github.registrar.manifest["callback_urls"] == ["https://ci.corp/auth/callback"]
    assert output.endswith("ci-compare doctor\n\nThe dashboard will be at https://ci.corp\n")


def test_no_setting_is_written_twice(github, start):
    mine = "# mine\nNOTE='two\nCI_COMPARE_APP_ID=lines'\n"
    old = "CI_COMPARE_APP_ID=\nexport ci_compare_public_url=https://old.example\nCI_COMPARE_GITHUB_API_URL=http://127.0.0.1:1"
    ENV.write_text(mine + old, "utf-8-sig", newline="\r\n")
    process, link = start("--url", SERVER, "--public-url", SERVER)
    register(github, link)
    assert ending(process)[1] == 0
    assert ENV.read_text().startswith(mine)
    names = re.findall(r"ci_compare_\w+", ENV.read_text().removeprefix(mine).lower())
    assert len(names) == len(set(names)) == 7
    assert settings.load(settings.Settings).public_url == SERVER


@pytest.mark.parametrize(
    ("hosts", "from_github_com", "from_enterprise_server"),
    [
        ("localhost:8080 LOCALHOST. bot.localhost 127.0.0.2 [::1] 0.0.0.0", False, False),
        ("10.1.2.3 192.168.0.9:8443 172.20.0.1 100.64.0.1 [fd00::1] ci-box ci.local ci.acme.internal", False, True),
        ("ci.example.com localhost.example.com 140.82.112.3 local.dev", True, True),
    ],
)
def test_which_addresses_github_can_reach(hosts, from_github_com, from_enterprise_server):
    for host in hosts.split():
        apis = ["https://api.github.com", "https://git.acme.example/api/v3"]
        reachable = [explain_unreachable(f"https://{host}/x", api) is None for api in apis]
        assert reachable == [from_github_com, from_enterprise_server], host


def test_wrong_links_and_an_outage_leave_the_flow_open(github, start):
    process, link = start("--url", SERVER, "--org", "a" * 39)
    home, _, state = link.partition("?")
    for path in ["", "?state=%C3%A9", "registered?code=1", "registered?code=1&state=other"]:
        assert visit(home + path)[0] == 403
    assert visit(f"{home}registered?{state}")[0] == 400

    github.registrar.outages = 1
    status, page, address = register(github, link)
    assert (status, ENV.exists()) == (502, False)
    assert "&lt;b&gt;Server Error" in page
    assert visit(address)[0] == 200
    assert (ending(process)[1], ENV.exists()) == (0, True)


def test_an_app_without_a_webhook_secret_is_given_one(github, start):
    github.registrar.webhook_secret = None
    process, link = start()
    register(github, link)
    assert ending(process)[1] == 0
    assert settings.load(settings.Settings).webhook_secret.get_secret_value() == github.registrar.webhook_secret


def test_the_key_is_kept_when_the_secret_cannot_be_set(github, start):
    github.registrar.webhook_secret = None
    github.fail("PATCH /app/hook/config", 500)
    process, link = start()
    register(github, link)
    output, status = ending(process)
    assert (status, "Copy CI_COMPARE_WEBHOOK_SECRET" in output) == (1, True)
    assert settings.load(settings.Settings).pem == PEM.strip()


def test_credentials_that_appear_meanwhile_stay_and_the_new_ones_are_printed(github, start):
    process, link = start()
    ENV.write_text("CI_COMPARE_APP_ID=1\n")
    page = register(github, link)[1]
    output, status = ending(process)
    assert (status, ENV.read_text()) == (1, "CI_COMPARE_APP_ID=1\n")
    assert "could not be saved" in page and "PRIVATE KEY" not in page
    ENV.write_text("\n".join(re.findall("^CI_COMPARE_.*", output, re.MULTILINE)))
    assert settings.load(settings.Settings).pem == PEM.strip()


class TestRefusals:
    @pytest.fixture(autouse=True)
    def no_page(self, monkeypatch):
        monkeypatch.setattr("bot.cli.setup._register", lambda *_: pytest.fail("the flow was started"))

    @pytest.mark.parametrize("name", ["APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_FILE", "WEBHOOK_SECRET", "CLIENT_SECRET"])
    def test_existing_credentials(self, name, monkeypatch):
        ENV.write_text(f"export CI_COMPARE_{name}=1\n")
        with pytest.raises(Failure, match=f"already set.*CI_COMPARE_{name}"):
            set_up(SERVER, None, None)
        ENV.unlink()
        monkeypatch.setenv(f"CI_COMPARE_{name}", "1")
        with pytest.raises(Failure, match="already set"):
            set_up(SERVER, None, None)

    def test_a_file_that_cannot_be_written(self):
        ENV.mkdir()
        with pytest.raises(Failure, match="cannot write"):
            set_up(SERVER, None, None)

    @pytest.mark.parametrize("url", ["bot.example", "ftp://bot.example", "https://a:b@bot.example", f"{SERVER}?a", ""])
    def test_a_bad_url(self, url):
        with pytest.raises(Failure, match="--url must be"):
            set_up(url, None, None)

    @pytest.mark.parametrize("host", ["localhost:8080", "127.0.0.1", "[::1]:8080", "0.0.0.0", "bot.localhost"])
    def test_an_address_on_this_machine(self, host):
        with pytest.raises(Failure, match=r"(?s)GitHub refuses.*tunnel"):
            set_up(f"http://{host}", None, None)

    @pytest.mark.parametrize("org", ["Acme Inc", "github.com/acme", "<b>", ""])
    def test_a_bad_organisation(self, org):
        with pytest.raises(Failure, match="--org must be"):
            set_up(SERVER, org, None)


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://git.acme.example:8443/api/v3", "https://git.acme.example:8443"),
        ("https://api.acme.example/api/v3", "https://api.acme.example"),
    ],
)
def test_the_form_goes_to_the_site_of_the_api(api, site):
    assert manifest.form_url(api, "acme", "s") == f"{site}/organizations/acme/settings/apps/new?state=s"
    assert manifest.form_url(api, None, "s") == f"{site}/settings/apps/new?state=s"


def test_the_guide_explains_every_permission_and_event():
    guide = (Path(__file__).parents[2] / "docs/install.md").read_text(encoding="utf-8")
    explained = re.findall(r"^\| ([\w ]+) \| (read|write) \|", guide, re.MULTILINE)
    assert {name.lower().replace(" ", "_"): level for name, level in explained} == manifest.read().default_permissions
    assert sorted(re.findall(r"^\| `(\w+)` \|", guide, re.MULTILINE)) == manifest.read().default_events
