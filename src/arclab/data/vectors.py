"""Pretrained word vectors, in the text format of word2vec or GloVe."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from jaxtyping import Float

from arclab.data.files import lines_of
from arclab.data.sentence import Sentence, Word
from arclab.errors import ArclabError

MAX_VECTORS = 100_000  # files list the most frequent words first


def read_vectors(
    path: str, wanted: Collection[str]
) -> tuple[Sentence, Float[np.ndarray, "words width"]]:
    """The first words of the file and any later ones that are wanted, and their vectors."""
    words, vectors, width = list[Word](), [], 0
    for number, line in lines_of(Path(path).expanduser()):
        fields = line.replace("\t", " ").rstrip(" ").split(" ")
        if fields == [""]:
            continue
        if not width and len(fields) == 2 and all(map(str.isdecimal, fields)):
            width = int(fields[1])  # word2vec's header: the number of words, and the width
            continue
        width = width or len(fields) - 1
        form = " ".join(fields[:-width])  # a few words hold spaces
        if len(words) < MAX_VECTORS or form in wanted:
            try:
                vector = np.array(fields[-width:], np.float32)
            except ValueError:
                vector = np.array([np.nan], np.float32)
            if not 0 < width < len(fields) or not np.isfinite(vector).all():
                raise ArclabError(
                    f"{path}, line {number}: not a word and {width or 'some'} numbers"
                )
            words.append(Word(str(len(words) + 1), form))
            vectors.append(vector)
    if {word.form.lower() for word in words}.isdisjoint(map(str.lower, wanted)):
        raise ArclabError(f"{path}: it has no vector of {width} numbers for any training word")
    return Sentence(words, []), np.array(vectors)
