"""Transition stages, trained on the sample."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

import arclab
from arclab.data.batches import layouts
from arclab.data.corpus import Corpus
from arclab.data.text import of_words
from arclab.data.vectors import read_vectors
from arclab.encoders.embeddings import Embeddings
from arclab.errors import ArclabError
from arclab.models.transition.derivations import derived
from arclab.pipeline.stage import predict
from arclab.scorers import FeedForward
from arclab.scorers.feedforward import view
from arclab.transitions.configuration import FOCUS, LEFT, SHIFT, Configuration
from arclab.transitions.violations import prefixes

STORED = Path(__file__).parents[2] / "released"


def examples(parser, sentences):
    stage = parser.search
    gold, _ = derived(
        stage.decoder, stage.labels, predict(parser.stages[:-1], Corpus.of(sentences))
    )
    gold = replace(gold, cost=np.ones(len(gold.heads), np.float32))
    words = stage.words(gold, "heads", "labels", "cost", "derivation")
    batch = next(layouts(gold.lengths)).batch(words)
    return [jax.tree.map(lambda field, i=i: field[i], batch.examples) for i in range(batch.used)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["zhang_nivre", "weiss"])
def test_margins_are_differences_of_prefix_scores(sample, name):
    parser = arclab.load(STORED / name)
    stage, weights = parser.search, parser.search.weights

    @jax.jit
    def margins(example):
        search = stage.search(example)
        found = prefixes(search, example, 2, 0)

        def score(path):
            def step(c, transition):
                scores, _ = search.score(c, stage.decoder.legal(c)[search.moves])
                move, label = jax.numpy.array(stage.transitions)[:, transition]
                return c.after(move, label), scores[transition] * ~c.is_final

            start = Configuration.start(example.length, len(example.heads))
            each = jax.lax.scan(step, start, path[:, 2].clip(0))[1]
            return each.sum(where=np.arange(len(path)) < found.length)

        differences, losses = stage.rivals(example, 2, 0)
        dots = jax.lax.map(partial(differences.dot, table=weights), jax.numpy.arange(2))
        return dots, score(found.target) - jax.lax.map(score, found.rivals), losses

    results = [margins(example) for example in examples(parser, sample.test[:12])]
    from_features, from_scores, losses = map(np.array, zip(*results, strict=True))
    np.testing.assert_allclose(from_features, from_scores, atol=2e-3)
    assert (losses > 0).any()
    assert (from_features[losses == 0] == 0).all()


def test_precomputed_products_give_the_first_layer():
    network = arclab.load(STORED / "weiss").search.scorer.network.weights

    @jax.jit
    def both_ways(words):
        c = Configuration.start(jax.numpy.int32(5), len(words))
        for move in (SHIFT, SHIFT, LEFT, SHIFT):
            c = c.after(move, 3)
        seen = view(c)
        direct = network.first_layer(words[seen[: len(FOCUS)]], seen[len(FOCUS) :])
        return direct, network.products(words).first_layer(seen)

    words = np.random.default_rng(0).normal(size=(8, network.special.shape[1]))
    np.testing.assert_allclose(*both_ways(words), atol=1e-4)


@pytest.mark.parametrize("header", ["", "4 2\n"], ids=["glove", "word2vec"])
def test_pretrained_vectors_reach_words_that_training_lacks(sample, header):
    Path("vectors").write_text(
        f"\ufeff{header}Zebra 3 -3 \r\nzebra 1 1\r\nNew York -3 3\r\nthe 0 0\r\n\r\n"
    )
    encoder = Embeddings(vectors="vectors").fitted(sample.train, FeedForward().columns, None)
    words = Corpus.of([of_words(["ZEBRA", "New York", "yak"])])
    vectors = encoder.inputs(words)(next(layouts(words.lengths))).pretrained[0, 1:4]
    assert np.sign(vectors).tolist() == [[1, -1], [-1, 1], [0, 0]]


@pytest.mark.parametrize("line", ["b 1", "b 1 x", "b 1 nan", "b"])
def test_a_bad_vector_is_named(line):
    Path("vectors").write_text(f"a 1 2\n{line}\n")
    with pytest.raises(ArclabError, match="vectors, line 2: not a word and 2 numbers"):
        read_vectors("vectors", ())


@pytest.mark.parametrize("text", ["", "2\na 1 2\n", "x 1\na 1 2\n"])
def test_vectors_that_reach_no_word_are_refused(text):
    Path("vectors").write_text(text)
    with pytest.raises(ArclabError, match=r"vectors(, line [12]|: it has no vector)"):
        read_vectors("vectors", ["a"])
