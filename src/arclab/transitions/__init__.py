"""Transition systems, their oracle and beam search: pure JAX, with no knowledge of words."""

from arclab.transitions.systems import ArcStandard, ArcSwap, TransitionSystem

__all__ = ["ArcStandard", "ArcSwap", "TransitionSystem"]
