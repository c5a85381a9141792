"""The labeller, which names the arcs of a finished tree, from templates or from a network."""

from arclab.models.labeller.biaffine import BiaffineLabels, label_head
from arclab.models.labeller.choice import LabellingStage
from arclab.models.labeller.stage import Labeller
from arclab.models.labeller.templates import LABEL_PARTS, TemplateLabels

__all__ = [
    "LABEL_PARTS",
    "BiaffineLabels",
    "Labeller",
    "LabellingStage",
    "TemplateLabels",
    "label_head",
]
