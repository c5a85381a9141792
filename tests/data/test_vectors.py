import gzip
from pathlib import Path

import numpy as np
import pytest

from arclab.data import vectors
from arclab.errors import ArclabError

CAT, MOUSE = np.float32([0.1, 0.2, 0.3]), np.float32([0.3, 0.2, 0])
TEXT = b"cat 0.1 0.2 0.3\nmouse 0.3 2e-1 0\n"
BINARY = b"2 3\ncat " + CAT.tobytes() + b"\nmouse " + MOUSE.tobytes() + b"\n"


def read(content, wanted=("cat",)):
    Path("vectors").write_bytes(content)
    words, table = vectors.read_vectors("vectors", wanted)
    return dict(zip(words.forms, table.tolist(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        b"\xef\xbb\xbf2 3\r\n" + TEXT.replace(b"\n", b" \r\n"),
        b"3 3\nd\xc3 1 1 1\n" + TEXT,
        b"pomme de terre 1 1 1\n" + TEXT + b". . . 1 1 1\n12 000 1 1 1\n  1 1 1\n",
        BINARY,
        BINARY.replace(b"\nmouse", b"mouse")[:-1],
        gzip.compress(BINARY),
    ],
    ids=["glove", "windows", "cut character", "spaces", "word2vec", "gensim", "compressed"],
)
def test_vectors_are_read_as_tools_write_them(content):
    found = read(content)
    assert (found["cat"], found["mouse"]) == (CAT.tolist(), MOUSE.tolist())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT + b"dog 1 2 3 4\n", "line 3: not a word and 3 numbers"),
        (TEXT + b"dog 1 2\n", "line 3: not a word and 3 numbers"),
        (b"2 2\n" + TEXT, "line 2: not a word and 2 numbers"),
        (b"2 4\n" + TEXT, "line 2: not a word and 4 numbers"),
        (BINARY[:-3], "vector 2: not a word and 3 numbers"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
    ],
    ids=range(6),
)
def test_a_row_of_the_wrong_width_is_refused(content, message):
    with pytest.raises(ArclabError, match=message):
        read(content)


def test_rare_words_are_matched_as_they_are_looked_up(monkeypatch):
    monkeypatch.setattr(vectors, "MAX_VECTORS", 1)
    assert list(read(TEXT + b"Paris 1 1 1\n1984 1 1 1\n", ["PARIS", "2001"])) == [
        "cat",
        "Paris",
        "1984",
    ]
