"""What a line of output says about a failure. The forms here are conventions that many tools share."""

import re
from enum import IntEnum

LONGEST_EXAMINED = 400


class Signal(IntEnum):
    """The value is the line's weight."""

    PASSED = -10  # a test that passed, was skipped or has only begun
    NOISE = -9  # an echoed command, progress, advice
    EXIT = -8  # a command's exit code, whose cause is usually just above
    FRAME = -2  # of a stack trace
    WARNING = -1
    PLAIN = 0
    SUMMARY = 1  # says that something failed, but not what: "2 failed, 300 passed"
    MENTION = 2  # has a word such as "error" somewhere
    VALUE = 3  # what an assertion expected, or got
    COMPLAINT = 4  # "could not", "not found", "denied"
    LOCATED = 5  # a linter's "path:line: message"
    ERROR = 6  # "error: ...", "fatal: ..."
    EXCEPTION = 7  # also an assertion, a panic or a crash
    DIAGNOSTIC = 10  # a compiler's error
    FAILED_TEST = 11


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# What a wrapper puts before each line: a time, BuildKit's "#12 3.4", Compose's "web-1 |", pytest-xdist's "[gw0]".
_PREFIX = re.compile(
    r"(?:(?:\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,]{0,10}Z?\]?|#\d{1,4} \d{1,5}\.\d{1,3}|[\w.-]{1,40} {1,20}\|"
    r"|\[gw\d{1,3}\]|\[ {0,2}\d{1,3}%\]|[@\w/-]{1,60}:(?:build|test|lint)[\w:-]{0,20}:) {1,40}){1,3}"
)
_PLACE = r"\S\.[A-Za-z]\w{0,9}(?::\d{1,7}(?:[:.]\d{1,5})?|\(\d{1,7}(?:, ?\d{1,5})?\)|:\[\d{1,7},\d{1,5}\])"

# Colour codes that an earlier program has already turned into text.
_CARET_COLOUR = re.compile(r"\^\[\[[\d;]{0,20}m")
# How a line ends when it says that a command ended badly.
_EXIT = _any(
    r"(?i:\b(?:exit(?:ed|ing)?|failed|returned)(?: with)?(?: a)?(?: non-zero)?(?: exit| error)?(?: code| status| value)?"
    r":? '?-?[1-9]\d{0,9}'?\)?(?: during \S{0,20})?\.?$)",
    r"\] Error \d{1,3}$",
)

# The first that matches decides.
_FORMS: dict[re.Pattern[str], Signal] = {
    _any(
        r"^(?:ok\b|PASS|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME)|[✓✔√]|SKIP|XFAIL|XPASS|\[ {1,8}(?:OK|RUN) )",
        r" (?:PASSED|SKIPPED|XFAIL|XPASS|UP-TO-DATE)(?: |$)|\.\.\. ?(?:ok|ignored|skipped|Passed|Skipped)\b",
    ): Signal.PASSED,
    _any(
        r"^(?:\$|\++) |^(?:Downloading|Downloaded|Compiling|Checking|Collecting|Installing|Requirement already) ",
        r"(?i:\b(?:errors?|failures?|failed)[:=] ?0\b(?!.{0,60}(?:errors?|failures?|failed)[:=] ?[1-9]))",
        r"(?i:^(?!.{0,200}\b[1-9]\d{0,6} (?:errors?|fail)).{0,200}\b(?:0|no) (?:errors?|failures?|failed)\b)",
        r"(?i:for more (?:information|details)|complete log of this run|re-?run (?:maven )?with|full stack ?trace"
        r"|^> run with|RUST_BACKTRACE|\[Help \d\]$|after correcting the problems)",
        r"^npm (?:ERR!|error)(?:$| (?:code|errno|path|syscall|command|argv|node|npm|workspace|location) )",
        r"^npm (?:ERR!|error) {1,8}(?:This is|Failed at|If you|Please|Make sure|not with|Tell the|You can|There is|/)",
        r"^npm (?:ERR!|error) \S{1,100}@\S{1,40} \S{1,60}: `|mvn <(?:goals|args)>|\] \[Help \d\]",
        r"^\W*+$|exited with 0\.$|\bELIFECYCLE\b|^\[\w{1,8}\] *+(?:$|Total time)",
    ): Signal.NOISE,
    _any(
        r"^(?:\[\w{1,8}\] ++)?at \S.{0,300}(?:\)|:\d{1,7})$|^File \".{1,300}\", line \d|^(?:from |# )\S{1,300}:\d{1,7}:in ",
        r"^\S{1,300}:\d{1,7}: in \S{1,100}$|^\S{1,300}\.go:\d{1,7}(?: \+0x\w{1,8})?$|^\d{1,3}: (?:0x|<|\w{1,40}::)",
        r"^(?:Traceback \(most recent|During handling of the above|The above exception was|raise |throw |except\b)",
        r"^(?:> ?)?\d{1,6} {0,6}[|│] |^\| {1,200}[\^~-]",
    ): Signal.FRAME,
    _any(
        r"(?i:^\W{0,4}(?:\d{1,7} (?:of \d{1,7} )?)?(?:(?:the|some|unit|all|one or more|job|process|command) ){0,2}"
        r"(?:(?:error|fatal)\W{1,3})?(?:(?:gradle |recipe )?(?:build|tests?|test run|checks?|step|compilation|script) )?"
        r"(?:has |have )?(?:fail(?:ed|ures?|ing|s)?|errors?)(?: tests?)?\W{0,9}(?:(?:in|after) [\d.hms ]{1,20}\W{0,9})?$)",
        r"(?i:\b\d{1,7} (?:tests? |examples? |specs? |suites? )?(?:failed|failures?|failing|errors?|problems?)\b)"
        r"(?! (?:to|on|at|with)\b)",
        r"(?i:\b(?:failures|failed|errors)[:=] {0,8}\d{1,7}(?:,|$))(?!.{0,200}<<<)",
        r"^FAIL\s++\S++\s++(?:[\d.]++s|\[\w++ failed\])$|^FAILED: |^FAILURE: Build|^ninja: build stopped",
        r"^\[ {2}FAILED {2}\] \d{1,7} tests?, listed",
        r"^FAILED \(\w{1,20}=\d|^Result: FAIL|^test result: FAILED",
        r"(?i:could not compile|aborting due to|test failed, to rerun|build failed[:,.]|there (?:are|were) (?:test|failing)"
        r"|tests? failed\. +see|errors occurred|linker command failed|subprocess-exited-with-error|recipe for target"
        r"|the following tests failed|errors while running|compilation (?:error|failure|failed)\W*+$|issues found\W*+$)",
    ): Signal.SUMMARY,
    _any(
        r"^(?:\W{1,12}|\[\w{1,8}\] )?(?:FAIL|FAILED|FAILURE)\b[\]:!]? {1,12}\S",
        r"^(?!> Task)\S.{3,300}(?: FAILED| \*\*\* FAILED \*\*\*|<<< (?:FAILURE|ERROR)!|\.\.\. ?FAIL)(?: {1,200}[\[(].{1,20}[\])])?$",
        r"^not ok \d|^[●✕✗✘×✖] (?!Console)\S|^\d{1,3}\) \S|^rspec \./|^Failed \S.{0,300} \[[<\d ms]{1,16}\]$",
        r"^\d{1,5} - \S{1,200} \((?:Failed|Timeout|SEGFAULT|Subprocess aborted)\)|^\[ERROR\] {2,4}\w{1,200}[.>]\S{1,200}:\d",
        r"^ERROR:? (?:\w{1,200} \([\w.]{1,200}\)|\S{1,300}\.py(?:::| - |$))|\*\*\*(?:Failed|Timeout|Exception)",
        r"^_{3,200} (?!coverage:|summary )\S.{0,300} _{3,200}$|^---- \S{1,300} stdout ----|^\[-\] |\bTEST FAIL",
    ): Signal.FAILED_TEST,
    _any(
        rf"{_PLACE}:? ?(?:- )?(?i:(?:fatal )?error)\b",
        rf"^(?:(?i:\[error\]|error:?)|e:) \S{{0,300}}{_PLACE}",
        r"\berror(?:\[\w{1,30}\]:| [A-Z]{1,5}\d{3,5}:)|^\d{1,6}:\d{1,4} {1,8}error |^CMake Error|undefined reference to",
    ): Signal.DIAGNOSTIC,
    _any(r"(?i:^(?:E {1,20}|[-+] )?(?:expected|received|actual|left|right|got|want|but was) {0,8}: )"): Signal.VALUE,
    _any(
        r"(?i:\bwarn(?:ing)?s?\b[:\]!]|^\W{0,3}(?:npm )?warn(?:ing)?\b|\d {1,8}warning |\bnote: |^hint: |\bdeprecated\b)|[a-z]Warning: "
    ): Signal.WARNING,
    _any(
        r"(?:[a-z](?:Error|Exception|Failure)|Assertion)(?: \[\w{1,40}\])?(?::|\)) (?!null|undefined|false)\S|^[\w.]{1,200}(?:Error|Exception)$",
        r"^expect\(.{1,100}\)\.\w|^Assert\.\w{1,40}\(\) Failure|^E {2,}+\S|panicked at|^panic: |^Failure/Error:|^Fatal Python error|Sanitizer: |^Exception in thread",
        r"(?i:assert(?:ion)? .{0,200}failed|assertion failed|segmentation fault|core dumped|out of memory|no space left)",
        r"(?i:\bexpected\b.{1,200}\b(?:but|got|to (?:be|equal))\b)|\bKilled\b",
    ): Signal.EXCEPTION,
    _any(
        r"(?i:^\W{0,3}(?:[\w./-]{1,40}:? )?\[?(?:error|fatal|fatal error|err!)(?:[:\]]| -) {0,8}\S)",
        r"^\W{0,3}(?:ERROR|FATAL|npm ERR!|npm error|error|E:|ERR_\w{1,60}) {1,8}\S|^Execution failed for",
        r"(?:command|: ) ?not found$|^(?:[\w./-]{1,60}: ){1,4}.{0,200}(?:No such file or directory|Permission denied)$",
    ): Signal.ERROR,
    _any(rf"^\S{{0,300}}{_PLACE}:? ?\S.{{0,300}} |^\d{{1,4}}\. .{{0,20}}\b[345]\d\d\b"): Signal.LOCATED,
    _any(
        r"(?i:\b(?:could ?n[o']t|can ?not|can't|unable to|failed to|not (?:found|installed|defined|accessible|available)"
        r"|no such|denied|refused|timed out|does ?n[o']t|did not|unexpected|invalid|unknown|missing|exceed(?:s|ed)"
        r"|violations?|vulnerab\w{1,8}|conflicts?|mismatch|unresolved|undefined (?:symbol|method|variable|name)|illegal|would reformat|please (?:run|fix|add|re\w{3,9})"
        r"|no \w{1,20} found|must)\b(?![/_-]|\.\w))"
        r"|\.{5}Failed$|^> Task \S{1,200} FAILED"
    ): Signal.COMPLAINT,
    _any(
        r"(?i:(?<![\w/.-])(?:errors?|fail(?:s|ed|ures?)?|fatal|exception|aborted|crashed)\b(?![/_-]|\.\w))"
    ): Signal.MENTION,
}


def strip_prefix(text: str) -> str:
    text = _CARET_COLOUR.sub("", text).strip()
    prefix = _PREFIX.match(text)
    return text[prefix.end() :] if prefix else text


def classify_line(text: str) -> Signal:
    text = strip_prefix(text)
    start = text[:LONGEST_EXAMINED]
    signal = next((signal for form, signal in _FORMS.items() if form.search(start)), Signal.PLAIN)
    if signal < Signal.FAILED_TEST and _EXIT.search(text[-60:]):
        return Signal.EXIT
    return signal
