"""The start or the end of a job's log. GitHub redirects to a signed link on its storage, which gets no credentials."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from bot.github.client import RepositoryClient
from bot.github.errors import NotFound, Unavailable

HEAD_BYTES = 8 * 1024
# The storage takes no range counted from the end, so a small first request has to learn the size.
FIRST_BYTES = 64 * 1024
WINDOW_BYTES = 896 * 1024
MAX_WINDOWS = 4
MAX_BYTES = MAX_WINDOWS * WINDOW_BYTES

_CONTENT_RANGE = re.compile(r"bytes \d{1,15}-\d{1,15}/(\d{1,15})")


async def fetch_log_tail(repo: RepositoryClient, job_id: int, *, is_enough: Callable[[str], bool]) -> str:
    """Reads backwards, a window at a time, until the text `is_enough`, is the whole log, or reaches `MAX_BYTES`."""
    async with _open_log(repo, job_id) as link:
        return await _read_backwards(repo.client.session, link, is_enough)


async def fetch_log_head(repo: RepositoryClient, job_id: int) -> str:
    """The first lines, in which the runner describes itself."""
    async with _open_log(repo, job_id) as link:
        head, _ = await _read_range(repo.client.session, link, 0, HEAD_BYTES)
    return head[:HEAD_BYTES].decode(errors="replace")


@asynccontextmanager
async def _open_log(repo: RepositoryClient, job_id: int) -> AsyncIterator[URL]:
    link = await repo.client.get_redirect(repo.path + "/actions/jobs/{id}/logs", id=job_id)
    try:
        yield URL(link, encoded=True)
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:  # whose message may hold the signed link
        raise Unavailable(f"the log of job {job_id}: {type(error).__name__}") from None


async def _read_backwards(session: aiohttp.ClientSession, link: URL, is_enough: Callable[[str], bool]) -> str:
    head, size = await _read_range(session, link, 0, FIRST_BYTES)
    start, tail = size, b""
    for windows_left in reversed(range(MAX_WINDOWS)):
        if start <= len(head):
            break
        end, start = start, max(start - WINDOW_BYTES, len(head))
        tail = (await _read_range(session, link, start, end))[0] + tail
        if start > len(head):
            text = tail.partition(b"\n")[2].decode(errors="replace")  # without the line that was cut
            if not windows_left or is_enough(text):
                return text
    return (head + tail).decode(errors="replace")


async def _read_range(session: aiohttp.ClientSession, link: URL, start: int, end: int) -> tuple[bytes, int]:
    """Those bytes, and the size of the log. A storage that knows no ranges may send all of a log of modest size."""
    headers = {"Range": f"bytes={start}-{end - 1}", "Accept-Encoding": "identity"}
    async with session.get(link, headers=headers, allow_redirects=False) as response:
        partial = (
            _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", "")) if response.status == 206 else None
        )
        if response.status == 416:  # the log is empty
            return b"", 0
        if not partial and (response.status != 200 or start):
            raise (NotFound if response.status == 404 else Unavailable)(f"the log's storage answered {response.status}")
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > (end - start if partial else MAX_BYTES):
                raise Unavailable("the log's storage sent more than was asked for")
        return bytes(body), int(partial[1]) if partial else len(body)
