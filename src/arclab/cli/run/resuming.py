"""Telling the user how to go on with work that was interrupted."""

import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

logger = logging.getLogger(__name__)


def shown(folder: Path) -> Path:
    """A path for a message: relative, if it is under the working directory."""
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


@contextmanager
def advising(key: str, folder: Path, *settings: str) -> Iterator[None]:
    """Log how to resume: if the work is interrupted, and at its start in case of `kill -9`.

    Args:
        key: The setting that chooses the folder.
        folder: Where the work's checkpoints are kept.
        settings: More overrides that the user should add.
    """
    name = str(shown(folder))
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
