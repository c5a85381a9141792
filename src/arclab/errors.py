class ArclabError(ValueError):
    """A fault in the user's input or settings. Commands print it without a traceback."""


def require(condition: bool, setting: str, value: object, valid: str) -> None:
    if not condition:
        raise ArclabError(f"{setting} cannot be {value!r}: {valid}")
