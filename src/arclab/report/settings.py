"""What sets runs apart, and a short name for it."""

from collections.abc import Sequence
from contextlib import suppress

import yaml

from arclab.tracking.identity import BOOKKEEPING, LOCATIONS
from arclab.tracking.records import Record

Setting = frozenset[tuple[str, str]]

_NOT_SETTINGS = {"seed", "data", "data.treebank", "data.release", *LOCATIONS}
_MOST_KEYS_IN_A_NAME = 3


def setting_of(record: Record) -> Setting:
    """The parameters that shape a parser. Runs that share them differ by seed or treebank only."""
    return frozenset(
        (key, value)
        for key, value in record.params.items()
        if key not in _NOT_SETTINGS and not key.startswith(BOOKKEEPING)
    )


def differing_keys(settings: Sequence[Setting]) -> list[str]:
    """The keys on which the settings disagree, choices such as `decoder` first."""
    disputed = frozenset.union(*settings) - frozenset.intersection(*settings)
    return sorted({key for key, _ in disputed}, key=lambda key: (key.count("."), key))


def name_settings(settings: Sequence[Setting], records: Sequence[Record]) -> list[str]:
    """Distinct names from as few keys as will do. The first setting is the baseline."""
    values = [dict(setting) for setting in settings]
    typed = list(dict.fromkeys(key for record in records for key in _overridden_keys(record)))

    def kinds(keys: list[str]) -> int:
        return len({tuple(each.get(key) for key in keys) for each in values})

    # Keys that the user typed always show; others only if they do not follow from those.
    differing = differing_keys(settings)
    keys = [key for key in typed if key in differing]
    for key in differing:
        if kinds([*keys, key]) > kinds(keys):
            keys.append(key)
    if not keys:
        keys = [key for key in dict.fromkeys(["decoder", "learner", *typed]) if key in values[0]]
    elif len(keys) > _MOST_KEYS_IN_A_NAME:  # too long, so say only what each one changes
        changes = [[key for key in keys if each.get(key) != values[0].get(key)] for each in values]
        return [
            " ".join(f"{key}={each.get(key, '(unset)')}" for key in changed) or "baseline"
            for each, changed in zip(values, changes, strict=True)
        ]
    names = (" ".join(f"{key}={each[key]}" for key in keys if key in each) for each in values)
    return [name or "default" for name in names]


def matches(record: Record, conditions: Sequence[str]) -> bool:
    """Whether a run meets every condition, each a `key=value` or the run's id."""
    return all(_meets(record, condition) for condition in conditions)


def _meets(record: Record, condition: str) -> bool:
    key, equals, value = condition.partition("=")
    if not equals:
        return record.id == condition
    return key in record.params and _parsed(record.params[key]) == _parsed(value)


def _parsed(value: str) -> object:
    """So that the spelling does not matter: `1e-1` is `0.1`, and `False` is `false`."""
    with suppress(ValueError):
        return float(value)
    with suppress(yaml.YAMLError):
        return yaml.safe_load(value)
    return value


def _overridden_keys(record: Record) -> list[str]:
    return [override.partition("=")[0].lstrip("+~") for override in record.overrides]
