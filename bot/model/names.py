"""Names of jobs and artifacts without the parts that change from run to run."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from bot.model.run import Run

BLANK = "#"
Slots = frozenset[tuple[str, str]]

PIECE = re.compile(
    r"""(?<![a-z\d])(?:
        (?P<date> 20\d\d (?P<dash>[-._]?) (?:0[1-9]|1[0-2]) (?P=dash) (?:0[1-9]|[12]\d|3[01])
            (?: [T_.-]? \d\d [-:]? [0-5]\d (?:[-:]?[0-5]\d)? Z? )? )
      | (?P<prerelease> v? \d+(?:\.\d+)+
            (?: [-.]? (?:dev|post|alpha|beta|rc|pre|preview|nightly|snapshot|canary) (?:[-.]?\d+)? | [ab]\d+ )+
            (?: \+ (?:g?[a-f\d]{7,}) (?:\.d\d{8})? )? )
      | (?P<release> v? \d+(?:\.\d+){2,} (?: -\d+-g[a-f\d]{7,} | \+ g?[a-f\d]+ )? )
      | (?P<decimal> v? \d+\.\d+ )
      | (?P<number> \d+ )
      | (?P<sha> g? (?=[a-f]*\d) [a-f\d]{7,64} )
    )(?![a-z\d]|\.\d)""",
    re.VERBOSE | re.IGNORECASE,
)
# A version that follows one of these says what the project was built with, not which release it is.
PLATFORM = re.compile(
    r"(?<![a-z])(?:python|py|pypy|cuda|cu|rocm|node|go|rust|ruby|java|jdk|php|dotnet|gcc|clang|llvm|xcode|torch"
    r"|ubuntu|macos|k8s|kubernetes)[-_ :=]*$",
    re.IGNORECASE,
)
BEFORE_ATTEMPT = re.compile(rf"(?:attempt|{BLANK})[-_. ]?$", re.IGNORECASE)


def stable_names(names: Iterable[str], run: Run) -> dict[str, str]:
    """Each name with the run's number, id and attempt, SHAs, dates and release versions blanked.

    Match by exact name first: in run 18, nothing tells a lone `node-18` from `packages-18`.
    """
    slots = _matrix_slots(frozenset([job.name for job in run.jobs] + [artifact.name for artifact in run.artifacts]))
    return {name: _blanked(name, _suspects(name, slots), run) for name in names}


@lru_cache(maxsize=32)
def _matrix_slots(names: frozenset[str]) -> Slots:
    """The text around each piece in which two names of one run differ. Such a piece is a matrix value."""
    slots = Counter(_around(piece) for name in names for piece in PIECE.finditer(name))
    return frozenset(slot for slot, count in slots.items() if count > 1)


@lru_cache(maxsize=4096)  # a history has the same names in every run
def _suspects(name: str, matrix_slots: Slots) -> list[re.Match[str]]:
    """The pieces that change from run to run, and the plain numbers that might."""
    return [piece for piece in PIECE.finditer(name) if _around(piece) not in matrix_slots and not _is_constant(piece)]


def _around(piece: re.Match[str]) -> tuple[str, str]:
    return piece.string[: piece.start()], piece.string[piece.end() :]


def _is_constant(piece: re.Match[str]) -> bool:
    if piece["release"] or piece["prerelease"]:
        before, _ = _around(piece)
        in_matrix = before.count("(") > before.count(")")
        return bool(PLATFORM.search(before) or (in_matrix and piece["release"]))
    return bool(piece["decimal"])


def _blanked(name: str, suspects: Iterable[re.Match[str]], run: Run) -> str:
    stable, done = "", 0
    for piece in suspects:
        stable += name[done : piece.start()]
        stable += BLANK if not piece["number"] or _is_of_run(piece[0], stable, run) else piece[0]
        done = piece.end()
    return stable + name[done:]


def _is_of_run(number: str, before: str, run: Run) -> bool:
    names_it = number != "0" and number in (str(run.number), str(run.id))
    attempt = number == str(run.attempt) and BEFORE_ATTEMPT.search(before) is not None
    return names_it or attempt or (len(number) >= 7 and run.sha.startswith(number))
