"""Finding the tokens, words and sentences in raw text."""

from arclab.models.segmenter.segmenter import Segmenter
from arclab.models.segmenter.tokens import PredictedTokens, Tokens

__all__ = ["PredictedTokens", "Segmenter", "Tokens"]
