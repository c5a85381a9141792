"""The official scores. Significance and error analysis are submodules, imported when needed."""

from arclab.evaluation.conventions import base_relation, is_punctuation, punctuation_mask
from arclab.evaluation.scores import SCORE_NAMES, Gold, Scores, official_scores, score

__all__ = [
    "SCORE_NAMES",
    "Gold",
    "Scores",
    "base_relation",
    "is_punctuation",
    "official_scores",
    "punctuation_mask",
    "score",
]
