"""Transition parsers, which build heads and labels together, move by move."""

from arclab.models.transition.linear import LinearTransition
from arclab.models.transition.parser import TransitionParser
from arclab.models.transition.weiss import NeuralTransition

__all__ = ["LinearTransition", "NeuralTransition", "TransitionParser"]
