"""The segmenter: from raw text to tokens, words and sentences."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from jaxtyping import Bool, Float, Int

from arclab.data import Sentence, raw
from arclab.data.sentence import MAX_WORDS
from arclab.data.streams import PAUSE
from arclab.models.features import Features, hashed
from arclab.models.logistic import Logistic
from arclab.models.segmenter.features import MULTIWORD, SENTENCE_END, TOKEN_END, Units
from arclab.models.segmenter.multiwords import Expansion, Expansions
from arclab.models.segmenter.pieces import code_points, pieces
from arclab.pipeline.stage import TextStage

WINDOW = 1 << 17  # characters that are split at a time
LONGEST = 300  # words: a longer sentence is cut at its likeliest end
_SPACES_IN_TOKENS = code_points(" \xa0\u202f")
_LINE_END = r"(?:\r\n|\r(?!\n)|\n)"
_TO_LAST_LINE_END = re.compile(r".*[\r\n]", re.DOTALL)
_TO_LAST_BLANK_LINE = re.compile(rf".*{_LINE_END}[^\S\r\n]*+{_LINE_END}", re.DOTALL)
_SPACES = re.compile(r"\s*")


@dataclass(frozen=True, eq=False)
class Segmenter(TextStage):
    """Three classifiers in a row: where tokens end, which are multiword, where sentences end.

    Args:
        unspaced: The scripts in which a token may end between any two letters.
        spaced: The kinds of piece that a token may join over a space, as in `10 000`.
        tokens: Those of the training data, folded.
        tags: The usual tag of each.
        expansions: The ways to expand a multiword token.
        token_end: For the gap after a piece.
        multiword: For a token and a way to expand it.
        sentence_end: For the gap after a token.
    """

    unspaced: tuple[str, ...]
    spaced: tuple[int, ...]
    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    expansions: Expansions
    token_end: Logistic
    multiword: Logistic
    sentence_end: Logistic

    name = "segmenter"
    keys = (
        *("unspaced", "spaced", "tokens", "tags", "expansions"),
        *("token_end", "multiword", "sentence_end"),
    )

    def sentences(
        self, blocks: Iterable[str], source: str = "<text>", by_line: bool = False
    ) -> Iterator[Sentence | None]:
        """The sentences in a text, and `None` for each pause in it.

        Args:
            blocks: The text, cut anywhere.
            source: Its name, for messages.
            by_line: Keep each line as one sentence.
        """
        return raw.sentences(self._splits(blocks, by_line), source)

    def _splits(self, blocks: Iterable[str], by_line: bool) -> Iterator[raw.Split | None]:
        """Whole paragraphs at a time. Where a longer one is cut does not depend on the blocks."""
        to_last_break = _TO_LAST_LINE_END if by_line else _TO_LAST_BLANK_LINE
        waiting = []
        for block in chain(blocks, [None]):
            waiting.append(block or "")
            if block and block.isspace():
                continue
            text = "".join(waiting)
            while text:
                start = _after_spaces(text, 0)
                stop = _after_spaces(text, start + WINDOW)
                is_all = stop == len(text)
                if is_all and block:
                    break
                if is_all and block is None:
                    split = self.split(text, by_line)
                elif found := to_last_break.match(text, start, stop):
                    split = self.split(text[: _after_spaces(text, found.end())], by_line)
                elif is_all:
                    break
                else:
                    split = _without_its_end(self.split(text[:stop], by_line))
                yield split
                text = text[len(split.text) :]
            waiting = [text]
            if block == PAUSE:
                yield None

    def split(self, text: str, by_line: bool = False) -> raw.Split:
        """The tokens, words and sentences of some whole paragraphs."""
        starts, ends = pieces(text, self.unspaced)
        if not len(starts):
            return raw.Split(text, [], [], {}, [])
        units = Units(text, starts, ends, self.lexicon, by_line).with_chunks()
        gaps, is_end = open_gaps(units, self.spaced), np.ones(len(units), bool)
        is_end[gaps] = self.token_end(units.features(TOKEN_END, gaps)) >= 0
        starts, ends = starts[np.roll(is_end, 1)], ends[is_end]

        tokens = Units(text, starts, ends, self.lexicon, by_line).with_clauses()
        at, rules, features = candidates(tokens, self.expansions)
        scores = self.multiword(features)
        expansions = {
            int(at[i]): rules[i].words(text[starts[at[i]] : ends[at[i]]])
            for i in np.argsort(scores, kind="stable")[np.count_nonzero(scores <= 0) :]  # best last
        }

        odds = self.sentence_end(tokens.features(SENTENCE_END, np.arange(len(tokens))))
        sizes = np.ones(len(tokens), int)
        sizes[list(expansions)] = list(map(len, expansions.values()))
        is_end = tokens.is_last if by_line else tokens.is_last | (odds > 0)
        stops = _stops(is_end, odds, sizes, MAX_WORDS if by_line else LONGEST)
        return raw.Split(text, starts.tolist(), ends.tolist(), expansions, list(stops))

    @cached_property
    def lexicon(self) -> Mapping[str, str]:
        """The usual tag of each known token."""
        return dict(zip(self.tokens, self.tags, strict=True))


def kinds_around(units: Units) -> Int[np.ndarray, " pieces"]:
    """A number for the kinds of each piece and the next."""
    return units.columns["kind"] // 2 ^ np.roll(units.columns["kind"], -1)


def open_gaps(units: Units, spaced: Sequence[int]) -> Int[np.ndarray, " gaps"]:
    """The pieces after which a token may or may not end."""
    is_space = (units.gaps == 1) & np.isin(
        code_points(units.text + " ")[units.ends], _SPACES_IN_TOKENS
    )
    may_join = (units.gaps == 0) | is_space & np.isin(kinds_around(units), spaced)
    return np.flatnonzero(may_join & ~units.is_last)


def candidates(
    tokens: Units, expansions: Expansions
) -> tuple[Int[np.ndarray, " n"], list[Expansion], Features]:
    """Each way to expand each token: the token's index, the rule, and their features."""
    by_type = list(map(expansions.applying, tokens.keys))
    counts = np.fromiter(map(len, by_type), int)
    pairs = [(key, rule) for key, some in zip(tokens.keys, by_type, strict=True) for rule in some]
    at = np.repeat(np.arange(len(tokens)), counts[tokens.numbers])
    which = (
        (np.cumsum(counts) - counts)[tokens.numbers[at]] + np.arange(len(at)) - at.searchsorted(at)
    )
    own = {
        "rule": (f"{r.prefix}|{r.suffix}|{r.before}|{r.after}" for _, r in pairs),
        "stem": (tokens.lexicon.get(_host(key, rule), "?") for key, rule in pairs),
        "edge": (rule.stem(key)[-2:] if rule.suffix else rule.stem(key)[:2] for key, rule in pairs),
    }
    features = tokens.features(MULTIWORD, at, **{k: hashed(v)[which] for k, v in own.items()})
    return at, [pairs[i][1] for i in which.tolist()], features


def _host(token: str, rule: Expansion) -> str:
    """The word that the stem would be in."""
    return rule.before.rpartition(" ")[2] + rule.stem(token) + rule.after.partition(" ")[0]


def _stops(
    is_end: Bool[np.ndarray, " tokens"],
    odds: Float[np.ndarray, " tokens"],
    sizes: Int[np.ndarray, " tokens"],
    limit: int,
) -> Iterator[int]:
    """The index after each sentence's last token, with no sentence over `limit` words."""
    words = np.r_[0, np.cumsum(sizes)]
    for first, stop in pairwise([0, *(np.flatnonzero(is_end) + 1).tolist()]):
        while words[stop] - words[first] > limit:
            low, high = (
                words.searchsorted(words[first] + np.array([limit // 4, limit]), "right") - 1
            )
            first = int(high - odds[low:high][::-1].argmax())
            yield first
        yield stop


def _after_spaces(text: str, place: int) -> int:
    return next(_SPACES.finditer(text, place)).end()


def _without_its_end(split: raw.Split) -> raw.Split:
    """Leave the last sentence, or else the last token, to be split with what follows it."""
    count = split.stops[-2] if len(split.stops) > 1 else len(split.starts) - 1
    if not count:
        return split
    text, stops = split.text[: split.starts[count]], split.stops[:-1] or [count]
    return raw.Split(text, split.starts[:count], split.ends[:count], split.expansions, stops)
