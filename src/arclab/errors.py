class ArclabError(ValueError):
    """A fault in the user's input or settings. Commands print it without a traceback."""
