"""What identifies a run: its settings, its code and its name."""

import hashlib
import json
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from arclab._support.source import PACKAGE, source_hash
from arclab.errors import require
from arclab.tracking.identity import BOOKKEEPING, LOCATIONS

GROUPS = ("data", "decoder", "scorer", "learner", "tags", "system")


def parameters(config: Mapping[str, Any], choices: Mapping[str, str]) -> dict[str, str]:
    """The config under dotted keys, and the option chosen in each group."""
    return dict(_flatten(config)) | {g: str(choices[g]) for g in GROUPS if choices.get(g)}


def fingerprint(params: Mapping[str, str], data_hashes: Mapping[str, str]) -> str:
    """Equal for runs with the same settings, data and code."""
    settings = {
        key: value
        for key, value in params.items()
        if not key.startswith(BOOKKEEPING) and key not in LOCATIONS
    }
    facts = [settings, data_hashes, source_hash(), version("jax")]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def file_hash(setting: str, name: str) -> str:
    path = Path(name).expanduser()
    require(path.is_file(), setting, name, "there is no such file")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def notable_overrides(overrides: Sequence[str], already_named: Sequence[str] = ()) -> list[str]:
    """The overrides that belong in a run's name."""
    dull = (*LOCATIONS, "experiment", *already_named)
    return [
        override
        for override in overrides
        if (key := re.split("[=@]", override.lstrip("+~"))[0]) not in dull
        and not key.startswith(BOOKKEEPING)
    ]


@cache
def code_tags() -> dict[str, str]:
    tags = {"arclab.code_hash": source_hash(), "arclab.jax_version": version("jax")}
    checkout = PACKAGE.parents[1]
    if (checkout / ".git").exists():
        command = ["git", "-C", str(checkout), "rev-parse", "HEAD"]
        with suppress(OSError, subprocess.CalledProcessError):  # git may be missing, or refuse
            commit = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
            tags["mlflow.source.git.commit"] = commit.strip()
    return tags


def _flatten(section: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        elif key != "_target_":
            yield f"{prefix}{key}", _as_typed(value)


def _as_typed(value: Any) -> str:
    """A value as one types it in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
