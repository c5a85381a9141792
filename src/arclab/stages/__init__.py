"""A model is a list of stages, each a scorer joined to a search."""
