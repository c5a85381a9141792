"""Scorers turn a sentence into the scores of its parts, or of a configuration's transitions."""

from arclab.scorers.base import Scorer
from arclab.scorers.feedforward import FeedForward
from arclab.scorers.linear import Linear

__all__ = ["FeedForward", "Linear", "Scorer"]
