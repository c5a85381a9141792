"""Multiword tokens: the ways to expand one that a treebank shows. Nothing is freely generated."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from arclab.data.attributes import folded

MAX_PARTS = 8


@dataclass(frozen=True, order=True)
class Expansion:
    """An edit rule that replaces both ends of a token. Spaces in the result part its words.

    Args:
        prefix: How the token starts, in lower case.
        suffix: How it ends.
        before: What takes the prefix's place.
        after: What takes the suffix's.
        whole: Whether the rule is only for the token that is the prefix, with no stem.

    >>> Expansion("", "n't", "", " n't").words("Isn’t")
    ['Is', 'n’t']
    >>> Expansion("du", "", "de le", "", whole=True).words("Du")
    ['De', 'le']
    """

    prefix: str
    suffix: str
    before: str
    after: str
    whole: bool = False

    keys = ("prefix", "suffix", "before", "after", "whole")

    def stem(self, token: str) -> str:
        """What lies between the two ends."""
        return token[len(self.prefix) : len(token) - len(self.suffix)]

    def words(self, token: str) -> list[str]:
        """The words of a token to which the rule applies."""
        token = unicodedata.normalize("NFC", token)
        words = (self.before + self.stem(token) + self.after).split()
        if folded("".join(words)) == folded(token):  # only split, so the token's own letters serve
            letters = iter(token)
            return ["".join(next(letters) for _ in word) for word in words]
        if token.isupper() and len(token) > 1:
            return [word.upper() for word in words]
        return [words[0].capitalize(), *words[1:]] if token[0].isupper() else words


@dataclass(frozen=True)
class Expansions:
    """A treebank's expansions: a table of its own tokens, and the rules that several share."""

    rules: tuple[Expansion, ...]

    keys = ("rules",)

    @classmethod
    def of(cls, examples: Iterable[tuple[str, str]]) -> "Expansions":
        """From folded tokens, each with its words joined by spaces."""
        options = {pair: set(_rules(*pair)) for pair in examples if pair[1].count(" ") < MAX_PARTS}
        counts = Counter(rule for rules in options.values() for rule in rules)
        chosen = set()
        for (token, words), rules in options.items():
            best = max(sorted(rules), key=counts.__getitem__, default=None)
            is_shared = best and counts[best] > 1
            chosen.add(best if best and is_shared else Expansion(token, "", words, "", True))
        return cls(tuple(sorted(chosen)))

    def applying(self, token: str) -> list[Expansion]:
        """The rules that can expand a folded token."""
        table, by_suffix, sizes = self._index
        found = table.get(token, [])
        for size in sizes:
            if size < len(token) and (rules := by_suffix.get(token[len(token) - size :])):
                fits = (r for r in rules if token.startswith(r.prefix))
                found = found + [r for r in fits if len(r.prefix + r.suffix) < len(token)]
        return found if found and token.split() == [token] else []

    @cached_property
    def _index(self) -> tuple[dict, dict, list[int]]:
        table, by_suffix = defaultdict[str, list](list), defaultdict[str, list](list)
        for rule in self.rules:
            (table[rule.prefix] if rule.whole else by_suffix[rule.suffix]).append(rule)
        return table, by_suffix, sorted(set(map(len, by_suffix)), reverse=True)


def _rules(token: str, words: str) -> Iterator[Expansion]:
    """A rule for each of the words that could hold the stem."""
    start = 0
    for word in words.split():
        a, b, size = SequenceMatcher(None, token, words, False).find_longest_match(
            0, len(token), start, start + len(word)
        )
        if 2 * size > len(word) and size < len(token) <= a + size + 12:
            yield Expansion(token[:a], token[a + size :], words[:b], words[b + size :])
        start += len(word) + 1
