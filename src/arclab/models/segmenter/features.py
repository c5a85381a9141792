"""What the segmenter's classifiers see of a text's pieces or tokens, and of their neighbours."""

import struct
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np
from jaxtyping import Int

from arclab.data.attributes import folded
from arclab.data.raw import Span
from arclab.models.features import Features, around, conjoined, hashed, shape
from arclab.models.segmenter.pieces import Places, code_points

_SPELLING = ("form", "shape", "kind", "suffix", "last", "length")
_DISTANCES = np.array([0, 1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 30])

# `form0` is the piece before the gap and `form+1` the one after it.
TOKEN_END = """
    space0, form0, form+1, form-1, form+2, form0 form+1, form-1 form0, form+1 form+2,
    form-1 form+1, form0 form+2, form-1 form0 form+1, form0 form+1 form+2, form-2 form-1 form0,
    kind0 kind+1 space0, shape0 shape+1 space0, form0 shape+1, shape0 form+1, suffix0 form+1,
    shape0 length0 form+1, form0 shape+1 length+1, shape0 length0 shape+1 length+1 space0,
    shape-1 space-1 form0 shape+1, shape0 form+1 space+1 shape+2, form0 form+1 space+1 shape+2,
    shape-1 space-1 form0 form+1, form-1 space-1 shape0 form+1, form0 shape+1 space+1 form+2,
    kind-1 space-1 kind0 kind+1 space+1 kind+2, form+1 space+1, space-1 form0,
    shape0 length0 form+1 space+1 shape+2, tag0 form+1, form0 tag+1, tag0 form+1 space+1 tag+2,
    tag-1 space-1 form0 tag+1, tag0 form+1 space+1 shape+2, shape-2 space-2 form-1 space-1 form0,
    form+1 space+1 shape+2 space+2 form+3, whole0, whole0 form0 form+1, chunk0, chunk0 form0 form+1,
    pair0, pair-1, pair+1, pair0 pair-1 pair+1, pair0 form0, pair0 form+1
"""
SENTENCE_END = """
    space0, form0, form+1, form-1, form+2, shape0, shape+1, tag0, tag+1, suffix0, suffix+1,
    last0 space0, kind0 kind+1 space0, form0 shape+1, shape0 form+1, form0 form+1, form-1 form0,
    form+1 shape+1, shape+1 tag+1, shape+1 suffix+1, shape0 tag0 shape+1 tag+1, form0 shape+1 tag+1,
    shape0 shape+1 space0, shape-1 shape0 shape+1, shape0 shape+1 shape+2, shape+1 form+1 form+2,
    shape+1 tag+1 tag+2, shape+1 tag+1 tag+2 tag+3, tag-1 tag0, tag-2 tag-1 tag0, form0 tag+1,
    tag0 shape+1, tag-1 tag0 shape+1, shape-1 length-1 form0, tag-1 form0 shape+1,
    form0 space0 form+1 space+1, last-1 space-1 shape0 space0 shape+1, shape+1 shape+2 shape+3,
    shape-2 shape-1 shape0, shape+1 form+1 tag+2, shape+1 tag+1 form+2, last0 space0 shape+1,
    since0 shape0, since0 shape+1, until+1 shape0, until+1 shape+1, since0 until+1, opener0 shape+1,
    verb0 shape0, verb0 shape+1 tag+1, verb0 coming+1 shape+1, coming+1 shape0,
    bracket0 shape0, bracket0 shape+1
"""
# `form0` is the token, `rule` is a way to expand it, and `stem` what the rule leaves of it.
MULTIWORD = """
    rule, rule form0, rule shape0, rule suffix0, rule tag0, rule stem, tag0 stem, rule tag0 stem,
    rule length0, rule edge, rule form-1, rule form+1, rule tag-1, rule tag+1, rule suffix-1,
    rule suffix+1, rule form-2 tag-1, rule tag-2 form-1, rule tag-2 tag-1, rule tag-1 tag+1,
    rule tag+1 tag+2, rule tag-3 tag-2 tag-1, rule shape-1, rule shape0 shape+1, rule form+2,
    rule tag-1 suffix-1, rule form-2, rule verb-1 tag-1
"""


def lexicon_of(text: str, spans: Iterable[Span]) -> dict[str, str]:
    """Each token's usual part of speech, and whether it usually has a capital inside a sentence."""
    tags, capitals, is_first = defaultdict[str, Counter](Counter), Counter[str](), True
    for span in spans:
        form, word = text[span.start : span.end], span.words[0]
        key = folded(form)
        tags[key][word.upos + "+" * (len(span.words) > 1) + "!" * ("=Fin" in word.feats)] += 1
        if not is_first:
            capitals[key] += 1 if form[0].isupper() else -1
        is_first = span.ends_sentence
    return {
        key: seen.most_common(1)[0][0] + "^" * (capitals[key] > 0) for key, seen in tags.items()
    }


class Units:
    """A text's pieces or tokens, with their hashed attributes.

    Args:
        text: Whole paragraphs. No feature looks from one into another.
        starts: Where each unit starts.
        ends: Where each ends.
        lexicon: The tags of known tokens.
        by_line: Whether each line is a paragraph.
    """

    def __init__(
        self, text: str, starts: Places, ends: Places, lexicon: Mapping[str, str], by_line: bool
    ) -> None:
        self.text, self.starts, self.ends, self.lexicon = text, starts, ends, lexicon
        forms = [text[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        numbers = {form: number for number, form in enumerate(dict.fromkeys(forms))}
        self.types, self.numbers = list(numbers), np.fromiter(map(numbers.get, forms), int)
        self.keys = list(map(folded, self.types))
        self.tags = [lexicon.get(key, "?") for key in self.keys]
        codes = code_points(text + " ")
        line_ends = np.flatnonzero((codes[:-1] == 10) | (codes[:-1] == 13) & (codes[1:] != 10))
        lines = np.diff(np.searchsorted(line_ends, starts))
        self.is_last = np.append(lines > (not by_line), True)  # of its paragraph
        self.gaps = np.append(starts[1:] - ends[:-1], 1)
        spelling = np.frombuffer(b"".join(map(_spelling, self.types)), "<u4")
        by_type = zip(_SPELLING, spelling.reshape(-1, len(_SPELLING)).T, strict=True)
        self.columns = {name: values[self.numbers] for name, values in by_type}
        self.columns["tag"] = hashed(self.tags)[self.numbers]
        self.columns["space"] = 1 + ((self.gaps > 0) | self.is_last)

    def __len__(self) -> int:
        return len(self.starts)

    def features(self, templates: str, at: Int[np.ndarray, " n"], **own: np.ndarray) -> Features:
        """The features of some units. `own` has any attributes that belong to the examples."""
        column = around(self.columns, self.is_last, at)
        return conjoined(templates, lambda name: own[name] if name in own else column(name))

    def with_chunks(self) -> "Units":
        """Add what the lexicon knows of two pieces together, and of all between two spaces."""
        ends_chunk = (self.gaps > 0) | self.is_last
        inner = np.flatnonzero(~ends_chunk)
        first, last = (_nearest(np.roll(ends_chunk, 1))[inner], _nearest(ends_chunk, -1)[inner])
        starts, ends = self.starts[first].tolist(), self.ends[last].tolist()
        chunks = [self.text[a:b] if b - a < 30 else "" for a, b in zip(starts, ends, strict=True)]
        spans = zip(self.starts[inner].tolist(), self.ends[inner + 1].tolist(), strict=True)
        for name, values in {
            "whole": (self.lexicon.get(folded(c.rstrip(",;:")), "?") for c in chunks),
            "chunk": map(shape, chunks),
            "pair": (self.lexicon.get(folded(self.text[a:b]), "?") for a, b in spans),
        }.items():
            self.columns[name] = np.zeros(len(self), np.uint32)
            self.columns[name][inner] = hashed(values)
        return self

    def with_clauses(self) -> "Units":
        """Add what lies between each token and the nearest stops: a verb, a bracket, how far."""
        here = np.arange(len(self))
        is_stop = self._where([key[-1] in ".!?:;…。！？।؟" for key in self.keys]) | self.is_last
        first, last = _nearest(np.roll(is_stop, 1)), _nearest(is_stop, -1)
        verbs = np.r_[0, np.cumsum(self._where(["!" in t or t == "AUX" for t in self.tags]))]
        opening, closing = (
            self._where([key in some for key in self.keys]) for some in ("([", ")]")
        )
        bracket = _nearest(opening | closing | np.roll(self.is_last, 1))
        self.columns |= {
            "since": np.searchsorted(_DISTANCES, here - first),
            "until": np.searchsorted(_DISTANCES, last - here) + 100 * self.is_last[last],
            "opener": self.columns["tag"][first],
            "verb": verbs[here + 1] > verbs[first],
            "coming": verbs[last + 1] > verbs[here],
            "bracket": opening[bracket] & (here - bracket < 40),
        }
        return self

    def _where(self, by_type: Sequence[bool]) -> np.ndarray:
        return np.array(by_type)[self.numbers]


def _nearest(is_marked: np.ndarray, direction: int = 1) -> np.ndarray:
    """For each place, the nearest marked one up to it or, with direction -1, from it on."""
    found = np.maximum.accumulate(np.arange(len(is_marked)) * is_marked[::direction])
    return found if direction == 1 else len(found) - 1 - found[::-1]


@lru_cache(maxsize=1 << 16)
def _spelling(form: str) -> bytes:
    """The hashes of the attributes in `_SPELLING`."""
    key, kinds = folded(form), shape(form)
    kind = unicodedata.category(form[0]) + unicodedata.name(form[0], "")[:2] * form[0].isalpha()
    values = (key, kinds[:6], kind, key[-3:], kinds[-1:], str(min(len(key), 8)))
    return struct.pack("<6I", *map(crc32, map(str.encode, values)))
