"""A trained parser as a list of stages: running it, storing it and streaming through it."""
