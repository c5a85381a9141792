"""Scorers turn a sentence into the scores of its parts."""

from arclab.scorers.linear import Linear

__all__ = ["Linear"]
