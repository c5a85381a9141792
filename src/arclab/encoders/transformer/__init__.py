"""Pretrained BERT, RoBERTa and XLM-R encoders in JAX: lists of words in, one vector a word out."""

from arclab.encoders.transformer.checkpoint import Checkpoint
from arclab.encoders.transformer.config import Config
from arclab.encoders.transformer.products import Precision
from arclab.encoders.transformer.tuned import PieceBatch, TunedLayers, piece_batch
from arclab.encoders.transformer.vectors import word_vectors

__all__ = [
    "Checkpoint",
    "Config",
    "PieceBatch",
    "Precision",
    "TunedLayers",
    "piece_batch",
    "word_vectors",
]
