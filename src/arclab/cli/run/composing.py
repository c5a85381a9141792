"""Composing a config with Hydra, and turning its errors into one plain message. No JAX here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from arclab._support.source import PACKAGE
from arclab.errors import ArclabError, unknown_setting

# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"
GROUPS = ("data", "decoder", "scorer", "encoder", "learner", "tags", "tokens", "system")


class Composition(NamedTuple):
    """A config as plain dictionaries and lists, and the option chosen in each of its groups."""

    config: dict[str, Any]
    choices: dict[str, str | None]


def compose(overrides: Sequence[str], resolved: bool = True) -> Composition:
    """The default config with these overrides. Hydra must have been initialised.

    Args:
        overrides: As on the command line.
        resolved: Whether to fill in interpolations, and refuse a missing value.
    """
    with explained():
        whole = hydra.compose("config", completed(overrides), return_hydra_config=True)
    own = OmegaConf.masked_copy(whole, [str(key) for key in whole if key != "hydra"])
    config: Any = resolve(own) if resolved else OmegaConf.to_container(own)
    return Composition(config, dict(whole.hydra.runtime.choices))


def resolve(config: DictConfig) -> Any:
    """A config as plain dictionaries and lists, with every interpolation filled in."""
    try:
        return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise ArclabError(f"{error.full_key} needs a value: add {error.full_key}=...") from error
    except OmegaConfBaseException as error:
        raise ArclabError(f"{error.full_key}: {str(error).splitlines()[0]}") from error


def completed(arguments: Sequence[str]) -> list[str]:
    """The command's arguments, with the group that an encoder's name implies.

    >>> completed(["--multirun", "encoder.name=a,b"])
    ['--multirun', 'encoder=pretrained', 'encoder.name=a,b']
    """
    keys = list(map(key_of, arguments))
    if "encoder.name" not in keys or "encoder" in keys:
        return list(arguments)
    place = keys.index("encoder.name")  # argparse wants all the overrides next to each other
    return [*arguments[:place], "encoder=pretrained", *arguments[place:]]


def key_of(override: str) -> str:
    """The key that an override sets.

    >>> key_of("+scorer.extra.arc=[h.form]")
    'scorer.extra.arc'
    """
    return re.split("[=@]", override.lstrip("+~"))[0]


def default_scorer(decoder: str, needs_network: object) -> str:
    """The scorer of a run that names none: linear, or else the network that suits the decoder.

    Args:
        decoder: The chosen option of the group `decoder`.
        needs_network: True for the neural learners. `learner=crf` passes the chosen encoder.
    """
    if not needs_network:
        return "linear"
    from arclab.transitions import TransitionSystem

    loader: Any = GlobalHydra.instance().config_loader()
    found = loader.repository.load_config(f"decoder/{decoder}")
    target = found and found.config.get("_target_")
    is_transition_based = target and issubclass(get_class(target), TransitionSystem)
    return "feedforward" if is_transition_based else "biaffine"


OmegaConf.register_new_resolver("default_scorer", default_scorer)


@contextmanager
def explained() -> Iterator[None]:
    """Raise Hydra's and OmegaConf's errors as `ArclabError`s that say what to type."""
    try:
        yield
    except MissingConfigException as error:
        group, _, choice = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise ArclabError(str(error).partition("\n")[0]) from error
        choices = ", ".join(error.options)
        raise ArclabError(f"there is no {group} {choice!r}; choose from {choices}") from error
    except OverrideParseException as error:
        raise ArclabError(_quoting_advice(error.override)) from error
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        cause = error.__cause__
        if isinstance(cause, ConfigAttributeError) and isinstance(cause.parent_node, DictConfig):
            raise unknown_setting(str(cause.full_key), map(str, cause.parent_node)) from error
        raise ArclabError(str(error).strip()) from error


def _quoting_advice(override: str) -> str:
    key, equals, value = override.partition("=")
    if not equals:
        return f"cannot read {override}: write key=value, and quote a value that has spaces"
    if value.startswith("["):
        example = ",".join(f"'{item}'" for item in value.strip("[]").split(","))
        quoted = f'each item of a list for Hydra, and the whole for the shell: "{key}=[{example}]"'
    else:
        value = value.replace("'", "\\'")
        quoted = f"the value for Hydra, and the whole for the shell: \"{key}='{value}'\""
    return f"cannot read {override}: it has a character that Hydra gives a meaning; quote {quoted}"
