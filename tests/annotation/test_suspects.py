import logging
from dataclasses import replace
from pathlib import Path

import pytest

import arclab
from arclab.annotation import review
from arclab.data import overlap
from arclab.data.trees import find_cycle
from arclab.errors import ArclabError

RELEASED = Path(__file__).parents[1] / "released"


def changed(sentence, word, **cells):
    words = list(sentence.words)
    words[word - 1] = words[word - 1]._replace(**cells)
    return replace(sentence, words=words)


def spoilt(treebank):
    """Three determiners get a wrong head, and three a wrong label. Gives each one's true arc."""
    sentences, errors = list(treebank), {}
    fitting = [i for i, s in enumerate(sentences) if s.labels[0] == "det" and len(s) > 5]
    for turn, i in enumerate(fitting[:6]):
        error = (
            {"deprel": ["cc", "xcomp", "obj"][turn // 2]}
            if turn % 2
            else {"head": str(len(sentences[i]))}
        )
        errors[i + 1, 1] = sentences[i].heads[0], "det"
        sentences[i] = changed(sentences[i], 1, **error)
    assert len(errors) == 6
    return sentences, errors


def suggestions(suspects):
    return {(s.number, s.word): (s.head, s.deprel) for s in suspects}


def test_planted_errors_come_first_with_their_corrections(sample):
    sentences, errors = spoilt(sample.train)
    suspects = review(sentences)
    assert errors.items() <= suggestions(suspects[:25]).items()
    probabilities = [s.probability for s in suspects]
    assert probabilities == sorted(probabilities)
    assert 0 < probabilities[0] < probabilities[1] < probabilities[-1] <= 1
    for s in suspects:
        tree = changed(s.sentence, s.word, head=str(s.head), deprel=s.deprel)
        assert s.sentence is sentences[s.number - 1]
        assert tree != s.sentence
        assert not find_cycle(tree.heads)
        assert tree.heads.count(0) == 1


def test_copies_of_an_error_do_not_vouch_for_each_other(sample):
    sentences, errors = spoilt(sample.train)
    number, _ = min(errors)
    copy = sentences[number - 1]
    shouted = copy.with_columns(form=map(str.upper, copy.forms))

    def probability(treebank):
        return next(s.probability for s in review(treebank) if (s.number, s.word) == (number, 1))

    assert probability([*sentences, *[copy, shouted] * 10]) == pytest.approx(probability(sentences))


def test_what_is_not_annotated_is_neither_doubted_nor_suggested(sample):
    sentences, errors = spoilt(sample.train)
    for i in range(0, len(sentences), 2):
        sentences[i] = changed(changed(sentences[i], 2, deprel="_"), 3, head="_", deprel="_")
    suspects = review([*sentences, sample.dev[0].without_columns("head", "deprel")])
    assert len(errors.keys() & suggestions(suspects[:40]).keys()) >= 5
    for s in suspects:
        word = s.sentence.words[s.word - 1]
        assert "_" not in (word.head, s.deprel)
        assert word.deprel != "_" or int(word.head) != s.head


def test_a_cycle_comes_first_and_a_second_root_is_found(sample):
    sentences, errors = spoilt(sample.train)
    (first, _), (second, _), *_ = errors
    sentences[first - 1] = changed(sample.train[first - 1], 1, head="1")
    sentences[second - 1] = changed(sample.train[second - 1], 1, head="0")
    suspects = review(sentences)
    assert suspects[0][:5] == (0, first, 1, *errors[first, 1])
    assert suggestions(suspects[:25])[second, 1] == errors[second, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "hidden", [("upos",), ("lemma", "upos", "xpos", "feats"), ("deprel",), ("form", "lemma")]
)
def test_a_treebank_that_lacks_columns(sample, hidden):
    sentences, errors = spoilt(sample.train)
    suspects = review(s.without_columns(*hidden) for s in sentences)
    heads = {place for place in errors if sentences[place[0] - 1].labels[0] == "det"}
    assert heads <= suggestions(suspects).keys()
    assert len(heads & suggestions(suspects[:30]).keys()) >= 2


def test_too_little_to_review(sample):
    with pytest.raises(ArclabError, match="two different sentences"):
        review(sample.train[:1] * 3)
    with pytest.raises(ArclabError, match="no word has a HEAD"):
        review(s.without_columns("head") for s in sample.train)


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.iterdir()))
def test_any_kind_of_model_judges(sample, name, caplog):
    sentences, errors = spoilt([*sample.dev, *sample.test])
    sentences[-1] = changed(sentences[-1], 1, head="_")
    sentences[-2] = changed(sentences[-2], 1, deprel="never_seen")
    sentences[-3] = changed(sentences[-3], 1, head="1")
    suspects = review(sentences, arclab.load(RELEASED / name))
    assert suspects[0][:3] == (0, len(sentences) - 2, 1)
    assert {*errors, (len(sentences) - 1, 1)} <= suggestions(suspects).keys()
    assert len(errors.keys() & suggestions(suspects[:20]).keys()) >= 3
    assert all(0 <= s.probability <= 1 for s in suspects)
    assert "does not say which sentences it has learnt" in caplog.text


@pytest.mark.slow
def test_what_a_model_has_learnt_is_cross_validated(sample, caplog):
    sentences, _ = spoilt(sample.train)
    model = arclab.load(RELEASED / "joint")
    by_model, by_folds = review(sentences, model), review(sentences)
    with caplog.at_level(logging.WARNING):
        both = review(sentences, replace(model, seen=overlap.keys(sentences[:50])))
    expected = [s for s in by_folds if s.number <= 50] + [s for s in by_model if s.number > 50]
    assert suggestions(both) == suggestions(expected) != suggestions(by_model)
    assert "has learnt 50 of the" in caplog.text


def test_two_sentences_are_enough(sample):
    looped = changed(sample.train[0], 1, head="1")
    assert review([looped, *sample.train[1:2]])[0][:3] == (0, 1, 1)
