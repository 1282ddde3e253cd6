"""Reads the reports in a downloaded artifact. Nothing is unpacked to disk, and a bad file costs only itself."""

import codecs
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO

from bot.model.tests import Unread
from bot.test_reports import json_formats, xml_formats
from bot.test_reports.cases import Cases, Unreadable
from bot.test_reports.report import Report

MAX_FILES = 50_000
MAX_FILE_BYTES, MAX_UNPACKED_BYTES = 256 * 2**20, 2**30  # of one report, and of an artifact's reports together
MAX_UNREAD, MAX_PATH = 20, 200
HEAD_BYTES, CHUNK = 2**14, 2**16

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']((?:iso-8859-|windows-125|cp125)\d+|latin-?1)""", re.I)
_OUTSIDE = re.compile(r"^(?:[/\\]|[A-Za-z]:)|(?:^|[/\\])\.\.(?:[/\\]|$)")
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError, OverflowError)


def read_artifact(content: IO[bytes], name: str) -> Report:
    """`content` is a zip archive, or one report that was uploaded as it is."""
    cases = Cases()
    unread: list[Unread] = []
    try:
        for problem in _read_files(cases, content, name):
            if len(unread) < MAX_UNREAD:
                unread.append(problem)
    except Unreadable as refusal:
        unread.append(Unread(refusal.reason))
    return cases.to_report(unread or ([] if cases else [Unread("no-report")]))


def _read_files(cases: Cases, content: IO[bytes], name: str) -> Iterator[Unread]:
    size = content.seek(0, io.SEEK_END)
    content.seek(0)
    is_zip = content.read(2) == b"PK"
    content.seek(0)
    if not is_zip:
        _read_file(cases, name, content, size, MAX_FILE_BYTES)
        return
    # Before `zipfile` makes an object of each entry.
    if sum(chunk.count(b"PK\x01\x02") for chunk in iter(partial(content.read, 2**20), b"")) > MAX_FILES:
        raise Unreadable("too-many")
    try:
        archive = zipfile.ZipFile(content)
    except _BROKEN_ZIP:
        raise Unreadable("damaged") from None
    room = MAX_UNPACKED_BYTES
    for entry in archive.infolist():
        try:
            if _OUTSIDE.search(entry.filename):
                raise Unreadable("outside")
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others inflate without bound
                raise Unreadable("damaged")
            with archive.open(entry) as file:
                try:
                    _read_file(cases, entry.filename, file, entry.file_size, min(room, MAX_FILE_BYTES))
                finally:
                    room -= file.tell()
        except Unreadable as refusal:
            yield Unread(refusal.reason, entry.filename[-MAX_PATH:])
        except _BROKEN_ZIP:
            yield Unread("damaged", entry.filename[-MAX_PATH:])


def _read_file(cases: Cases, path: str, file: IO[bytes], size: int, most_bytes: int) -> None:
    """Its start tells its format. A file that is no report, such as a screenshot, is passed over."""
    start = file.read(HEAD_BYTES)
    encoding = _encoding_of(start)
    head = start.decode(encoding, errors="replace")
    root, offset = xml_formats.find_root(head) or (None, 0)
    is_ctrf = not root and json_formats.is_ctrf(head)
    if not (root in xml_formats.BY_ROOT or is_ctrf or (not root and json_formats.is_go(head))):
        if root is None and path.lower().endswith((".xml", ".trx")):
            raise Unreadable("damaged")
        return
    if size > most_bytes:
        raise Unreadable("too-large")
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace", newline="")
    chunks = iter(partial(text.read, CHUNK), "")
    try:
        if root:
            xml_formats.read_xml(xml_formats.BY_ROOT[root](cases, path), chain([next(chunks)[offset:]], chunks))
        elif is_ctrf:
            json_formats.read_ctrf(cases, path, chunks)
        else:
            json_formats.read_go(cases, path, text)
    finally:
        text.detach()


def _encoding_of(start: bytes) -> str:
    """.NET declares UTF-16 in files that are not, so that is told by the bytes alone."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if declared := _DECLARED_ENCODING.match(start):
        try:
            return codecs.lookup(declared[1].decode()).name
        except LookupError:
            pass
    return {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(start[:2], "utf-8-sig")
