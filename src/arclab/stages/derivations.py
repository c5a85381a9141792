"""The numbered transitions with which the oracle builds the trees of a corpus."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Int

from arclab._support.compilation import in_32_bits
from arclab.data.batches import Batch, Corpus, Example
from arclab.stages.labels import Labels
from arclab.transitions import TransitionSystem, oracle
from arclab.transitions.configuration import LEFT, NO_LABEL, RIGHT, ROOT, SHIFT, SWAP, Configuration


def inventory(labels: Labels) -> Int[np.ndarray, "2 transitions"]:
    """The move and the label of each transition."""
    number = {name: i for i, name in enumerate(labels.names)}
    arcs = dict.fromkeys(  # those of earlier models keep their numbers
        (move, number[name])
        for some in labels.history
        for move, names in {LEFT: some.of_words, RIGHT: some.of_words, ROOT: some.of_root}.items()
        for name in names
    )
    return np.array([(SHIFT, NO_LABEL), (SWAP, NO_LABEL), *arcs], np.int32).T


def derivations(
    system: TransitionSystem, labels: Labels, gold: Corpus
) -> tuple[Int[np.ndarray, "words steps"], Bool[np.ndarray, " sentences"]]:
    """The oracle's transitions, and whether they build each sentence's tree."""
    transitions = inventory(labels)
    number = np.zeros((ROOT + 1, len(labels.names) + 1), np.int32)
    number[*transitions] = np.arange(transitions.shape[1])
    system = replace(system, beam=1, update=None)  # these make no difference
    moves, arc_labels, reached = gold.select(()).map(partial(_oracle, system))
    derivation = number[moves, np.where(moves >= LEFT, arc_labels, NO_LABEL)]
    return derivation, reached[np.cumsum(gold.lengths) - 1]


def replay(
    moves: Int[Array, " steps"], labels: Array, example: Example, see: Callable[..., Any]
) -> Any:
    """`see(configuration, move)` before each of the moves, with a few steps to each position."""

    def step(c: Configuration, transition: tuple[Array, Array]) -> tuple[Configuration, Array]:
        return c.after(*transition), see(c, transition[0])

    start = Configuration.start(example.length, len(example.heads))
    return jax.tree.map(
        partial(_by_position, example), jax.lax.scan(step, start, (moves, labels))[1]
    )


def _by_position(example: Example, steps: Array) -> Array:
    by_word = steps.reshape(len(example.heads) - 1, -1, *steps.shape[1:])
    return jnp.concatenate([jnp.zeros_like(by_word[:1]), by_word])


@in_32_bits
@partial(jax.jit, static_argnums=0)
def _oracle(system: TransitionSystem, batch: Batch) -> tuple[Array, Array, Array]:
    def derive(example: Example) -> tuple[Array, Array, Array]:
        moves, end = oracle.derive(system, example.heads, example.length)
        modifiers = replay(moves, moves, example, lambda c, move: c.arc(move)[1])
        reached = jnp.full(len(example.heads), end.is_final)
        return _by_position(example, moves), example.labels[modifiers], reached

    return jax.vmap(derive)(batch.examples)
