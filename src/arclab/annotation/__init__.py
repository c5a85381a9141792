"""For treebank builders: which sentences to correct next, and which annotations to doubt."""

from arclab.annotation.selection import least_sure
from arclab.annotation.suspects import Suspect, review

__all__ = ["Suspect", "least_sure", "review"]
