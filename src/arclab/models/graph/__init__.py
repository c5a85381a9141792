"""Graph parsers: a tree scores the sum of its parts, and a decoder finds the best."""

from arclab.models.graph.joint import JointParser
from arclab.models.graph.linear import LinearGraph
from arclab.models.graph.neural import NeuralGraph
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.pruner import Pruner

__all__ = ["GraphParser", "JointParser", "LinearGraph", "NeuralGraph", "Pruner"]
