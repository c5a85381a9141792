"""Attachment scores. Significance and error analysis are submodules, imported when needed."""

from arclab.evaluation.scores import Scores, base_relation, is_punctuation, score

__all__ = ["Scores", "base_relation", "is_punctuation", "score"]
