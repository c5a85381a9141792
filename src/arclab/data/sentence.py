"""A sentence that remembers every line it was read from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from arclab.errors import ArclabError

MAX_WORDS = 2000
FREE = -1  # the head of a word whose HEAD is `_`
TOO_LONG = f"this sentence passes the limit of {MAX_WORDS} words; split it"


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


@dataclass(frozen=True, slots=True)
class Sentence:
    """Syntactic words, and the other lines around them. `str(sentence)` is its CoNLL-U."""

    words: list[Word]
    # Comments, multiword tokens and empty nodes, each with the number of words before it.
    other_lines: list[tuple[int, str]]
    source: str = "<input>"
    first_line: int = 1

    def __len__(self) -> int:
        return len(self.words)

    def __str__(self) -> str:
        lines = list(map("\t".join, self.words))
        for position, line in reversed(self.other_lines):
            lines.insert(position, line)
        return "\n".join(lines) + "\n\n"

    def _repr_svg_(self) -> str:
        """Jupyter shows a sentence as its tree."""
        from arclab.evaluation.drawing import draw  # here, since that module imports this one

        return draw(self)

    @property
    def forms(self) -> list[str]:
        return [word.form for word in self.words]

    @property
    def labels(self) -> list[str]:
        return [word.deprel.strip() for word in self.words]

    @property
    def heads(self) -> list[int]:
        """`heads[i]` is the head of word `i + 1`, and 0 is the root."""
        if FREE in (heads := self.given_heads):
            raise self.error("HEAD is '_', not a word number", heads.index(FREE) + 1)
        return heads

    @property
    def given_heads(self) -> list[int]:
        """The same, for a sentence that may be partly annotated."""
        heads = [word.head.strip() for word in self.words]
        for number, head in enumerate(heads, 1):
            if head == "_":
                continue
            if not (head.isdecimal() and len(head) < 10):
                raise self.error(f"HEAD is {head!r}, not a word number", number)
            if int(head) > len(heads):
                raise self.error(f"head {head} in a sentence of {len(heads)} words", number)
        return [FREE if head == "_" else int(head) for head in heads]

    def comment(self, key: str) -> str | None:
        """The value in a `# key = value` line."""
        return dict(_comment(line) for _, line in reversed(self.other_lines)).get(key)

    def with_tree(self, heads: Iterable[int], labels: Iterable[str]) -> "Sentence":
        """A copy in which only HEAD and DEPREL differ."""
        columns: list[Iterable[str]] = list(zip(*self.words, strict=True))
        columns[6:8] = map(str, heads), labels
        words = list(map(Word._make, zip(*columns, strict=True)))
        return Sentence(words, self.other_lines, self.source, self.first_line)

    def with_tags(self, tags: Iterable[str]) -> "Sentence":
        """A copy with only the forms, these tags as UPOS, and the tree."""
        words = [
            Word(word.id, word.form, "_", tag, "_", "_", *word[6:])
            for word, tag in zip(self.words, tags, strict=True)
        ]
        return replace(self, words=words)

    def with_misc(self, key: str, values: Iterable[str]) -> "Sentence":
        """A copy with `key=value` in each word's MISC, in place of any earlier value."""
        words = []
        for word, value in zip(self.words, values, strict=True):
            items = [] if word.misc.strip() == "_" else word.misc.split("|")
            items = [item for item in items if not item.startswith(f"{key}=")]
            words.append(word._replace(misc="|".join([*items, f"{key}={value}"])))
        return replace(self, words=words)

    def with_comments(self, **values: str) -> "Sentence":
        """A copy with `# key = value` lines after the other comments, in place of any earlier."""
        lines = [(at, line) for at, line in self.other_lines if _comment(line)[0] not in values]
        comments = sum(at == 0 and line.startswith("#") for at, line in lines)
        lines[comments:comments] = [(0, f"# {key} = {value}") for key, value in values.items()]
        return replace(self, other_lines=lines)

    def error(self, cause: str, word: int = 1) -> ArclabError:
        """An error that names the file and the line of a word, counted from 1."""
        above = word - 1 + sum(position < word for position, _ in self.other_lines)
        return ArclabError(f"{self.source}, line {self.first_line + above}: {cause}")


def _comment(line: str) -> tuple[str | None, str]:
    key, _, value = line.partition("=")
    return (key[1:].strip() if line.startswith("#") else None), value.strip()
