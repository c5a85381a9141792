"""Saved models call their components by name, so that loading one imports nothing it says."""

from typing import ClassVar, Self

from arclab.errors import require

_NAMED: list[type["Named"]] = []


class Named:
    """A class that sets `name` can be found by it, once its module has been imported."""

    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _NAMED.append(cls)

    @classmethod
    def known(cls) -> dict[str, type[Self]]:
        return {kind.name: kind for kind in _NAMED if issubclass(kind, cls)}

    @classmethod
    def named(cls, name: str) -> type[Self]:
        known, what = cls.known(), f"its {cls.__name__.lower()}"
        require(name in known, what, name, "import the package that has it")
        return known[name]
