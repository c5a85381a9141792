"""Raw text and CoNLL-U: the text of a treebank, and the sentences of a text that has been split."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from arclab.data.sentence import IDS, Sentence, Token, Word, make_word

_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n"}
_NOT_FOR_A_COMMENT = re.compile(r"\s\s+|[^\S \xa0\u202f]")


class Span(NamedTuple):
    """A treebank's token, with its place in the raw text and the words that it stands for."""

    start: int
    end: int
    words: list[Word]
    ends_sentence: bool


def raw_text(sentences: Sequence[Sentence]) -> str:
    """The running text of a treebank, with a blank line at each `# newpar` or `# newdoc`.

    >>> hi = Sentence([Word("1", "Hi"), Word("2", "!")], [(0, "# text = Hi!")])
    >>> raw_text([hi, hi])
    'Hi! Hi!\\n'
    """
    return with_spans(sentences)[0]


def with_spans(sentences: Sequence[Sentence]) -> tuple[str, list[Span]]:
    """The running text of a treebank, and where each of its tokens is."""
    tokens = [sentence.tokens for sentence in sentences]
    spaces = list(map(_spaces, sentences, tokens))
    # A tokeniser that was given one sentence at a time marks them all as ending without a space.
    is_spaced = 4 * sum(map(sum, spaces)) > sum(map(len, spaces))
    is_mismarked = is_spaced and 2 * sum(after[-1] for after in spaces) < len(spaces)
    parts: list[str] = []
    spans, place, gap = [], 0, ""
    for sentence, own, after in zip(sentences, tokens, spaces, strict=True):
        if parts and any(_NEW_PARAGRAPH.match(line) for _, line in sentence.other_lines):
            gap = "\n\n"
        for token, has_space in zip(own, after, strict=True):
            parts.append(gap + token.form)
            place += len(parts[-1])
            words = sentence.words[token.first - 1 : token.last]
            spans.append(Span(place - len(token.form), place, words, token is own[-1]))
            gap = " " * (has_space or (is_mismarked and token is own[-1]))
    return "".join(parts) + "\n", spans


def _spaces(sentence: Sentence, tokens: Sequence[Token]) -> list[bool]:
    """Whether a space follows each token: as `# text` shows, or else as MISC says."""
    marked = ["SpaceAfter=No" not in token.misc for token in tokens]
    rest, shown = sentence.comment("text") or "", []
    for token in tokens:
        if not rest.startswith(token.form):
            return marked
        shown.append(rest[len(token.form) :][:1].isspace())
        rest = rest[len(token.form) :].lstrip()
    return [*shown[:-1], marked[-1]]


class Split(NamedTuple):
    """A stretch of raw text, split into tokens, words and sentences.

    Args:
        text: The stretch.
        starts: Where each token starts in it.
        ends: Where each ends.
        expansions: The words of each multiword token, by the token's index.
        stops: For each sentence, the index after its last token.
    """

    text: str
    starts: list[int]
    ends: list[int]
    expansions: dict[int, list[str]]
    stops: list[int]


def sentences(splits: Iterable[Split | None], source: str) -> Iterator[Sentence | None]:
    """The sentences of a text's stretches, from which the text can be rebuilt. `None` passes."""
    offset, number, line, before, gap = 0, 0, 1, "", "\n\n"
    for split in splits:
        if split is None:
            yield None
            continue
        text, starts, ends, expansions, stops = split
        if starts:
            gaps = [text[a:b] for a, b in zip(ends, [*starts[1:], len(text)], strict=True)]
            miscs = [
                f"{_spaces_after(space)}TokenRange={a + offset}:{b + offset}"
                for space, a, b in zip(gaps, starts, ends, strict=True)
            ]
            if before := before + text[: starts[0]]:
                miscs[0] = f"SpacesBefore={_escaped(before)}|{miscs[0]}"
            forms = [text[a:b] for a, b in zip(starts, ends, strict=True)]
            gap, before, counted = gap + before, "", 0
        else:
            before, counted = before + text, 0
        for first, stop in zip([0, *stops], stops, strict=False):
            number += 1
            line, counted = line + text.count("\n", counted, starts[first]), starts[first]
            shown = text[starts[first] : ends[stop - 1]]
            if "  " in shown or not shown.isprintable():
                shown = _NOT_FOR_A_COMMENT.sub(" ", shown)
            lines = [(0, "# newpar")] * (line_ends(gap) > 1)
            lines += (0, f"# sent_id = {number}"), (0, f"# text = {shown}")
            first_line, words, misc = line - len(lines), forms[first:stop], miscs[first:stop]
            for i in sorted(expansions.keys() & range(first, stop)):
                at, size = len(words) - (stop - i), len(expansions[i])
                lines.append(
                    (at, "\t".join([f"{at + 1}-{at + size}", forms[i], *"_" * 7, miscs[i]]))
                )
                words[at : at + 1], misc[at : at + 1] = expansions[i], "_" * size
            rows = zip(IDS, words, *[repeat("_")] * 7, misc, strict=False)
            yield Sentence(list(map(make_word, rows)), lines, source, first_line)
            gap = gaps[stop - 1]
        offset, line = offset + len(text), line + text.count("\n", counted)


def line_ends(spaces: str) -> int:
    """How many lines end in some white space, by the convention of any system."""
    return spaces.count("\n") + spaces.count("\r") - spaces.count("\r\n")


@lru_cache(maxsize=64)
def _spaces_after(spaces: str) -> str:
    if spaces == " ":
        return ""
    return f"SpacesAfter={_escaped(spaces)}|" if spaces else "SpaceAfter=No|"


def _escaped(spaces: str) -> str:
    return "".join(_ESCAPES.get(space) or f"\\u{ord(space):04X}" for space in spaces)
