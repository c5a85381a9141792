"""A model is a list of stages, each a scorer joined to a search."""

# A saved model finds its stages by name, among those that have been imported.
from arclab.stages import biaffine, feedforward, joint, pruning, tagging  # noqa: F401
