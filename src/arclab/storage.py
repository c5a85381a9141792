"""The model folder: `model.json` describes the stages, and `weights.npz` holds their weights.

Nothing in it is code, a pickle or an import path.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from arclab import decoders
from arclab.atomic import replacing
from arclab.errors import ArclabError
from arclab.runtime import on_cpu
from arclab.scorers import templates
from arclab.scorers.features import Features
from arclab.stages.base import Stage, Trained
from arclab.stages.graph import GraphStage
from arclab.stages.labels import LabelStage

FORMAT = 1


def save(folder: Path, stages: Mapping[str, Trained], columns: tuple[str, ...]) -> None:
    described = {name: _describe(trained.stage) for name, trained in stages.items()}
    arrays = {}
    for name, trained in stages.items():
        weights = np.asarray(trained.weights)  # many are 0, so store the rest and where they go
        arrays |= {
            f"{name}.used": np.packbits(weights != 0),
            f"{name}.values": weights[weights != 0],
        }
    with replacing(folder) as draft:
        draft.mkdir()
        model = {"format": FORMAT, "columns": columns, "stages": described}
        (draft / "model.json").write_text(json.dumps(model, indent=1) + "\n", "utf-8")
        np.savez(draft / "weights.npz", allow_pickle=False, **arrays)


def load(folder: Path) -> tuple[dict[str, Trained], tuple[str, ...]]:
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
        stages = {}
        with np.load(folder / "weights.npz", allow_pickle=False) as arrays:
            for name, description in model["stages"].items():
                stage = _rebuild(description)
                weights = np.zeros(stage.size, np.float32)
                weights[np.unpackbits(arrays[f"{name}.used"]).view(bool)] = arrays[f"{name}.values"]
                stages[name] = Trained(stage, on_cpu(weights))
        return stages, tuple(model["columns"])
    except ArclabError as error:
        raise ArclabError(f"{folder}: cannot load the model: {error}") from error
    except (OSError, EOFError, BadZipFile, LookupError, TypeError, ValueError) as error:
        raise ArclabError(f"{folder}: the model is damaged ({error!r})") from error


def _describe(stage: Stage) -> dict[str, Any]:
    features = stage.features
    lines = {p: [str(t) for t in features.templates if t.part == p] for p in features.parts}
    common = {"bits": features.bits, "templates": lines}
    if isinstance(stage, LabelStage):
        return {"kind": "labels", "root": stage.root_labels, "word": stage.word_labels, **common}
    assert isinstance(stage, GraphStage)
    return {
        "kind": "graph",
        "decoder": stage.decoder.name,
        "options": asdict(stage.decoder),
        **common,
    }


def _rebuild(stage: dict[str, Any]) -> Stage:
    lines = [(part, line) for part, lines in stage["templates"].items() for line in lines]
    features = Features(tuple(t for line in lines for t in templates.parse(*line)), stage["bits"])
    if stage["kind"] == "labels":
        return LabelStage(features, tuple(stage["root"]), tuple(stage["word"]))
    return GraphStage(features, decoders.Decoder.named(stage["decoder"])(**stage["options"]))
