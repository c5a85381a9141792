"""Scorers turn a sentence into the scores of its parts, or of a configuration's transitions."""

from arclab.scorers.base import NeuralScorer, Scorer
from arclab.scorers.biaffine import Biaffine
from arclab.scorers.feedforward import FeedForward
from arclab.scorers.linear import Linear

__all__ = ["Biaffine", "FeedForward", "Linear", "NeuralScorer", "Scorer"]
