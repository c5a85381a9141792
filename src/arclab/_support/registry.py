"""Saved models call their components by name, so that loading one imports nothing it says."""

from importlib.metadata import entry_points
from typing import ClassVar, Self

from arclab.errors import ArclabError, require

_NAMES: dict[type["Named"], str] = {}


class Named:
    """A class that can be found by its `name`, once its module has been imported.

    A class that needs `name` for a setting says `class Mine(Base, saved_as="mine")` instead.
    """

    name: ClassVar[str]

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        if name := saved_as or vars(cls).get("name"):
            _NAMES[cls] = name

    @classmethod
    def known(cls) -> dict[str, type[Self]]:
        """The subclasses that have been imported, by name."""
        return {name: kind for kind, name in _NAMES.items() if issubclass(kind, cls)}

    @classmethod
    def named(cls, name: str) -> type[Self]:
        """The subclass with this name, which may be in an installed plug-in."""
        if name not in cls.known():  # installed packages say which of their modules to import
            for plugin in entry_points(group="arclab.components"):
                plugin.load()
        known, what = cls.known(), f"its {cls.__name__.lower()}"
        require(name in known, what, name, "install or import the package that has it")
        return known[name]

    @classmethod
    def saved_name(cls) -> str:
        """The name by which `named` finds this very class."""
        if cls.known().get(_NAMES.get(cls, "")) is not cls:
            raise ArclabError(f"{cls.__name__} needs a `name` of its own, to be saved by")
        return _NAMES[cls]
