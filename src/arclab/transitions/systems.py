"""Which moves are legal. Every sequence of legal moves ends in a tree."""

from dataclasses import dataclass
from typing import ClassVar, Literal, get_args

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool

from arclab._support.registry import Named
from arclab.errors import require
from arclab.transitions.configuration import Configuration

MAX_BEAM = 128
Update = Literal["early", "max_violation"]


@dataclass(frozen=True)
class TransitionSystem(Named):
    single_root: bool = True
    beam: int = 8  # 1 is greedy
    update: Update | None = None  # the prefixes to learn from; by default, the recipe chooses

    swaps_per_word: ClassVar[int] = 0

    def __post_init__(self) -> None:
        valid = f"it should be from 1 to {MAX_BEAM}"
        require(1 <= self.beam <= MAX_BEAM, "decoder.beam", self.beam, valid)
        valid = f"choose from {', '.join(get_args(Update))}"
        require(self.update in (None, *get_args(Update)), "decoder.update", self.update, valid)

    @property
    def projective(self) -> bool:
        return self.swaps_per_word == 0

    @property
    def steps_per_word(self) -> int:
        """At most: a word is shifted and attached, and each swap costs another shift."""
        return 2 + 2 * self.swaps_per_word

    def legal(self, c: Configuration) -> Bool[Array, " moves"]:
        """A final configuration waits for the rest of the beam, with a SHIFT that does nothing."""
        (s0, s1), has_two_words = c.stack(2), c.depth > 2
        swap = has_two_words & (s1 < s0) & (c.swaps < self.swaps_per_word * c.length)
        root = (c.depth == 2) & ~(self.single_root & c.has_buffer)
        return jnp.stack([c.has_buffer | c.is_final, swap, has_two_words, has_two_words, root])


@dataclass(frozen=True)
class ArcStandard(TransitionSystem):
    """Projective trees, in 2n steps (Nivre 2004)."""

    name = "arc_standard"


@dataclass(frozen=True)
class ArcSwap(TransitionSystem):
    """Crossing arcs too, by reordering the words (Nivre 2009).

    Real trees need few swaps, so a limit on them keeps the number of steps linear.
    """

    name = "arc_swap"
    swaps_per_word = 4
