"""Pairing the words of two tokenisations of one text, by the CoNLL 2018 shared task's rules."""

import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from arclab.data import Sentence
from arclab.errors import ArclabError

UNPAIRED = -1
_Span = tuple[int, int]


class _Placed(NamedTuple):
    """A word, and the characters of the text that its token covers."""

    position: int  # among all the words of the file
    form: str
    start: int
    end: int
    in_multiword: bool


class Alignment(NamedTuple):
    """How the words of a prediction correspond to gold's. Positions count through a whole file."""

    twins: Int[np.ndarray, " gold_words"]  # the predicted word paired with each, or UNPAIRED
    places: Int[np.ndarray, " predicted_words"]  # the gold word at which each starts
    tokens: float  # the F1 of the tokens' spans, in percent
    sentences: float

    @classmethod
    def identity(cls, words: int) -> "Alignment":
        """The alignment of two files with the same sentences, tokens and words."""
        return cls(np.arange(words), np.arange(words), 100.0, 100.0)


def align(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Alignment:
    """Pair the words of two analyses of one text (Zeman et al. 2018)."""
    same_words = [each.forms for each in gold] == [each.forms for each in predicted]
    identity = Alignment.identity(sum(map(len, gold)))
    if same_words and [*map(_multiword_tokens, gold)] == [*map(_multiword_tokens, predicted)]:
        return identity
    gold_text, gold_words = _place(gold)
    text, words = _place(predicted)
    if text != gold_text:
        if same_words:  # such as from a parser that drops the lines of multiword tokens
            return identity._replace(tokens=_f1(_word_ranges(gold), _word_ranges(predicted)))
        at = next(i for i, (a, b) in enumerate(zip_longest(text, gold_text)) if a != b)
        raise ArclabError(
            f"the texts differ: {_excerpt(gold, gold_text, gold_words, at, 'gold')}, "
            f"but {_excerpt(predicted, text, words, at, 'predicted')}"
        )
    tokens = _f1(*({(word.start, word.end) for word in side} for side in (gold_words, words)))
    sentences = _f1(_sentence_spans(gold, gold_words), _sentence_spans(predicted, words))
    gold_starts, starts = ([word.start for word in side] for side in (gold_words, words))
    places = np.searchsorted(gold_starts, starts, side="right") - 1
    twins = np.full(len(gold_words), UNPAIRED)
    for twin, word in _pairs(gold_words, words):
        twins[twin.position], places[word.position] = word.position, twin.position
    return Alignment(twins, places, tokens, sentences)


def _f1(gold: set[_Span], predicted: set[_Span]) -> float:
    return 200 * len(gold & predicted) / (len(gold) + len(predicted))


def _sentence_spans(sentences: Sequence[Sentence], words: deque[_Placed]) -> set[_Span]:
    ends = [word.end for word in words]
    return set(pairwise([0, *(ends[count - 1] for count in accumulate(map(len, sentences)))]))


def _word_ranges(sentences: Sequence[Sentence]) -> set[_Span]:
    """Each token as the positions of its first word and of the word after it."""
    starts = [word.start for word in _place(sentences)[1]]
    return set(pairwise(accumulate((len([*run]) for _, run in groupby(starts)), initial=0)))


def _place(sentences: Sequence[Sentence]) -> tuple[str, deque[_Placed]]:
    """The text without spaces, and each word's place in it."""
    tokens: list[str] = []
    words: deque[_Placed] = deque()
    start = end = 0
    for sentence in sentences:
        multiwords = _multiword_tokens(sentence)
        multiword_end = 0
        for number, form in enumerate(sentence.forms, 1):
            if number > multiword_end:
                token, multiword_end = multiwords.get(number, (form, 0))
                tokens.append(_without_spaces(token))
                start, end = end, end + len(tokens[-1])
            in_multiword = number <= multiword_end
            spelling = form if in_multiword else tokens[-1]
            words.append(_Placed(len(words), spelling.lower(), start, end, in_multiword))
    return "".join(tokens), words


def _multiword_tokens(sentence: Sentence) -> dict[int, tuple[str, int]]:
    """For the first word of each multiword token, the token's form and its last word."""
    tokens = {}
    for _, line in sentence.other_lines:
        if not line.startswith("#"):
            span, form, _ = line.split("\t", 2)
            first, dash, last = span.partition("-")
            if dash:
                tokens[int(first)] = (form, int(last))
    return tokens


def _without_spaces(form: str) -> str:
    return "".join(char for char in form if unicodedata.category(char) != "Zs")


def _pairs(gold: deque[_Placed], predicted: deque[_Placed]) -> Iterator[tuple[_Placed, _Placed]]:
    """Pair plain words that cover the same characters, and the parts of multiwords by form."""
    while gold and predicted:
        if gold[0].in_multiword or predicted[0].in_multiword:
            yield from _common_subsequence(*_take_multiword_stretch(gold, predicted))
        elif (gold[0].start, gold[0].end) == (predicted[0].start, predicted[0].end):
            yield gold.popleft(), predicted.popleft()
        else:
            _earlier(gold, predicted).popleft()


def _earlier(gold: deque[_Placed], predicted: deque[_Placed]) -> deque[_Placed]:
    """The side whose next word starts first; gold on a tie."""
    return min(filter(None, (gold, predicted)), key=lambda side: side[0].start)


def _take_multiword_stretch(
    gold: deque[_Placed], predicted: deque[_Placed]
) -> tuple[list[_Placed], list[_Placed]]:
    """Remove and return both sides' words under the next multiword and those that overlap it."""
    leader, other = (gold, predicted) if gold[0].in_multiword else (predicted, gold)
    end = leader[0].end
    if not other[0].in_multiword and other[0].start < leader[0].start:
        other.popleft()

    def inside(word: _Placed) -> bool:
        return word.start < end if word.in_multiword else word.end <= end

    gold_part: list[_Placed] = []
    predicted_part: list[_Placed] = []
    while any(side and inside(side[0]) for side in (gold, predicted)):
        side = _earlier(gold, predicted)
        word = side.popleft()
        (gold_part if side is gold else predicted_part).append(word)
        if word.in_multiword:
            end = max(end, word.end)
    return gold_part, predicted_part


def _common_subsequence(
    gold: list[_Placed], predicted: list[_Placed]
) -> Iterator[tuple[_Placed, _Placed]]:
    """The pairs in a longest common subsequence of the forms."""
    # longest[g][p] is its length for gold[g:] and predicted[p:].
    longest = [[0] * (len(predicted) + 1) for _ in range(len(gold) + 1)]
    for g in reversed(range(len(gold))):
        for p in reversed(range(len(predicted))):
            paired = longest[g + 1][p + 1] + (gold[g].form == predicted[p].form)
            longest[g][p] = max(paired, longest[g + 1][p], longest[g][p + 1])
    g = p = 0
    while longest[g][p]:
        if gold[g].form == predicted[p].form:
            yield gold[g], predicted[p]
            g, p = g + 1, p + 1
        elif longest[g + 1][p] == longest[g][p]:
            g += 1
        else:
            p += 1


def _excerpt(
    sentences: Sequence[Sentence], text: str, words: deque[_Placed], at: int, name: str
) -> str:
    """Say what a file has at a character of its text, and on which line."""
    position = sum(word.end <= at for word in words)
    for sentence in sentences:
        if position < len(sentence):
            return str(sentence.error(f"the {name} text has {text[at : at + 20]!r}", position + 1))
        position -= len(sentence)
    return f"the {name} text ends there"
