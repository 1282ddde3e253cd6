"""Values and cookies that only this deployment can read or write."""

import base64
import math
import time
from typing import Generic, TypeVar

from aiohttp import web
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import TypeAdapter, ValidationError

from bot.settings import Settings

T = TypeVar("T")


class Cipher(Generic[T]):
    """Its key is derived from the App's secrets and its purpose.

    So every replica has the same key, also after a restart, and a value for one purpose cannot pass for another's.
    """

    def __init__(self, purpose: str, kind: type[T], settings: Settings) -> None:
        assert settings.client_secret
        secret = settings.client_secret.get_secret_value() + settings.webhook_secret.get_secret_value()
        key = HKDF(SHA256(), length=32, salt=None, info=purpose.encode()).derive(secret.encode())
        self._fernet = Fernet(base64.urlsafe_b64encode(key))
        self._content = TypeAdapter(tuple[float | None, kind])  # type: ignore[valid-type]

    def encrypt(self, value: T, seconds: int | None = None) -> str:
        expires = None if seconds is None else time.time() + seconds
        return self._fernet.encrypt(self._content.dump_json((expires, value))).decode()

    def decrypt(self, text: str) -> T | None:
        """None if it has expired, or is not ours."""
        try:
            expires, value = self._content.validate_json(self._fernet.decrypt(text.encode(errors="replace")))
        except (InvalidToken, ValidationError):
            return None
        return value if time.time() < (expires or math.inf) else None


class EncryptedCookie(Generic[T]):
    def __init__(self, name: str, kind: type[T], settings: Settings) -> None:
        self._secure = str(settings.public_url).startswith("https:")
        self._name = f"__Host-{name}" if self._secure else name  # browsers let no other subdomain set such a cookie
        self._cipher = Cipher(name, kind, settings)

    def is_sent(self, request: web.Request) -> bool:
        return bool(request.cookies.get(self._name))

    def read(self, request: web.Request) -> T | None:
        return self._cipher.decrypt(request.cookies.get(self._name, ""))

    def write(self, response: web.Response, value: T, seconds: int, *, kept_seconds: int = 0) -> None:
        """The value is good for `seconds`. The browser may be told to keep the cookie for longer."""
        self._set(response, self._cipher.encrypt(value, seconds), max(seconds, kept_seconds))

    def clear(self, response: web.Response) -> None:
        self._set(response, "", 0)

    def _set(self, response: web.Response, text: str, seconds: int) -> None:
        # Lax, since people arrive by links from GitHub: the callback, and the comment's link to the dashboard.
        response.set_cookie(self._name, text, max_age=seconds, httponly=True, samesite="Lax", secure=self._secure)
