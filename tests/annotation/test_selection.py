import weakref
from dataclasses import dataclass

import pytest

from arclab.annotation import least_sure, selection
from arclab.data import overlap
from arclab.data.text import of_words
from arclab.errors import ArclabError


@dataclass
class Doubter:
    """Parses into a chain. It doubts the head of a form with a `?`, and the label with a `~`."""

    seen: object = None
    segmenter: object = None

    def stream(self, sentences, confidence):
        for s in sentences:
            tree = s.with_tree(range(len(s)), ["dep"] * len(s))
            for key, mark in (("HeadProb", "?"), ("LabelProb", "~")):
                tree = tree.with_misc(key, [f"{0.5 ** form.count(mark):.4f}" for form in s.forms])
            yield tree


def chosen(texts, count, parser=None):
    trees = least_sure(parser or Doubter(), [text.split() for text in texts], count)
    return [" ".join(tree.forms) for tree in trees]


def test_doubt_counts_for_each_word_to_be_read():
    texts = ["a b", "c? d? e? f g h i j k l", "m? n", "o?~ p"]
    assert chosen(texts, 3) == ["o?~ p", "m? n", texts[1]]


@pytest.mark.parametrize("batch", [1, 5000])
def test_repeats_and_near_repeats_give_way(batch, monkeypatch):
    monkeypatch.setattr(selection, "BATCH", batch)
    texts = ["a?? b?? 1", "A?? B?? 1 .", "a?? b?? 2", "a?? b?? c", "d? e f", "a?? b?? 1"]
    assert chosen(texts, 2) == [texts[0], "d? e f"]
    assert sorted(chosen(texts, 9)) == sorted([texts[0], *texts[2:5]])


def test_a_learnt_sentence_is_not_chosen(caplog):
    parser = Doubter(overlap.keys([of_words(["a??"])]))
    assert chosen(["a??", "b"], 2, parser) == ["b"]
    assert "Only 1 sentence" in caplog.text


def test_probabilities_stay_only_if_asked_for():
    for confidence in (False, True):
        [tree] = least_sure(Doubter(), [["a?"]], 1, confidence=confidence)
        assert ("HeadProb=0.5000" in str(tree)) == confidence


def test_memory_is_bounded(monkeypatch):
    class Lines(list):
        """Unlike a plain list, it can be referred to weakly."""

    def sentences():
        for i in range(300):
            assert len(alive) < 30
            sentence = of_words([f"w{i}?"])
            alive[i] = lines = Lines()
            yield type(sentence)(sentence.words, lines)

    alive = weakref.WeakValueDictionary()
    monkeypatch.setattr(selection, "BATCH", 10)
    assert len(least_sure(Doubter(), sentences(), 3)) == 3


def test_the_count_is_checked():
    with pytest.raises(ArclabError, match="1 or more"):
        chosen(["a"], 0)
