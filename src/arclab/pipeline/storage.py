"""The model folder: `model.json` describes the stages, and `weights.npz` holds their weights.

Nothing in it is code, a pickle or an import path.
"""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints
from zipfile import BadZipFile

import jax
import numpy as np

from arclab._support.atomic import replacing
from arclab._support.loops import T
from arclab._support.registry import Named
from arclab.errors import ArclabError
from arclab.scorers import templates
from arclab.scorers.features import Features
from arclab.stages.base import LinearStage, Stage, Trained

FORMAT = 2  # a model of format 1 is one of format 2 with fewer kinds of stage
Arrays = dict[str, Any]


def save(folder: Path, parts: Mapping[str, Any]) -> None:
    """Store a model's trained stages and its plain settings, each by its name."""
    stages = {name: part for name, part in parts.items() if isinstance(part, Trained)}
    settings = {name: part for name, part in parts.items() if name not in stages}
    described = {name: _describe(trained.stage) for name, trained in stages.items()}
    arrays = {key: a for name, trained in stages.items() for key, a in _arrays(name, trained)}
    if {path.name for path in folder.glob("*")} - {"model.json", "weights.npz"}:
        raise ArclabError(f"{folder} holds other files than a model; save in a folder of its own")
    with replacing(folder) as draft:
        draft.mkdir()
        model = {"format": FORMAT, **settings, "stages": described}
        (draft / "model.json").write_text(json.dumps(model, indent=1) + "\n", "utf-8")
        np.savez(draft / "weights.npz", allow_pickle=False, **arrays)


def load(folder: Path, build: Callable[..., T]) -> T:
    """Call `build` with what `save` was given."""
    if not (folder / "model.json").is_file():
        raise ArclabError(
            f"{folder} is not a model: it has no model.json; give a run's model/ folder"
        )
    try:
        model = json.loads((folder / "model.json").read_bytes())
        if (version := model.pop("format")) > FORMAT:
            raise ArclabError(f"its format, {version}, is newer than {FORMAT}; upgrade arclab")
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            described = model.pop("stages").items()
            stages = {name: stage and _trained(name, stage, arrays) for name, stage in described}
        return build(**stages, **model | {"columns": tuple(model["columns"])})
    except ArclabError as error:
        raise ArclabError(f"{folder}: cannot load the model: {error}") from error
    except (
        OSError,
        EOFError,
        BadZipFile,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise ArclabError(f"{folder}: the model is damaged ({error!r})") from error


def digest(folder: Path) -> str:
    contents = ((folder / name).read_bytes() for name in ("model.json", "weights.npz"))
    return hashlib.sha256(b"".join(contents)).hexdigest()


def _describe(value: Any) -> Any:
    if isinstance(value, Features):
        by_part = {part: list(map(str, some)) for part, some in value.by_part.items()}
        return {"bits": value.bits, "templates": by_part}
    if isinstance(value, Stage):
        inner = (
            {"frozen": _describe(value.frozen.stage)} if isinstance(value.frozen, Trained) else {}
        )
        return {"kind": value.name, **_fields(value), **inner}
    if is_dataclass(value):
        return _fields(value) | ({"name": value.name} if isinstance(value, Named) else {})
    if isinstance(value, tuple):
        return list(map(_describe, value))
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _fields(value: Any) -> dict[str, Any]:
    return {f.name: _describe(getattr(value, f.name)) for f in fields(value) if f.name != "frozen"}


def _rebuild(kind: Any, value: Any) -> Any:
    """The inverse of `_describe`. The types come from the code, and only names from the file."""
    if kind is Features:
        lines = [(part, line) for part, lines in value["templates"].items() for line in lines]
        return Features(tuple(t for line in lines for t in templates.parse(*line)), value["bits"])
    if isinstance(kind, type) and is_dataclass(kind):
        kind = kind.named(value.pop("name")) if issubclass(kind, Named) else kind
        return kind(**_arguments(kind, value))
    if get_origin(kind) is tuple:
        return tuple(_rebuild(get_args(kind)[0], item) for item in value)
    return base64.b64decode(value) if kind is bytes else value


def _arguments(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    types = get_type_hints(kind)
    return {name: _rebuild(types[name], value) for name, value in values.items()}


def _arrays(name: str, trained: Trained) -> Iterator[tuple[str, np.ndarray]]:
    frozen = trained.stage.frozen
    if isinstance(frozen, Trained):
        yield from _arrays(f"{name}.frozen", frozen)
    elif frozen is not None:
        yield f"{name}.frozen", np.asarray(frozen)
    if isinstance(trained.stage, LinearStage):  # many weights are 0, so say where the others go
        weights = np.asarray(trained.weights)
        yield f"{name}.used", np.packbits(weights != 0)
        yield f"{name}.values", weights[weights != 0]
    else:
        for path, array in jax.tree.leaves_with_path(trained.weights):
            yield name + jax.tree_util.keystr(path), np.asarray(array)


def _trained(name: str, description: dict[str, Any], arrays: Arrays) -> Trained:
    kind, inner = Stage.named(description.pop("kind")), description.pop("frozen", None)
    frozen = _trained(f"{name}.frozen", inner, arrays) if inner else arrays.get(f"{name}.frozen")
    frozen = jax.device_put(frozen) if isinstance(frozen, np.ndarray) else frozen
    stage = kind(**_arguments(kind, description), frozen=frozen)

    def stored(path: Any, like: Any) -> np.ndarray:
        array = arrays[name + jax.tree_util.keystr(path)]
        if (array.shape, array.dtype) != (like.shape, np.float32):
            raise ValueError("the weights do not fit the stage")
        return array

    if not isinstance(stage, LinearStage):
        shapes = jax.eval_shape(stage.initial, 0)
        return Trained(stage, stage.place(jax.tree.map_with_path(stored, shapes)))
    if len(used := arrays[f"{name}.used"]) != -(-stage.size // 8):
        raise ValueError("the weights do not fit the stage")
    weights = np.zeros(stage.size, np.float32)
    weights[np.unpackbits(used, count=stage.size).view(bool)] = arrays[f"{name}.values"]
    return Trained(stage, stage.place(weights))
