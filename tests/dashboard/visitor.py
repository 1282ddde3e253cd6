"""A signed-in person without a browser."""

import urllib.request
from urllib.error import HTTPError

from tests.standin.world import CLIENT_ID, CLIENT_SECRET


def enable_sign_in(bot):
    bot.settings |= dict(PUBLIC_URL=bot.url, CLIENT_ID=CLIENT_ID, CLIENT_SECRET=CLIENT_SECRET)
    return bot


class Visitor:
    def __init__(self, bot, login=None):
        self.url = bot.url
        self.cookies = urllib.request.HTTPCookieProcessor()
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), self.cookies)
        if login:
            with self.opener.open(f"{self.url}/auth/login?next=/healthz", timeout=60) as asked:
                self.opener.open(asked.url, f"login={login}".encode(), timeout=60).close()

    def copy_to(self, bot):
        """Somebody who has copied the cookies, and takes them to this server."""
        other = Visitor(bot)
        for cookie in self.cookies.cookiejar:
            other.cookies.cookiejar.set_cookie(cookie)
        return other

    def sign_out(self):
        with self.opener.open(f"{self.url}/auth/logout", b"", timeout=60) as response:
            return response.read().decode()

    def get(self, path):
        """The status, the text and the headers."""
        try:
            response = self.opener.open(self.url + path, timeout=60)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode("utf-8-sig"), response.headers
