"""Reading and writing files of sentences, and telling which format a file is in."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, takewhile
from pathlib import Path
from typing import Literal, Protocol, get_args

from xopen import xopen

from arclab._support.atomic import replacing
from arclab.data import conll, streams
from arclab.data import text as tokenised
from arclab.data.sentence import Sentence
from arclab.errors import ArclabError, require

Format = Literal["conllu", "text", "raw", "lines", "either"]
_FIRST_WORDS = re.compile(r"(?:^|[\r\n])([^\S\r\n]*[^#\s][^\r\n]*)[\r\n]")
_CONLLU_COMMENT = re.compile(r"(^|[\r\n])# ?(sent_id|text|global\.columns) ?=")
_WORD_LINE = re.compile(
    r"""\s*\d[-.\d]*\ ?(\t[^\t]*){5} | ([^\t]*\t){2,}_\t
    # The same, if its tabs became spaces, or a spreadsheet's commas: then there is a `_`.
    | (?=.*[\s,;]_([\s,;]|$)) \s*1(-\d+)?
      ( (\s+\S+){5} (\s*$|\s+(\d+|_)\s+\S+((\s+\S+){2})?\s*$) | ([,;]("[^"]*"|[^,;]*)){5} )""",
    re.VERBOSE,
)
_FEW_COLUMNS = re.compile(r"1(\t\S+)+\s+2\t")
_FIRST_WORD_LINE = re.compile(r"\n1(\t[^\t\n]+){5}")


class Segments(Protocol):
    """Whatever finds the sentences in raw text: see `arclab.models.segmenter`."""

    def sentences(
        self, blocks: Iterable[str], source: str, by_line: bool
    ) -> Iterator[Sentence | None]:
        """The sentences in a text, and `None` for each pause in it."""


def read(
    path: str | Path, format: Format = "conllu", segmenter: Segments | None = None
) -> Iterator[Sentence]:
    """Stream the sentences of a file, which may be compressed.

    Args:
        path: The file, or `-` for standard input.
        format: `conllu`; `text`, which is tokenised and has a sentence on each line; `raw` text;
            `lines`, which is raw text with a sentence on each line; or `either`, to tell CoNLL-U
            from text by how the file opens. Text is then raw if there is a segmenter.
        segmenter: A model's, for raw text.
    """
    return chain.from_iterable(bursts(path, format, segmenter))


def read_text(
    text: str, source: str = "<text>", format: Format = "conllu", segmenter: Segments | None = None
) -> list[Sentence]:
    """The sentences of a string. The arguments are as in `read`, and `source` is for messages."""
    return list(filter(None, _sentences(streams.blocks_in(text), source, format, segmenter)))


def bursts(
    path: str | Path, format: Format = "conllu", segmenter: Segments | None = None
) -> Iterator[Iterator[Sentence]]:
    """The sentences of `read`, in groups that end where an open pipe has no more for now."""
    found = _sentences(streams.blocks_of(path), streams.name_of(path), format, segmenter)
    for first in filter(None, found):
        yield chain([first], filter(None, takewhile(bool, found)))


def write(sentences: Iterable[Sentence], path: str | Path) -> None:
    """Write CoNLL-U to a file, which changes only once all is written.

    Args:
        sentences: Each is written in the layout that it was read in.
        path: The file, compressed if it ends in `.gz`, `.bz2`, `.xz` or `.zst`; or `-` for standard
            output.
    """
    encoded = map(str.encode, conll.texts(sentences))
    if path in ("-", "/dev/stdout"):
        for text in encoded:
            sys.stdout.buffer.write(text)
            sys.stdout.buffer.flush()  # another program may be waiting for this sentence
        return
    with replacing(Path(path)) as draft, xopen(draft, "wb", threads=0) as file:
        for text in encoded:
            file.write(text)


def _sentences(
    blocks: Iterator[str], source: str, format: Format, segmenter: Segments | None
) -> Iterator[Sentence | None]:
    formats = get_args(Format)
    require(format in formats, "the format", format, f"choose from {', '.join(formats)}")
    blocks = streams.checked(blocks, source)
    if format == "either":
        opening = _opening(blocks)
        blocks = chain(opening, blocks)
        if _is_conllu("".join(opening)):
            format = "conllu"
        else:
            format, blocks = "raw" if segmenter else "text", _without_conllu(blocks, source)
            blocks = blocks if segmenter else tokenised.checked(blocks, source)
    if format == "conllu":
        yield from conll.sentences(blocks, source)
    elif format == "text":
        yield from tokenised.sentences(blocks, source)
    elif segmenter:
        yield from segmenter.sentences(blocks, source, by_line=format == "lines")
    else:
        raise ArclabError(f"{source}: {tokenised.NO_SEGMENTER}")


def _opening(blocks: Iterator[str]) -> list[str]:
    """The blocks up to the first line that is no comment, or to a pause after a blank line."""
    opening, text = [], ""
    for block in blocks:
        opening.append(block)
        text += block
        is_waiting = block == streams.PAUSE and text.strip() and text.endswith(("\n\n", "\n\r\n"))
        if is_waiting or len(text) > 4 * streams.BLOCK or _FIRST_WORDS.search(text):
            break
    return opening


def _is_conllu(opening: str) -> bool:
    if not (words := _FIRST_WORDS.search(opening + "\n")):
        return bool(_CONLLU_COMMENT.search(opening))
    is_word_line = _WORD_LINE.match(words[1][:5000]) or _FEW_COLUMNS.match(opening, words.start(1))
    return bool(is_word_line or _CONLLU_COMMENT.search(opening, 0, words.start()))


def _without_conllu(blocks: Iterable[str], source: str) -> Iterator[str]:
    """CoNLL-U under a title must not pass for text."""
    line = 1
    for block in blocks:
        if found := _FIRST_WORD_LINE.search(block):
            line += block.count("\n", 0, found.end())
            raise ArclabError(
                f"{source}, line {line}: this is CoNLL-U, but the file opens with text;"
                " remove that, or give --format text"
            )
        line += block.count("\n")
        yield block
