"""The model folder: `model.json` describes the stages, and `weights.npz` holds their arrays.

Nothing in it is code, a pickle or an import path. An object is saved as its fields, under the
names in its class's `keys`; the fields of a component from the config keep the config's names.
A stage's weights are numbered in the order of their leaves.
"""

import base64
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints
from zipfile import BadZipFile

import jax
import numpy as np

from arclab._support.atomic import replacing
from arclab._support.loops import T
from arclab._support.registry import Named
from arclab.errors import ArclabError
from arclab.pipeline.migration import migrated
from arclab.pipeline.stage import Stage
from arclab.scorers.linear.features import Features

FORMAT = 3
FILES = ("model.json", "weights.npz")
SPARSE = 1024  # a table of weights this long is saved without its zeros
_DAMAGE = (OSError, EOFError, BadZipFile, AttributeError, LookupError, TypeError, ValueError)

Arrays = dict[str, np.ndarray]


@contextmanager
def saving(folder: Path, model: Any) -> Iterator[Path]:
    """Store a dataclass of stages in place of any model in the folder, and yield it to add to."""
    arrays: Arrays = {}
    described = _describe(model, arrays)
    if {path.name for path in folder.glob("*")} - set(FILES):
        raise ArclabError(f"{folder} holds other files than a model; save in a folder of its own")
    with replacing(folder) as draft:
        draft.mkdir()
        np.savez(draft / "weights.npz", allow_pickle=False, **arrays)
        whole = {"format": FORMAT, "checksum": _checksum(described, draft), **described}
        (draft / "model.json").write_text(json.dumps(whole, indent=1) + "\n", "utf-8")
        yield draft


def load(folder: Path, kind: type[T]) -> T:
    """What `saving` stored, in this release or an earlier one."""
    if not (folder / "model.json").is_file():
        raise ArclabError(
            f"{folder} is not a model: it has no model.json; give a run's model/ folder"
        )
    with _explained(folder):
        described = json.loads((folder / "model.json").read_bytes())
        if (version := described.pop("format")) > FORMAT:
            raise ArclabError(f"its format, {version}, is newer than {FORMAT}; upgrade arclab")
        with np.load(folder / "weights.npz", allow_pickle=False) as file:
            arrays = dict(file)
        checksum = described.pop("checksum") if version == FORMAT else None
        if checksum and checksum != _checksum(described, folder):
            raise ValueError("model.json and weights.npz were not saved together")
        if not all(np.isfinite(a).all() for a in arrays.values() if a.dtype.kind == "f"):
            raise ValueError("some weights are NaN or infinite")
        described = described if checksum else migrated(described, arrays)
        return _rebuild(kind, described, arrays, folder)


def digest(folder: Path) -> str:
    """The SHA-256 of a model's files."""
    return hashlib.sha256(b"".join((folder / name).read_bytes() for name in FILES)).hexdigest()


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except ArclabError as error:
        raise ArclabError(f"{folder}: cannot load the model: {error}") from error
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ArclabError(f"{folder}: the model is damaged: {cause}") from error


def _checksum(described: dict[str, Any], folder: Path) -> str:
    with (folder / "weights.npz").open("rb") as file:
        total = hashlib.file_digest(file, "sha256")
    total.update(json.dumps(described).encode())
    return total.hexdigest()


def _keys(kind: Any) -> dict[str, str]:
    """The name in the file of each saved field, and that field's name."""
    names = [field.name for field in fields(kind) if field.metadata.get("saved", True)]
    return dict(zip(getattr(kind, "keys", names), names, strict=True))


def _describe(value: Any, arrays: Arrays) -> Any:
    """JSON for a value, whose arrays are added to `arrays`."""
    if isinstance(value, Features):
        return {"bits": value.bits, "templates": value.lines}
    if is_dataclass(value):
        described = {"kind": value.saved_name()} if isinstance(value, Named) else {}
        for key, name in _keys(type(value)).items():
            described[key] = _describe(getattr(value, name), arrays)
        if isinstance(value, Stage):
            described["weights"] = _describe(jax.tree.leaves(value.weights), arrays)
        return described
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray | jax.Array):
        return _store(np.asarray(value), arrays)
    if isinstance(value, tuple | list):
        return [_describe(item, arrays) for item in value]
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _store(array: np.ndarray, arrays: Arrays) -> dict[str, Any]:
    name = str(len(arrays))
    if array.ndim > 1 or len(array) < SPARSE or array.dtype != np.float32:
        arrays[name] = array
        return {"array": name}
    arrays[f"{name}.used"], arrays[f"{name}.values"] = np.packbits(array != 0), array[array != 0]
    return {"sparse": name, "length": len(array)}


def _rebuild(kind: Any, value: Any, arrays: Arrays, folder: Path) -> Any:
    """The inverse of `_describe`. The types come from the code, and only names from the file."""
    if get_origin(kind) in (Union, UnionType):
        options = [option for option in get_args(kind) if option is not type(None)]
        kind = options[0] if len(options) == 1 else None
    if value is None:
        return None
    if kind is Features:
        return Features.of_lines(value["templates"], value["bits"])
    if isinstance(kind, type) and (is_dataclass(kind) or issubclass(kind, Named)):
        kind = kind.named(value["kind"]) if issubclass(kind, Named) else kind
        types, keys = get_type_hints(kind), _keys(kind).items()
        built = kind(
            **{n: _rebuild(types[n], value[k], arrays, folder) for k, n in keys if k in value}
        )
        is_stage = isinstance(built, Stage)
        return _with_weights(built.opened(folder), value["weights"], arrays) if is_stage else built
    if isinstance(value, dict) and value.keys() & {"array", "sparse"}:
        return _fetch(value, arrays)
    if get_origin(kind) is tuple:
        kinds = get_args(kind)[:1] * len(value) if ... in get_args(kind) else get_args(kind)
        return tuple(_rebuild(*pair, arrays, folder) for pair in zip(kinds, value, strict=True))
    return (
        base64.b64decode(value) if kind is bytes else kind(value) if kind is np.float32 else value
    )


def _with_weights(stage: Stage, described: list[dict[str, Any]], arrays: Arrays) -> Stage:
    likes, structure = jax.tree.flatten(jax.eval_shape(lambda: stage.initial(jax.random.key(0))))
    leaves = [_fetch(each, arrays, like.size) for each, like in zip(described, likes, strict=False)]
    found = [(a.shape, a.dtype) for a in leaves]
    if len(described) != len(likes) or found != [(a.shape, np.float32) for a in likes]:
        raise ValueError(f"the weights do not fit its {stage.name} stage")
    return stage.having(jax.tree.unflatten(structure, leaves))


def _fetch(described: dict[str, Any], arrays: Arrays, length: int = 0) -> np.ndarray:
    if "array" in described:
        return arrays[described["array"]]
    name, length = described["sparse"], described.get("length", length)
    if len(used := arrays[f"{name}.used"]) != -(-length // 8):
        raise ValueError("the weights do not fit their stage")
    table = np.zeros(length, np.float32)
    table[np.unpackbits(used, count=length).view(bool)] = arrays[f"{name}.values"]
    return table
