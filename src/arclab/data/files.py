"""Reading and writing CoNLL-U (and CoNLL-X, which has the same columns) without loss."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from arclab._support.atomic import replacing
from arclab.data import text as tokenised
from arclab.data.sentence import MAX_WORDS, TOO_LONG, Sentence, Word
from arclab.errors import ArclabError

Format = Literal["conllu", "text", "either"]
Lines = Iterator[tuple[int, str]]  # each with its number
_TOKEN_OR_EMPTY_NODE = re.compile(r"[0-9]+[-.][0-9]+")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# Even if its tabs became spaces, or a spreadsheet's commas.
_WORD_LINE = re.compile(r"\s*\d\S*(\t|\s.*\s_(\s|$))|.*\t.*\t|\d\S*[,;].*[,;]_([,;]|$)")
_MAX_COMMENTS = 1000  # that are skipped to tell the format
_SHORT_WIDTHS = (6, 8)  # CoNLL-X may stop before HEAD, or before PHEAD
_MAX_SHARED = 1 << 16


def read(path: str | Path, format: Format = "conllu") -> Iterator[Sentence]:
    """Stream the sentences of a file. `-` is standard input, and `.gz` is unpacked."""
    return _in_format(lines_of(path), "<stdin>" if path == "-" else str(path), format)


def read_text(text: str, source: str = "<text>", format: Format = "conllu") -> list[Sentence]:
    """The sentences of a string."""
    return list(_in_format(_numbered(io.StringIO(text, newline=None), source), source, format))


def lines_of(path: str | Path) -> Lines:
    source = "<stdin>" if path == "-" else str(path)
    opener = gzip.open if source.endswith(".gz") else open
    try:
        binary = sys.stdin.buffer if path == "-" else opener(path, "rb")
        # Bad bytes pass as surrogates, so that the error can name their line.
        with io.TextIOWrapper(binary, encoding="utf-8", errors="surrogateescape") as lines:
            yield from _numbered(lines, source)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise ArclabError(f"{source}: cannot read it: {cause}") from error


def write(sentences: Iterable[Sentence], path: str | Path) -> None:
    """Write to `path`, which changes only once all is written. `-` and `.gz` are as in `read`."""
    encoded = (str(sentence).encode() for sentence in sentences)
    if path in ("-", "/dev/stdout"):
        sys.stdout.buffer.writelines(encoded)
        sys.stdout.buffer.flush()
        return
    opener = gzip.open if str(path).endswith(".gz") else open
    with replacing(Path(path)) as draft, opener(draft, "wb") as file:
        file.writelines(encoded)


def _numbered(lines: Iterable[str], source: str) -> Lines:
    for number, line in enumerate(lines, 1):
        if not line.isascii():
            line = line.removeprefix("\ufeff")  # joined files have a mark for each part
            if _UNDECODED_BYTE.search(line):
                raise ArclabError(f"{source}, line {number}: not UTF-8; save it in that encoding")
        yield number, line.rstrip("\n")


def _in_format(lines: Lines, source: str, format: Format) -> Iterator[Sentence]:
    """Where it may be either, the first line that is neither blank nor a comment decides."""
    opening = []
    if format == "either":
        for number, line in islice(lines, _MAX_COMMENTS):
            opening.append((number, line))
            if line.strip() and line[0] != "#":
                if not _WORD_LINE.match(line):
                    format, lines = "text", _without_columns(lines, source, number)
                break
    reader = tokenised.sentences if format == "text" else _sentences
    yield from reader(chain(opening, lines), source)


def _without_columns(lines: Lines, source: str, first: int) -> Lines:
    """CoNLL-U under a title must not pass for text."""
    for number, line in lines:
        if line.startswith("1\t") and line.count("\t") >= min(_SHORT_WIDTHS) - 1:
            raise ArclabError(
                f"{source}, line {number}: this is CoNLL-U, but line {first} is text;"
                " remove that, or give --format text"
            )
        yield number, line


def _sentences(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Sentence]:
    words: list[Word] = []
    other_lines: list[tuple[int, str]] = []
    # Equal values share their memory. `sys.intern` would never free them, on Python 3.12.
    seen: dict[str, str] = {}
    number = width = 0

    def error(cause: str) -> ArclabError:
        return ArclabError(f"{source}, line {number}: {cause}")

    def sentence(next_line: int) -> Sentence:
        return Sentence(words, other_lines, source, next_line - len(words) - len(other_lines))

    for number, line in lines:
        if not line or line.isspace():
            if words:
                yield sentence(number)
                words, other_lines, seen = [], [], seen if len(seen) < _MAX_SHARED else {}
        elif line[0] == "#":
            other_lines.append((len(words), line))
        else:
            columns = line.split("\t")
            if len(columns) != (width or 10):  # editors and spreadsheets leave tabs at the end
                columns = line.rstrip("\t ").split("\t")
            width = width or (len(columns) if len(columns) in _SHORT_WIDTHS else 10)
            if len(columns) != width or "" in columns:
                raise error(_column_fault(columns, width))
            if columns[0] == str(len(words) + 1):
                if len(words) == MAX_WORDS:
                    raise error(TOO_LONG)
                words.append(Word(*map(seen.setdefault, columns, columns)))
            elif _TOKEN_OR_EMPTY_NODE.fullmatch(columns[0]):
                other_lines.append((len(words), line))
            elif columns[0] == "1":
                raise error("word ids start again without a blank line")
            else:
                raise error(f"the word id is {columns[0][:20]!r}, not {len(words) + 1}")
    if words:
        yield sentence(number + 1)
    elif other_lines:
        raise error("the file ends in a sentence with no words")


def _column_fault(columns: list[str], width: int) -> str:
    if len(columns) == width:
        return f"{Word._fields[columns.index('')].upper()} is empty; write _ for no value"
    if len(columns) == 1:
        return "columns are not separated by tabs; CoNLL-U has 10 on each word line"
    return f"{len(columns)} columns, not {width}" + " as on the first word line" * (width < 10)
