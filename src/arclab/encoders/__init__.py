"""Encoders turn a sentence's words into one vector each, for parsers and taggers to work from."""

from arclab.encoders.base import Encoder
from arclab.encoders.bilstm import BiLstm
from arclab.encoders.embeddings import Embeddings
from arclab.encoders.pretrained import Pretrained

__all__ = ["BiLstm", "Embeddings", "Encoder", "Pretrained"]
