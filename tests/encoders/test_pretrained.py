"""The pretrained encoder in whole parsers, on a tiny checkpoint."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest

import arclab
from arclab.cli import main
from arclab.data.batches import layouts, shapes_of
from arclab.data.corpus import Corpus
from arclab.data.trees import check_tree
from arclab.decoders import Eisner2, Mst
from arclab.encoders import Pretrained
from arclab.errors import ArclabError
from arclab.evaluation import official_scores
from arclab.learners import Crf, Mira, Neural, NeuralPerceptron
from arclab.scorers import Biaffine, FeedForward, Linear
from arclab.training import PredictedTags, check_components, train
from arclab.transitions import ArcStandard

SCORER = Biaffine(arc_rank=32, label_rank=16, part_rank=16)
SIZES = {"word_width": 16, "tag_width": 16, "layers": 1, "units": 32}
slow = pytest.mark.slow


def fit(sample, folder, decoder=Mst(), scorer=SCORER, learner=None, tune=False, **options):  # noqa: B008
    encoder = Pretrained(name=str(folder), tune=tune, precision="float32", **SIZES)
    parts = {"decoder": decoder, "scorer": scorer, "encoder": encoder, "tags": PredictedTags()}
    learner = learner or Neural(epochs=40, rate=0.02)
    return train(
        options.pop("train", sample.train), sample.dev, learner=learner, **parts, **options
    )[0]


@pytest.fixture(scope="module")
def frozen(sample, tiny_checkpoint, tmp_path_factory):
    """A model's folder, and its own copy of the checkpoint."""
    folder = tmp_path_factory.mktemp("frozen")
    shutil.copytree(tiny_checkpoint, folder / "checkpoint")
    fit(sample, folder / "checkpoint").save(folder / "model")
    return folder


def scores(parser, sample):
    parsed = parser.parse([sentence.forms for sentence in sample.test])
    for tree in parsed:
        check_tree(tree)
    return official_scores(sample.test, parsed)


@slow
def test_one_pass_serves_the_tagger_and_the_parser(frozen, sample):
    parser = arclab.load(frozen / "model")
    assert [stage.name for stage in parser.stages[:2]] == ["encoding", "neural_tagger"]
    found = scores(parser, sample)
    assert (found["uas"] > 55, found["upos"] > 70) == (True, True)
    alone = [parser.parse([sentence])[0] for sentence in sample.test]
    assert alone == parser.parse(sample.test)
    assert "LabelProb" in parser.parse(sample.dev, confidence=True)[0].words[0].misc


@slow
def test_a_model_names_its_encoder_and_an_export_needs_none(frozen, sample, make_checkpoint):
    encoder = json.loads((frozen / "model/model.json").read_text())["stages"][0]["encoder"]
    assert (encoder["name"], len(encoder["checksum"])) == (str(frozen / "checkpoint"), 64)
    expected = arclab.load(frozen / "model").parse(sample.dev)
    assert main(["export", str(frozen / "model"), "whole"]) == 0
    assert main(["export", str(frozen / "model"), "whole"]) == 1
    (frozen / "checkpoint").rename(frozen / "away")
    try:
        assert arclab.load("whole").parse(sample.dev) == expected
        shutil.copytree(make_checkpoint(seed=7), frozen / "checkpoint")
        with pytest.raises(ArclabError, match="not the encoder that the model was trained with"):
            arclab.load(frozen / "model")
    finally:
        shutil.rmtree(frozen / "checkpoint", ignore_errors=True)
        (frozen / "away").rename(frozen / "checkpoint")


@slow
def test_it_goes_on_from_a_model_and_learns_partial_trees(frozen, sample, make_checkpoint):
    model = arclab.load(frozen / "model")
    partial = [s.with_tree(["_", *s.heads[1:]], s.labels) for s in sample.train]
    options = {"train": partial, "start_from": model, "learner": Neural(epochs=1, rate=0.002)}
    assert scores(fit(sample, frozen / "checkpoint", **options), sample)["uas"] > 55
    with pytest.raises(ArclabError, match="start_from has another encoder"):
        fit(sample, make_checkpoint(seed=7), **options)


@slow
@pytest.mark.parametrize(
    "components",
    [
        {"decoder": Eisner2(), "learner": Crf(epochs=30, rate=0.02), "tune": True},
        {"decoder": ArcStandard(), "scorer": FeedForward(), "learner": NeuralPerceptron(epochs=30)},
    ],
    ids=["tuned-crf", "weiss"],
)
def test_it_combines_and_survives_saving(sample, tiny_checkpoint, components):
    parser = fit(sample, tiny_checkpoint, **components)
    assert scores(parser, sample)["uas"] > 50
    parser.save("model")
    assert arclab.load("model").parse(sample.test) == parser.parse(sample.test)
    encoding = parser.stages[0]
    if encoding.encoder.tune:
        first = encoding.encoder.initial(jax.random.key(0)).tuned
        pairs = zip(jax.tree.leaves(first), jax.tree.leaves(encoding.weights.tuned), strict=True)
        assert 1e-4 < max(np.abs(before - after).max() for before, after in pairs) < 0.05


@slow
def test_training_and_parsing_see_the_same_vectors_of_a_tuned_encoder(sample, tiny_checkpoint):
    encoder = Pretrained(name=str(tiny_checkpoint), tune=True, precision="float32", **SIZES)
    encoder = replace(encoder, tuned_layers=1).fitted(sample.train, ["form"], None)
    weights, corpus = encoder.initial(jax.random.key(0)), Corpus.of(sample.dev)
    layout = next(layouts(corpus.lengths, shapes_of(112), packed=True))
    encode = jax.jit(lambda inputs: encoder(weights, inputs, layout.position, None))
    in_training = encode(encoder.inputs(corpus)(layout))
    in_parsing = encode(encoder.parsing_inputs(corpus, weights)(layout))
    assert np.abs(in_parsing).max() > 0.05
    np.testing.assert_allclose(in_training, in_parsing, atol=2e-3)


def test_a_linear_scorer_takes_no_encoder_and_a_missing_one_is_found_at_once():
    with pytest.raises(ArclabError, match="a linear scorer reads no encoder"):
        check_components(Mst(), Linear(), Mira(), encoder=Pretrained())
    Path("empty").mkdir()
    with pytest.raises(ArclabError, match="empty"):
        Pretrained(name="empty").content_hash()
