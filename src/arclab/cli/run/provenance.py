"""What a run records about itself: its parameters, its name and the version of its code."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from omegaconf import OmegaConf

from arclab._support.source import PACKAGE, source_hash
from arclab.cli.run.composing import GROUPS, key_of
from arclab.tracking.identity import BOOKKEEPING, LOCATIONS


def parameters(config: Mapping[str, Any], choices: Mapping[str, str | None]) -> dict[str, str]:
    """The config under dotted keys, and the option chosen in each group."""
    values = {key: _as_typed(value) for key, value in flatten(config)}
    return values | {group: str(choices[group]) for group in GROUPS if choices.get(group)}


def typed(hydra: Any) -> list[str]:
    """The overrides in the `hydra` section of a config, with any `${...}` left as it was typed."""
    overrides: Any = OmegaConf.to_container(hydra.overrides.task, resolve=False)
    return overrides


def notable_overrides(overrides: Sequence[str], already_named: Sequence[str] = ()) -> list[str]:
    """The overrides that belong in the name of a run or a sweep.

    Args:
        overrides: As they were typed.
        already_named: Keys to leave out, besides those that change nothing in the results.
    """
    dull = (*LOCATIONS, "experiment", *already_named)
    return [o for o in overrides if key_of(o) not in dull and not key_of(o).startswith(BOOKKEEPING)]


@cache
def code_tags() -> dict[str, str]:
    """The MLflow tags that say which arclab and which JAX made a run."""
    tags = {"arclab.code_hash": source_hash(), "arclab.jax_version": version("jax")}
    checkout = PACKAGE.parents[1]
    if (checkout / ".git").exists():
        command = ["git", "-C", str(checkout), "rev-parse", "HEAD"]
        with suppress(OSError, subprocess.CalledProcessError):  # git may be missing, or refuse
            commit = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
            tags["mlflow.source.git.commit"] = commit.strip()
    return tags


def flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each setting of a config with its dotted key.

    >>> dict(flatten({"decoder": {"_target_": "arclab.decoders.Cube", "beam": 4}}))
    {'decoder.beam': 4}
    """
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif key != "_target_":
            yield f"{prefix}{key}", value


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
