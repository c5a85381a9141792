from dataclasses import replace
from itertools import product
from pathlib import Path

import jax
import numpy as np
import pytest

import arclab
from arclab.cli import main
from arclab.data import read
from arclab.data.batches import layouts
from arclab.data.corpus import Corpus
from arclab.data.text import of_words
from arclab.errors import ArclabError
from arclab.learners import Mira
from arclab.learners.trainer import Trainer
from arclab.models.tagger import AllTags, PredictedTags, Tagger, lexicon, morphology
from arclab.models.tagger.tagset import TagSet
from arclab.models.task import Task
from arclab.pipeline.stage import predict
from arclab.scorers.linear import templates
from arclab.scorers.linear.features import Features, SentenceFeatures

MODEL = Path(__file__).parents[2] / "released/weiss"
WORDS = ["They", "solved", "it", "."]
COLUMNS = ("lemma", "upos", "xpos", "feats")


def example_of(stage, corpus):
    """The one sentence, in which every gold tag is the first."""
    corpus = replace(corpus, tags=np.zeros(4, np.int32), cost=np.ones(4, np.float32))
    batch = next(iter(layouts(corpus.lengths))).batch(stage.words(corpus, "tags", "cost"))
    return jax.tree.map(lambda field: jax.numpy.asarray(field[0]), batch.examples)


def search_with(stage, example):
    def search(weights):
        tagger = replace(stage, weights=weights)
        return tagger.best(example), tagger.rivals(example, 1, 0)

    return jax.jit(search)


def test_viterbi_and_its_features_against_enumeration():
    stage = Tagger(Features(tuple(sorted(templates.tagger())), 12), ("A", "B", "C"))
    example = example_of(stage, Corpus.of([of_words(WORDS)]))
    indices = jax.jit(lambda m: SentenceFeatures(stage.features, example).indices("tag", m))
    search = search_with(stage, example)
    for seed in range(5):
        weights = np.float32(np.random.default_rng(seed).normal(size=len(stage.initial(None))))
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


def test_the_morphological_tagger_and_its_features_against_enumeration():
    tagset = TagSet().extended(["N\tn\tCase=A|Number=S", "N\tn\tCase=B", "V\t_\tNumber=S"])
    stage = morphology.MorphologicalTagger(tagset)
    corpus = lexicon.TagFeatures(lexicon.Lexicon())(Corpus.of([of_words(WORDS)]))
    search = search_with(stage, example_of(stage, corpus))
    sizes = [group.count(",") + 1 for group in (lexicon.WHOLE, lexicon.OWN, lexicon.CONTEXT)]
    whole, own, context = np.split(corpus.tag_features, np.cumsum(sizes)[:2], axis=1)
    pair_features = np.array([[stage._pair(s, t) for t in range(4)] for s in range(4)])
    for seed in range(4):
        weights = np.random.default_rng(seed).standard_normal(len(stage.initial(None)), np.float32)
        weights[pair_features] *= 20
        pairs = morphology.PAIR * weights[pair_features].sum(2)
        scores = np.zeros((4, 3))
        for tag, parts in enumerate(tagset.members):
            scores[:, tag] = morphology.WHOLE * weights[whole + tag + 1].sum(1)
            for part in parts[parts > 0]:
                scores[:, tag] += weights[own + part].sum(1)
                scores[:, tag] += morphology.CONTEXT * weights[context + part].sum(1)
        totals = {
            tags: scores[range(4), tags].sum() + pairs[[3, *tags], [*tags, 3]].sum()
            for tags in product(range(3), repeat=4)
        }
        best, (found, (differences, [loss])) = max(totals, key=totals.get), search(weights)
        assert tuple(found[1:5].tolist()) == best
        assert loss == (sum(best) + morphology.PRUNING * scores.argmax(1).sum()) / 2
        margin = totals[0, 0, 0, 0] - totals[best]
        margin += morphology.PRUNING * (scores[:, 0] - scores.max(1)).sum()
        assert differences.dot(0, weights) == pytest.approx(margin, abs=1e-2)


def test_the_lexicon_guesses_from_words_that_start_or_end_alike(sample):
    known = lexicon.Lexicon().with_words(w for s in sample.train for w in s.words)
    assert known.describe("The")[0] == "DET"
    classes, _, _, guess, *_ = known.describe("zorbing")
    assert (classes, guess.split()[1]) == ("?", "VBG")
    assert known.describe("theirs2")[-1].endswith("2")


@pytest.mark.parametrize(
    ("tags", "predicted"),
    [(PredictedTags(folds=2), ["upos"]), (AllTags(folds=2, learner=Mira(epochs=3)), COLUMNS)],
    ids=["predicted", "all"],
)
def test_training_sentences_are_tagged_by_taggers_that_have_not_seen_them(sample, tags, predicted):
    gold = Corpus.of(sample.train)
    given = [s if i % 10 else s.without_columns(*COLUMNS) for i, s in enumerate(sample.train)]
    task = Task(Corpus.of(given), Corpus.of(sample.dev), None, ())
    task, stages, *_ = tags.fit(Trainer(), task, shares_encoder=False)
    seen = predict(stages, Corpus.of([s.without_columns(*COLUMNS) for s in sample.train]))
    assert [(s.forms, s.heads) for s in task.train.sentences] == [(s.forms, s.heads) for s in given]
    assert "_" not in task.train.column("upos")
    for column in COLUMNS:
        if column in predicted:
            assert np.mean(seen.column(column) == gold.column(column)) > 0.95
            assert 0.65 < np.mean(task.train.column(column) == gold.column(column)) < 0.95
        else:
            assert {*task.train.column(column), *task.dev.column(column)} == {"_"}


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
