"""One line for each event, on standard error, with ids but with no user data and no secrets."""

import logging
import sys
import traceback
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import structlog
from structlog.typing import EventDict

from mvcars.jobs.settings import Settings

log = structlog.stdlib.get_logger("mvcars")


def configure(settings: Settings) -> None:
    """Send the service's own events, and the warnings of the libraries under it, through one format."""
    urls = [url.get_secret_value() for url in (settings.redis_url, settings.store_url) if url]
    written = [password for url in urls if (password := urlsplit(url).password)]
    passwords = {*written, *map(unquote, written)}

    def without_passwords(logger: Any, level: str, event: EventDict) -> EventDict:
        for name in ("event", "cause"):
            for password in passwords if name in event else ():
                event[name] = str(event[name]).replace(password, "***")
        return event

    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.contextvars.merge_contextvars,
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _frames_only,
                without_passwords,
                structlog.dev.ConsoleRenderer() if as_text else structlog.processors.JSONRenderer(),
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("mvcars").setLevel(logging.INFO)
    logging.captureWarnings(True)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )


def _frames_only(logger: Any, level: str, event: EventDict) -> EventDict:
    """Give an exception's type and place. Its message can quote a user's file, so it is left out."""
    info = event.pop("exc_info", None)
    error = sys.exception() if info is True else info[1] if isinstance(info, tuple) else info
    if isinstance(error, BaseException):
        event["exception"] = type(error).__name__
        event["frames"] = [
            f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} {frame.name}"
            for frame in traceback.extract_tb(error.__traceback__)
        ]
    return event
