"""Graph decoders: pure JAX, with no knowledge of words, weights, files or configs."""

from arclab.decoders.base import Decoder, Scores
from arclab.decoders.eisner import Eisner1
from arclab.decoders.functions import eisner1, eisner2, mst
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst

__all__ = ["Decoder", "Eisner1", "Eisner2", "Mst", "Scores", "eisner1", "eisner2", "mst"]
