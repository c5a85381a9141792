"""Telling the user how to go on with work that was interrupted."""

import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

logger = logging.getLogger(__name__)


@contextmanager
def advising(key: str, folder: Path, *settings: str) -> Iterator[None]:
    """Say it at the start too, since a process that gets `kill -9` has no last words."""
    here = Path.cwd()
    name = str(folder.relative_to(here) if folder.is_relative_to(here) else folder)
    if not re.fullmatch(r"[a-zA-Z/][\w./-]*", name, re.ASCII):  # Hydra would misread it
        name = QuotedString(name, Quote.double).with_quotes()
    added = shlex.join([*settings, f"{key}={name}"])
    logger.info("If this is interrupted, the same command goes on with %s", added)
    try:
        yield
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) or any(folder.glob("checkpoints/*.checkpoint")):
            logger.warning("To go on, run the same command with %s", added)
        raise
