import numpy as np
import pytest

from arclab.data.batches import ROOT, by_word, layouts, shapes_of

LENGTHS = np.array([1, 54, 55, 166, 167, 2000, *np.random.default_rng(1).integers(1, 40, 300)])
WORDS = 2 + np.arange(LENGTHS.sum())


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("shuffle", [None, np.random.default_rng(0)])
def test_each_sentence_lies_once_in_a_row_after_its_root(shuffle, packed):
    sentences, short_rows = [], 0
    for layout in layouts(LENGTHS, shapes_of(448), shuffle, packed):
        assert layout.position.shape in [(8, 56), (3, 168), (1, 504), (1, 2002)]
        short_rows += layout.length[:, 0].astype(bool).sum() * (len(layout.word) == 8)
        words = layout.gather(WORDS, root=ROOT)
        assert not words[layout.length == 0].any()
        for r, root in np.argwhere((layout.position == 0) & (layout.length > 0)):
            place = np.s_[r, root : root + layout.length[r, root] + 1]
            assert packed or root == 0
            assert layout.position[place].tolist() == list(range(layout.length[r, root] + 1))
            assert words[place].tolist() == [ROOT, *(layout.word[place][1:] + 2)]
            sentences.append(words[place][1:].tolist())
    assert sorted(sentences) == [s.tolist() for s in np.split(WORDS, np.cumsum(LENGTHS)[:-1])]
    assert not packed or (LENGTHS[LENGTHS < 55] + 1).sum() > 0.93 * 56 * short_rows


@pytest.mark.parametrize("packed", [False, True])
def test_results_come_back_in_the_order_of_the_words(packed):
    found = by_word(lambda rows: {"x": rows.gather(WORDS)}, layouts(LENGTHS, packed=packed))
    assert (found["x"] == WORDS).all()
