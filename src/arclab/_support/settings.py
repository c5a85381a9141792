"""The one way to declare which values a component's setting may take."""

from dataclasses import dataclass, fields
from functools import cache
from math import inf
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin, get_type_hints

from arclab.errors import require


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, as in `beam: Annotated[int, Range(1, 64)]`.

    Args:
        low: The least value.
        high: The greatest value.
        excluding: An end that is not itself allowed, such as 0 for a rate.
    """

    low: float
    high: float = inf
    excluding: float | None = None

    def __contains__(self, value: float) -> bool:
        return self.low <= value <= self.high and value != self.excluding

    def __str__(self) -> str:
        high = f"below {self.high}" if self.excluding == self.high else self.high
        if self.excluding == self.low:
            return f"above {self.low}" + f" and at most {high}" * (self.high < inf)
        return f"from {self.low} to {high}" if self.high < inf else f"{self.low} or more"


@dataclass(frozen=True)
class Configurable:
    """A dataclass that refuses a value outside its field's `Range` or `Literal`.

    The items of a tuple are checked one by one, and `None` passes where the type allows it.

    >>> @dataclass(frozen=True)
    ... class Search(Configurable):
    ...     beam: Annotated[int, Range(1, 64)] = 8
    ...     section = "decoder"
    >>> Search(beam=0)
    Traceback (most recent call last):
    arclab.errors.ArclabError: decoder.beam cannot be 0: it should be from 1 to 64
    """

    section: ClassVar[str]  # of the config, for messages

    def __post_init__(self) -> None:
        kind: Any = type(self)
        for name, allowed, advice in _limits(kind):
            value = getattr(self, name)
            for item in value if isinstance(value, tuple | list) else [value]:
                require(item is None or item in allowed, f"{self.section}.{name}", item, advice)


@cache
def _limits(kind: Any) -> list[tuple[str, Any, str]]:
    """For each limited field: its name, the values that it may take, and those in words."""
    hints = get_type_hints(kind, include_extras=True)
    return [(f.name, *limit) for f in fields(kind) if (limit := _limit(hints[f.name]))]


def _limit(hint: Any) -> tuple[Any, str] | None:
    arguments = get_args(hint)
    if get_origin(hint) is Literal:
        return arguments, f"choose from {', '.join(map(str, arguments))}"
    if get_origin(hint) is Annotated and isinstance(arguments[1], Range):
        return arguments[1], f"it should be {arguments[1]}"
    return next(filter(None, map(_limit, arguments)), None)
