"""Finds the slash command in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from markdown_it import MarkdownIt
from markdown_it.token import Token

Verb = Literal["compare", "accept", "unaccept", "mute", "unmute", "settings", "help"]
WORDS: dict[str, Verb] = {verb: verb for verb in get_args(Verb) if verb != "compare"}  # a comparison needs none

NAME = "/ci-compare"
LONGEST_COMMAND = 2000  # characters after the name

_COMMAND = re.compile(rf"\s*{NAME}(?:[.,:;!?]+(?![^\s\w])|(?!\S))\s*(.*)", re.IGNORECASE)
_COURTESY = re.compile(r"\Aplease(?:[\s,.!]+|\Z)|(?:\A|[\s,.])(?:please|thanks|thank you)[.!]*\Z", re.IGNORECASE)
_VERB = re.compile(r"[`<\"']*(\w+)[`>\"']*(?![\w/-]|\.\w)(.*)")
_QUOTED = r"`[^`]*`|\"[^\"]*\"|“[^”]*”"
_BEFORE_REASON = re.compile(rf"((?>{_QUOTED}|.)*?)(?:\Z|(?<![^\s,])because(?![^\s:]))", re.IGNORECASE)
_NAMES = re.compile(rf"(?:{_QUOTED}|\([^()]*\)|[^,])+")

# Only the rules that tell speech from quotation. With emphasis or links, `fix/__init__` would lose characters.
_BLOCKS = MarkdownIt("zero", {"html": True}).enable(["code", "fence", "heading", "html_block", "list"])
_BLOCKS.disable("inline")
_SPANS = MarkdownIt("zero", {"html": True}).enable(["backticks", "escape", "html_inline"]).disable("text_join")

# A quote runs to the end of its paragraph. The parser's own rule can take minutes on thousands of short quotes.
_QUOTE = re.compile(r"^[ \t]*(([-+*]|\d+[.)])[ \t]+)*>.*", re.MULTILINE | re.DOTALL)
_QUOTING_TAG = re.compile(r"<(?P<closing>/?)(blockquote|code|pre)[\s>]", re.IGNORECASE)
_REF_PREFIX = re.compile(r"\A(refs/heads/|refs/tags/|(refs/remotes/)?origin/)(?=.)")

# Some mail programs append the original without ">". These are its first lines, in any language.
_ADDRESS = r"[\w*]@[\w*-]+\.[\w*]"  # GitHub masks it as ***@***.***
_COLON = r"[:\N{FULLWIDTH COLON}]"
_HEADER = rf"\**\w+\ ?{_COLON}"
_START_OF_ORIGINAL = re.compile(
    rf"""-{{3,}}.*-{{3,}}\s+{_HEADER}.*\n{_HEADER}               # -----Original Message----- above headers
    | {_HEADER}.*{_ADDRESS}.*\n{_HEADER}                         # From: Ada <ada@example.com>
    | {_HEADER}.*\ \[[\w.-]+/[\w.-]+\]\ .*\#\d                   # Subject: Re: [acme/engine] A change (PR #1)
    | (On\ .*\ wrote | \w.*{_ADDRESS}.*\n?.{{0,20}}){_COLON}\ *\n(?!\s*>)  # On Monday, Ada wrote:
    | .*\*\*\*@\*\*\*.*+\n(?!(.{{0,20}}\n)?\s*>)                 # only in mail does GitHub mask addresses
    | -{{3,}}\ ?((?i:(original|replied|forwarded)\ message)|On\ .*\ wrote)
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Command:
    verb: Verb
    ref: str = ""  # what to compare with; empty for the base branch
    names: tuple[str, ...] = ()  # of findings, for `accept` and `unaccept`; none for all
    reason: str = ""
    unknown: str = ""  # words that the verb does not take. The command then changes nothing


def parse_command(body: str) -> Command | None:
    """The first command that starts a line."""
    if NAME not in body.lower():
        return None
    found = next(filter(None, map(_COMMAND.match, _own_lines(_without_original(body)))), None)
    return _command(found[1].strip()) if found else None


def _command(text: str) -> Command:
    """Words after a command that only reads are a remark. After one that changes something, they may be a condition."""
    is_too_long, text = len(text) > LONGEST_COMMAND, _COURTESY.sub("", text[:LONGEST_COMMAND])
    found = _VERB.match(text)
    if not (found and (verb := WORDS.get(found[1].lower()))):
        word = next(iter(text.split()), "")
        return Command("compare", bare_ref(word.replace("\\", "").lstrip("`<\"'").rstrip("`>\"'.,:;!?")))
    if verb in ("help", "settings"):
        return Command(verb)
    before_reason = _BEFORE_REASON.match(found[2])
    assert before_reason
    words, reason = before_reason[1].rstrip(" ,.!:;"), found[2][before_reason.end() :].lstrip(": ")
    takes_names = verb in ("accept", "unaccept") and re.match(r":?\s", words)
    names = tuple(filter(None, (name.strip() for name in _NAMES.findall(words.removeprefix(":")))))
    if is_too_long or (words and not (takes_names and names)):
        return Command(verb, unknown=found[2].strip())
    return Command(verb, names=names, reason=reason)


def _without_original(body: str) -> str:
    lines = re.split(r"\r\n?|\n", body)
    tidy = [" ".join(line[:200].replace("\ufeff", "").split()) for line in lines]
    for index in range(len(lines)):
        if _START_OF_ORIGINAL.match("".join(f"{line}\n" for line in tidy[index : index + 4])):
            return "\n".join(lines[:index])
    return body


def bare_ref(ref: str) -> str:
    return _REF_PREFIX.sub("", ref)


def _own_lines(body: str) -> Iterator[str]:
    """The lines that the writer says, rather than quotes or hides."""
    open_tags = 0
    for passage in _passages(body):
        said = []
        for span in _SPANS.parseInline(passage)[0].children or ():
            if span.type == "html_inline" and (tag := _QUOTING_TAG.match(span.content)):
                open_tags = max(0, open_tags + (-1 if tag["closing"] else 1))
            elif not open_tags:
                said.append(_as_typed(span))
        yield from _QUOTE.sub("", "".join(said)).split("\n")


def _passages(body: str) -> Iterator[str]:
    """The source of each block of text outside code that could matter, with its list and quote markers."""
    lines = re.split(r"\r\n?|\n", body)
    for block in _BLOCKS.parse(body):
        if block.type in ("inline", "html_block") and block.map and re.search("[/<]", block.content):
            passage = "\n".join(lines[slice(*block.map)])
            # In a block of HTML, a comment needs no end to hide the rest.
            yield f"{passage}<!---->" if block.type == "html_block" else passage


def _as_typed(span: Token) -> str:
    match span.type:
        case "code_inline":
            return f"`{span.content.strip()}`"  # on one line, however many it took
        case "html_inline":
            return "" if span.content.startswith("<!--") else span.content.replace("\n", " ")
        case "text_special":
            return span.markup
        case "hardbreak":
            return "\n"
        case _:
            return span.content
