"""The last stage of a pseudo-projective parser (Nivre and Nilsson 2005)."""

from dataclasses import replace
from typing import Any

import numpy as np

from arclab.data import lifting
from arclab.data.corpus import Corpus
from arclab.pipeline.stage import Stage


class Lowering(Stage):
    """Moves each arc whose label says that it was lifted back down, and removes the marks."""

    name = "lowering"
    writes = ("heads", "deprels")

    def __call__(self, corpus: Corpus) -> Corpus:
        trees = list(map(lifting.restore, corpus.trees()))
        heads = np.array([head for tree in trees for head in tree.heads], np.int32)
        labels = np.array([label for tree in trees for label in tree.labels], object)
        return replace(corpus, heads=heads, deprels=labels)

    @property
    def reads(self) -> set[str]:
        return {"heads", "deprels"}

    @property
    def settings(self) -> dict[str, Any]:
        return {"pseudo_projective": True}
