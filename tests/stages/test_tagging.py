from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest

import arclab
from arclab.cli import main
from arclab.data import read
from arclab.data.batches import Corpus
from arclab.data.text import of_words
from arclab.errors import ArclabError
from arclab.learners.trainer import Trainer
from arclab.models.tagger.viterbi import TagStage
from arclab.scorers.linear import templates
from arclab.scorers.linear.features import Features, SentenceFeatures
from arclab.training import PredictedTags

MODEL = Path(__file__).parents[1] / "released/weiss"
WORDS = ["They", "solved", "it", "."]


def test_viterbi_and_its_features_against_enumeration():
    stage = TagStage(Features(tuple(sorted(templates.tagger())), 12), ("A", "B", "C"))
    batch, _ = next(Corpus.of([of_words(WORDS)], stage.attributes).batches())
    example = jax.tree.map(lambda field: field[0], batch.examples)  # every gold tag is A
    indices = jax.jit(lambda m: SentenceFeatures(stage.features, example).indices("tag", m))
    search = jax.jit(lambda w: (stage.predict(w, example), stage.rivals(w, example, 1, 0)))
    for seed in range(5):
        weights = np.float32(np.random.default_rng(seed).normal(size=stage.size))
        pairs = 4 * weights[-16:].reshape(4, 4)
        weights[-16:] = pairs.ravel()
        own = [[weights[indices(m) + tag].sum() for tag in range(3)] for m in range(1, 5)]
        totals = {
            tags: np.array(own)[range(4), tags].sum() + pairs[[3, *tags], [*tags, 3]].sum()
            for tags in product(range(3), repeat=4)
        }
        best, (found, (differences, [loss])) = max(totals, key=totals.get), search(weights)
        assert (tuple(found[1:5].tolist()), loss) == (best, np.count_nonzero(best))
        margin = totals[0, 0, 0, 0] - totals[best]
        assert differences.dot(0, weights) == pytest.approx(margin, abs=1e-3)


def test_training_sentences_are_tagged_by_taggers_that_have_not_seen_them(sample):
    untagged = [s.with_tags("_" * len(s)) if i % 10 == 0 else s for i, s in enumerate(sample.train)]
    trainer = Trainer.of(untagged, sample.dev, "hamming", True, 1, lambda *_: None, None)
    tagger = PredictedTags(folds=2).fit(trainer, len(sample.train))
    corpus = Corpus.of(sample.train, tagger.stage.attributes)
    gold, jackknifed = (
        [w.upos for s in split for w in s.words] for split in (sample.train, trainer.train)
    )
    assert np.mean(np.array(tagger.stage.tags)[tagger.predict(corpus)] == gold) > 0.95
    assert "_" not in tagger.stage.tags
    assert 0.7 < np.mean(np.array(jackknifed) == gold) < 0.93
    assert {(w.lemma, w.xpos, w.feats) for s in trainer.train for w in s.words} == {("_",) * 3}


def test_a_model_with_a_tagger_needs_only_words(sample):
    parser = arclab.load(MODEL)
    [sentence] = parser.parse([WORDS])
    assert [word.upos for word in sentence.words] == ["PRON", "VERB", "PRON", "PUNCT"]
    assert sentence.heads == [2, 0, 2, 2]

    Path("text").write_text("\ufeff# 1 fan\r\n\r\n They  solved it .\r\n")
    assert main(["parse", str(MODEL), "text", "-o", "out"]) == 0
    first, second = read("out")
    assert (first.forms, second.words, second.comment("sent_id")) == (
        ["#", "1", "fan"],
        sentence.words,
        "3",
    )

    # The input's own tags are kept, and make no difference.
    bare, full = parser.parse([s.forms for s in sample.test]), parser.parse(sample.test)
    assert [(s.heads, s.labels) for s in bare] == [(s.heads, s.labels) for s in full]
    assert [w[:6] for s in full for w in s.words] == [w[:6] for s in sample.test for w in s.words]


@pytest.mark.parametrize("words", [[], ["a", ""], ["a\tb"], ["a", 1], ["a"] * 2001], ids=len)
def test_lists_that_are_not_words_are_refused(words):
    with pytest.raises(ArclabError, match="<words>, line 2"):
        arclab.load(MODEL).parse([WORDS, words])
