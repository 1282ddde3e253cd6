"""Makes JSON safe to store. Every reply, every webhook and every stored run passes through here."""

import re

_SUSPECT = re.compile(rb"\\u(?:0000|[dD][89a-fA-F])")
# An escaped backslash and a whole pair are matched too, so that neither is mistaken for the start of a bad escape.
_ESCAPES = re.compile(
    rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(?P<bad>\\u0000|\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)


def replace_unstorable_characters(document: bytes) -> bytes:
    """Put U+FFFD in place of NUL and of half a surrogate pair.

    JSON can carry both as escapes, for example where a message was cut in the middle of an emoji.
    UTF-8 cannot hold half a pair, and PostgreSQL's text cannot hold NUL.
    """
    if not _SUSPECT.search(document):
        return document
    return _ESCAPES.sub(lambda escape: rb"\ufffd" if escape["bad"] else escape[0], document)
