"""What a line of output says about a failure. The forms here are conventions that many tools share."""

import re
from enum import IntEnum

# No pattern sees more of a line, which bounds the time that one can take.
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


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# What a wrapper puts before each line.
_WRAPPER = _any_of(
    r"\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.,]{0,10}Z?\]?",  # a time
    r"(?:#\d{1,4} \d{1,5}\.\d{1,3}|\d\.\d{3}|\d\d\.\d\d)",  # BuildKit
    r"[A-Za-z][\w.-]{0,40} {1,20}\|",  # Compose
    r"\[gw\d{1,3}\]|\[ {0,2}\d{1,3}%\]",  # parallel tests
    r"[@\w/-]{1,60}[: ](?:build|test|lint|typecheck)(?:[:-]\w{1,20})?:",  # a monorepo's task runner
)
_PREFIX = re.compile(rf"(?:(?:{_WRAPPER.pattern}) {{1,40}}){{1,3}}")
# Colour codes that an earlier program has already turned into text.
_CARET_COLOUR = re.compile(r"\^\[\[[\d;]{0,20}m")
# The end of a file's name with a position: a.c:12:3, A.cs(12,3), A.java:[12,3]
_PLACE = r"\.[A-Za-z]\w{0,9}(?::\d{1,7}(?:[:.]\d{1,5})?|: \d{1,7}(?=:)|\(\d{1,7}(?:, ?\d{1,5})?\)|:\[\d{1,7},\d{1,5}\])"

_EXIT = _any_of(
    r"(?i:\b(?:exit(?:ed|ing)?|failed|returned)(?: with)?(?: a)?(?: non-zero)?(?: exit| error)?"
    r"(?: code| status| value)?:? '?-?[1-9]\d{0,9}'?\)?(?: during \S{0,20})?\.?$)",
    r"\] Error \d{1,3}$",  # make
)
_PASSED = _any_of(
    r"^(?:ok\b|PASS|SKIP|XFAIL|XPASS|[✓✔√]|--- (?:PASS|SKIP)|=== (?:RUN|PAUSE|CONT|NAME)|\[ {1,8}(?:OK|RUN) )",
    r"^Passed \S| (?:PASSED|SKIPPED|XFAIL|XPASS|UP-TO-DATE)(?: |$)|\.\.\. {0,3}(?:ok|ignored|[Ss]kipped|Passed)\b",
)
_NOISE = _any_of(
    r"^\W*+$|^\[\w{1,8}\] *+(?:$|Total time)",
    r"^(?:\$|\++) ",  # a command, as a shell traces it
    r"^(?:Downloading|Downloaded|Compiling|Checking|Collecting|Installing|Requirement already) ",
    r"exited with 0\.$",
    r"(?i:^(?!.{0,200}\b(?:[1-9]\d{0,6} (?:errors?|fail)|expect|want|assert|should))"
    r".{0,200}\b(?:0|no) (?:errors?|failures?|failed)\b)",
    r"\b0 vulnerabilities",
    r"(?i:^(?!.{0,200}(?:errors?|failures?|failed)[:=] {0,8}[1-9]).{0,200}\b(?:errors?|failures?|failed)[:=] {0,8}0\b)",
    # Advice that follows every failure.
    r"(?i:for more (?:info|details|on this)|complete log of this run|re-?run (?:maven|with)|full stack ?trace)",
    r"^info Visit https|^yarn run v",
    r"^> Run with|^\* (?:Try|What went wrong):|^\[notice\] |RUST_BACKTRACE",
    r"\] (?:-> )?\[Help \d\]|After correcting the problems|mvn <(?:goals|args)>",
    r"^npm (?:ERR!|error)(?:$| (?:code|errno|path|syscall|command|argv|node|npm|workspace|location|Lifecycle) )",
    r"^npm (?:ERR!|error) {1,8}(?:This is|Failed at|If you|Please|Make sure|not with|Tell the|You can|There is|/)",
    r"^npm (?:ERR!|error) {1,8}(?:For a full report|Fix the upstream|this command with|to accept an|node_modules/)",
    r"^npm (?:ERR!|error) \S{1,100}@\S{1,40} \S{1,60}: `|\bELIFECYCLE\b",
)
_FRAME = _any_of(
    r"^(?:\[\w{1,8}\] ++)?at \S.{0,300}(?:\)|:\d{1,7}|:line \d{1,7})$",  # Java, JavaScript, .NET
    r"^File \".{1,300}\", line \d|^\S{1,300}:\d{1,7}: in \S{1,100}$",  # Python
    r"^(?:Traceback \(most recent|During handling of the above|The above exception was)",
    r"^(?:from |# )?\S{1,300}:\d{1,7}:in [`'][^']{1,100}'$",  # Ruby
    r"^\S{1,300}\.go:\d{1,7}(?: \+0x\w{1,8})?$|^\d{1,3}: (?:0x|<|\w{1,40}::)",  # Go, Rust
    r"^(?:raise |throw |except\b)|^(?:> ?)?\d{1,6} {0,6}[|│] |^\| {1,200}[\^~-]",  # quoted source code
)
_SUMMARY = _any_of(
    # "Build failed", "Some tests failed.", "FAILURES"
    r"(?i:^[\W_]{0,80}(?:(?:error|fatal)\W{1,3})?(?:(?:the|some|unit|all|one or more|process|command|gradle) ){0,2}"
    r"(?:(?:build|tests?|test run|checks?|job|step|compilation|script|lint(?:ing)?) )?(?:has |have )?"
    r"(?:fail(?:ed|ures?|ing|s)?|errors?)(?: tests?)?(?: (?:in|after) [\d.hms ]{1,20})?[\W_]{0,80}$)",
    # "2 failed, 300 passed", "Failures: 2"
    r"(?i:(?<![\w:.#/-])\d{1,7} (?:tests? |examples? |specs? |suites? )?"
    r"(?:failed|failures?|failing|errors?|problems?)\b)(?! (?:to|on|at|with)\b)",
    r"(?i:\b(?:failures|failed|errors)[:=] {0,8}\d{1,7}(?:,|\)?$))",
    # The package, target or suite that holds the failure.
    r"^FAIL\s++\S++\s++(?:[\d.]++s|\[\w++ failed\])$|^FAILED: |^FAILURE: Build|^(?:test r|R)esult: FAIL",
    r"(?i:could not compile|aborting due to|test failed, to rerun|build (?:failed[:,.]|stopped)|recipe for target)",
    r"(?i:there (?:are|were) (?:test|failing)|tests? failed\. +see|following tests failed|tests?, listed below)",
    r"(?i:errors (?:occurred|while running)|linker command failed|subprocess-exited-with-error)",
    r"^× .{1,200}(?:did not run successfully|while generating package metadata)",
    r"(?i:(?:compilation (?:error|failure|failed)|issues found)\W*+$)",
)
_FAILED_TEST = _any_of(
    # The verdict and the name, in either order.
    r"^(?:\W{1,12}|\[\w{1,8}\] )?(?:FAIL|FAILED|FAILURE)\b[\]:!]? {1,12}\S|\bTEST FAILURE: ",
    r"^(?!> Task)\S.{3,300}(?: FAILED(?: \*\*\*)?|<<< (?:FAILURE|ERROR)!|(?:\.\.\. ?|  )FAIL)"
    r"(?: ++[\[(].{1,20}[\])])?$",
    r"^not ok \d|^[●✕✗✘×✖] (?!Console)\S|^\[-\] |^\d{1,3}\) \S",  # a mark or a number, then the name
    r"^_{3,200} (?!coverage:|summary )\S.{0,300} _{3,200}$|^---- \S{1,300} stdout ----",  # a heading over its output
    r"^ERROR:? (?:\w{1,200} \([\w.]{1,200}\)|\S{1,300}\.py(?:::| - |$))",  # Python
    r"\*\*\*(?:Failed|Timeout|Exception)|^\d{1,5} - \S{1,200} \((?:Failed|Timeout|SEGFAULT|Subprocess)",  # CTest
    r"^\[ERROR\] {2,4}\w{1,200}[.>]\S{1,200}:\d",  # Maven
    r"^Failed \S.{0,300} \[[<\d ms]{1,16}\]$",  # .NET
    r"^[\w:]{1,200}#test_.{1,300}:$",  # Minitest
    r"^rspec \./|^\w{1,80}:\w{1,80} failed on line \d",
)
_DIAGNOSTIC = _any_of(
    rf"{_PLACE} ?:? ?(?:- )?(?i:(?:fatal )?error)\b",
    rf"^(?:(?i:\[error\]|error:?)|e:) \S{{1,300}}{_PLACE}",
    r"\berror(?:\[[\w-]{1,30}\]:| [A-Z]{1,6}\d{3,5}:)",  # with a code: E0308, TS2322, CS1002
    r"^\d{1,6}:\d{1,4} {1,8}error ",  # below the file's name
    r"^CMake Error|undefined reference to",
    r"^npm (?:ERR!|error) (?:ERESOLVE |Found: |peer\w{0,8} \S.{0,200} from )",
)
_VALUE = _any_of(r"(?i:^(?:E {1,20}|[-+] )?(?:expected|received|actual|left|right|got|want|but was) {0,8}: )")
_WARNING = _any_of(
    r"(?i:\bwarn(?:ing)?s?[:\]!]|^\W{0,3}(?:npm )?warn(?:ing)?\b|[\d:] {1,8}warning |\bnote: |^hint: )",
    r"[a-z]Warning: |(?i:^(?!.{0,20}error).{0,380}\bdeprecated\b)",
)
_EXCEPTION = _any_of(
    r"(?:[A-Za-z](?:Error|Exception|Failure)|Assertion)(?: \[\w{1,40}\])?[:)] (?!null|undefined|false)\S",
    r"^[\w.]{1,200}(?:Error|Exception)(?:$| at )|^Exception in thread",
    r"^E {2,}+\S|^Failure/Error:|^expect\(.{1,100}\)\.\w|^Assert\.\w{1,40}\(\) Failure",
    r"(?i:assert(?:ion)? .{0,200}failed|assertion failed|failed asserting)",
    r"(?i:\bexpected\b.{1,200}\b(?:but|got|to (?:be|equal))\b)",
    r"panicked at|^panic: |Fatal Python error|Sanitizer: |\bKilled\b",
    r"(?i:segmentation fault|core dumped|out of memory|no space left)",
)
_ERROR = _any_of(
    r"(?i:^\W{0,3}(?:[\w./-]{1,40}:? )?\[?(?:error|fatal|fatal error|err!)(?:[:\]]| -) {0,8}\S)",
    r"^\W{0,3}(?:ERROR|FATAL|npm ERR!|npm error|error|E:|ERR_\w{1,60}) {1,8}\S|^Execution failed for",
    r"^[\w./-]{1,40}: .{1,60} error: \S",
    r"(?:command |: )not found$|: (?:No such file or directory|Permission denied)$",
)
_LOCATED = _any_of(
    rf"^\S{{1,300}}{_PLACE}:? ?\S.{{0,300}} ",
    r"^[A-Z]{1,4}\d{3,4} \S",  # a rule's code, above the place
    r"^\d{1,4}\. .{0,20}\b[345]\d\d\b",  # a list of broken links
)
_COMPLAINT = _any_of(
    r"(?i:\b(?:could ?n[o']t|can ?not|can't|unable to|failed to|does ?n[o']t|did not|no such|no \w{1,20} found"
    r"|not (?:found|installed|defined|accessible|available|formatted)|denied|refused|timed out|exceed(?:s|ed)|must"
    r"|unexpected|invalid|illegal|unknown|missing|mismatch|unresolved|undefined (?:symbol|method|variable|name)"
    r"|violations?|vulnerab\w{1,8}|conflicts?|would reformat|out of date|please (?:run|fix|add|re\w{3,9}))"
    r"\b(?![/_-]|\.\w))",
    r"\.{5}Failed$|^> Task \S{1,200} FAILED|^Diff in |^diff --git ",
)
_MENTION = _any_of(r"(?i:(?<![\w/.-])(?:errors?|fail(?:s|ed|ures?)?|fatal|exception|aborted|crashed)\b(?![/_-]|\.\w))")

# The first that matches decides.
_FORMS = {
    Signal.PASSED: _PASSED,
    Signal.NOISE: _NOISE,
    Signal.FRAME: _FRAME,
    Signal.SUMMARY: _SUMMARY,
    Signal.FAILED_TEST: _FAILED_TEST,
    Signal.DIAGNOSTIC: _DIAGNOSTIC,
    Signal.VALUE: _VALUE,
    Signal.WARNING: _WARNING,
    Signal.EXCEPTION: _EXCEPTION,
    Signal.ERROR: _ERROR,
    Signal.LOCATED: _LOCATED,
    Signal.COMPLAINT: _COMPLAINT,
    Signal.MENTION: _MENTION,
}
# These are known by how they start, whatever words their message has.
_UNMISTAKABLE = {
    Signal.FAILED_TEST: _any_of(r"^(?:FAILED|ERROR) \S{1,300}::|^--- FAIL: |^● (?!Console)\S"),
    Signal.EXCEPTION: _any_of(r"^E {3}[\w.]{1,200}: ", r"^[\w.]{0,200}Assertion\w{0,20}Error(?: \[\w{1,40}\])?: \S"),
    Signal.ERROR: _any_of(r"^curl: \(\d{1,3}\) "),
    Signal.LOCATED: _any_of(r"^\^-{0,300}\^? SC\d{4}\b"),  # ShellCheck
    Signal.COMPLAINT: _any_of(r"^(?:\[warn\] )?Code style issues"),
    Signal.DIAGNOSTIC: _any_of(rf"^\S{{1,300}}{_PLACE}:? (?:- )?(?:fatal )?error\b", r"^\d{1,6}:\d{1,4} {1,8}error "),
}

_NAMED_EXCEPTION = re.compile(r"[\w.]{1,200}(?:Error|Exception): \S")
# Whatever else failed, each of these is one more failure: of a package, a hook, a task, a file or the whole process.
_SEPARATE_FAILURE = _any_of(
    r"^FAIL\s++\S++\s++(?:[\d.]++s|\[\w++ failed\])$|\.{3}Failed$|^> Task \S{1,200} FAILED",
    r"^(?:panic|fatal error|Fatal Python error): |Sanitizer: |Segmentation fault|\(core dumped\)|\d Killed\b",
    r"^(?:[Ww]ould reformat|Diff in |diff --git )|^\[warn\] \S{1,300}$",
)

_SAYS_ERROR = re.compile(
    r"(?i:\W{0,3}(?:[\w./-]{1,40}:? )?(?:fatal )?(?:error|fatal): )|[\w.]{1,200}(?:Error|Exception)\b"
)
_ERROR_LABEL = re.compile(r"(?i)^\W{0,3}(?:\w{0,40}error|exception|fatal|err!)\W{1,4}")
# The words of a watchdog, or of a shell about a process that was killed.
_STOP = _any_of(r"(?i:\b(?:no output|timed[ -]?out|time ?(?:out|limit)|killed|terminated|watchdog|hung|deadline)\b)")
# These give a reason, though they name nothing.
_NETWORK = _any_of(r"(?i:connect|network|socket|request|download|fetch|handshake|rate limit|dial |http|unavailable)")
# A path, a quotation, an identifier, a code, or a reason after a colon.
_NAMES_SOMETHING = _any_of(r"[/\\_`\"]|(?<!\w)'|\w\.[a-z]|[a-z][A-Z]|[A-Za-z]\d|\d{3}|: ?\S")
_ONLY_FAILED = _any_of(
    r"(?i:\b(?:fail(?:s|ed|ing|ures?)?\b(?! to\b)|not (?:succe|pass)|unsuccessful|went wrong|errors\b|above|details))"
)
_FAILED_COMMAND = _any_of(r"(?i:\bcommand (?:failed|terminated|exited)|non-zero exit|\bexit (?:code|status):? [1-9])")


def strip_prefix(text: str) -> str:
    text = _CARET_COLOUR.sub("", text).strip()
    prefix = _PREFIX.match(text)
    return text[prefix.end() :] if prefix else text


def classify_line(text: str) -> Signal:
    text = strip_prefix(text)
    start = text[:LONGEST_EXAMINED]
    if unmistakable := _match_form(start, _UNMISTAKABLE):
        return unmistakable
    signal = _match_form(start, _FORMS)
    ends_in_exit_code = signal < Signal.DIAGNOSTIC and _EXIT.search(text[-60:])
    if _NAMED_EXCEPTION.match(start) and signal < Signal.DIAGNOSTIC:
        # One that reports a command's exit code weighs less than what the command itself said.
        return Signal.COMPLAINT if ends_in_exit_code else Signal.EXCEPTION
    if ends_in_exit_code:
        # A long error that ends so at least says which command it was.
        return Signal.SUMMARY if signal >= Signal.ERROR and len(text) > 80 else Signal.EXIT
    return signal


def is_separate_failure(text: str) -> bool:
    return _SEPARATE_FAILURE.search(strip_prefix(text[:LONGEST_EXAMINED])) is not None


def says_error(text: str) -> bool:
    """Whether it starts as a tool's error or an exception does, unlike a logger's line."""
    return _SAYS_ERROR.match(text[:LONGEST_EXAMINED]) is not None


def is_stop(text: str) -> bool:
    """Whether it says that the work was cut short, which it would say wherever that happened."""
    start = text[:LONGEST_EXAMINED]
    return _STOP.search(start) is not None and not _NETWORK.search(start)


def is_vague(text: str) -> bool:
    """Whether it is plain prose, which a wrapper may print after any failure."""
    message = _ERROR_LABEL.sub("", strip_prefix(text[:LONGEST_EXAMINED]))
    return not (_NAMES_SOMETHING.search(message) or _NETWORK.search(message))


def is_generic(text: str) -> bool:
    """Whether it says no more than that something failed."""
    start = text[:LONGEST_EXAMINED]
    return bool(_FAILED_COMMAND.search(start) or (is_vague(start) and _ONLY_FAILED.search(start)))


def _match_form(text: str, forms: dict[Signal, re.Pattern[str]]) -> Signal:
    return next((signal for signal, form in forms.items() if form.search(text)), Signal.PLAIN)
