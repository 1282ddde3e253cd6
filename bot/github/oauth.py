"""GitHub's OAuth web flow for an App: a person approves in the browser, and returns with a code that buys a token."""

from dataclasses import dataclass, field
from typing import Any, Self

import aiohttp
from oauthlib.oauth2 import OAuth2Error, WebApplicationClient
from pydantic import BaseModel
from yarl import URL

from bot.github.client import Client, Token
from bot.github.errors import Refused, Unavailable
from bot.settings import Settings

CALLBACK_PATH = "/auth/callback"
TIMEOUT = aiohttp.ClientTimeout(total=10)  # a person is waiting

# GitHub's reasons for refusing a code.
BAD_CREDENTIALS, BAD_CALLBACK, BAD_CODE = (
    "incorrect_client_credentials",
    "redirect_uri_mismatch",
    "bad_verification_code",
)


class CodeRefused(Refused):
    def __init__(self, reason: str) -> None:
        super().__init__(f"GitHub refused the sign-in: {reason}")
        self.reason = reason


class UserToken(BaseModel):
    access_token: str
    expires_in: int | None = None  # seconds; an App can opt out of expiry


class _User(BaseModel):
    login: str


def site_url(api_url: str) -> str:
    """Where GitHub's pages are. Enterprise Server has its API under a path; the others have it on a subdomain."""
    return api_url.removesuffix("/api/v3") if api_url.endswith("/api/v3") else api_url.replace("://api.", "://", 1)


@dataclass(frozen=True)
class OAuthClient:
    session: aiohttp.ClientSession
    api_url: str
    client_id: str
    client_secret: str = field(repr=False)
    callback_url: str

    @classmethod
    def from_settings(cls, session: aiohttp.ClientSession, settings: Settings) -> Self:
        assert settings.public_url and settings.client_id and settings.client_secret
        secret = settings.client_secret.get_secret_value()
        return cls(session, settings.github_api_url, settings.client_id, secret, settings.public_url + CALLBACK_PATH)

    def authorization_url(self, state: str, verifier: str) -> URL:
        """The page that asks the person. Only who knows `verifier` can redeem the code (PKCE)."""
        client, page = WebApplicationClient(self.client_id), URL(f"{site_url(self.api_url)}/login/oauth/authorize")
        # oauthlib insists on https, but the scheme is the one that the admin chose for the API.
        request = client.prepare_request_uri(
            str(page.with_scheme("https")),
            self.callback_url,
            state=state,
            code_challenge=client.create_code_challenge(verifier, "S256"),
            code_challenge_method="S256",
        )
        return page.with_query(URL(request).query)

    async def redeem_code(self, code: str, verifier: str) -> UserToken:
        client, url = WebApplicationClient(self.client_id), f"{site_url(self.api_url)}/login/oauth/access_token"
        form = client.prepare_request_body(
            code, self.callback_url, code_verifier=verifier, client_secret=self.client_secret
        )
        headers = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"}
        status, body = await self._send("POST", url, data=form, headers=headers)
        if status == 404:  # the answer to a client ID that no App has
            raise CodeRefused(BAD_CREDENTIALS)
        if status != 200:
            raise Unavailable(f"POST {url}: {status}")
        try:
            return UserToken.model_validate(dict(client.parse_request_body_response(body)))
        except OAuth2Error as error:
            raise CodeRefused(str(error.error)) from None
        except (ValueError, TypeError):  # their messages could quote the token
            raise Unavailable(f"POST {url}: the reply is not what GitHub documents") from None

    async def fetch_login(self, token: str) -> str:
        return (await Client(self.session, self.api_url, Token(token)).get(_User, "/user")).login

    async def revoke_token(self, token: str) -> None:
        url = f"{self.api_url}/applications/{self.client_id}/token"
        headers = {"Authorization": aiohttp.encode_basic_auth(self.client_id, self.client_secret)}
        status, _ = await self._send("DELETE", url, json={"access_token": token}, headers=headers)
        if status not in (204, 404):  # with 404 it is gone already
            raise Unavailable(f"DELETE {url}: {status}")

    async def _send(self, method: str, url: str, **content: Any) -> tuple[int, str]:
        """These requests hold the client secret, so they follow no redirect."""
        try:
            async with self.session.request(method, url, allow_redirects=False, timeout=TIMEOUT, **content) as reply:
                return reply.status, await reply.text(errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Unavailable(f"{method} {url}: {str(error) or 'timed out'}") from None
