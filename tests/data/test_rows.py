import numpy as np
import pytest
from arclab.data.rows import packed

from arclab.data.batches import ROOT, Corpus


@pytest.mark.parametrize("shuffle", [None, np.random.default_rng(0)])
def test_each_sentence_lies_once_in_a_row_after_its_root(shuffle):
    lengths = np.array([1, 54, 55, 166, 167, 2000, *np.random.default_rng(1).integers(1, 40, 300)])
    count = lengths.sum()
    words, none = 2 + np.arange(count, dtype=np.uint32)[:, None], np.zeros((count, 0), int)
    corpus = Corpus(("form",), lengths, words, *[np.ones(count)] * 3, none, none, none)
    sentences, short_rows = [], 0
    for rows, numbers in packed(corpus, 448, shuffle):
        assert rows.position.shape in [(8, 56), (3, 168), (1, 504), (1, 2002)]
        assert (rows.cost == (numbers >= 0)).all()
        short_rows += rows.length[:, 0].astype(bool).sum() * (len(numbers) == 8)
        for r, root in np.argwhere((rows.position == 0) & (rows.length > 0)):
            place = np.s_[r, root : root + rows.length[r, root] + 1]
            assert rows.position[place].tolist() == list(range(rows.length[r, root] + 1))
            assert rows.words[place][:, 0].tolist() == [ROOT, *(numbers[place][1:] + 2)]
            sentences.append(numbers[place][1:].tolist())
    assert sorted(sentences) == corpus.split(np.arange(count))
    assert (lengths[lengths < 55] + 1).sum() > 0.93 * 56 * short_rows
