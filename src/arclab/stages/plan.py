"""Which stages a configuration makes for a treebank."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from arclab.decoders import Decoder
from arclab.scorers import Linear, templates
from arclab.stages.graph import GraphStage
from arclab.stages.joint import JointStage
from arclab.stages.labels import PARTS, Labels, LabelStage
from arclab.stages.pruning import Pruning, PruningStage, first_order

PRUNER_BITS = 20


class Plan(NamedTuple):
    pruner: PruningStage | None
    parser: GraphStage
    labeller: LabelStage

    @property
    def attributes(self) -> set[str]:
        return {a for stage in self if stage for a in stage.attributes}


def plan(
    present: Collection[str], labels: Labels, decoder: Decoder, scorer: Linear, pruner: Pruning
) -> Plan:
    scorer.check_extra(present, [*decoder.parts, *PARTS])
    coarse = pruning_stage(decoder, scorer, present, pruner)

    for_heads = scorer.templates(decoder.parts)
    if scorer.joint_labels:
        for_labels = [
            t for t in scorer.templates(["label"]) if all(a.role in "hm" for a in t.atoms)
        ]
        features = scorer.features(for_heads + for_labels, present, "arc", "label")
        parser: GraphStage = JointStage(features, decoder, labels)
    else:
        for_labels = scorer.templates(PARTS)
        parser = GraphStage(scorer.features(for_heads, present, "arc"), decoder)
    return Plan(coarse, parser, LabelStage(scorer.features(for_labels, present, "label"), labels))


def pruning_stage(
    decoder: Decoder, scorer: Linear, present: Collection[str], pruner: Pruning
) -> PruningStage | None:
    if not pruner.applies_to(decoder):
        return None
    features = scorer.features(templates.coarse(), present, "arc")
    features = replace(features, bits=min(features.bits, PRUNER_BITS))
    return PruningStage(features, first_order(decoder), pruner.heads, pruner.threshold)
