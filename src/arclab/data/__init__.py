"""CoNLL-U in and out, treebanks and batches."""

from arclab.data.files import read, read_text, write
from arclab.data.sentence import Sentence, Word

__all__ = ["Sentence", "Word", "read", "read_text", "write"]
