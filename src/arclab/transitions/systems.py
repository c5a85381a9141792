"""Which moves are legal. Every sequence of legal moves ends in a tree."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool

from arclab._support.registry import Named
from arclab._support.settings import Configurable, Range
from arclab.transitions.configuration import Configuration

MAX_BEAM = 128
Update = Literal["early", "max_violation"]


@dataclass(frozen=True)
class TransitionSystem(Configurable, Named):
    """Which moves are legal, and how to search over them.

    Args:
        single_root: Whether the root takes only one child.
        beam: The sequences that the search keeps; 1 is greedy.
        update: The prefixes that a structured learner learns from. By default, the recipe chooses.
    """

    single_root: bool = True
    beam: Annotated[int, Range(1, MAX_BEAM)] = 8
    update: Update | None = None

    section = "decoder"
    swaps_per_word: ClassVar[int] = 0

    @property
    def projective(self) -> bool:
        """Whether it builds only trees with no crossing arcs."""
        return self.swaps_per_word == 0

    @property
    def steps_per_word(self) -> int:
        """The most steps a word: it is shifted and attached, and a swap costs another shift."""
        return 2 + 2 * self.swaps_per_word

    def legal(self, c: Configuration) -> Bool[Array, " moves"]:
        """Which of SHIFT, SWAP, LEFT, RIGHT and ROOT are legal.

        A final configuration waits for the rest of the beam, with a SHIFT that does nothing.
        """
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
