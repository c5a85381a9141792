"""With `start_from`, the model's own components stand in for the defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

from omegaconf import OmegaConf

from arclab.cli.run.composing import Composition, compose, key_of, resolve
from arclab.cli.run.provenance import flatten

INHERITED = ("decoder", "scorer", "encoder", "tags", "tokens")


def inherit(model: Mapping[str, Any], run: Composition, overrides: Sequence[str]) -> Composition:
    """The run's config, with the model's settings wherever the user has given none.

    Args:
        model: The settings of the starting model, under dotted keys.
        run: The config as Hydra composed it.
        overrides: What the user typed.
    """
    given = {*map(key_of, overrides), *_set_by_files(run)}
    groups = {group: model[group] for group in INHERITED if model.get(group) and group not in given}
    if groups.get("scorer", run.choices["scorer"]) != "linear" and "learner" not in given:
        groups["learner"] = "neural"  # the default learner cannot train a network
    inherited = [f"{group}={option}" for group, option in groups.items()]
    config, choices = compose([*inherited, *overrides], resolved=False)
    for key, value in model.items():
        group, *path = key.split(".")
        # An encoder's settings follow the scorer's of the same name. Vectors stay in the model.
        is_given = not given.isdisjoint([key, key.replace("encoder.", "scorer.")])
        is_given |= group in given and group not in choices
        is_other_component = bool(path) and choices.get(group) != model.get(group)
        if is_given or is_other_component or key in choices or key.endswith(".vectors"):
            continue
        section = config
        for name in [group, *path][:-1]:
            section = section.get(name) or {}
        if (name := key.rpartition(".")[2]) in section:
            section[name] = list(value) if isinstance(value, tuple) else value
    return Composition(resolve(OmegaConf.create(config)), choices)


def _set_by_files(run: Composition) -> set[str]:
    """The groups and keys that the chosen `system` or `experiment` changes."""
    if not (run.choices.get("system") or run.choices.get("experiment")):
        return set()
    defaults = compose([]).choices
    groups = [group for group in (*INHERITED, "learner") if group != "scorer"]
    changed = {group for group in groups if run.choices.get(group) != defaults.get(group)}
    plain = compose([f"{group}={run.choices[group]}" for group in changed], resolved=False)
    values = {key: value for key, value in flatten(plain.config) if "${" not in str(value)}
    changed |= {key for key, value in flatten(run.config) if values.get(key, value) != value}
    return changed | ({"scorer"} if plain.choices["scorer"] != run.choices["scorer"] else set())
