"""One JSON object a line on standard error, with no filing's text and no secret in it."""

import logging
import re
import sys
import threading
import traceback
from pathlib import Path
from types import TracebackType

import structlog

from schemas.errors import PatsiftError

log = structlog.get_logger()

# The one record whose arguments are needed: how the worker's child ended.
_CHILD_EXIT = "Process %r pid:%r exited"
_PLACEHOLDER = re.compile(r"%(\(\w+\))?[.\d]*[srdf]")


def describe(error: BaseException) -> str:
    """Only patsift's own messages are known not to quote their input. Of others, give the type and place."""
    if isinstance(error, PatsiftError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    frames = traceback.extract_tb(error.__traceback__)[::-1][:6]
    places = [f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in frames]
    return " < ".join([type(error).__name__, *places])


class LibraryRecords(logging.Handler):
    """Logs a library's message without the text of its arguments, which is where bodies and URLs would be."""

    def emit(self, record: logging.LogRecord) -> None:
        template = str(record.msg).strip().split("\n")[0] if record.args else "message withheld"
        if template.startswith(_CHILD_EXIT):
            message = record.getMessage()
        else:
            arguments = iter(record.args or ())
            message = _PLACEHOLDER.sub(lambda _: _harmless(next(arguments, None)), template)
        details = {"error": describe(record.exc_info[1])} if record.exc_info and record.exc_info[1] else {}
        log.warning(message, source=f"{record.name}:{record.lineno}", **details)


def _harmless(argument: object) -> str:
    if isinstance(argument, BaseException):
        return type(argument).__name__
    return str(argument) if isinstance(argument, int | float) else "…"


def _on_crash(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
    log.error("crashed", error=describe(error))


def start_logging(process: str) -> None:
    structlog.configure(
        processors=[
            lambda _, __, line: {**line, "process": process},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.JSONRenderer(ensure_ascii=False),
        ],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    logging.basicConfig(level=logging.WARNING, handlers=[LibraryRecords()], force=True)
    logging.lastResort = LibraryRecords(logging.WARNING)
    # These repeat, with every retry, what patsift reports once in its own words.
    for name in ("elastic_transport", "urllib3", "py.warnings"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.captureWarnings(True)
    sys.excepthook = _on_crash
    threading.excepthook = lambda hook: _on_crash(hook.exc_type, hook.exc_value or hook.exc_type(), None)
