"""Errors that are the user's to fix."""

from collections.abc import Iterable


class ArclabError(ValueError):
    """A fault in the user's input or settings. Commands print it without a traceback."""


def require(condition: bool, setting: str, value: object, valid: str) -> None:
    if not condition:
        raise ArclabError(f"{setting} cannot be {value!r}: {valid}")


def unknown_setting(key: str, choices: Iterable[str]) -> ArclabError:
    valid = ", ".join(choice for choice in choices if choice not in ("_target_", "hydra"))
    advice = f"choose from {valid}" if valid else f"to add it, write +{key}=..."
    return ArclabError(f"there is no setting {key}; {advice}")
