"""Prefixes on which a beam search goes wrong, for a structured learner to update on.

A beam may lose the target even when the model would rank it first. So the update is at the step
where the target falls out (Collins and Roark 2004), or where it trails most (Huang et al. 2012).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import at, put
from arclab.data.batches import Example
from arclab.transitions.beam import Beam, BeamSearch, rows, top
from arclab.transitions.configuration import LEFT

WAIT = -1  # the transition of a configuration that is already final


class Prefixes(NamedTuple):
    """The target's prefix and those of its rivals, all of one length.

    Each step is (step, item, transition), where `features[step, item]` is what was scored.
    """

    target: Int[Array, "steps 3"]
    rivals: Int[Array, "k steps 3"]
    length: Int[Array, ""]
    losses: Float[Array, " k"]
    features: Array


class _State(NamedTuple):
    """The beam has one more item, the last, which follows the oracle."""

    step: Int[Array, ""]
    beam: Beam
    is_target: Bool[Array, " items"]
    mistakes: Float[Array, " items"]
    # What is known after each step.
    features: Array
    links: Int[Array, "steps items 2"]  # to each item, from its parent and by its transition
    losses: Float[Array, "steps items"]
    violation: Float[Array, " steps"]  # by how much the best item leads the target


def prefixes(search: BeamSearch, example: Example, k: int, augment: float) -> Prefixes:
    """The k best prefixes in the beam, ranked by their scores plus `augment` times their losses."""
    width, oracle = search.system.beam, example.derivation[1:].ravel()
    is_early = search.system.update != "max_violation"

    def step(s: _State) -> _State:
        totals, features = search.successors(s.beam)
        is_target = s.is_target[:, None] & (jnp.arange(len(search.moves)) == oracle[s.step])
        mistakes = s.mistakes[:, None] + _mistakes(search, example, s.beam)
        # A wrong prefix may have no wrong arc yet, and must still cost something.
        losses = jnp.maximum(mistakes, ~is_target)
        ranks = totals + augment * losses
        parents, transitions = top(ranks[:width], width)
        kept = jnp.append(parents, width), jnp.append(transitions, oracle[s.step])
        parents, transitions = kept
        is_empty = totals[kept] == -jnp.inf
        waits = s.beam.configurations.is_final[parents]
        links = jnp.where(s.is_target[parents], width, parents), jnp.where(waits, WAIT, transitions)
        return _State(
            s.step + 1,
            search.advance(s.beam, totals, *kept),
            is_target[kept] & ~is_empty,
            mistakes[kept],
            put(s.features, s.step, value=features),
            put(s.links, s.step, value=jnp.stack(links, axis=1)),
            put(s.losses, s.step, value=jnp.where(is_empty, 0, losses[kept])),
            put(s.violation, s.step, value=ranks[kept][0] - totals[kept][width]),
        )

    def goes_on(s: _State) -> Array:
        return ~s.beam.is_finished & (s.is_target[:width].any() | (not is_early))

    beam = Beam.start(example.length, len(example.heads), width + 1)
    beam = beam._replace(totals=beam.totals.at[width].set(0))
    like = jax.eval_shape(search.successors, beam)[1]
    steps, items = len(oracle), width + 1
    start = _State(
        *(jnp.int32(0), beam, beam.totals == 0, jnp.zeros(items)),
        jnp.zeros((steps, *like.shape), like.dtype),
        *(jnp.zeros((steps, items, 2), int), jnp.zeros((steps, items)), jnp.zeros(steps)),
    )
    end = lax.while_loop(goes_on, step, start)

    last = end.step - 1
    if not is_early:
        violation = jnp.where(end.losses[:, 0] > 0, end.violation, -jnp.inf)
        last = jnp.where(end.is_target[0], last, steps - 1 - jnp.argmax(violation[::-1]))
    losses = end.losses[last, :k]
    ends = jnp.append(jnp.where(losses > 0, jnp.arange(k), width), width)
    paths = lax.map(lambda item: _path(end.links, last, item), ends)
    return Prefixes(paths[k], paths[:k], last + 1, losses, end.features)


def _mistakes(
    search: BeamSearch, example: Example, beam: Beam
) -> Float[Array, "items transitions"]:
    """The cost of the word to which each transition would give a wrong head or label."""
    moves = jnp.arange(search.moves.max() + 1)
    h, m = jax.vmap(lambda c: c.arc(moves))(beam.configurations)
    heads, labels, cost = rows((example.heads, example.labels, example.cost), m)
    is_wrong = (heads != h)[:, search.moves] | (labels[:, search.moves] != search.labels)
    return (cost * (moves >= LEFT))[:, search.moves] * is_wrong


def _path(links: Int[Array, "steps items 2"], last: Array, item: Array) -> Int[Array, "steps 3"]:
    def back(done: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        (path, item), step = state, last - done
        parent, transition = at(links, step, item)
        return put(path, step, value=jnp.stack([step, parent, transition])), parent

    return lax.fori_loop(0, last + 1, back, (jnp.zeros((len(links), 3), int), item))[0]
