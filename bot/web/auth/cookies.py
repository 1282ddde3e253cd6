"""Cookies that only this deployment can read or write. They are all the state that sign-in has."""

import base64
import time
from typing import Generic, TypeVar

from aiohttp import web
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from pydantic import TypeAdapter, ValidationError

T = TypeVar("T")


class EncryptedCookie(Generic[T]):
    """Holds one value of a dataclass until it expires.

    The key is derived from the secret and the cookie's name. So every replica has the same key, also after a restart,
    and one cookie's value cannot pass for another's.
    """

    def __init__(self, name: str, kind: type[T], secret: str, *, secure: bool) -> None:
        self._name = f"__Host-{name}" if secure else name  # browsers let no other subdomain set such a cookie
        self._secure = secure
        self._content = TypeAdapter(tuple[float, kind])  # type: ignore[valid-type]
        key = HKDF(SHA256(), length=32, salt=None, info=name.encode()).derive(secret.encode())
        self._cipher = Fernet(base64.urlsafe_b64encode(key))

    def read(self, request: web.Request) -> T | None:
        try:
            plain = self._cipher.decrypt(request.cookies.get(self._name, "").encode(errors="replace"))
            expires, value = self._content.validate_json(plain)
        except (InvalidToken, ValidationError):
            return None
        return value if time.time() < expires else None

    def write(self, response: web.Response, value: T, seconds: int) -> None:
        self._set(response, self._cipher.encrypt(self._content.dump_json((time.time() + seconds, value))), seconds)

    def clear(self, response: web.Response) -> None:
        self._set(response, b"", 0)

    def _set(self, response: web.Response, text: bytes, seconds: int) -> None:
        # Lax, since people arrive by links from GitHub: the callback, and the report's link to the dashboard.
        response.set_cookie(
            self._name, text.decode(), max_age=seconds, httponly=True, samesite="Lax", secure=self._secure
        )
