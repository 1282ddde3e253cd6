"""Answers to commands that are words rather than a comparison."""

from collections.abc import Sequence

from bot.model.finding import Accepted
from bot.render.text import code, join_with_and, pluralise

HELP = """\
| Command | Who | Does |
|---|---|---|
| `/ci-compare` | the author, or write access | Compares this pull request's CI with its base branch |
| `/ci-compare REF` | the author, or write access | The same against a branch, tag, commit, `#123` or run URL |
| `/ci-compare accept` | write access | Today's findings are intended: they stop counting unless they grow |
| `/ci-compare unaccept` | write access | Takes that back: all accepted findings count again |
| `/ci-compare mute`, `unmute` | the author, or write access | Stops and resumes the report on this pull request |
| `/ci-compare help` | the author, or write access | Lists the commands |

The repository's settings are in `.github/ci-compare.yml` on the default branch."""

MUTED = "Muted: the report on this pull request is not updated until `/ci-compare unmute`."
UNMUTED = "Unmuted: the report follows this pull request's runs again."
UNACCEPTED = "The findings that were accepted on this pull request count again."
NEWER_FINDINGS = "Nothing was accepted: CI has reported findings since that command. Repeat it to accept them."


def needs_write_access(verb: str) -> str:
    return f"Nothing was changed: `/ci-compare {verb}` needs write access to this repository."


def overruled_by(verb: str) -> str:
    return f"Nothing was changed: a later `/ci-compare {verb}` overrules that command."


def too_many(limit: int) -> str:
    return f"That is more than {limit} commands within an hour on this pull request, so I am skipping them for a while."


def bad_ref(ref: str, reason: str, suggestion: str) -> str:
    hint = f"Did you mean {code(f'/ci-compare {suggestion}')}?" if suggestion else "See `/ci-compare help`."
    return f"I could not compare: {code(ref)} {reason}. {hint}"


def accepted(findings: Sequence[Accepted], by: str, head: str) -> str:
    if not findings:
        return f"There is nothing to accept: {code(head[:7])} has no open findings."
    lines = []
    for kind, noun in (
        ("job", "slower job"),
        ("added", "added job"),
        ("error", "repeated error"),
        ("artifact", "artifact"),
    ):
        if names := [finding.name for finding in findings if finding.kind.startswith(kind)]:
            lines.append(f"- {pluralise(len(names), noun)}: {join_with_and(names, code)}")
    opening = f"{code(by)} accepted these findings of {code(head[:7])}. They count again only if they grow."
    return "\n".join([opening, "", *lines])
