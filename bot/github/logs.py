"""A job's log, or its start or end. GitHub redirects to a signed link on its storage, which gets no credentials."""

import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

import aiohttp
from yarl import URL

from bot.github.client import RepositoryClient
from bot.github.errors import NotFound, Unavailable

HEAD_BYTES = 8 * 1024
# The storage takes no range counted from the end, so a small first request has to learn the size.
FIRST_BYTES = 64 * 1024
WINDOW_BYTES = 896 * 1024
MAX_TAIL_BYTES = 4 * WINDOW_BYTES
MAX_LOG_BYTES = 32 * 2**20

_CONTENT_RANGE = re.compile(r"bytes \d{1,15}-\d{1,15}/(\d{1,15})")


class LogEnd(NamedTuple):
    text: str
    is_whole: bool


async def fetch_log_tail(repo: RepositoryClient, job_id: int, *, is_enough: Callable[[str], bool]) -> LogEnd:
    """Reads backwards, a window at a time, until the text `is_enough`, is whole, or reaches `MAX_TAIL_BYTES`."""
    async with _open_log(repo, job_id) as link:
        return await _read_backwards(repo.client.session, link, WINDOW_BYTES, MAX_TAIL_BYTES, is_enough)


async def fetch_log(repo: RepositoryClient, job_id: int) -> LogEnd:
    """All of it, or its last `MAX_LOG_BYTES`."""
    async with _open_log(repo, job_id) as link:
        return await _read_backwards(repo.client.session, link, MAX_LOG_BYTES, MAX_LOG_BYTES, lambda _: True)


async def fetch_log_head(repo: RepositoryClient, job_id: int) -> str:
    """The first lines, in which the runner describes itself."""
    async with _open_log(repo, job_id) as link, _request(repo.client.session, link, 0, HEAD_BYTES) as response:
        head = b""
        while response.ok and (chunk := await response.content.read(HEAD_BYTES - len(head))):
            head += chunk
    return head.decode(errors="replace")


async def stream_log(repo: RepositoryClient, job_id: int, size: int, *, limit: int) -> AsyncGenerator[bytes]:
    """From its start, in pieces of about `size` bytes. Only the first `limit` are asked for."""
    async with _open_log(repo, job_id) as link, _request(repo.client.session, link, 0, limit) as response:
        piece = bytearray()
        while response.ok and (chunk := await response.content.readany()):
            piece += chunk
            if len(piece) >= size:
                yield bytes(piece)
                piece.clear()
        yield bytes(piece)


@asynccontextmanager
async def _open_log(repo: RepositoryClient, job_id: int) -> AsyncIterator[URL]:
    link = await repo.client.get_redirect(repo.path + "/actions/jobs/{id}/logs", id=job_id)
    try:
        yield URL(link, encoded=True)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:  # whose message may hold the signed link
        raise Unavailable(f"the log of job {job_id}: {type(error).__name__}") from None


async def _read_backwards(
    session: aiohttp.ClientSession, link: URL, window: int, limit: int, is_enough: Callable[[str], bool]
) -> LogEnd:
    head, size, is_end = await _read_range(session, link, 0, FIRST_BYTES, limit)
    if is_end:
        return _decode(head, size)
    tail = b""
    while True:
        end = size - len(tail)
        start = max(end - window, len(head))
        part, _, is_end = await _read_range(session, link, start, end, limit)
        tail = part if is_end else part + tail
        if len(head) + len(tail) >= size:
            return _decode(head[: size - len(tail)] + tail, size)
        found = _decode(tail, size)
        if len(tail) >= limit or is_enough(found.text):
            return found


def _decode(end: bytes, size: int) -> LogEnd:
    is_whole = len(end) >= size
    return LogEnd((end if is_whole else end.partition(b"\n")[2]).decode(errors="replace"), is_whole)


async def _read_range(
    session: aiohttp.ClientSession, link: URL, start: int, end: int, limit: int
) -> tuple[bytes, int, bool]:
    """Those bytes, the log's size, and whether they end it. A storage that ignores ranges gives the last `limit`."""
    async with _request(session, link, start, end) as response:
        if not response.ok:
            return b"", start, True
        is_range, body, received = response.status == 206, bytearray(), 0
        async for chunk in response.content.iter_any():
            body += chunk
            del body[:-limit]
            received += len(chunk)
            if is_range and received > end - start:
                raise Unavailable("the log's storage sent more than was asked for")
        if not is_range:
            return bytes(body), received, True
        size = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
        if not size or received < min(end, int(size[1])) - start:
            raise Unavailable("the log's storage sent less than was asked for")
        return bytes(body), int(size[1]), end >= int(size[1])


@asynccontextmanager
async def _request(
    session: aiohttp.ClientSession, link: URL, start: int, end: int
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Any response but one that is `ok` says that the log is empty."""
    headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    async with session.get(link, headers=headers, allow_redirects=False) as response:
        if response.status not in (200, 206) and (response.status != 416 or start):
            raise (NotFound if response.status == 404 else Unavailable)(f"the log's storage answered {response.status}")
        yield response
