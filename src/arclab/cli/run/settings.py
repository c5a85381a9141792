"""Turning config sections into typed objects, with errors that name the key and the choices."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any, Literal, TypeVar, get_type_hints

from hydra.utils import get_class
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from arclab.cli.run import provenance
from arclab.cli.run.composing import compose
from arclab.data.treebanks import Source
from arclab.encoders import Encoder
from arclab.errors import ArclabError, unknown_setting
from arclab.learners import Learner
from arclab.learners.base import AnyDecoder
from arclab.scorers import Scorer
from arclab.training import Pruning, Tags, Tokens

T = TypeVar("T")
COMPONENTS = ("decoder", "scorer", "encoder", "learner", "pruner", "pseudo_projective")
# A file or an experiment may be called 2024, which Hydra reads as a number.
_CONVERSIONS = ConfigDict(coerce_numbers_to_str=True, arbitrary_types_allowed=True)


@dataclass(frozen=True)
class Evaluation:
    """The section `evaluation`: how predictions are scored."""

    punctuation: bool


@dataclass(frozen=True)
class TriTraining:
    """The section `tritraining`: unlabelled text, and the two parsers that label it."""

    text: str | None
    first: list[str]
    second: list[str]
    max_words: Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class Tracking:
    """The section `tracking`: where in MLflow a run is recorded."""

    experiment: Annotated[str, Field(min_length=1)]


@dataclass(frozen=True)
class Sweep:
    """The section `sweep`: what a job does as one of many."""

    skip_finished: bool
    objective: Literal["dev_las", "dev_uas", "dev_exact", "train_seconds", "parse_words_per_second"]


@dataclass(frozen=True)
class Reporting:
    """The section `report`: what a sweep's report compares."""

    baseline: list[Annotated[str, Field(pattern="^[^=]+=")]]
    split: Literal["dev", "test"]
    steps: str | None


@dataclass(frozen=True)
class Settings:
    """The whole of conf/config.yaml."""

    data: Source
    decoder: AnyDecoder
    scorer: Scorer
    learner: Learner
    tags: Tags
    tokens: Tokens
    pruner: Pruning
    pseudo_projective: bool
    tritraining: TriTraining
    start_from: str | None
    checkpoints: str | None
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    evaluation: Evaluation
    tracking: Tracking
    sweep: Sweep
    report: Reporting
    encoder: Encoder | None = None

    @property
    def components(self) -> dict[str, Any]:
        """What `check_components` takes, and `train` too."""
        return {name: getattr(self, name) for name in COMPONENTS}


def composed(overrides: Sequence[str]) -> tuple[dict[str, str], Settings]:
    """The parameters and the settings of the default config with these overrides."""
    composition = compose(overrides)
    return provenance.parameters(*composition), build(Settings, composition.config)


def build(kind: type[T], values: Mapping[str, Any], prefix: str = "") -> T:
    """Call `kind` with a config section, once its keys and types fit the annotations.

    Hydra's `instantiate` checks neither, so `learner.average=flase` would count as true.

    Args:
        kind: A dataclass.
        values: The section. A subsection with a `_target_` is built as that class.
        prefix: The section's dotted key and a dot, for messages.
    """
    parameters = inspect.signature(kind).parameters
    types = get_type_hints(kind, include_extras=True)
    for key in values.keys() - {*parameters, "_target_"}:
        raise unknown_setting(f"{prefix}{key}", parameters)
    arguments = {}
    for key, parameter in parameters.items():
        if key in values:
            arguments[key] = _convert(types.get(key, Any), values[key], prefix + key)
        elif parameter.default is parameter.empty:
            raise ArclabError(f"the config lacks {prefix}{key}")
    return kind(**arguments)


def _convert(kind: Any, value: Any, key: str) -> Any:
    if isinstance(value, dict) and "_target_" in value:
        try:
            kind = get_class(value["_target_"])
        except (ImportError, ValueError) as error:
            raise ArclabError(f"{key}._target_: {str(error).splitlines()[0]}") from error
        return build(kind, value, f"{key}.")
    if isinstance(kind, type) and is_dataclass(kind):
        if not isinstance(value, dict):
            keys = ", ".join(f"{key}.{name}" for name in inspect.signature(kind).parameters)
            raise ArclabError(f"{key} is a section, not a value: set {keys}")
        return build(kind, value, f"{key}.")
    try:
        return TypeAdapter(kind, config=_CONVERSIONS).validate_python(value)
    except ValidationError as error:
        fault = error.errors()[0]
        advice = {
            "bool_parsing": "it should be true or false",
            "list_type": "it should be a list, such as [a,b]",
            "tuple_type": "it should be a list, such as [a,b]",
            "string_pattern_mismatch": "each item should be 'key=value'",
        }.get(fault["type"], fault["msg"].replace("Input", "it", 1))
        raise ArclabError(f"{key} cannot be {value!r}: {advice}") from error
