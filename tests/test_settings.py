import os

import pytest

from bot.settings import Settings, SettingsError, load
from tests.standin.server import PEM


@pytest.fixture
def configure(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CI_COMPARE_")]:
        monkeypatch.delenv(name)

    def configure(**changes):
        for name, value in (dict(APP_ID="1", PRIVATE_KEY=PEM, WEBHOOK_SECRET="hunter2") | changes).items():
            monkeypatch.setenv(f"CI_COMPARE_{name}", value)
        return load(Settings)

    return configure


@pytest.mark.parametrize("key", [PEM, PEM.replace("\n", "\\n"), '"' + PEM.replace("\n", "\\r\\n") + '"'], ids=range(3))
def test_keys_as_people_paste_them(configure, key):
    assert configure(PRIVATE_KEY=key).pem.strip() == PEM.strip()


def test_files_as_windows_saves_them(configure, tmp_path):
    (tmp_path / "key.pem").write_text(PEM, "utf-8-sig", newline="\r\n")
    (tmp_path / ".env").write_text(
        "CI_COMPARE_PRIVATE_KEY_FILE=key.pem\nCI_COMPARE_PORT=9\n", "utf-8-sig", newline="\r\n"
    )
    settings = configure(PRIVATE_KEY="")
    assert (settings.pem, settings.port) == (PEM.strip(), 9)


def test_addresses_are_normalised(configure):
    settings = configure(DATABASE_URL="postgres://u:p@db/ci", GITHUB_API_URL="https://ghe.example/api/v3/")
    assert settings.database_url == "postgresql+psycopg://u:p@db/ci"
    assert settings.github_api_url == "https://ghe.example/api/v3"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("APP_ID", ""),
        ("APP_ID", "my-app"),
        ("WEBHOOK_SECRET", ""),
        ("WEBHOOK_SECRET", "  "),
        ("PRIVATE_KEY", ""),
        ("PRIVATE_KEY", PEM[:300]),
        ("PRIVATE_KEY_FILE", "beside-the-key.pem"),
        ("PORT", "http"),
        ("PORT", "70000"),
        ("DATABASE_URL", "mysql://root:hunter2@db/ci"),
        ("DATABASE_URL", "sqlite:///:memory:"),
        ("GITHUB_API_URL", "github.com"),
        ("GITHUB_API_URL", "https://host:port"),
        ("ALLOWED_ACCOUNTS", '["acme"]'),
        ("RETENTION_DAYS", "0"),
        ("CHANNELS", "team=https://chat.example/hunter2"),
        ("CHANNELS", '{"team": {"format": "slack", "url": "https://chat.example/hunter2"}}'),
        ("CHANNELS", '{"team": {"account": "acme", "format": "irc", "url": "https://chat.example/hunter2"}}'),
        ("CHANNELS", '{"team": {"account": "acme", "format": "slack", "url": "https://chat.example:hunter2"}}'),
        (
            "CHANNELS",
            '{"team": {"account": "acme", "format": "json", "url": "https://a.example", "secret": "hunter2"}}',
        ),
        ("LOG_LEVEL", "loud"),
        ("READ_LOGS", "never"),
        ("PUBLIC_URL", "ci.example.com"),
        ("PUBLIC_URL", "https://ci.example.com/webhook"),
        ("PUBLIC_URL", "https://me:hunter2@ci.example.com"),
        ("PUBLIC_URL", "https://ci.example.com:hunter2"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_without_any_secret(configure, name, value):
    with pytest.raises(SettingsError, match=f"CI_COMPARE_{name}") as raised:
        configure(**{name: value})
    assert "hunter2" not in str(raised.value) and PEM.splitlines()[1] not in str(raised.value)


def test_totals_are_kept_at_least_as_long_as_runs(configure):
    assert configure().totals_retention_days == 730
    assert configure(RETENTION_DAYS="1000").totals_retention_days == 1000
    assert configure(RETENTION_DAYS="90", TOTALS_RETENTION_DAYS="30").totals_retention_days == 90


def test_sign_in_names_what_it_lacks(configure):
    settings = configure(PUBLIC_URL="HTTPS://CI.example.com:443/", CLIENT_ID=" ")
    assert settings.public_url == "https://ci.example.com"
    assert settings.missing_for_sign_in == ["CI_COMPARE_CLIENT_ID", "CI_COMPARE_CLIENT_SECRET"]
    assert configure(CLIENT_ID="Iv1", CLIENT_SECRET="hunter2").missing_for_sign_in == []


def test_everything_that_is_missing_is_named_at_once(configure):
    with pytest.raises(SettingsError) as raised:
        configure(APP_ID="", PRIVATE_KEY="", WEBHOOK_SECRET="")
    assert all(name in str(raised.value) for name in ("APP_ID", "PRIVATE_KEY", "WEBHOOK_SECRET"))


def test_a_strangers_env_file_cannot_add_a_channel(configure, tmp_path):
    channels = '{"team": {"account": "acme", "format": "slack", "url": "https://chat.example/hook"}}'
    (tmp_path / ".env").write_text(f"CI_COMPARE_CHANNELS='{channels}'\n")
    with pytest.raises(SettingsError, match="chooses CI_COMPARE_CHANNELS"):
        configure()
    assert "https://chat.example/hook" in configure(CHANNELS=channels).secrets
