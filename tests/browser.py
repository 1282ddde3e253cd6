"""Headless Chromium that can reach nothing but loopback."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.conftest import REQUIRE_ALL


def start_chromium():
    """Use it in a `with` statement. Skips the test where Chromium is not installed."""
    driver, chromium = shutil.which("chromedriver"), shutil.which("chromium")
    if not (driver and chromium):
        (pytest.fail if REQUIRE_ALL else pytest.skip)("chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in ("headless", "disable-gpu", "disable-background-networking", "disable-component-update"):
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Tab:
    def __init__(self, chromium, server):
        self.chromium, self.url = chromium, server.url

    def open(self, path):
        self.chromium.get(self.url + path)
        return self.text

    def wait_for(self, condition):
        return WebDriverWait(self.chromium, 45, 0.05).until(lambda _: condition())

    def all(self, selector):
        return self.chromium.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        shown = (
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.innerText)"
        )
        return self.chromium.execute_script(shown, selector)

    def follow(self, target):
        """Click an element, or the link with this text, and wait for the next page."""
        element = self.chromium.find_element(By.LINK_TEXT, target) if isinstance(target, str) else target
        self.chromium.execute_script("window.left = true")
        element.click()
        self.wait_for(lambda: self.chromium.execute_script("return !window.left && document.readyState == 'complete'"))

    def sign_in(self, login, path="/"):
        self.open(path)
        self.follow("Sign in with GitHub")
        self.follow(self.all(f"#as-{login}")[0])

    def resize(self, width):
        metrics = dict(width=width, height=900, deviceScaleFactor=1, mobile=False)
        self.chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.chromium.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def press(self, *keys):
        ActionChains(self.chromium).send_keys(*keys).perform()

    def assert_sound(self):
        """Every chart is drawn, the console is empty, and no name has become markup."""
        self.wait_for(lambda: len(self.all(".plot .cartesianlayer")) == len(self.all(".plot")))
        assert self.chromium.get_log("browser") == []
        assert not self.all("main img, main i, main b, [*|href*='evil.example']")
        assert "\u202e" not in self.text

    @property
    def text(self):
        return self.texts("main")[0]

    @property
    def address(self):
        return self.chromium.current_url.removeprefix(self.url)
