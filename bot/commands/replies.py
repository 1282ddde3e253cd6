"""Answers to commands that are words rather than a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.analysis.acceptance import digest_of
from bot.config import Setting, SettingsInForce
from bot.model.finding import Accepted, AnyFinding
from bot.model.result import Overview
from bot.render.findings import show_kinds
from bot.render.notes import settings_problems
from bot.render.text import bullets, code, fold, join_with_and, paragraphs, pluralise, show_first, table

MOST_CHOICES, MOST_UNSEEN, MOST_SETTINGS, MOST_PROBLEMS = 30, 10, 100, 25

HELP = """\
| Command | Who | Does |
|---|---|---|
| `/ci-compare` | the author, or write access | Compares this pull request's CI with its base branch |
| `/ci-compare REF` | the author, or write access | The same against a branch, tag, commit, `#123` or run URL |
| `/ci-compare accept` | write access | The findings on show are intended: they stop counting unless they grow |
| `/ci-compare accept NAME, NAME because REASON` | write access | Only those findings. The reason is optional |
| `/ci-compare unaccept` | write access | Accepted findings count again: all, or those that you name |
| `/ci-compare mute`, `unmute` | the author, or write access | Stops and resumes the comment on this pull request |
| `/ci-compare settings` | the author, or write access | Shows the settings in force, and where each came from |
| `/ci-compare help` | the author, or write access | Lists the commands |

The repository's settings are in `.github/ci-compare.yml` on the default branch."""

MUTED = "Muted: the comment on this pull request is not updated until `/ci-compare unmute`."
UNMUTED = "Unmuted: the comment follows this pull request's runs again."
OVERRULED = "Nothing was changed: a later command, which says the opposite, has already taken effect."
UNACCEPTED = "Taken back: these findings count again."

_NOUNS = {"job": "slower job", "added": "added job", "error": "repeated error"}


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    shows: Sequence[str] = ()  # the digests of the findings in it, which a later `accept` may cover


def needs_write_access(verb: str) -> str:
    return f"Nothing was changed: `/ci-compare {verb}` needs write access to this repository."


def overruled_by(verb: str) -> str:
    return f"Nothing was changed: a later `/ci-compare {verb}` overrules that command. Repeat it if it still holds."


def too_many(limit: int) -> str:
    return f"That is more than {limit} commands within an hour on this pull request, so I am skipping them for a while."


def bad_ref(ref: str, reason: str, suggestion: str) -> str:
    hint = f"Did you mean {code(f'/ci-compare {suggestion}')}?" if suggestion else "See `/ci-compare help`."
    return f"I could not compare: {code(ref)} {reason}. {hint}"


def not_understood(verb: str, words: str) -> str:
    return paragraphs(f"Nothing was changed: I do not understand {code(words)} after `/ci-compare {verb}`.", HELP)


def unknown_names(verb: str, words: str, choices: Sequence[str]) -> str:
    state = "open" if verb == "accept" else "accepted"
    opening = f"Nothing was changed: {code(words)} is not the name of an {state} finding."
    if not choices:
        return f"{opening} There is none."
    commands = [code(f"/ci-compare {verb} {name}", 120) for name in dict.fromkeys(choices)]
    return paragraphs(
        f"{opening} Write `/ci-compare {verb}` for all of them, or choose:",
        show_first(commands, bullets, MOST_CHOICES),
        "Put commas between several names" + (", and `because` before a reason." if verb == "accept" else "."),
    )


def accepted(entries: Sequence[Accepted], unseen: Sequence[AnyFinding], overview: Overview) -> Reply:
    if not (entries or unseen):
        return Reply("There is nothing to accept: no such finding is open.")
    opening = "Nothing was accepted."
    if entries:
        opening = f"{code(entries[0].by)} accepted these findings. They count again only if they grow."
    listed, rest = unseen[:MOST_UNSEEN], len(unseen) - MOST_UNSEEN
    still_open = paragraphs(
        "These stay open, because they were not on show when you wrote that. Repeat the command to accept them.",
        show_kinds(listed, overview, len(listed)),
        f"The next reply will show {pluralise(rest, 'more finding')}." if rest > 0 else "",
    )
    text = paragraphs(opening, _list_entries(entries), still_open if unseen else "")
    return Reply(text, list(map(digest_of, listed)))


def unaccepted(entries: Sequence[Accepted]) -> str:
    if not entries:
        return "There is nothing to take back: no finding is accepted."
    return paragraphs(UNACCEPTED, _list_entries(entries))


def _list_entries(entries: Sequence[Accepted]) -> str:
    named = sorted({(_NOUNS.get(one.kind, one.kind.partition("-")[0]), one.name) for one in entries})
    by_noun = {noun: [name for _, name in found] for noun, found in groupby(named, key=lambda pair: pair[0])}
    return bullets(f"{pluralise(len(names), noun)}: {join_with_and(names, code)}" for noun, names in by_noun.items())


def describe_settings(in_force: SettingsInForce, unmatched: Sequence[Setting]) -> str:
    def row(one: Setting) -> list[str]:
        note = one.explain(is_idle=one in unmatched)
        return [code(".".join(one.key)), code(one.value), one.origin and code(one.origin), note]

    def tabulate(settings: Sequence[Setting]) -> str:
        return show_first(
            settings, lambda shown: table(["Setting", "Value", "From", "Note"], map(row, shown)), MOST_SETTINGS
        )

    chosen = tabulate([one for one in in_force.settings if one.origin])
    return paragraphs(
        "### Settings in force",
        chosen or "All are the defaults. To change one, commit `.github/ci-compare.yml` to the default branch.",
        settings_problems(in_force.problems, MOST_PROBLEMS),
        fold("Defaults", tabulate([one for one in in_force.settings if not one.origin])),
    )
