"""When two error messages say the same thing, and when one says nothing.

Messages come from strangers. Every repetition below is bounded, or possessive and entered once per word,
so matching takes linear time.
"""

import hashlib
import re
from functools import lru_cache

# Stored with fingerprints. Raise it with any change to what they ignore, or to which lines of a log count as faults.
FINGERPRINT_VERSION = 3

# GitHub's runner cuts messages here too.
LONGEST_MESSAGE = 4096

TERMINAL_CODE = re.compile(r"(?:\x1b\[|\x9b)[0-?]*+[ -/]*+[@-~]|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)?|\x1b\([0-B]")

_IN_NAME = r"""[^\s'"`:,;()/]"""
_TEMPORARY_FOLDER = r"(?:[a-z]:)?(?:/[\w.~-]++){0,8}?/(?:_?te?mp|var/folders(?:/[\w+-]++){1,2}?/t|var/folders)/"
_ABSOLUTE = r"(?:(?<![\w./~-])|(?<= -[il])|(?<=file://))"
# A runner checks out into REPOSITORY/REPOSITORY, below a folder that its owner chooses.
_WORKSPACE = (
    rf"(?:(?:/(?:home|users)/runner/work|\b[a-z]:/a|{_ABSOLUTE}(?:[a-z]:)?(?:/[\w.~-]++){{0,8}}?/(?:_work|__w))"
    rf"(?:/[\w.-]++){{2}}|{_ABSOLUTE}/github/workspace(?![\w.-]))/?"
)
_OWN_WORKSPACE = rf"{_ABSOLUTE}(?:[a-z]:)?(?:/[\w.~-]++){{1,8}}?/(?P<repository>[\w.-]++)/(?P=repository)/"
_RANDOM_FILE = r"[\w-]{0,40}?(?:\d[a-z]|\d{4})[\w-]{0,40}+\.(?!(?:[ch](?:c|pp)?|py|rs|go|[jt]s|java|rb)\b)"
_HOST = r"(?:localhost|[\d.]{7,15}|[0-9a-f]{0,4}:[0-9a-f:]{2,35}|[\w.-]{1,80}\.(?:com|net|org|io|local|internal))"
_WEEKDAY, _MONTH = "(?:mon|tue|wed|thu|fri|sat|sun)", "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"

# What differs between two sightings of one error, in the order of removal. A group named `kept` is only context.
# Other numbers stay, since they may be all that tells `test_parse[1]` from `test_parse[2]`, or E501 from E502.
_VOLATILE = {
    # A file further down keeps its name, unless that looks random: it may be the source that a build unpacked there.
    "temporary path": rf"{_ABSOLUTE}{_TEMPORARY_FOLDER}"
    rf"(?:(?:{_IN_NAME}++/)++(?!{_RANDOM_FILE})(?={_IN_NAME}+\.[a-z])|(?:{_IN_NAME}|/)*+)",
    "workspace": _WORKSPACE,
    "workspace in another folder": _OWN_WORKSPACE,
    "temporary name": r"\btmp(?:(?=[a-z_]{0,7}\d)\w{6,10}|[a-z]\w{7}|\.\w{10})\b",
    "uuid": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "host and port as a pair": rf"\(['\"]{_HOST}['\"], \d{{2,5}}\b",
    "bare IPv6 address": r"(?<![\w:.\[])(?:::1(?::\d{2,5})?|(?=[0-9a-f:]{0,36}::|(?:[0-9a-f]{1,4}:){7})"
    r"(?=[a-f]{0,3}\d)[0-9a-f]{4}(?:::?[0-9a-f]{1,4}){1,7}(?:%\w++)?)(?!:?\w)",
    "date": r"\b\d{4}[-/]\d\d[-/]\d\d(?:[t ]\d\d:\d\d(?::\d\d)?(?:[.,]\d++)?(?:z|[+-]\d\d:?\d\d)?)?",
    "compact date": r"(?<!\d)20\d{6}[t_-]\d{4,6}z?(?!\d)",
    "written date": rf"\b(?:{_WEEKDAY},? )?(?:{_MONTH} \d\d?,?|\d\d? {_MONTH})(?: [\d:]{{8}})?(?: utc)?(?: 20\d\d)?\b",
    "time": r"\b\d\d?:\d\d(?::\d\d(?:[.,]\d++)?(?: ?[ap]m)?| ?[ap]m)\b",
    "epoch time": r"(?<![\w.])(?<!\w\[)1[5-9]\d{8}(?:\d{3}){0,3}(?:\.\d++)?\b",
    "duration": r"(?<![\w.])(?<!\w\[)"
    r"(?:\d++(?:\.\d++)? ?(?:[nuµm]?s|m|h|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?) ?){1,3}\b",
    "memory address": r"\b0x(?![8c]00[0-9a-f]{5}\b)[0-9a-f]{5,}+\b",  # but not Windows' error codes
    "short address": r"\b(?P<kept>(?:at|address) )0x[0-9a-f]++\b",
    "hash or id": r"\b(?<!\w\[)(?=[a-f]*+\d)(?!\d{7,9}\b)[0-9a-f]{7,}+\b",  # but not a test's parameter
    "short id": r"(?P<kept>(?:id|\b(?:run|job|build|request|commit|sha|seed))[ :=#/]{1,2})\d{7,9}\b",
    "network address": r"\b(?<![=~<>]=)(?<!version )\d{1,3}(?:\.\d{1,3}){3}(?::\d++|', \d++)?\b"
    r"|(?<![\w:])(?:::)?:\d{4,5}\b"
    r"|\[[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}\]:\d++",
    "place in a test run": r"\[ {0,2}\d++%\]|\( *+\d++/\d++\)|^\d++(?:\)|/\d++) |(?<=^not ok )\d++|\d++ mb heap size",
    "line of a file": r"(?<![\w./-])(?P<kept>[\w-]*+[./][\w./-]*+)(?::\d++(?:-\d++)?){1,2}(?!\w|\.\d)",
    "line or port": r"(?<=[a-z>)\]])(?<!code)(?<!error):(?:\d++:\d++|\d++(?=: )|\d{4,5})\b|(?<=file):\d++\b",
    "line in a link": r"#l\d++(?:-l\d++)?",
    "line in brackets": r"(?:(?P<kept>\.[a-z]\w{0,2})\(\d++\)|(?<=\w)\(\d++(?:,\d++){1,3}\))(?= ?:)",
    "bare time or position": r"(?<![\w:.])(?<!\w\[)\d++:\d++\b",
    "numbered place": r"\b(?:line|column|col|pid|process|thread|goroutine|worker|port|attempt)[ :=#]{1,2}\d++\b"
    r"|==\d++==|\bgw\d++\b|\(\d++\)(?= panicked)",
}
_VOLATILE_PATTERNS = [re.compile(pattern, re.IGNORECASE) for pattern in _VOLATILE.values()]
_BACKSLASHES = re.compile(r"\\++")
_PATH_PREFIX = re.compile(rf"^(?:{_WORKSPACE}|{_OWN_WORKSPACE}|\./)", re.IGNORECASE)

_BARE_EXIT_CODE = re.compile(
    r'(?:final attempt failed\. |action failed with ")?'
    r"(?:(?:the |child_)?process(?: '[^']*+')?|command|bash|docker \w++)? ?(?:(?:completed|failed|exited) with )?"
    r"(?:exit (?:code|status)|(?:error )?code):? '?-?\d++'?\.?\"?",
    re.IGNORECASE,
)
_GITHUB_NOTICE = re.compile(
    "|".join(
        [
            r"the (?:operation|run|job|strategy configuration) was cancell?ed",
            r"cancell?ing since a higher priority",
            r"the job (?:running on runner .{0,200} )?has exceeded the maximum execution time",
            r"the job was not (?:acquired|started)",
            r"the action (?:'.{0,200}' )?has timed out",
            r"the runner has received a shutdown signal",
            r"the (?:self-)?hosted runner.{0,200} (?:lost communication|encountered an error)",
            # The container hooks of runners on Kubernetes say these after any failure.
            r"executing the custom container implementation failed",
            r"failed to run (?:script|container) step: .{0,40}(?:command terminated with non-zero|exit code)",
            r"github actions has encountered an internal error",
            r"node(?:\.js)? ?\d++ (?:actions are|is) deprecated",
            r"this is a scheduled .{0,80}(?:brownout|retirement)",
            r"the .{0,80} (?:runner image|environment) (?:is now retired|is deprecated)",
        ]
    ),
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def fingerprint(message: str) -> str:
    """The message without addresses, temporary paths, times and line numbers."""
    text = _BACKSLASHES.sub("/", _one_line(message))
    for pattern in _VOLATILE_PATTERNS:
        text = pattern.sub(r"\g<kept>" if "kept" in pattern.groupindex else "", text)
    return " ".join(text.split())


@lru_cache(maxsize=1024)
def normalise_path(path: str | None) -> str:
    """An annotation's file as the repository names it, whichever runner reported it."""
    return _PATH_PREFIX.sub("", _BACKSLASHES.sub("/", path or ""))


def digest(text: str) -> str:
    """A short stand-in for a fingerprint, to store and to compare."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def is_noise(message: str) -> bool:
    """Whether this only says that a job ended badly, or is GitHub talking about itself."""
    text = _one_line(message).removeprefix("Error: ").removeprefix("error: ")
    return not text or bool(_BARE_EXIT_CODE.fullmatch(text) or _GITHUB_NOTICE.match(text))


def _one_line(message: str) -> str:
    return " ".join(TERMINAL_CODE.sub("", message[:LONGEST_MESSAGE]).split())
