from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import arclab
from arclab.data.corpus import Corpus
from arclab.decoders import Eisner1, Eisner2, Eisner3, Mst
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.learners import Mira, Neural, NeuralPerceptron, Perceptron
from arclab.models.labeller.constraints import Constraints
from arclab.scorers import FeedForward, Linear
from arclab.training import PredictedTags, train, warm_start
from arclab.transitions import ArcStandard, ArcSwap

STORED = Path(__file__).parents[1] / "released"
slow = pytest.mark.slow
# Learners that change next to nothing.
STILL_MIRA, STILL_NETWORK = Mira(epochs=1, max_step=1e-9), Neural(epochs=1, rate=1e-9)


def renamed(sentences):
    """With a label and a tag that the sample lacks, and that sort before most of its own."""

    def rename(word):
        return word._replace(deprel="aa", upos="AA") if word.deprel == "det" else word

    return [replace(s, words=list(map(rename, s.words))) for s in sentences]


def unconstrained(parser):
    """Label constraints come from the latest training data, and not from the weights."""
    *before, last = parser.stages
    return replace(parser, stages=(*before, replace(last, constraints=Constraints())))


def share_right(gold, parsed, column, value):
    pairs = [
        getattr(theirs, column) == value
        for one, other in zip(gold, parsed, strict=True)
        for ours, theirs in zip(one.words, other.words, strict=True)
        if getattr(ours, column) == value
    ]
    return sum(pairs) / len(pairs)


@slow
@pytest.mark.parametrize(
    "components",
    [
        {"decoder": Eisner1(), "scorer": Linear()},
        {"decoder": ArcSwap(beam=1), "scorer": Linear()},
        {"decoder": ArcStandard(), "scorer": FeedForward()},
    ],
    ids=lambda components: components["decoder"].name,
)
def test_a_model_keeps_what_it_knows_and_learns_new_labels(sample, components):
    is_linear = isinstance(components["scorer"], Linear)
    learner, still = (Mira(epochs=3), STILL_MIRA) if is_linear else (Neural(), STILL_NETWORK)
    model, _ = train(sample.train[:90], sample.dev, **components, learner=learner)
    new, dev = renamed(sample.train[90:]), renamed(sample.dev)

    same, _ = train(new, dev, **components, learner=still, start_from=model)
    pairs = zip(*(unconstrained(m).parse(sample.test) for m in (model, same)), strict=True)
    # A new label scores 0, and so wins where all the old score less.
    compared = [(before, after) for before, after in pairs if "aa" not in after.labels]
    assert len(compared) > len(sample.test) / 2
    assert all(before == after for before, after in compared)

    further, _ = train(new, dev, **components, learner=learner, start_from=model)
    further.save("model")
    parsed = arclab.load("model").parse(dev)
    assert parsed == further.parse(dev)
    assert share_right(dev, parsed, "deprel", "aa") > 0.8


@slow
def test_a_tagger_keeps_what_it_knows_and_learns_new_tags(sample):
    def fit(sentences, learner, **options):
        tags, components = PredictedTags(2, learner), {"decoder": Eisner1(), "scorer": Linear()}
        dev = renamed(sample.dev) if options else sample.dev
        return train(sentences, dev, **components, learner=learner, tags=tags, **options)[0]

    model, new = fit(sample.train[:90], Mira(epochs=3)), renamed(sample.train[90:])
    text = [sentence.forms for sentence in sample.test]
    same = fit(new, STILL_MIRA, start_from=model)
    assert [[w.upos for w in s.words] for s in same.parse(text)] == [
        [w.upos for w in s.words] for s in model.parse(text)
    ]
    further = fit(new, Mira(epochs=1), start_from=model)
    assert further.stages[0].tags == (*model.stages[0].tags, "AA")
    assert share_right(renamed(sample.test), further.parse(text), "upos", "AA") > 0.5


@slow
def test_a_network_gains_words_and_a_perceptron_but_no_other_shape(sample):
    def fit(sentences, learner, scorer=FeedForward(), **options):  # noqa: B008
        components = {"decoder": ArcStandard(), "scorer": scorer, "learner": learner}
        return train(sentences, renamed(sample.dev), **components, **options)[0]

    model = fit(sample.train[:90], Neural())
    learner = NeuralPerceptron(epochs=1, perceptron=Perceptron(epochs=1))
    further = fit(renamed(sample.train[90:]), learner, start_from=model)
    old, new = (parser.stages[0].encoder.lexicon for parser in (model, further))
    assert len(new.words.codes[0]) > len(old.words.codes[0])
    other = FeedForward(hidden=(200,), activation="cube", dropout=0.5)
    with pytest.raises(ArclabError, match=r"add scorer.hidden=\[[\d,]+\] scorer.activation=relu$"):
        fit(sample.train, Neural(), other, start_from=model)
    with pytest.raises(ArclabError, match="it has a network, so choose a neural learner"):
        fit(sample.train, Mira(), Linear(), start_from=model)


@slow
def test_a_biaffine_network_keeps_its_vectors_as_it_gains_words_and_labels(sample, monkeypatch):
    model = arclab.load(STORED / "biaffine")
    scorer = replace(model.stages[1].scorer, dropout=0.1)
    new = renamed([*sample.dev, *sample.test])
    components = {"decoder": Eisner2(), "scorer": scorer, "learner": STILL_NETWORK}
    monkeypatch.setattr(warm_start, "is_worse", lambda *_: False)
    same, _ = train(new, sample.dev, **components, start_from=model)
    assert same.labels.names[: len(model.labels.names)] == model.labels.names
    assert "aa" in same.labels.names
    assert same.stages[0].encoder.lexicon != model.stages[0].encoder.lexicon
    corpus = Corpus.of(sample.test)
    before, after = (parser.stages[0](corpus).vectors for parser in (model, same))
    np.testing.assert_allclose(after, before, atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"decoder": Eisner3()}, "add decoder=mst"),
        ({"tags": PredictedTags()}, "add tags=gold"),
        ({"scorer": Linear(bits=14)}, "it has a joint_parser stage"),
        ({"scorer": Linear(joint_labels=True)}, "add scorer.bits=14"),
        ({"scorer": Linear(joint_labels=True, bits=14, without=("between",))}, "other templates"),
        ({"scorer": Linear(joint_labels=True, columns=("form", "upos"))}, "columns needs feats"),
    ],
)
def test_a_model_with_other_settings_is_refused(sample, changes, message):
    components = {"decoder": Mst(), "scorer": Linear(), "learner": Mira()} | changes
    with pytest.raises(ArclabError, match=message):
        train(sample.train, sample.dev, **components, start_from=arclab.load(STORED / "joint"))


def test_going_on_never_ends_below_the_starting_model(sample):
    parts = {"decoder": Eisner1(), "scorer": Linear()}
    model, _ = train(sample.train, sample.dev, **parts, learner=Mira())
    wrong = [s.with_tree(range(len(s)), ["root", *["det"] * (len(s) - 1)]) for s in sample.test]
    further, facts = train(wrong, sample.dev, **parts, learner=Mira(), start_from=model)
    before, after = (score(sample.dev, each.parse(sample.dev)).las for each in (model, further))
    assert (after >= before, facts["parser_best_epoch"]) == (True, 0)
    assert len(further.seen) == len(model.seen) + len(wrong)


def test_new_data_needs_the_columns_of_the_model(sample):
    bare = [replace(s, words=[w._replace(lemma="_") for w in s.words]) for s in sample.train]
    components = {"decoder": Mst(), "scorer": Linear(), "learner": Mira()}
    with pytest.raises(ArclabError, match="has no LEMMA"):
        train(bare, sample.dev, **components, start_from=arclab.load(STORED / "joint"))
