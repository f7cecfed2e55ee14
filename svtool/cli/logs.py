"""Where svtool's log goes: to standard error, and for a recipe's step to a file as well."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from svtool.errors import SvtoolError

ERASE_LINE = "\r\x1b[K"


class _ScreenFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.levelno >= logging.WARNING:
            message = "Warning: " + message
        if sys.stderr.isatty():  # a progress bar may be on the line
            message = ERASE_LINE + message
        return message


def start_logging() -> logging.Handler:
    """Sends the log to standard error alone, and returns the handler that does so."""
    handler = logging.StreamHandler()
    handler.setFormatter(_ScreenFormatter())
    logger = logging.getLogger("svtool")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
    return handler


@contextmanager
def logging_to(path: Path, first_line: str) -> Iterator[None]:
    """Copies the log to a new file during the block, with the error that ends the block, if any."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, "w", encoding="utf-8", errors="surrogateescape")
    handler.emit(logging.makeLogRecord({"msg": first_line}))
    logger = logging.getLogger("svtool")
    logger.addHandler(handler)
    try:
        yield
    except SvtoolError as error:
        handler.emit(logging.makeLogRecord({"msg": f"Error: {error}"}))
        raise
    finally:
        logger.removeHandler(handler)
        handler.close()
