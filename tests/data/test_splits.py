"""Overlap, several treebanks and folds."""

import pytest

from arclab.data import mixing, overlap, write
from arclab.data.text import of_words
from arclab.data.treebanks import NOTHING_SEEN, Files, Sample, UniversalDependencies
from arclab.errors import ArclabError


def saved(name, sentences):
    write(sentences, name)
    return name


def saved_as_ud(name, **splits):
    for split, sentences in splits.items():
        saved(f"ud/UD_{name}/x-ud-{split}.conllu", sentences)


def forms(sentences):
    return [tuple(sentence.forms) for sentence in sentences]


def test_a_key_never_changes_since_saved_models_hold_it():
    assert overlap.keys([of_words(["Rain", "fell", "."])]).tolist() == [3330313925221107065]


def test_sentences_of_marks_or_without_their_words_stay_distinct(sample):
    marks = [of_words([text]) for text in ("!!", "?", "कि", "का")]
    assert len(set(overlap.keys(marks))) == 4
    hidden = [s.without_columns("form") for s in sample.dev]
    assert len(set(overlap.keys(hidden))) > len(set(map(len, hidden)))


def test_overlap_is_counted_in_words_and_a_leak_is_refused(sample):
    test = saved("test", sample.test)
    slight = Files(saved("a", sample.train[1:] + sample.test[:1]), test=test).load()
    expected = 100 * len(sample.test[0]) / sum(map(len, sample.test))
    assert slight.overlaps(NOTHING_SEEN, 0.1) == {"dev": 0, "test": pytest.approx(expected)}
    leaky = Files(
        saved("b", sample.train + sample.test), saved("dev", sample.dev), test=test
    ).load()
    with pytest.raises(ArclabError, match=r"test, line \d+: .*\(b, line \d+\).* 100% of the words"):
        leaky.overlaps(NOTHING_SEEN, 0.1)
    assert leaky.overlaps(NOTHING_SEEN, 1)["test"] == 100
    with pytest.raises(ArclabError, match="what the starting model has learnt"):
        sample.overlaps(overlap.keys(sample.dev), 0.1)


def test_an_official_split_may_repeat_itself_but_not_another_treebank(sample):
    saved_as_ud("A-A", train=sample.train + sample.test[:6], dev=sample.dev, test=sample.test)
    saved_as_ud("B-B", test=sample.test)
    own = UniversalDependencies("UD_A-A", root="ud").load()
    assert own.overlaps(NOTHING_SEEN, 0.1)["test"] > 10
    other = UniversalDependencies("UD_A-A", root="ud", test="UD_B-B").load()
    with pytest.raises(ArclabError, match="would be inflated"):
        other.overlaps(NOTHING_SEEN, 0.1)


@pytest.mark.parametrize("in_front", [False, True])
def test_dev_from_a_grown_treebank_is_new_to_the_starting_model(sample, in_front):
    old, added = sample.train[:97], sample.train[97:]
    first = Files(saved("old", old)).load()
    source = Files(saved("grown", added + old if in_front else old + added))
    grown = source.load(overlap.keys(first.train))
    assert not set(forms(grown.dev)) & set(forms(first.train))
    assert len(set(forms(grown.train)) & set(forms(added))) > 0.8 * len(added)
    with pytest.raises(ArclabError, match=r"data\.dev=FILE"):
        source.load(seen=None)


def test_several_treebanks_are_weighted_and_each_has_its_sets(sample):
    saved_as_ud("A-A", train=sample.train[:100], dev=sample.dev, test=sample.test)
    saved_as_ud("B-B", train=sample.train[100:])
    options = {"root": "ud", "weights": [0.5, 2], "treebank_feature": True}
    both = UniversalDependencies(["UD_A-A", "UD_B-B"], **options).load()
    assert (both.name, list(both.held_out)) == ("A-A+B-B", ["dev-A-A", "dev-B-B", "test"])
    assert [s.comment("treebank") for s in both.train] == ["A-A"] * 50 + ["B-B"] * 90
    assert [s.comment("treebank") for s in both.dev] == ["A-A"] * 25 + ["B-B"] * 5
    assert both.hashes()["dev-A-A"] == sample.hashes()["dev"]
    with pytest.raises(ArclabError, match="one number for each of A-A"):
        UniversalDependencies("UD_A-A", **options).load()


def test_a_column_that_one_treebank_lacks_is_left_out(sample):
    lacking = [s.without_columns("lemma") for s in sample.train[100:]]
    both = Files([saved("a", sample.train[:100]), saved("b", lacking)]).load()
    assert mixing.filled_columns(both.train) == mixing.filled_columns(sample.train) - {"lemma"}


def test_the_treebank_feature_comes_off_without_a_trace(sample):
    sentences = [sample.dev[0], *mixing.from_treebank(sample.dev[1:2], "b")]
    marked = mixing.with_feature(sentences, default="a")
    assert [s.words[0].feats.split("|")[-1] for s in marked] == ["Treebank=a", "Treebank=b"]
    assert mixing.without_feature(marked) == sentences


def test_test_files_get_distinct_and_safe_names(sample):
    paths = [saved(p, sample.test) for p in ("x/test.conllu", "y/x.conllu", "my set (2).conllu.gz")]
    assert list(Sample(test=paths).load().held_out)[1:] == ["test-x", "test-x-2", "test-my_set_2_"]


@pytest.mark.parametrize("document_size", [7, 150])
def test_folds_divide_all_the_sentences_and_keep_documents_whole(sample, document_size):
    marked = [
        s if i % document_size else s.with_comments(**{"newdoc id": str(i)})
        for i, s in enumerate(sample.train)
    ]
    folds = [Files(saved("a", marked), folds=4, fold=k).load() for k in (1, 2, 3, 4)]
    assert sorted(f for fold in folds for f in forms(fold.test)) == sorted(forms(marked))
    assert len({(fold.source_hash, fold.held_out["test"].pool_hash) for fold in folds}) == 1
    document = {form: i // document_size for i, form in enumerate(forms(marked))}
    for fold in folds:
        assert sorted(forms(fold.train + fold.dev + fold.test)) == sorted(forms(marked))
        assert len(fold.test) == pytest.approx(150 / 4, rel=0.25)
        tested, rest = ({document[f] for f in forms(s)} for s in (fold.test, fold.train + fold.dev))
        assert tested.isdisjoint(rest) == (document_size == 7)


def test_a_treebank_with_only_a_test_file_can_be_cross_validated(sample):
    saved_as_ud("X-PUD", test=sample.train)
    fold = UniversalDependencies("UD_X-PUD", root="ud", folds=5, fold=2).load()
    assert (len(fold.train), len(fold.dev), len(fold.test)) == (108, 12, 30)
