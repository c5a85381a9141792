"""The features of a word for the morphological tagger: its spelling, and what a lexicon says."""

import sys
from bisect import bisect, bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from arclab.data import Word
from arclab.data.attributes import folded, normalised
from arclab.data.corpus import Corpus
from arclab.models.features import around, conjoined, hashed, shape
from arclab.models.tagger.lemmas import shared_start
from arclab.models.tagger.tagset import tag_of
from arclab.pipeline.stage import Stage

BITS = 22
_SPELLING = ("form", "cased", "shape", *(f"{end}{n}_" for end in "ps" for n in range(1, 7)))
_KNOWN = ("classes", "usual", "tags", "guess", "stem", "stemtag", "rest")
# `p3_` is a prefix of three letters and `s3_` such a suffix. `Lexicon.describe` explains the rest.
WHOLE = "usual0, s2_0"  # these have a weight for each full tag, and the others for each part
OWN = """
    form0, cased0, shape0, p1_0, p2_0, p3_0, p4_0, p6_0, s1_0, s2_0, s3_0, s4_0, s5_0, shape0 s2_0,
    classes0, usual0, tags0, guess0, stem0, stemtag0, stem0 rest0, stem0 s2_0, classes0 shape0,
    classes0 s2_0
"""
CONTEXT = """
    form-2, form-1, form+1, form+2, s2_-2, s2_-1, s2_+1, s2_+2, s3_-1, s3_+1, shape-1, shape+1,
    form0 form-1, form0 form+1, form0 s2_-1, form0 s2_+1, form0 shape-1, form0 shape+1,
    s2_0 form-1, s2_0 form+1, s2_0 s2_-1, s2_0 s2_+1, shape0 shape-1, shape0 shape+1,
    shape-1 shape0 shape+1, form-1 form+1, form-2 form-1, form+1 form+2,
    classes-1, classes+1, classes+2, classes-1 classes0, classes0 classes+1, classes+1 classes+2,
    form0 classes+1, usual-2, usual+2, guess-1, guess+1, tags-1, tags+1, usual-1, usual+1
"""


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The full tags that each form has had.

    Args:
        entries: A folded form, a tab and a tag.
        counts: How often each was seen.
    """

    entries: tuple[str, ...] = ()
    counts: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))

    keys = ("entries", "counts")

    def with_words(self, words: Iterable[Word]) -> "Lexicon":
        """The lexicon with some more tagged words."""
        counts = Counter(dict(zip(self.entries, self.counts.tolist(), strict=True)))
        counts.update(f"{folded(word.form)}\t{tag_of(word)}" for word in words)
        entries = tuple(entry for entry, _ in counts.most_common())
        return Lexicon(entries, np.array([counts[entry] for entry in entries], np.int32))

    def describe(self, form: str) -> tuple[str, ...]:
        """What the lexicon says of a form.

        Returns:
            Its UPOS values, its usual tag and all its tags; a guess at its tag, from the words that
            end most like it; the UPOS and the tag of those that start most like it; and the rest of
            the form after that stem.
        """
        if tags := self._tags.get(key := folded(form)):
            usual = next(iter(tags))
            upos = usual.partition("\t")[0]
            classes = _classes(tags) if len(tags) > 1 else upos
            return classes, usual, " ".join(sorted(tags)), usual, upos, usual, ""
        guess, _ = _nearest(*self._backwards, key[::-1], least=1)
        stem, size = _nearest(*self._forwards, key, least=max(3, len(key) - 6))
        return "?", "?", "?", guess, stem.partition("\t")[0], stem, key[size:] if size else "?"

    @cached_property
    def _tags(self) -> dict[str, dict[str, int]]:
        """For each form, the counts of its tags, the most frequent first."""
        tags = defaultdict[str, dict[str, int]](dict)
        for entry, count in zip(self.entries, self.counts.tolist(), strict=True):
            form, _, tag = entry.partition("\t")
            tags[form][sys.intern(tag)] = count
        return tags

    @cached_property
    def _forwards(self) -> tuple[list[str], list[str]]:
        forms = sorted(self._tags)
        return forms, [next(iter(self._tags[form])) for form in forms]

    @cached_property
    def _backwards(self) -> tuple[list[str], list[str]]:
        forms = sorted(form[::-1] for form in self._tags)
        return forms, [next(iter(self._tags[form[::-1]])) for form in forms]


class TagFeatures(Stage):
    """Gives each word the numbers of its features: those of `WHOLE`, `OWN` and `CONTEXT`."""

    lexicon: Lexicon

    name = "tag_features"
    keys = ("lexicon",)
    writes = ("tag_features",)

    def __call__(self, corpus: Corpus) -> Corpus:
        forms = corpus.column("form").tolist()
        types = {form: number for number, form in enumerate(dict.fromkeys(forms))}
        values = (v for form in types for v in (*_spelling(form), *self.lexicon.describe(form)))
        table = hashed(values).reshape(len(types), -1).T[:, np.fromiter(map(types.get, forms), int)]
        is_last = np.zeros(len(forms), bool)
        is_last[np.cumsum(corpus.lengths) - 1] = True
        column = around(dict(zip((*_SPELLING, *_KNOWN), table, strict=True)), is_last)
        features = [conjoined(templates, column, BITS) for templates in (WHOLE, OWN, CONTEXT)]
        features[0] ^= (1 << BITS) - 1  # away from the same templates' weights for parts
        return replace(corpus, tag_features=np.vstack(features).T.copy())

    @property
    def reads(self) -> set[str]:
        return {"form"}


@lru_cache(maxsize=1 << 14)
def _spelling(form: str) -> tuple[str, ...]:
    key, sizes = normalised(folded(form)), range(1, 7)
    cased = key + shape(form)
    return key, cased, shape(form)[:8], *(key[:n] for n in sizes), *(key[-n:] for n in sizes)


def _classes(tags: dict[str, int]) -> str:
    """The UPOS values that account for a twentieth of these counts, or more."""
    counts: dict[str, int] = defaultdict(int)
    for tag, count in tags.items():
        counts[tag.partition("\t")[0]] += count
    return " ".join(sorted(upos for upos, n in counts.items() if 20 * n >= sum(tags.values())))


def _nearest(keys: list[str], tags: list[str], key: str, least: int) -> tuple[str, int]:
    """The usual tag of the sorted keys that start most like this one, and that start's length."""
    at = bisect(keys, key)
    size = max([0] + [shared_start(key, other) for other in keys[max(at - 1, 0) : at + 1]])
    if size < least:
        return "?", 0
    first = bisect_left(keys, key[:size], max(at - 10, 0), at)
    votes = tags[
        first : bisect(keys, key[:size] + chr(sys.maxunicode), at, min(at + 10, len(keys)))
    ]
    return max(dict.fromkeys(votes), key=votes.count), size
