"""Each kind of model, with all that is its own: its stage, its recipe and its warm start.

Importing this package makes them all known by name, so that a saved model can find its stages.
"""

from arclab.models import graph, labeller, lowering, segmenter, tagger, transition, treebank

__all__ = ["graph", "labeller", "lowering", "segmenter", "tagger", "transition", "treebank"]
