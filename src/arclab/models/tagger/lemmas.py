"""Edit rules, which turn lemmatisation into classification (Chrupała 2006; Straka 2018).

A rule has five fields, with tabs between them: a casing, a prefix and what replaces it, and a
suffix and what replaces it. The stem between them is the longest substring that the form and the
lemma share. A rule for an irregular word has the whole form as its prefix, and fits no other.
"""

import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import lru_cache

from arclab.data.attributes import folded

_WHOLE = "whole"
_CASINGS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "same": str,
    "title": str.capitalize,
    "upper": str.upper,
}
UNCHANGED = "same\t\t\t\t"  # the rule that fits every form


@lru_cache(maxsize=1 << 16)
def rule_of(form: str, lemma: str) -> str:
    """The edit rule that turns a form into its lemma.

    >>> apply(rule_of("Studies", "study"), "Flies")
    'fly'
    """
    key, lemma = folded(form), unicodedata.normalize("NFC", lemma)
    a, b, size = 0, 0, shared_start(key, folded(lemma))
    if 2 * size < min(len(key), len(lemma)):  # or else, with no search, that start is the stem
        a, b, size = SequenceMatcher(None, key, folded(lemma), False).find_longest_match()
    if size > 1 or key == folded(lemma):
        edits = "\t".join([key[:a], lemma[:b], key[a + size :], lemma[b + size :]])
        for casing in _CASINGS:
            if apply(rule := f"{casing}\t{edits}", form) == lemma:
                return rule
    return f"{_WHOLE}\t{key}\t{lemma}\t\t"


def apply(rule: str, form: str) -> str | None:
    """The lemma that a rule makes of a form, or `None` if it does not fit. It is never empty."""
    (casing, prefix, before, suffix, after), key = _fields(rule), folded(form)
    if casing == _WHOLE:
        return before if key == prefix else None
    if not (key.endswith(suffix) and key.startswith(prefix) and len(prefix + suffix) < len(key)):
        return None
    stem = unicodedata.normalize("NFC", form)[len(prefix) : len(key) - len(suffix)]
    if rule != UNCHANGED and stem != stem.strip():
        return None
    return unicodedata.normalize("NFC", _CASINGS[casing](before + stem + after))


@lru_cache(maxsize=1 << 14)
def _fields(rule: str) -> list[str]:
    return rule.split("\t")


def shared_start(first: str, second: str) -> int:
    """The length of the longest common prefix."""
    size, most = 0, min(len(first), len(second))
    while size < most and first[size] == second[size]:
        size += 1
    return size
