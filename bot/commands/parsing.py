"""Finds the slash command in a comment."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from markdown_it import MarkdownIt
from markdown_it.token import Token

Verb = Literal["compare", "accept", "unaccept", "mute", "unmute", "help"]
WORDS: dict[str, Verb] = {verb: verb for verb in get_args(Verb) if verb != "compare"}  # a comparison needs none

NAME = "/ci-compare"

# Only the rules that tell speech from quotation. With emphasis or links, `fix/__init__` would lose characters.
_BLOCKS = MarkdownIt("zero", {"html": True}).enable(["code", "fence", "heading", "html_block", "list"])
_BLOCKS.disable("inline")
_SPANS = MarkdownIt("zero", {"html": True}).enable(["backticks", "escape", "html_inline"]).disable("text_join")

# A quote runs to the end of its paragraph. The parser's own rule can take minutes on thousands of short quotes.
_QUOTE = re.compile(r"^[ \t]*(([-+*]|\d+[.)])[ \t]+)*>.*", re.MULTILINE | re.DOTALL)
_QUOTING_TAG = re.compile(r"<(?P<closing>/?)(blockquote|code|pre)[\s>]", re.IGNORECASE)
_REF_PREFIX = re.compile(r"\A(refs/heads/|refs/tags/|(refs/remotes/)?origin/)(?=.)")


@dataclass(frozen=True, slots=True)
class Command:
    verb: Verb
    ref: str = ""  # what to compare with; empty for the base branch


def parse_command(body: str) -> Command | None:
    """The first command that starts a line. Words after its argument are a remark to other people."""
    if NAME not in body.lower():
        return None
    for line in _own_lines(body):
        match line.split(maxsplit=2):
            case [name] if name.lower() == NAME:
                return Command("compare")
            case [name, argument, *_] if name.lower() == NAME:
                return _command(argument)
    return None


def _command(argument: str) -> Command:
    word = argument.replace("\\", "").lstrip("`<\"'").rstrip("`>\"'.,:;!?")
    return Command(verb) if (verb := WORDS.get(word.lower())) else Command("compare", bare_ref(word))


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
