"""Takes secrets out of a job's output. GitHub masks only those that are registered with it."""

import re
import string
from collections.abc import Iterable, Iterator

MASK = "***"

_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|pwd|credentials?|(?:api|access|private|account|secret)[_-]?key)"
)
# A group holds the context before the secret.
_SECRETS = {
    "private key": r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*+",
    "login in a URL": r"(://)(?:[^\s/@:]{0,200}+:(?!\d{1,5}/)(?:(?!://)\S){1,600}|[^\s/@:]{16,600})(?=@[\w\[])",
    "signed link": r"(?i:([?&][\w-]{0,30}?(?:sig|signature|key|auth|code|jwt)=)[^\s&\"']++)",
    "webhook": r"(hooks\.slack\.com/\w{1,12}/|discord(?:app)?\.com/api/webhooks/)[\w/-]++",
    "header": r"(?i:(\b(?:authorization|cookie)[\"']?[:=] {0,4}[\"']?(?:(?:bearer|basic|token) )?)"
    r"[^\s\"']++)",
    "bearer token": r"(\b[Bb]earer )[\w.~+/=-]{12,}+",
    "token with a known prefix": r"(?<![A-Za-z0-9])(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|dckr_pat_"
    r"|(?:npm|hf)_(?=[A-Za-z0-9]{30})|pypi-Ag|[sr]k_(?:live|test)_|sk-(?=[\w-]{20})"
    r"|AIza|ya29\.|SG\.|hvs\.|eyJ)[\w.-]{12,}+"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "assignment": rf"(?i:({_SECRET_NAME}(?:[\"']? ?=(?!=) ?|[\"']: ?))"
    r"(?:\"[^\"]*+\"|'[^']*+'|[^\s&;,]++))",
    # After a bare colon, prose is likelier: "Unexpected token: punc".
    "setting": rf"(?i:({_SECRET_NAME}: )(?=\S{{0,60}}\d|\S{{16}})\S{{6,}}+|(\bpassword: )\S++)",
    "option": rf"(?i:((?<!-)--[\w-]{{0,30}}?{_SECRET_NAME} "
    r"|(?:-u|--user) [\w.@-]{1,60}:|\blogin .{0,80}?-p )\S++)",
}
_SECRET_PATTERNS = [re.compile(pattern) for pattern in _SECRETS.values()]

_IN_SECRETS = string.ascii_letters + string.digits + "_.+/=:%-"
_LONG_WORD = re.compile(r"[A-Za-z0-9+/]{32,}+={0,2}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|\d++")
_KEY_BODY = re.compile(r"(?:^|\s)[A-Za-z0-9+/=]++\s*+$|^\s*+$|Proc-Type|DEK-Info")


def redact(text: str) -> str:
    for pattern in _SECRET_PATTERNS:
        text = pattern.sub(lambda found: "".join(filter(None, found.groups())) + MASK, text)
    return _LONG_WORD.sub(lambda found: MASK if _looks_random(found[0]) else found[0], text)


def cut_between_words(text: str, length: int) -> str:
    """Half a secret would no longer be recognised as one."""
    return text if len(text) <= length else text[:length].rstrip(_IN_SECRETS)


def without_private_keys(lines: Iterable[str]) -> Iterator[str]:
    """A key spans lines, and no single one of them can be told from other text."""
    inside = False
    for line in lines:
        if not (inside and _KEY_BODY.search(line)):
            inside = "-----BEGIN " in line and "PRIVATE KEY" in line
            yield line


def _looks_random(word: str) -> bool:
    """Base64 changes case every other character, unlike a long name. A hash in hex has one case, and stays."""
    return word not in (word.lower(), word.upper()) and len(word) < 3 * len(_SYLLABLE.findall(word))
