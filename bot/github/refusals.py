"""When to believe a 401, 403 or 404. While GitHub's replicas catch up, they refuse what they allow a moment later."""

import math
import re
import time
from collections.abc import Sequence

from cachetools import LRUCache

RETRY_DELAYS = (0.25, 0.5, 1, 2, 4, 7)  # seconds; under 15 in all
REMEMBERED_REFUSALS = 200
REFUSALS = {401, 403, 404}
FRESH_TOKEN_SECONDS = 5  # for this long, a replica may not know a token

_PERMANENT = re.compile(
    r"is locked|was archived|commenting is disabled|has been suspended|access blocked", re.IGNORECASE
)
_ID_WITHIN_REPOSITORY = re.compile(r"(?<!/repositories)(?<!/installations)/\d+(?=/|$)")


class Refusals:
    """One installation's, or the App's. It remembers those that lasted, which then get just one quick retry."""

    def __init__(self) -> None:
        self._lasting: LRUCache[tuple[int, str], bool] = LRUCache(REMEMBERED_REFUSALS)
        self._token_minted, self._token_has_worked = -math.inf, False

    def record_new_token(self) -> None:
        self._token_minted, self._token_has_worked = time.monotonic(), False

    @property
    def token_is_fresh(self) -> bool:
        return time.monotonic() - self._token_minted < FRESH_TOKEN_SECONDS

    def retry_delays(self, request: str, status: int, message: str) -> Sequence[float]:
        """How long to wait before each further try. `request` is a method and a path."""
        if status not in REFUSALS or _PERMANENT.search(message):
            return ()
        return RETRY_DELAYS[:1] if _key(request, status) in self._lasting else RETRY_DELAYS

    def delays_if_absence_is_usual(self) -> Sequence[float]:
        """For a 404 on something that often does not exist. Only a fresh token puts that in doubt."""
        if not self.token_is_fresh:
            return ()
        return RETRY_DELAYS[:2] if self._token_has_worked else RETRY_DELAYS

    def record_lasting(self, request: str, status: int) -> None:
        self._lasting[_key(request, status)] = True

    def record_answer(self, request: str, status: int) -> None:
        """Any other answer ends a lasting refusal."""
        self._token_has_worked |= status < 400
        if self._lasting:
            for refusal in REFUSALS - {status}:
                self._lasting.pop(_key(request, refusal), None)

    def clear(self) -> None:
        self._lasting.clear()


def _key(request: str, status: int) -> tuple[int, str]:
    """A 403 on a read is about a permission, and so about all objects of a kind. The rest are about one object."""
    is_about_permission = status == 403 and request.startswith("GET ")
    return status, _ID_WITHIN_REPOSITORY.sub("/ID", request) if is_about_permission else request
