from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from arclab.stages.biaffine import as_vectors

import arclab
from arclab.data.batches import Corpus
from arclab.decoders import Eisner1, Eisner2, Eisner3, Mst
from arclab.errors import ArclabError
from arclab.learners import Mira, Neural, NeuralPerceptron, Perceptron
from arclab.scorers import FeedForward, Linear
from arclab.training import PredictedTags, train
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
    pairs = zip(model.parse(sample.test), same.parse(sample.test), strict=True)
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
        return train(sentences, sample.dev, **components, learner=learner, tags=tags, **options)[0]

    model, new = fit(sample.train[:90], Mira(epochs=3)), renamed(sample.train[90:])
    text = [sentence.forms for sentence in sample.test]
    same = fit(new, STILL_MIRA, start_from=model)
    assert [[w.upos for w in s.words] for s in same.parse(text)] == [
        [w.upos for w in s.words] for s in model.parse(text)
    ]
    further = fit(new, Mira(epochs=1), start_from=model)
    assert further.tagger.stage.tags == (*model.tagger.stage.tags, "AA")
    assert share_right(renamed(sample.test), further.parse(text), "upos", "AA") > 0.5


@slow
def test_a_network_gains_words_and_a_perceptron_but_no_other_shape(sample):
    def fit(sentences, learner, scorer=FeedForward(), **options):  # noqa: B008
        components = {"decoder": ArcStandard(), "scorer": scorer, "learner": learner}
        return train(sentences, sample.dev, **components, **options)[0]

    model = fit(sample.train[:90], Neural())
    learner = NeuralPerceptron(epochs=1, perceptron=Perceptron(epochs=1))
    further = fit(renamed(sample.train[90:]), learner, start_from=model)
    old, new = model.parser.stage.lexicon, further.parser.stage.frozen.stage.lexicon
    assert len(new.words.codes[0]) > len(old.words.codes[0])
    other = FeedForward(hidden=(200,), activation="cube", dropout=0.5)
    with pytest.raises(ArclabError, match=r"add scorer.hidden=\[[\d,]+\] scorer.activation=relu$"):
        fit(sample.train, Neural(), other, start_from=model)
    with pytest.raises(ArclabError, match="it has no transition stage"):
        fit(sample.train, Mira(), Linear(), start_from=model)


@slow
def test_a_biaffine_network_keeps_its_vectors_as_it_gains_words_and_labels(sample):
    model = arclab.load(STORED / "biaffine")
    scorer = replace(model.encoder.stage.settings, dropout=0.1)
    new = renamed([*sample.dev, *sample.test])
    components = {"decoder": Eisner2(), "scorer": scorer, "learner": STILL_NETWORK}
    same, _ = train(new, sample.dev, **components, start_from=model)
    assert same.labels.names[: len(model.labels.names)] == model.labels.names
    assert "aa" in same.labels.names
    assert same.encoder.stage.lexicon != model.encoder.stage.lexicon
    corpus = Corpus.of(sample.test, model.attributes)
    before, after = (as_vectors(parser.encoder, corpus).words for parser in (model, same))
    np.testing.assert_allclose(after, before, atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"decoder": Eisner3()}, "add decoder=mst"),
        ({"tags": PredictedTags()}, "add tags=gold"),
        ({"scorer": Linear(bits=14)}, "it has no graph stage"),
        ({"scorer": Linear(joint_labels=True)}, "scorer.bits must give its joint stage 14"),
        ({"scorer": Linear(joint_labels=True, bits=14, without=("between",))}, "other templates"),
        ({"scorer": Linear(joint_labels=True, columns=("form", "upos"))}, "columns needs feats"),
    ],
)
def test_a_model_with_other_settings_is_refused(sample, changes, message):
    components = {"decoder": Mst(), "scorer": Linear(), "learner": Mira()} | changes
    with pytest.raises(ArclabError, match=message):
        train(sample.train, sample.dev, **components, start_from=arclab.load(STORED / "joint"))


def test_new_data_needs_the_columns_of_the_model(sample):
    bare = [replace(s, words=[w._replace(lemma="_") for w in s.words]) for s in sample.train]
    components = {"decoder": Mst(), "scorer": Linear(), "learner": Mira()}
    with pytest.raises(ArclabError, match="has no LEMMA"):
        train(bare, sample.dev, **components, start_from=arclab.load(STORED / "joint"))
