"""Keeping the heads that the input already has, with any kind of model.

The search obeys all those that it is sure to be able to. Any others, which cross, are put into
its tree afterwards.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arclab.data import Sentence, Word, forests
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.lifting import unmarked
from arclab.data.trees import check_tree
from arclab.decoders import Decoder
from arclab.pipeline.search import Search
from arclab.pipeline.stage import Stage


def with_given(corpus: Corpus, stages: Sequence[Stage]) -> Corpus:
    """The corpus with the heads that these stages are to obey. Contradictions are refused."""
    search = next(stage for stage in stages if isinstance(stage, Search))
    decoder, remedy = search.decoder, "a model trained with decoder.single_root=false"
    for sentence in corpus.sentences:
        check_tree(sentence, single_root=decoder.single_root, remedy=remedy, partial=True)
    given = [sentence.given_heads for sentence in corpus.sentences]
    # A pruner promises only that a projective tree survives.
    if "candidates" in search.reads or not (
        isinstance(decoder, Decoder) and decoder.obeys_any_mask
    ):
        given = list(map(forests.projective_subset, given))
    return replace(corpus, given=np.concatenate(given, dtype=np.int32))


def before_labelling(corpus: Corpus, later: Sequence[Stage]) -> Corpus:
    """The corpus with every given arc, if the later stages will label the trees as they are."""
    writes = {name for stage in later for name in stage.writes}
    if "deprels" not in writes or "heads" in writes:
        return corpus
    given = (sentence.given_heads for sentence in corpus.sentences)
    trees = list(map(forests.imposed, given, corpus.split(corpus.heads)))
    return replace(corpus, heads=np.concatenate(trees, dtype=np.int32))


def merged(
    sentences: Sequence[Sentence], trees: Sequence[Sentence], known: Labels, confidence: bool
) -> list[Sentence]:
    """The trees with the sentences' own arcs, and with those arcs' labels where they have any.

    With `confidence`, what was given gets a probability of 1.
    """
    of_root, of_words = (set(map(unmarked, names)) for names in (known.of_root, known.of_words))

    def label(word: Word, head: int, predicted: str) -> str:
        if "_" not in (word.head, word.deprel):
            return word.deprel
        fitting = of_words if head else of_root  # the word may have left the root, or joined it
        return predicted if predicted in fitting else "dep" if "dep" in fitting else min(fitting)

    def merge(sentence: Sentence, tree: Sentence) -> Sentence:
        heads = forests.imposed(sentence.given_heads, tree.heads)
        tree = tree.with_tree(heads, map(label, sentence.words, heads, tree.labels))
        if confidence:
            tree = _sure(tree, "HeadProb", [w.head != "_" for w in sentence.words])
            tree = _sure(tree, "LabelProb", ["_" not in (w.head, w.deprel) for w in sentence.words])
        return tree

    return list(map(merge, sentences, trees))


def _sure(tree: Sentence, key: str, is_given: list[bool]) -> Sentence:
    """The tree with 1 for the probability under this key of MISC, at the given words."""
    return tree.with_columns(
        misc=[
            re.sub(rf"\b{key}=[\d.]+", f"{key}=1.0000", misc) if given else misc
            for misc, given in zip(tree.column("misc"), is_given, strict=True)
        ]
    )
