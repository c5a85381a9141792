"""Saved models call their components by name, so that loading one imports nothing it says."""

from importlib.metadata import entry_points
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
        if name not in cls.known():  # installed packages say which of their modules to import
            for plugin in entry_points(group="arclab.components"):
                plugin.load()
        known, what = cls.known(), f"its {cls.__name__.lower()}"
        require(name in known, what, name, "install or import the package that has it")
        return known[name]
