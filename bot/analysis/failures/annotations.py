"""How annotations are stored, which are errors, and which of those are the same error."""

from dataclasses import replace

from bot.analysis.failures.fingerprint import FINGERPRINT_VERSION, LONGEST_MESSAGE, digest, fingerprint, is_noise
from bot.analysis.failures.log_lines import plain_text
from bot.analysis.failures.redaction import redact_start
from bot.model.run import Annotation, Job

# GitHub drops annotations beyond these.
ERRORS_PER_STEP, ANNOTATIONS_PER_JOB = 10, 50
# What is stored of a message, and how much of that is an error's end, where a traceback names its exception.
ERROR_LENGTH, OTHER_LENGTH, END_LENGTH = 1000, 200, 300

_CURRENT = f"{FINGERPRINT_VERSION}:"


def identify_annotation(annotation: Annotation) -> str:
    """The digest of an error's fingerprint. Empty for a warning, a bare exit code or a notice of GitHub's."""
    if annotation.level != "failure":
        return ""
    if annotation.fingerprint.startswith(_CURRENT):
        return annotation.fingerprint.removeprefix(_CURRENT)
    return "" if is_noise(annotation.message or annotation.title) else digest(fingerprint(full_message(annotation)))


def prepare_annotation(annotation: Annotation) -> Annotation:
    """Ready to be stored. It is redacted and fingerprinted whole, and only then shortened."""
    title, message = (
        redact_start(plain_text(text), LONGEST_MESSAGE) for text in (annotation.title, annotation.message)
    )
    whole = with_fingerprint(replace(annotation, title=title[:OTHER_LENGTH], message=message))
    if annotation.level != "failure":
        return replace(whole, message=message[:OTHER_LENGTH])
    if is_shortened(whole):
        return replace(whole, message=f"{message[: ERROR_LENGTH - END_LENGTH - 3]} … {message[-END_LENGTH:]}")
    return whole


def is_shortened(error: Annotation) -> bool:
    return len(error.message) >= ERROR_LENGTH


def with_fingerprint(annotation: Annotation) -> Annotation:
    if annotation.level != "failure":
        return annotation
    return replace(annotation, fingerprint=_CURRENT + identify_annotation(annotation))


def full_message(annotation: Annotation) -> str:
    """Test reporters put the test's name in the title, and only the failed assertion in the message."""
    title, message = annotation.title.strip(), annotation.message.strip()
    return (message if title in message else f"{title}: {message}".removesuffix(": "))[:LONGEST_MESSAGE]


def is_at_cap(job: Job) -> bool:
    """Whether GitHub may have dropped some of the job's errors."""
    failures = sum(annotation.level == "failure" for annotation in job.annotations)
    return failures >= ERRORS_PER_STEP or len(job.annotations) >= ANNOTATIONS_PER_JOB
