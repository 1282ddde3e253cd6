"""When to believe a 403 or a 404. While GitHub's replicas catch up, they refuse what they allow a moment later."""

import re
from collections.abc import Sequence

from cachetools import LRUCache

RETRY_DELAYS = (0.5, 1, 2, 4, 7)  # seconds; under 15 in all
REMEMBERED_REFUSALS = 200

_PERMANENT = re.compile(
    r"is locked|was archived|commenting is disabled|has been suspended|access blocked", re.IGNORECASE
)
_ID_WITHIN_REPOSITORY = re.compile(r"(?<!/repositories)(?<!/installations)/\d+(?=/|$)")


class Refusals:
    """One installation's, or the App's. It remembers those that lasted, which then get just one quick retry."""

    def __init__(self) -> None:
        self._lasting: LRUCache[tuple[int, str], bool] = LRUCache(REMEMBERED_REFUSALS)

    def retry_delays(self, request: str, status: int, message: str) -> Sequence[float]:
        """How long to wait before each further try. `request` is a method and a path."""
        if status not in (403, 404) or _PERMANENT.search(message):
            return ()
        return RETRY_DELAYS[:1] if _key(request, status) in self._lasting else RETRY_DELAYS

    def record_lasting(self, request: str, status: int) -> None:
        self._lasting[_key(request, status)] = True

    def record_answer(self, request: str, status: int) -> None:
        """Any other answer ends a lasting refusal."""
        if self._lasting:
            for refusal in {403, 404} - {status}:
                self._lasting.pop(_key(request, refusal), None)

    def clear(self) -> None:
        self._lasting.clear()


def _key(request: str, status: int) -> tuple[int, str]:
    """A 403 on a read is about a permission, and so about all objects of a kind. The rest are about one object."""
    is_about_permission = status == 403 and request.startswith("GET ")
    return status, _ID_WITHIN_REPOSITORY.sub("/ID", request) if is_about_permission else request
