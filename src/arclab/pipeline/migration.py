"""Models of formats 1 and 2, which had five fixed slots, as a list of stages in format 3."""

from typing import Any

import numpy as np

Json = dict[str, Any]
SLOTS = ("tagger", "encoder", "pruner", "parser", "labeller")
_ROLES = {"arc": 2, "label": 2, "distance": 2, "grandsibling": 4, "trisibling": 4}  # others have 3


def migrated(model: Json, arrays: dict[str, np.ndarray]) -> Json:
    """The description in format 3. Arrays that have to be cut up are added to `arrays`."""
    old = {slot: stage for slot, stage in model["stages"].items() if stage}
    if orphans := {name.split(".")[0] for name in arrays} - set(old):
        raise ValueError(f"it has weights for a {min(orphans)}, but no such stage")
    stages = _Stages(old, arrays, model["temperature"] or 1.0)
    listed = [new for slot in SLOTS if slot in old for new in stages.of(slot, old[slot])]
    if model.get("pseudo_projective"):
        listed.append({"kind": "lowering", "weights": []})
    return {"stages": listed, "columns": model["columns"]}


class _Stages:
    def __init__(self, old: Json, arrays: dict[str, np.ndarray], temperature: float) -> None:
        self.old, self.arrays, self.temperature = old, arrays, temperature

    def of(self, slot: str, old: Json) -> list[Json]:
        """The stages that do the work of an old one."""
        kind, table = old["kind"], [{"sparse": slot}]
        new: Json = {"labels": old.get("labels")}
        if "decoder" in old:
            new["decoder"] = {"kind": old["decoder"]["name"]} | old["decoder"]
        if kind == "biaffine":
            return self.biaffine(old)
        if kind == "feedforward":
            return self.feedforward(slot, old, new)
        if kind == "feedforward_layers":
            encoding, network = self.of(f"{slot}.frozen", old["frozen"])
            new["scorer"] = {"kind": "layers", "network": network, "phi": old["phi"]}
            return [encoding, new | {"kind": "transition_parser", "weights": table}]
        if kind == "tags":
            return [{**old, "kind": "tagger", "weights": table}]

        if "features" in old:
            new["scorer"] = {"kind": "templates", "features": old["features"]}
        elif kind == "biaffine_labels":
            new["scorer"], table = self.label_scorer()
        else:
            new["scorer"], table = self.part_scorer(slot, old["layout"])
        if slot == "parser" and kind != "transition":
            new |= {"is_pruned": "pruner" in self.old, "temperature": self.temperature}
        by_kind = {"joint": "joint_parser", "transition": "transition_parser"}
        new_kind = "labeller" if slot == "labeller" else by_kind.get(kind, "graph_parser")
        new |= {"kind": new_kind, "weights": table}
        return [old | {"kind": "pruner", "parser": new, "weights": []} if slot == "pruner" else new]

    def biaffine(self, old: Json) -> list[Json]:
        layers = [
            f"encoder.encoder[{i}].{direction}.{name}"
            for i in range(old["settings"]["layers"])
            for direction in ("forward", "backward")
            for name in ("from_input.weight", "from_input.bias", "weight")
        ]
        parts = sorted(old["layout"]["kinds"][3:])
        widths = [_ROLES.get(k, 3) * r for k, r in zip(*old["layout"].values(), strict=True)][3:]
        spans = dict(zip(old["layout"]["kinds"][3:], _spans(widths), strict=True))
        dense = (f"encoder.{name}" for name in ("bilinear", "distances[0]", "distances[1]"))
        weights = [
            *self.cut("encoder.roles", np.s_[: 2 * old["settings"]["arc_rank"]]),
            *(each for name in dense for each in self.cut(name, np.s_[:])),
            *(each for part in parts for each in self.cut("encoder.higher", spans[part])),
        ]
        projection = {"kind": "projection", "scorer": self.settings, "parts": ["arc", *parts]}
        return [
            self.encoding("encoder", old, "bilstm", layers),
            projection | {"width": 2 * old["settings"]["units"], "weights": weights},
        ]

    @property
    def settings(self) -> Json:
        return {"kind": "biaffine"} | self.old["encoder"]["settings"]

    def part_scorer(self, slot: str, layout: Json) -> tuple[Json, list[Json]]:
        """An old table had a place for labels and distances, which were no parts."""
        kinds, sizes = layout["kinds"], [rank + 1 for rank in layout["ranks"]]
        table = np.zeros(sum(sizes), np.float32)
        used = np.unpackbits(self.arrays[f"{slot}.used"], count=len(table)).view(bool)
        table[used] = self.arrays[f"{slot}.values"]
        pieces = dict(zip(kinds, (table[span] for span in _spans(sizes)), strict=True))
        parts = ["arc", *sorted(kinds[3:])]
        if all(piece[-1] == 1 and not piece[:-1].any() for piece in pieces.values()):
            return {"kind": "network", "scorer": self.settings, "parts": parts}, []
        weights = self.add(np.concatenate([pieces[part] for part in parts]))
        return {"kind": "products", "scorer": self.settings, "parts": parts}, [weights]

    def label_scorer(self) -> tuple[Json, list[Json]]:
        settings = self.settings
        roles = self.cut("encoder.roles", np.s_[2 * settings["arc_rank"] :])
        layer = [self.arrays["labeller.layer.weight"].T, self.arrays["labeller.layer.bias"]]
        scorer = {"width": 2 * settings["units"], "rank": settings["label_rank"]}
        scorer |= {"kind": "biaffine", "dropout": settings["dropout"]}
        return scorer, [*roles, *map(self.add, layer)]

    def feedforward(self, slot: str, old: Json, new: Json) -> list[Json]:
        """The root and an absent word were rows 1 and 0 of each embedding table."""
        tables = [
            len(old["lexicon"][name]["attributes"]) * self.arrays[f"{slot}.embeddings.{name}"][:2]
            for name in ("words", "tags")
        ]
        layers = range(len(old["settings"]["hidden"]))
        names = ["labels", "word_weight", "label_weight", "bias"]
        names += [f"layers[{i}].{name}" for i in layers for name in ("weight", "bias")]
        special = np.hstack(tables)
        weights = [self.add(special), *({"array": f"{slot}.{name}"} for name in names)]
        scorer = {"kind": "feedforward", "scorer": old["settings"], "width": special.shape[1]}
        parser = new | {"kind": "transition_parser", "scorer": scorer, "weights": weights}
        return [self.encoding(slot, old, "embeddings", []), parser]

    def encoding(self, slot: str, old: Json, kind: str, layers: list[str]) -> Json:
        vectors = {"array": f"{slot}.frozen"} if f"{slot}.frozen" in self.arrays else None
        encoder = old["settings"] | {"kind": kind, "lexicon": old["lexicon"] | {"vectors": vectors}}
        names = [f"{slot}.embeddings.{name}" for name in ("words", "tags", "from_pretrained")]
        weights = [{"array": name} for name in names + layers]
        return {"kind": "encoding", "encoder": encoder, "weights": weights}

    def cut(self, dense: str, outputs: slice) -> list[Json]:
        """Some outputs of a dense layer."""
        return [self.add(self.arrays[f"{dense}.{n}"][..., outputs]) for n in ("weight", "bias")]

    def add(self, array: np.ndarray) -> Json:
        name = str(len(self.arrays))
        self.arrays[name] = np.ascontiguousarray(array)
        return {"array": name}


def _spans(sizes: list[int]) -> list[slice]:
    return [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
