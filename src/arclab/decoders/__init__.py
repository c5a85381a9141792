"""Graph decoders: pure JAX, with no knowledge of words, weights, files or configs."""

from arclab.decoders.base import Decoder, ExactDecoder, Scores
from arclab.decoders.cube import Cube
from arclab.decoders.eisner import Eisner1
from arclab.decoders.functions import (
    best,
    cky,
    eisner1,
    eisner2,
    eisner2g,
    eisner3,
    k_best,
    marginals,
    mst,
)
from arclab.decoders.grandparents import Eisner2g, Eisner2sg, Eisner3
from arclab.decoders.lexicalised import Cky
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst

__all__ = [
    "Cky",
    "Cube",
    "Decoder",
    "Eisner1",
    "Eisner2",
    "Eisner2g",
    "Eisner2sg",
    "Eisner3",
    "ExactDecoder",
    "Mst",
    "Scores",
    "best",
    "cky",
    "eisner1",
    "eisner2",
    "eisner2g",
    "eisner3",
    "k_best",
    "marginals",
    "mst",
]
