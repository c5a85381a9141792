"""Taggers, for a parser that is to need only words."""

from arclab.models.tagger.tags import AllTags, PredictedTags, Tags
from arclab.models.tagger.viterbi import Tagger

__all__ = ["AllTags", "PredictedTags", "Tagger", "Tags"]
