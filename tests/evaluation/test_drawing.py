from xml.etree import ElementTree

import pytest

from arclab.data import Sentence, Word
from arclab.errors import ArclabError
from arclab.evaluation.drawing import draw


def sentence(forms):
    return Sentence([Word(str(number), form) for number, form in enumerate(forms, 1)], [])


def arcs(svg):
    return [node.get("class") for node in ElementTree.fromstring(svg) if node.get("class")]


WORDS = sentence(["my", "dog", "ran"])
GOLD = WORDS.with_tree([2, 3, 0], ["nmod:poss", "nsubj", "root"])


def test_wrong_heads_and_labels_are_marked_in_each_system():
    first = WORDS.with_tree([3, 3, 0], ["nmod:poss", "obj", "root"])
    second = WORDS.with_tree([2, 3, 0], ["nmod", "nsubj", "root"])
    marks = arcs(draw(GOLD, [("first", first), ("second", second)]))
    assert marks == ["right"] * 3 + ["wrong-head", "wrong-label"] + ["right"] * 4


def test_an_arc_lies_above_those_that_it_spans():
    svg = ElementTree.fromstring(draw(WORDS.with_tree([3, 3, 0], ["far", "near", "root"])))
    y = {node.text: float(node.get("y")) for node in svg if node.get("y")}
    assert 0 < y["root"] < y["far"] < y["near"] < y["dog"] < float(svg.get("height"))


def test_words_labels_and_names_stay_text():
    texts = ["<script>alert(1)</script>", '"&amp;', "]]>日本語"]
    tree = sentence(texts).with_tree([0, 1, 1], texts)
    svg = ElementTree.fromstring(draw(tree, [("<b>\x00</b>", tree)]))
    assert all(list(svg.itertext()).count(text) == 4 for text in texts)
    assert "<b> </b>" in svg.itertext()


def test_jupyter_shows_parsed_unparsed_and_broken_trees():
    assert len(arcs(GOLD._repr_svg_())) == 3
    assert arcs(WORDS._repr_svg_()) == []
    assert len(arcs(WORDS.with_tree([1, "_", 2], "abc")._repr_svg_())) == 2


def test_trees_over_other_words_are_refused():
    with pytest.raises(ArclabError, match="not the words of the sentence"):
        draw(GOLD, [("other", sentence(["my", "cat", "ran"]))])
