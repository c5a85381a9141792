"""Keeping the heads that the input already has, with any kind of model.

The search obeys all those that it is sure to be able to. Any others, which cross, are put into
its tree afterwards.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from arclab.data import Sentence, Word, forests
from arclab.data.lifting import unmarked
from arclab.data.trees import check_tree
from arclab.stages.labels import Labels


def for_search(
    sentences: Sequence[Sentence], single_root: bool, may_cross: bool
) -> Int[np.ndarray, "words 1"]:
    """The heads that a search is to obey. Those that contradict each other are refused."""
    for sentence in sentences:
        remedy = "a model trained with decoder.single_root=false"
        check_tree(sentence, single_root=single_root, remedy=remedy, partial=True)
    given = (s.given_heads for s in sentences)
    kept = given if may_cross else map(forests.projective_subset, given)
    return np.array([[head] for heads in kept for head in heads], np.int32)


def with_given_arcs(
    sentences: Sequence[Sentence], trees: Sequence[Sequence[int]]
) -> Int[np.ndarray, " words"]:
    heads = map(forests.imposed, (s.given_heads for s in sentences), trees)
    return np.array([head for tree in heads for head in tree], np.int32)


def merged(
    sentences: Sequence[Sentence], trees: Sequence[Sentence], known: Labels
) -> list[Sentence]:
    """The trees with the sentences' own arcs, and with those arcs' labels where they have any."""
    of_root, of_words = (set(map(unmarked, names)) for names in (known.of_root, known.of_words))

    def label(word: Word, head: int, predicted: str) -> str:
        if "_" not in (word.head.strip(), word.deprel.strip()):
            return word.deprel
        fitting = of_words if head else of_root  # the word may have left the root, or joined it
        return predicted if predicted in fitting else "dep" if "dep" in fitting else min(fitting)

    def merge(sentence: Sentence, tree: Sentence) -> Sentence:
        heads = forests.imposed(sentence.given_heads, tree.heads)
        return tree.with_tree(heads, map(label, sentence.words, heads, tree.labels))

    return list(map(merge, sentences, trees))
