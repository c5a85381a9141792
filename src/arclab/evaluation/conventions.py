"""Which words, relations and features the shared tasks count."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool

from arclab.data import Word


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# These three lists are the CoNLL 2018 shared task's.
CONTENT_RELATIONS = _set("""
    acl advcl advmod amod appos ccomp compound conj csubj dep discourse dislocated expl fixed flat
    goeswith iobj list nmod nsubj nummod obj obl orphan parataxis reparandum root vocative xcomp""")
FUNCTION_RELATIONS = _set("aux case cc clf cop det mark")
_FEATURES = _set("""
    Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person
    Polarity Polite Poss PronType Reflex Tense VerbForm Voice""")

_UD_TAGS = _set("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X")
_PUNCTUATION_TAGS = _set("PUNCT `` '' : , .")


def base_relation(label: str) -> str:
    """A label without its subtype.

    >>> base_relation("nmod:poss")
    'nmod'
    """
    return label.strip().partition(":")[0]


def universal_features(feats: str) -> str:
    """The universal features in a FEATS value, sorted.

    >>> universal_features("Number=Sing|Typo=Yes|Case=Nom")
    'Case=Nom|Number=Sing'
    """
    items = map(str.strip, feats.split("|"))
    return "|".join(sorted(item for item in items if item.partition("=")[0] in _FEATURES))


def is_punctuation(word: Word) -> bool:
    """Whether the tag is UD's PUNCT or one of the Penn Treebank's five punctuation tags."""
    return _tag(word) in _PUNCTUATION_TAGS


def punctuation_mask(words: Sequence[Word]) -> Bool[np.ndarray, " words"]:
    """Which words of a corpus are punctuation.

    UD's and the Penn Treebank's tags decide where the corpus has them. Otherwise the CoNLL-X rule
    does: every character is in a Unicode punctuation category (Buchholz and Marsi 2006).
    """
    tags = list(map(_tag, words))
    by_tag = np.array([tag in _PUNCTUATION_TAGS for tag in tags], bool)
    if "PUNCT" in tags or _UD_TAGS.issuperset(tags):
        return by_tag
    by_form = np.array([_only_punctuation(word.form.strip()) for word in words], bool)
    # Another tag set may have a `.` too, but there Penn's five tags miss most of the marks.
    return by_tag if 2 * by_tag[by_form].sum() > by_form.sum() else by_form


def _tag(word: Word) -> str:
    upos = word.upos.strip()
    return word.xpos.strip() if upos == "_" else upos


def _only_punctuation(form: str) -> bool:
    return all(unicodedata.category(char)[0] == "P" for char in form)
