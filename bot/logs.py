"""One JSON object a line on standard error, libraries' logs included, with secrets blanked."""

import logging
import re
from collections.abc import Iterable

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

_CREDENTIALS = [
    r"\bgh[opsur]_[\w.-]{20,}",
    r"\bgithub_pat_\w+",
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+",  # a JWT
    r"(?s:-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----)",
    r"(?<=://)[^/\s:@]+:[^/\s]+(?=@)",  # a password in a URL
]


def configure(level: str, secrets: Iterable[str]) -> None:
    secret = re.compile("|".join([*map(re.escape, secrets), *_CREDENTIALS]))

    def redact(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
        return {
            key: value if isinstance(value, int | float) else secret.sub("[redacted]", str(value))
            for key, value in event.items()
        }

    context: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            foreign_pre_chain=[*context, structlog.stdlib.add_logger_name],
            processors=[
                formatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                redact,
                structlog.processors.JSONRenderer(),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("bot").setLevel(level.upper())
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or DBOS adds a plain-text handler of its own
    structlog.configure(
        processors=[structlog.stdlib.filter_by_level, *context, formatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
