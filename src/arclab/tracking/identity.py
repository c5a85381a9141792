"""The parameters of a run that are not settings of its parser."""

# These say how a run is recorded, and change nothing in its model or its scores.
BOOKKEEPING = ("tracking.", "report.", "sweep.", "checkpoints")
# These only say where the data lies. Its hashes say what it is.
LOCATIONS = ("data.root", "data.url", "data.train", "data.dev", "data.test")
