"""Dependency-parsing experiments in JAX.

parser = arclab.load("outputs/.../model")
sentences = parser.parse(conllu_text)
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arclab.pipeline.parser import Parser


def load(folder: str | Path) -> "Parser":
    """Open the `model/` folder of a run."""
    from arclab.pipeline.parser import Parser

    import_module("arclab.models")  # the stages that a model may name
    return Parser.load(folder)


def __getattr__(name: str) -> ModuleType:
    """Import a subpackage when it is first used, so that `import arclab` costs nothing."""
    if name in ("data", "decoders", "encoders", "evaluation", "learners", "scorers", "training"):
        return import_module(f"arclab.{name}")
    raise AttributeError(f"module 'arclab' has no attribute {name!r}")
