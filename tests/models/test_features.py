from zlib import crc32

import numpy as np

from arclab.data.corpus import Corpus
from arclab.data.text import of_words
from arclab.models.features import around, conjoined, hashed
from arclab.models.logistic import Logistic
from arclab.models.segmenter import features as segmenting
from arclab.models.tagger import lemmatiser, lexicon


def test_no_feature_looks_into_another_sentence():
    column = around({"x": np.arange(1, 5)}, np.array([False, True, False, True]))
    assert [column(name).tolist() for name in ("x-1", "x0", "x+1", "x+3")] == [
        [0, 1, 0, 3],
        [1, 2, 3, 4],
        [2, 0, 4, 0],
        [0, 0, 0, 0],
    ]


def test_logistic_regression_finds_each_values_log_odds():
    features = conjoined("x", lambda _: hashed("a" * 400 + "b" * 400))
    answers = np.repeat([True, False, True, False], [300, 100, 40, 360])
    odds = Logistic.fit(features, answers, penalty=1e-3)(features)
    np.testing.assert_allclose(odds[[0, -1]], np.log([3, 1 / 9]), atol=0.05)


def test_the_features_that_saved_models_rely_on_do_not_change():
    """Their templates are not saved with them, so a change here needs a new model format."""
    words = lexicon.TagFeatures(lexicon.Lexicon())(Corpus.of([of_words(["L’été", "1984"])]))
    templates = segmenting.TOKEN_END + segmenting.SENTENCE_END + segmenting.MULTIWORD
    templates = " ".join((templates + lemmatiser._TEMPLATES).split())
    assert (crc32(words.tag_features.tobytes()), crc32(templates.encode())) == (
        2082948425,
        3131023775,
    )
