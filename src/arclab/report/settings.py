"""What sets the rows of a report apart, and short names for them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count

import yaml

from arclab.tracking.identity import Setting
from arclab.tracking.records import OUTSIDE, Record

Levels = dict[str, str]  # a row's value for each key that tells rows apart, where it has one
MOST_KEYS_IN_A_NAME = 3  # with more, a name says only what its row changes


def differing_keys(settings: Sequence[Setting]) -> list[str]:
    """The keys on which the settings disagree, choices such as `decoder` first."""
    disputed = frozenset.union(*settings) - frozenset.intersection(*settings)
    return sorted({key for key, _ in disputed}, key=lambda key: (key.count("."), key))


def levels_of(rows: Mapping[Setting, Sequence[Record]]) -> tuple[list[str], list[Levels]]:
    """As few keys as tell these settings apart, and each setting's values for them.

    Keys that the user typed always show; others only if they do not follow from those.
    """
    own = {setting: runs for setting, runs in rows.items() if not runs[0].outside}
    values = {setting: _groups_chosen(rows[setting]) | dict(setting) for setting in rows}
    typed = list(dict.fromkeys(key for runs in own.values() for run in runs for key in _typed(run)))

    def kinds(keys: list[str]) -> int:
        return len({tuple(values[setting].get(key) for key in keys) for setting in own})

    keys = [key for key in typed if kinds([key]) > 1]
    for key in differing_keys(list(own)) if own else []:
        if kinds([*keys, key]) > kinds(keys):
            keys.append(key)
    if own and not keys:
        first = values[next(iter(own))]
        keys = [key for key in dict.fromkeys(["decoder", "learner", *typed]) if key in first]
    keys = [OUTSIDE] * (len(own) < len(rows)) + keys
    return keys, [{key: each[key] for key in keys if key in each} for each in values.values()]


def names_of(keys: Sequence[str], levels: Sequence[Levels]) -> list[str]:
    """A distinct name for each row. The first row is the baseline."""

    def name(row: Levels) -> str:
        if OUTSIDE in row:
            return row[OUTSIDE]
        if len(keys) <= MOST_KEYS_IN_A_NAME or OUTSIDE in keys or len(levels) == 1:
            return " ".join(f"{key}={value}" for key, value in row.items()) or "default"
        changed = [key for key in keys if row.get(key) != levels[0].get(key)]
        return " ".join(f"{key}={row.get(key, '(unset)')}" for key in changed) or "baseline"

    names = list(map(name, levels))
    return [f"{n} ({i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]


def rounded(levels: Sequence[Levels]) -> list[Levels]:
    """Decimals cut to three significant digits, or as many as keep different values apart."""

    def cut(value: str, digits: int) -> str:
        number = _parsed(value)
        is_decimal = isinstance(number, float) and not number.is_integer()
        return f"{float(f'{number:.{digits}g}'):.15g}" if is_decimal else value

    distinct = len({frozenset(row.items()) for row in levels})
    for digits in count(3):
        short = [{key: cut(value, digits) for key, value in row.items()} for row in levels]
        if digits == 15 or len({frozenset(row.items()) for row in short}) == distinct:
            break
    return short


def in_order(values: Iterable[str]) -> list[str]:
    """The distinct values: by size if all are numbers, and otherwise as they came."""
    distinct = list(dict.fromkeys(values))
    with suppress(ValueError):
        return sorted(distinct, key=float)
    return distinct


def matches(record: Record, conditions: Sequence[str]) -> bool:
    """Whether a run meets every condition: a `key=value`, its id, or an outside system's name."""
    values = _typed(record) | record.params

    def meets(condition: str) -> bool:
        key, equals, value = condition.partition("=")
        if not equals:
            return condition in (record.id, record.outside)
        return key in values and _parsed(values[key]) == _parsed(value)

    return all(map(meets, conditions))


def _parsed(value: str) -> object:
    """So that the spelling does not matter: `1e-1` is `0.1`, and `False` is `false`."""
    with suppress(ValueError):
        return float(value)
    with suppress(yaml.YAMLError):
        return yaml.safe_load(value)
    return value


def _typed(record: Record) -> dict[str, str]:
    """A run's overrides. A config group in a subfolder goes by its last name."""
    pairs = (override.lstrip("+~").partition("=") for override in record.overrides)
    return {key.rpartition("/")[2]: value for key, _, value in pairs}


def _groups_chosen(runs: Sequence[Record]) -> dict[str, str]:
    """The files of settings, such as `+experiment/learner/averaging=late`, that all runs chose."""
    chosen = [
        {
            (key.rpartition("/")[2], value)
            for key, _, value in (override.partition("=") for override in run.overrides)
            if "/" in key
        }
        for run in runs
    ]
    return dict(set.intersection(*chosen))
