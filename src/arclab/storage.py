"""The model folder: `model.json` describes the stages, and `weights.npz` holds their weights.

Nothing in it is code, a pickle or an import path.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from arclab.atomic import replacing
from arclab.decoders import Decoder
from arclab.errors import ArclabError
from arclab.loops import T
from arclab.runtime import on_cpu
from arclab.scorers import templates
from arclab.scorers.features import Features
from arclab.stages.base import Stage, Trained
from arclab.stages.graph import GraphStage
from arclab.stages.joint import JointStage
from arclab.stages.labels import Labels, LabelStage
from arclab.stages.pruning import PruningStage

FORMAT = 1
KINDS = {"pruning": PruningStage, "graph": GraphStage, "joint": JointStage, "labels": LabelStage}


def save(
    folder: Path,
    stages: Mapping[str, Trained | None],
    columns: tuple[str, ...],
    temperature: float | None,
) -> None:
    described = {name: trained and _describe(trained.stage) for name, trained in stages.items()}
    model = {"format": FORMAT, "columns": columns, "temperature": temperature, "stages": described}
    arrays: dict[str, Any] = {}
    for name, trained in stages.items():
        if trained:  # many weights are 0, so store the others and where they go
            weights = np.asarray(trained.weights)
            arrays[f"{name}.used"] = np.packbits(weights != 0)
            arrays[f"{name}.values"] = weights[weights != 0]
    if {path.name for path in folder.glob("*")} - {"model.json", "weights.npz"}:
        raise ArclabError(f"{folder} holds other files than a model; save in a folder of its own")
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / "model.json").write_text(json.dumps(model, indent=1) + "\n", "utf-8")
        np.savez(draft / "weights.npz", allow_pickle=False, **arrays)


def load(folder: Path, build: Callable[..., T]) -> T:
    """Call `build` with what `save` was given, the stages by their names."""
    if not (folder / "model.json").is_file():
        raise ArclabError(
            f"{folder} is not a model: it has no model.json; give a run's model/ folder"
        )
    try:
        model = json.loads((folder / "model.json").read_bytes())
        if model["format"] > FORMAT:
            raise ArclabError(
                f"its format, {model['format']}, is newer than {FORMAT}; upgrade arclab"
            )
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            stages = {
                name: stage
                and _trained(_rebuild(**stage), arrays[f"{name}.used"], arrays[f"{name}.values"])
                for name, stage in model["stages"].items()
            }
        return build(**stages, columns=tuple(model["columns"]), temperature=model["temperature"])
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


def _describe(stage: Stage) -> dict[str, Any]:
    kind = next(name for name, kind in KINDS.items() if type(stage) is kind)
    by_part = {part: list(map(str, ts)) for part, ts in stage.features.by_part.items()}
    description = {"kind": kind, **asdict(stage)}
    description["features"] = {"bits": stage.features.bits, "templates": by_part}
    if isinstance(stage, GraphStage):
        description["decoder"]["name"] = stage.decoder.name
    return description


def _rebuild(kind: str, features: dict[str, Any], **rest: Any) -> Stage:
    lines = [(part, line) for part, lines in features["templates"].items() for line in lines]
    parsed = tuple(template for line in lines for template in templates.parse(*line))
    if "decoder" in rest:
        rest["decoder"] = Decoder.named(rest["decoder"].pop("name"))(**rest["decoder"])
    if "labels" in rest:
        rest["labels"] = Labels(**{key: tuple(names) for key, names in rest["labels"].items()})
    return KINDS[kind](Features(parsed, features["bits"]), **rest)


def _trained(stage: Stage, used: np.ndarray, values: np.ndarray) -> Trained:
    if len(used) != -(-stage.size // 8):
        raise ValueError("the weights do not fit the stage")
    weights = np.zeros(stage.size, np.float32)
    weights[np.unpackbits(used, count=stage.size).view(bool)] = values
    return Trained(stage, on_cpu(weights))
