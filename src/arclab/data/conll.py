"""CoNLL-U, CoNLL-U Plus and CoNLL-X, read and written without loss."""

import re
from collections.abc import Iterable, Iterator

from arclab.data.sentence import (
    IDS,
    MAX_WORDS,
    PLAIN,
    STANDARD,
    TOO_LONG,
    Layout,
    Sentence,
    Word,
    columns_named,
    make_word,
)
from arclab.data.streams import lines_in
from arclab.errors import ArclabError

_TOKEN_OR_EMPTY_NODE = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}")
_SHORT_WIDTHS = (6, 8)  # CoNLL-X may stop before HEAD, or before PHEAD
_MAX_SHARED = 1 << 16
_SPACED_SEPARATOR = re.compile(r" ?([|=,:]) ?")
_FREE_TEXT = tuple(map(STANDARD.index, ("FORM", "LEMMA", "MISC")))


def sentences(blocks: Iterable[str], source: str) -> Iterator[Sentence | None]:
    """The sentences in a text, and `None` for each pause in it."""
    words: list[Word] = []
    other_lines: list[tuple[int, str]] = []
    own: list[list[str]] = []
    spaced: list[tuple[int, int, str, str]] = []
    # Equal values share their memory. `sys.intern` would never free them, on Python 3.12.
    seen: dict[str, str] = {}
    names, order, number, width = STANDARD, list[int](), 0, 0

    def error(cause: str) -> ArclabError:
        return ArclabError(f"{source}, line {number}: {cause}")

    def sentence(next_line: int) -> Sentence:
        layout = Layout(names, own, spaced) if order or spaced else PLAIN
        first_line = next_line - len(words) - len(other_lines)
        return Sentence(words, other_lines, source, first_line, layout)

    def standardised(values: list[str]) -> list[str]:
        """The ten standard values of any line, and then the file's own."""
        nonlocal width
        width = width or (len(values) if len(values) in _SHORT_WIDTHS else 10)
        if len(values) != width or "" in values:
            raise error(_column_fault(values, names, width))
        if order:
            values += "_", IDS[len(words)]
            return [values[place] for place in order]
        return values + ["_"] * (10 - width)

    for first, lines in lines_in(blocks):
        if not lines:
            yield None
        for number, line in enumerate(lines, first):
            if not line or line.isspace():
                if words:
                    yield sentence(number)
                    words, other_lines, own, spaced = [], [], [], []
                    seen = seen if len(seen) < _MAX_SHARED else {}
                continue
            # Where ID is not the first column, a word's line may start with # too.
            if line[0] == "#" and (names[0] == "ID" or not _is_row(line, width)):
                other_lines.append((len(words), line))
                if "global.columns" in line and (named := columns_named(line)):
                    if words or len(set(named)) < len(named):
                        raise error("global.columns must open a sentence, and name no column twice")
                    names, order, width = named, _order(named), len(named)
                continue
            values = line.split("\t")
            if len(values) != width:  # editors and spreadsheets leave tabs at the end
                values = line.rstrip("\t ").split("\t") if width or len(values) != 10 else values
            if order or width != 10 or len(values) != 10 or not all(values):
                values = standardised(values)
            written = values
            if " " in line or "\xa0" in line:
                values = [*map(_without_stray_spaces, range(10), values), *values[10:]]
            if values[0] != IDS[len(words)]:
                if not _TOKEN_OR_EMPTY_NODE.fullmatch(values[0]):
                    raise error(_id_fault(values[0], len(words) + 1))
                other_lines.append((len(words), "\t".join([values[0], *written[1:]])))
                continue
            if len(words) == MAX_WORDS:
                raise error(TOO_LONG)
            if written is not values:
                pairs = enumerate(zip(values, written, strict=True))
                spaced += [(len(words), field, a, b) for field, (a, b) in pairs if a != b]
            if order:
                own.append(values[10:])
                del values[10:]
            words.append(make_word(map(seen.setdefault, values, values)))
    if words:
        yield sentence(number + 1)
    elif any(not columns_named(line) for _, line in other_lines):
        raise error("the file ends in a sentence with no words")


def texts(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Each sentence's lines, after a `# global.columns` line wherever a reader would need one."""
    columns = STANDARD
    for sentence in sentences:
        if sentence.layout.columns != columns:
            columns = sentence.layout.columns
            if sentence.comment("global.columns") is None:
                yield sentence.layout.header + "\n"
        yield str(sentence)


def _order(names: tuple[str, ...]) -> list[int]:
    """Where each of `Layout.fields` is on a line, after which come `_` and the word's number."""
    places = {"ID": len(names) + 1} | {name: place for place, name in enumerate(names)}
    return [places.get(name, len(names)) for name in Layout(names).fields] * (names != STANDARD)


def _is_row(line: str, width: int) -> bool:
    return line.count("\t") == width - 1 and not line.startswith("# ")


def _without_stray_spaces(field: int, value: str) -> str:
    if " " not in value and "\xa0" not in value:
        return value
    if field in _FREE_TEXT:
        return re.sub(" +", " ", value.strip(" \xa0")) or value
    return _SPACED_SEPARATOR.sub(r"\1", " ".join(value.split())) or "_"


def _id_fault(found: str, expected: int) -> str:
    if found == "1":
        return "word ids start again without a blank line"
    return f"the word id is {found[:20]!r}, not {expected}"


def _column_fault(values: list[str], names: tuple[str, ...], width: int) -> str:
    if len(values) == width:
        return f"{names[values.index('')]} is empty; write _ for no value"
    if len(values) == 1:
        return f"columns are not separated by tabs; each word line needs {width}"
    reason = " as in global.columns" if names != STANDARD else " as on the first word line"
    return f"{len(values)} columns, not {width}" + reason * (names != STANDARD or width < 10)
