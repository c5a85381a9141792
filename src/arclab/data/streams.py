"""The text of a file or a pipe, in blocks as it arrives."""

import codecs
import io
import lzma
import select
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from xopen import xopen

from arclab.errors import ArclabError

BLOCK = 1 << 16
PAUSE = ""  # the block that says that an open pipe has nothing more for now
_PAUSE_SECONDS = 0.02


def name_of(path: str | Path) -> str:
    """What messages call a file."""
    return "<stdin>" if path == "-" else str(path)


@contextmanager
def opened(path: str | Path) -> Iterator[tuple[IO[bytes], io.BufferedReader]]:
    """A file or standard input (`-`), and its content with any compression undone."""
    try:
        with (
            sys.stdin.buffer if path == "-" else open(path, "rb") as file,
            xopen(file, "rb", threads=0) as content,
        ):
            yield file, content  # type: ignore[misc]
    except Exception as error:
        # Each of the libraries behind xopen has an error class of its own.
        is_damage = isinstance(error, OSError | EOFError | zlib.error | lzma.LZMAError)
        if not is_damage and type(error).__name__ not in ("error", "IsalError", "ZstdError"):
            raise
        cause = getattr(error, "strerror", None) or error
        raise ArclabError(f"{name_of(path)}: cannot read it: {cause}") from error


def blocks_of(path: str | Path) -> Iterator[str]:
    """The text of a UTF-8 file, with its line ends as they are, and a `PAUSE` before each wait."""
    # Bad bytes pass as surrogates, so that `checked` can name their line.
    decode = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape").decode
    with opened(path) as (file, content):
        while data := content.read1(BLOCK):
            if text := decode(data):
                yield text
            if not file.seekable() and not select.select([file], [], [], _PAUSE_SECONDS)[0]:
                yield PAUSE
        if text := decode(b"", True):
            yield text


def blocks_in(text: str) -> Iterator[str]:
    """The blocks of a string."""
    text = text.removeprefix("\ufeff")
    return (text[start : start + BLOCK] for start in range(0, len(text), BLOCK))


def checked(blocks: Iterable[str], source: str) -> Iterator[str]:
    """Pass the blocks on, unless they hold bytes that were not UTF-8."""
    line = 1
    for block in blocks:
        try:
            block.encode()
        except UnicodeEncodeError as error:
            line += block.count("\n", 0, error.start)
            raise ArclabError(
                f"{source}, line {line}: not UTF-8; save it in that encoding"
            ) from None
        line += block.count("\n")
        yield block


def lines_in(blocks: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """For each block, the lines that it ends and the first one's number. A pause has no lines."""
    translate = io.IncrementalNewlineDecoder(None, translate=True).decode
    number, unfinished = 1, list[str]()
    for block in blocks:
        ended, newline, rest = translate(block).rpartition("\n")
        if newline:
            lines = _lines("".join([*unfinished, ended]))
            yield number, lines
            number, unfinished = number + len(lines), []
        elif block == PAUSE:
            yield number, []
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield number, _lines(last)


def _lines(text: str) -> list[str]:
    # Files that were joined have a byte order mark for each part.
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n").split("\n")
