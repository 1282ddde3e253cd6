"""Takes secrets out of a job's output. GitHub masks only those that are registered with it."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

MASK = "***"
LONGEST_SECRET = 1000

_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|pwd|credentials?|(?:api|access|private|account|secret)[ _-]?key"
    r"|\b_auth|(?-i:_(?:KEY|PASS|PW|PAT|AUTH)|(?:TOKEN|SECRET|PASSWORD|_KEY|_PASS)_[A-Z\d_]{1,30}+))"
)
# Names such as `sort_key` and `token_count` are often harmless, so only a long value is taken for a secret.
_DOUBTFUL_NAME = rf"(?:{_SECRET_NAME}|[_.-]key|(?-i:[a-z]Key)|(?<![a-z])(?:pass|auth))(?:[_-][\w-]{{1,30}}+)?"
_QUOTE = r"""(?:\\{0,3}["'])"""  # JSON within JSON escapes it
_QUOTED = r"""(?:\\++"[^"]*+"?|"(?:\\.|[^"\\])*+"?|\\*+'[^']*+'?)"""
_GAP = r"[ \t]{0,80}+"
_TYPE = r"(?::[ \t]?[\w\[\]<>|&?. ]{1,40}?| string)"  # `password: str = ...`
_ASSIGNS = rf"(?:(?:{_QUOTE}?\]?|{_TYPE}){_GAP}(?:=>|[:?+]=|=(?!=))|{_QUOTE}{_GAP}:){_GAP}"
_COLON = rf"{_GAP}:(?!:){_GAP}"
_NEXT_ARGUMENT = rf"(?:[ \t]{{1,80}}+|{_QUOTE}, ?)"  # on a command line, or in a list
_VALUE = rf"(?:{_QUOTED}|\S++)"
_HOST_AND_PORT = r"(?:(?:localhost|[\w-]++\.[\w.-]++|\[[\w:]++\]):\d{1,5}\\?/|[\w-]++:\d{1,5}/@)"

# A group holds the context before the secret.
_SECRETS = {
    "private key": r"(?s:-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,50}-----|\Z))",
    "login in a URL": rf"(?i:(:\\{{0,3}}/\\{{0,3}}/|%3A%2F%2F)(?!git@|{_HOST_AND_PORT})"
    r"(?:[^\s/:]{0,200}+:(?:(?!://)\S){1,600}|[^\s/]{1,600})(?=@|%40))",
    "login without a scheme": r"(?i:(?<![^\s\"'=(])([\w.-]{1,60}(?::|%3A))[^\s@:/\[]{1,200}"
    r"(?=(?:@|%40)(?!sha\d)[a-z][\w-]*+[.:(]))",
    "signed link": r"(?i:([?&][\w-]{0,30}?(?:sig|signature|key|auth|code|jwt|pass|pw)=)[^\s&\"']++)",
    "webhook": r"(hooks\.slack\.com/\w{1,12}/|discord(?:app)?\.com/api/webhooks/)[\w/-]++",
    "header": rf"(?i:(\b(?:authorization|cookie)(?:{_ASSIGNS}|{_QUOTE}, ?(?={_QUOTE})))(?:b?{_QUOTED}|.++)"
    r"|(\b(?:authorization|cookie):(?!:) ?).++)",
    "bearer token": r"(\b[Bb]earer )[\w.~+/=-]{12,}+",
    "token with a known prefix": r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|dckr_pat_"
    r"|(?:npm|hf)_(?=[A-Za-z0-9]{30})|pypi-Ag|[sr]k_(?:live|test)_|sk-(?=[\w-]{20})"
    r"|AIza|ya29\.|SG\.|hvs\.|eyJ)[\w.-]{12,}+"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    "assignment": rf"(?i:({_SECRET_NAME}{_ASSIGNS}){_VALUE})",
    "doubtful assignment": rf"(?i:({_DOUBTFUL_NAME}{_ASSIGNS})(?={_QUOTE}?+[^\s&;,\"')\]]{{8}}){_VALUE})",
    "element": rf"(?i:(<[\w:-]{{0,30}}?{_SECRET_NAME}>)[^<]++(?=</))",
    # After a bare colon or a space, prose is likelier: "Unexpected token: punc".
    "setting": rf"(?i:({_SECRET_NAME}{_COLON})(?=\S{{0,60}}\d|\S{{16}})\S{{6,}}+"
    rf"|((?:\bpassword|(?-i:_PASSWORD)){_COLON}){_VALUE})",
    "mention": r"(?i:(\b(?:token|password|secret) )(?=[a-z]{0,60}\d)(?=\d{0,60}[a-z])[a-z\d]{10,}+\b)",
    "option": rf"(?i:((?<!-)--[\w-]{{0,30}}?(?:{_SECRET_NAME}|(?<=-)(?:pass|key|auth)){_NEXT_ARGUMENT})(?!-){_VALUE})",
    "login option": rf"((?:-u|--user)(?:=|{_NEXT_ARGUMENT})?{_QUOTE}?[\w.@-]{{1,60}}:)\S++",
    "short option": rf"((?:\b(?:login|sshpass|mysql\w{{0,8}}|mariadb|mongo\w{{0,8}})\b.{{0,80}}?[ '\"]-p"
    rf"|\bredis-cli\b.{{0,80}}?[ '\"]-a){_NEXT_ARGUMENT}?){_VALUE}",
}
_SECRET_PATTERNS = [re.compile(pattern) for pattern in _SECRETS.values()]

_LONG_WORD = re.compile(r"[A-Za-z0-9+/]{32,}+={0,2}")
_SYLLABLE = re.compile(r"[A-Z]?[a-z]++|[A-Z]++|\d++")
# Alone, one of these may be a hash or an id. Near such a word it is taken for a secret.
_CODE = re.compile(r"(?<![^\W_])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[A-Za-z0-9]{16,}+)")
_CALLED_SECRET = re.compile(
    r"(?i)(?:(?<![a-z])|api|(?-i:(?=[A-Z])))(?:key|token|secret|password|credential)s?(?![a-z\d])"
)
_URL_SAFE_CODE = re.compile(r"(?<![\w-])[\w-]{20,}+")
_NEAR_CHARACTERS = 60
_KEY_MARK = re.compile(r"-----(BEGIN|END) [A-Z ]{0,30}PRIVATE KEY")
_KEY_BODY = re.compile(r"(?:^|[\s\"'])[A-Za-z0-9+/=]++(?:\\n)?[\s\"',+\\]*+$|Proc-Type|DEK-Info")
_LONGEST_KEY_LINES = 200


def redact(text: str) -> str:
    """`text` must be free of colour codes."""
    for pattern in _SECRET_PATTERNS:
        text = pattern.sub(lambda found: "".join(filter(None, found.groups())) + MASK, text)
    text = _LONG_WORD.sub(lambda found: MASK if _looks_random(found[0]) else found[0], text)
    text = _URL_SAFE_CODE.sub(
        lambda found: MASK if _is_jumble(found[0]) and _is_called_secret(found) else found[0], text
    )
    return _CODE.sub(lambda found: MASK if _has_mixed_digits(found[0]) and _is_called_secret(found) else found[0], text)


def redact_start(text: str, length: int) -> str:
    """Of a text that reaches `length`, the last word goes too: half a secret is no longer recognised as one."""
    redacted = redact(text[:length])
    if len(text) < length:
        return redacted
    return redacted[: max(redacted.rfind(" "), redacted.rfind("\n"), len(redacted) - LONGEST_SECRET, 0)]


def find_private_keys(lines: Sequence[str]) -> set[int]:
    """The lines of keys, none of which can be told from other text alone. A key's start or end may be missing."""
    marks = [(index, found[-1]) for index, line in enumerate(lines) if (found := _KEY_MARK.findall(line))]
    secret: set[int] = set()
    for (index, mark), (later, next_mark) in pairwise([*marks, (0, "")]):
        if (mark, next_mark) == ("BEGIN", "END") and later - index <= _LONGEST_KEY_LINES:
            secret.update(range(index + 1, later + 1))
        elif index not in secret:
            inward = range(index + 1, len(lines)) if mark == "BEGIN" else range(index - 1, -1, -1)
            secret.update(takewhile(lambda line: _KEY_BODY.search(lines[line]), inward))
    return secret


def _is_called_secret(found: re.Match[str]) -> bool:
    before = found.string[max(found.start() - _NEAR_CHARACTERS, 0) : found.start()]
    after = found.string[found.end() : found.end() + _NEAR_CHARACTERS]
    return _CALLED_SECRET.search(f"{before} {after}") is not None


def _has_mixed_digits(word: str) -> bool:
    return sum(syllable.isdigit() for syllable in _SYLLABLE.findall(word)) >= 3


def _is_jumble(word: str) -> bool:
    """Unlike a cache's key, such as `Linux-cargo-7f3a9b`, it has many letters of both cases."""
    return min(sum(map(str.isupper, word)), sum(map(str.islower, word))) >= len(word) / 6 and _looks_random(word)


def _looks_random(word: str) -> bool:
    """Base64 changes case every other character, unlike a long name. A hash in hex has one case, and stays."""
    if word in (word.lower(), word.upper()):
        return False
    like_aws_key = len(word) == 40 and sum(map(str.isupper, word)) > len(word) / 3
    return like_aws_key or len(word) < 3 * len(_SYLLABLE.findall(word))
