"""Hashing what a run reads besides its treebank: a model, vectors, an encoder and plug-ins."""

import ast
import hashlib
import site
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hydra.utils import get_class

from arclab.cli.run.folder import content_hash
from arclab.cli.run.settings import Settings
from arclab.errors import require
from arclab.pipeline import storage
from arclab.tracking.identity import INPUTS, PLUGINS


def paths(params: Mapping[str, str]) -> dict[str, Path]:
    """The files and folders that a run's parameters name, by their keys."""
    vectors = "encoder.vectors" if "encoder.vectors" in params else "scorer.vectors"
    named = {key: params.get(key, "null") for key in ("start_from", vectors)}
    return {key: Path(name).expanduser() for key, name in named.items() if name != "null"}


def hashes(config: dict[str, Any], params: Mapping[str, str], settings: Settings) -> dict[str, str]:
    """The hash of each input, by the MLflow tag that holds it.

    Args:
        config: The run's config.
        params: The same under dotted keys.
        settings: The same as objects.
    """
    tags = {PLUGINS: plugins_hash(config)}
    for key, path in paths(params).items():
        require(path.exists(), key, params[key], "there is no such file")
        tags[INPUTS[key]] = storage.digest(path) if key == "start_from" else content_hash(path)
    if settings.encoder and not settings.start_from:  # a starting model names its own by content
        tags[INPUTS["encoder.name"]] = settings.encoder.content_hash()
    return {tag: digest for tag, digest in tags.items() if digest}


def plugins_hash(config: dict[str, Any]) -> str | None:
    """A SHA-256 of the source of the config's plug-ins, or `None` if it has none.

    It covers each plug-in's whole package and, unless that is installed, the modules beside it
    that it imports.
    """
    targets = sorted({target for target in _targets(config) if not target.startswith("arclab.")})
    modules = {kind.__module__ for target in targets for kind in get_class(target).__mro__}
    sources: dict[str, bytes] = {}
    for module in modules:
        package, *inner = module.split(".")
        if package != "arclab" and package not in sys.stdlib_module_names:
            path = Path(getattr(sys.modules[module], "__file__", None) or "").absolute()
            if path.is_file():
                _read(package, path.parents[len(inner) + (path.stem == "__init__")], sources)
    facts = repr([targets, sorted(sources.items())])
    return hashlib.sha256(facts.encode()).hexdigest() if targets else None


def _targets(section: dict[str, Any]) -> Iterator[str]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _targets(value)
        elif key == "_target_":
            yield value


def _read(package: str, root: Path, sources: dict[str, bytes]) -> None:
    is_installed = str(root) in [*site.getsitepackages(), site.getusersitepackages()]
    for path in [*root.glob(f"{package}.py"), *root.glob(f"{package}/**/*.py")]:
        if (name := path.relative_to(root).as_posix()) not in sources:
            sources[name] = path.read_bytes()
            for imported in set() if is_installed else _imports(sources[name]) - {"arclab"}:
                _read(imported, root, sources)


def _imports(source: bytes) -> set[str]:
    """The top-level packages that some source code imports."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # a stray file, which the plug-in cannot have imported
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return {name.partition(".")[0] for name in names}
