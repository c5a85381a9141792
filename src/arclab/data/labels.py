"""The dependency labels that a model knows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from jaxtyping import Bool, Int, Shaped

from arclab.data.sentence import Sentence


@dataclass(frozen=True)
class Labels:
    """The labels of a treebank, and their numbers.

    Args:
        of_root: Those seen on the root's arcs.
        of_words: Those seen on other arcs.
        earlier: Those of the models that this one went on from, whose numbers stay.
    """

    of_root: tuple[str, ...]
    of_words: tuple[str, ...]
    earlier: tuple["Labels", ...] = ()

    keys = ("of_root", "of_words", "earlier")

    @classmethod
    def seen_in(cls, train: Sequence[Sentence]) -> "Labels":
        """The labels of these trees."""
        arcs = {arc for s in train for arc in zip(s.heads, s.labels, strict=True)}
        of_root = {label for head, label in arcs if head == 0}
        of_words = {label for head, label in arcs if head > 0} or {"dep"}
        return cls(tuple(sorted(of_root)), tuple(sorted(of_words)))

    @cached_property
    def names(self) -> list[str]:
        """All the labels by number: sorted, except that those of earlier models come first."""
        each = (sorted({*labels.of_root, *labels.of_words}) for labels in self.history)
        return list(dict.fromkeys(chain(*each)))

    @property
    def history(self) -> tuple["Labels", ...]:
        """The labels of each earlier model, and then these."""
        return *self.earlier, Labels(self.of_root, self.of_words)

    @cached_property
    def allowed(self) -> Bool[np.ndarray, "2 labels"]:
        """Which labels an arc from the root may have (row 0), and which any other arc may."""
        return np.array([np.isin(self.names, some) for some in (self.of_root, self.of_words)])

    def under(self, head: int) -> tuple[str, ...]:
        """The labels that an arc from this head may have."""
        return self.of_words if head else self.of_root

    def numbers(self, labels: Iterable[str]) -> Int[np.ndarray, " words"]:
        """The numbers of these labels, and -1 for any that is unknown."""
        number = {name: i for i, name in enumerate(self.names)}
        return np.array([number.get(label, -1) for label in labels], np.int32)

    def spelt(self, numbers: Int[np.ndarray, " words"]) -> Shaped[np.ndarray, " words"]:
        """The labels with these numbers."""
        return np.array(self.names, object)[numbers]

    def extended(self, new: "Labels") -> "Labels":
        """These labels, with their numbers, and those of new training data."""
        both = (self.of_root + new.of_root, self.of_words + new.of_words)
        of_root, of_words = (tuple(sorted(set(names))) for names in both)
        is_same = (of_root, of_words) == (self.of_root, self.of_words)
        return self if is_same else Labels(of_root, of_words, self.history)
