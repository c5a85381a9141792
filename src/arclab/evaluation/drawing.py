"""Drawings of a gold tree above the trees of systems, with their wrong arcs marked."""

from collections.abc import Sequence

from arclab._support.svg import WRONG_HEAD, WRONG_LABEL, Arc, Tree, draw_trees
from arclab.data import Sentence
from arclab.evaluation.conventions import base_relation


def draw(sentence: Sentence, systems: Sequence[tuple[str, Sentence]] = ()) -> str:
    """The SVG of a tree, and below it each named system's tree over the same words."""
    gold = Tree.of(sentence.words, sentence.given_heads)
    right = {arc.word: arc for arc in gold.arcs}
    trees = [gold._replace(name="gold" if systems else "")]
    for name, parsed in systems:
        if parsed.forms != sentence.forms:
            raise parsed.error(f"these are not the words of the sentence in {sentence.source}")
        tree = Tree.of(parsed.words, parsed.given_heads)
        arcs = [_marked(arc, right.get(arc.word, arc)) for arc in tree.arcs]
        trees.append(tree._replace(name=name, arcs=arcs))
    return draw_trees(*trees)


def _marked(arc: Arc, gold: Arc) -> Arc:
    if arc.head != gold.head:
        return arc._replace(style=WRONG_HEAD)
    if base_relation(arc.label) != base_relation(gold.label):
        return arc._replace(style=WRONG_LABEL)
    return arc
