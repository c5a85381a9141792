"""A sentence that remembers every line it was read from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from arclab._support.svg import Tree, draw_trees
from arclab.errors import ArclabError

MAX_WORDS = 2000
IDS = [str(number) for number in range(1, MAX_WORDS + 2)]
FREE = -1  # the head of a word whose HEAD is `_`
TOO_LONG = f"this sentence passes the limit of {MAX_WORDS} words; split it"
# What arclab writes beside a tree, in exactly its own forms: users have ranks and scores too.
_PROBABILITY = re.compile(r"(?:Head|Label)Prob=[01]\.\d{4}")
_TREE_COMMENTS = re.compile(
    r"^# ((rank|sample) = \d+\n# score = -?\d+\.\d{4}|certified = (yes|no))\n", re.MULTILINE
)
_TOKEN_RANGE = re.compile(r"(?:^|\|)TokenRange=(\d+):(\d+)")


class Word(NamedTuple):
    """The ten columns of a CoNLL-U word line, as text."""

    id: str
    form: str
    lemma: str = "_"
    upos: str = "_"
    xpos: str = "_"
    feats: str = "_"
    head: str = "_"
    deprel: str = "_"
    deps: str = "_"
    misc: str = "_"


STANDARD = tuple(map(str.upper, Word._fields))
# `Word._make` without its Python frame, which costs more than the tuple.
make_word: Callable[[Iterable[str]], Word] = partial(tuple.__new__, Word)


class Token(NamedTuple):
    """A stretch of the text, which stands for the words numbered `first` to `last`."""

    first: int
    last: int
    form: str
    misc: str


class Layout(NamedTuple):
    """How a sentence's lines differ from ten clean columns.

    Args:
        columns: The names in the `# global.columns` line of CoNLL-U Plus.
        own: For each word, its values in the columns that are not standard.
        spaced: For each value with stray spaces: its word's and its field's index, the clean value,
            and the value as it was written.
    """

    columns: tuple[str, ...] = STANDARD
    own: Sequence[Sequence[str]] = ()
    spaced: Sequence[tuple[int, int, str, str]] = ()

    @property
    def header(self) -> str:
        return f"# global.columns = {' '.join(self.columns)}"

    @property
    def fields(self) -> list[str]:
        """The order of values in memory: the standard columns, then the others."""
        return [*STANDARD, *(name for name in self.columns if name not in STANDARD)]


PLAIN = Layout()


@dataclass(frozen=True, slots=True)
class Sentence:
    """Syntactic words, and the other lines around them. `str(sentence)` is its CoNLL-U.

    Args:
        words: The nodes of the tree.
        other_lines: Comments, multiword tokens and empty nodes, each with the number of words
            before it. Their columns are in the order of `Layout.fields`.
        source: The file, for messages.
        first_line: The sentence's place in it.
        layout: What it takes to write the sentence back as it was read.

    >>> sentence = Sentence([Word("1", "Rain"), Word("2", "fell")], [])
    >>> sentence.with_columns(upos=["NOUN", "VERB"]).with_tree([2, 0], ["nsubj", "root"]).heads
    [2, 0]
    """

    words: list[Word]
    other_lines: list[tuple[int, str]]
    source: str = "<input>"
    first_line: int = 1
    layout: Layout = PLAIN

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        rows, other_lines = (self.words, self.other_lines) if self.layout is PLAIN else self._rows()
        lines = list(map("\t".join, rows))
        for position, line in reversed(other_lines):
            lines.insert(position, line)
        return "\n".join(lines) + "\n\n"

    def _rows(self) -> tuple[Sequence[Sequence[str]], list[tuple[int, str]]]:
        """The words and the other lines, in the file's own layout."""
        columns, own, spaced = self.layout
        rows = [[*word, *(own[i] if own else ())] for i, word in enumerate(self.words)]
        for i, field, clean, written in spaced:
            if rows[i][field] == clean:
                rows[i][field] = written
        order = list(map(self.layout.fields.index, columns))

        def arranged(line: str) -> str:
            if line[0] != "#":
                return "\t".join(map(line.split("\t").__getitem__, order))
            return self.layout.header if columns_named(line) not in ((), columns) else line

        other_lines = [(position, arranged(line)) for position, line in self.other_lines]
        return [[row[field] for field in order] for row in rows], other_lines

    def _repr_svg_(self) -> str:
        """Jupyter shows a sentence as its tree."""
        return draw_trees(Tree.of(self.words, self.given_heads))

    def column(self, name: str) -> list[str]:
        """Each word's value in a column, such as `upos`."""
        return list(map(itemgetter(Word._fields.index(name)), self.words))

    @property
    def forms(self) -> list[str]:
        """Each word's FORM."""
        return self.column("form")

    @property
    def labels(self) -> list[str]:
        """Each word's DEPREL."""
        return self.column("deprel")

    @property
    def heads(self) -> list[int]:
        """`heads[i]` is the head of word `i + 1`, and 0 is the root."""
        if FREE in (heads := self.given_heads):
            raise self.error("HEAD is '_', not a word number", heads.index(FREE) + 1)
        return heads

    @property
    def given_heads(self) -> list[int]:
        """The heads of a partly annotated sentence, with `FREE` for `_`."""
        heads = self.column("head")
        for number, head in enumerate(heads, 1):
            if head == "_":
                continue
            if not (head.isdecimal() and len(head) < 10):
                raise self.error(f"HEAD is {head!r}, not a word number", number)
            if int(head) > len(heads):
                raise self.error(f"head {head} in a sentence of {len(heads)} words", number)
        return [FREE if head == "_" else int(head) for head in heads]

    @property
    def multiword_tokens(self) -> list[Token]:
        """The tokens that stand for several words, as French `du` does for `de le`."""
        rows = (line.split("\t") for _, line in self.other_lines if line[0] != "#")
        spans = ((row[0].partition("-"), row) for row in rows)
        return [Token(int(a), int(b), row[1], row[9]) for (a, dash, b), row in spans if dash]

    @property
    def tokens(self) -> list[Token]:
        """The tokens of the text: the multiword ones, and each word outside them."""
        multiword = {
            token.first: token for token in self.multiword_tokens if token.first < token.last
        }
        tokens: list[Token] = []
        for i, word in enumerate(self.words, 1):
            if not tokens or i > tokens[-1].last:
                tokens.append(multiword.get(i) or Token(i, i, word.form, word.misc))
        return tokens

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """For each word, where its token starts and ends in the raw text, counted in characters."""
        offsets = []
        for token in self.tokens:
            if not (found := _TOKEN_RANGE.search(token.misc)):
                raise self.error("MISC has no TokenRange: this was not raw text", token.first)
            offsets += [(int(found[1]), int(found[2]))] * (token.last - token.first + 1)
        return offsets

    def comment(self, key: str) -> str | None:
        """The value in a `# key = value` line."""
        return dict(_comment(line) for _, line in reversed(self.other_lines)).get(key)

    def with_columns(self, **values: Iterable[str]) -> "Sentence":
        """A copy with new values in some columns. CoNLL-U Plus gains those that it lacks."""
        layout = self.layout
        if layout is not PLAIN:
            new = [name for name in STANDARD if name.lower() in values]
            layout = layout._replace(columns=tuple(dict.fromkeys([*layout.columns, *new])))
        return Sentence(self._words(values), self.other_lines, self.source, self.first_line, layout)

    def without_columns(self, *names: str) -> "Sentence":
        """A copy with `_` in these columns. Empty nodes go with DEPS, whose graph they are in."""
        lines = self.other_lines
        if "deps" in names:
            lines = [(at, line) for at, line in lines if not re.match(r"\d+\.", line)]
        filled = [name for name in names if self.column(name).count("_") < len(self)]
        words = self._words(dict.fromkeys(filled, "_" * len(self))) if filled else self.words
        return Sentence(words, lines, self.source, self.first_line, self.layout)

    def _words(self, values: dict[str, Iterable[str]]) -> list[Word]:
        columns: list[Iterable[str]] = list(zip(*self.words, strict=True))
        for name, column in values.items():
            columns[Word._fields.index(name)] = column
        return list(map(make_word, zip(*columns, strict=True)))

    def with_tree(self, heads: Iterable[int], labels: Iterable[str]) -> "Sentence":
        """A copy in which only HEAD and DEPREL differ."""
        return self.with_columns(head=map(str, heads), deprel=labels)

    def with_tags(self, tags: Iterable[str]) -> "Sentence":
        """A copy with only the forms, these tags as UPOS, and the tree."""
        return self.without_columns("lemma", "xpos", "feats").with_columns(upos=tags)

    def with_misc(self, key: str, values: Iterable[str]) -> "Sentence":
        """A copy with `key=value` in each word's MISC, in place of any earlier value."""
        column = []
        for word, value in zip(self.words, values, strict=True):
            items = [] if word.misc == "_" else word.misc.split("|")
            items = [item for item in items if not item.startswith(f"{key}=")]
            column.append("|".join([*items, f"{key}={value}"]))
        return self.with_columns(misc=column)

    def with_comments(self, **values: str) -> "Sentence":
        """A copy with `# key = value` lines after the other comments, in place of any earlier."""
        lines = [(at, line) for at, line in self.other_lines if _comment(line)[0] not in values]
        comments = sum(at == 0 and line.startswith("#") for at, line in lines)
        lines[comments:comments] = [(0, f"# {key} = {value}") for key, value in values.items()]
        return replace(self, other_lines=lines)

    def without_notes(self) -> "Sentence":
        """The sentence without the probabilities, rank, score or certificate of an old parse."""
        sentence = self
        if _PROBABILITY.search("|".join(misc := self.column("misc"))):
            kept = (
                [i for i in items.split("|") if not _PROBABILITY.fullmatch(i)] for items in misc
            )
            sentence = self.with_columns(misc=["|".join(items) or "_" for items in kept])
        opening = [line + "\n" for at, line in self.other_lines if at == 0]
        rest, found = _TREE_COMMENTS.subn("", "".join(opening))
        if found:
            lines = [(0, line) for line in rest.split("\n")[:-1]] + self.other_lines[len(opening) :]
            first_line = self.first_line + len(self.other_lines) - len(lines)
            sentence = replace(sentence, other_lines=lines, first_line=first_line)
        return sentence

    def error(self, cause: str, word: int = 1) -> ArclabError:
        """An error that names the file and the line of a word, counted from 1."""
        above = word - 1 + sum(position < word for position, _ in self.other_lines)
        return ArclabError(f"{self.source}, line {self.first_line + above}: {cause}")


def columns_named(line: str) -> tuple[str, ...]:
    """The names in a `# global.columns` line, and none for any other line."""
    key, value = _comment(line)
    names = value.split() if key == "global.columns" else []
    return tuple(name.upper() if name.upper() in STANDARD else name for name in names)


def _comment(line: str) -> tuple[str | None, str]:
    key, _, value = line.partition("=")
    return (key[1:].strip() if line.startswith("#") else None), value.strip()
