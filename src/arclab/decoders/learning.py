"""What a network's CRF and hinge losses need, where higher-order scores are functions, not tables.

    crf   = log_partition(decoder, scores) - scores.of_tree(gold)
    hinge = scores.of_tree(best(decoder, scores)) - scores.of_tree(gold)

The `Scores` must be a pytree. Gradients go to its arcs and to the arrays in its functions, such as
the vectors of a low-rank product, and no table of higher-order parts is ever built.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.compilation import on_cpu
from arclab._support.loops import Index, T, at, one_kernel, put, when
from arclab.decoders.base import Decoder, ExactDecoder, PartScore, Scores, add_to
from arclab.decoders.counts import PartCounts
from arclab.decoders.parts import PARTS, Parts


def best(decoder: Decoder, scores: Scores) -> Int[Array, " n"]:
    """The heads of the best tree, inside a function that is being differentiated."""
    if decoder.vectorises or not scores.vectorised:
        return _search(decoder.best, scores)
    # Each step of this search would be a kernel launch, so it alone leaves the accelerator.
    return jax.pure_callback(
        lambda scores: _compiled_best(decoder, on_cpu(scores)),
        jax.ShapeDtypeStruct((scores.size,), jnp.int32),
        lax.stop_gradient(replace(scores, vectorised=False)),
        vmap_method="sequential",
    )


def marginals(decoder: ExactDecoder, scores: Scores) -> Float[Array, "n n"]:
    """The probability of each arc, as a constant: for pruning."""
    return _search(decoder.marginals, scores)[0]


def log_partition(decoder: ExactDecoder, scores: Scores) -> Float[Array, ""]:
    """The log-partition function, whose gradient is the expected gradient of a tree's score.

    The value and the arcs' gradient are exact. So is the rest under vectorised scores. On a CPU,
    the many unlikely higher-order parts enter it as a sample, as `PartCounts.minus` lists them.
    """

    def expect(scores: Scores) -> tuple[Array, tuple[Array, dict[str, Any]]]:
        def visit(state: tuple[Array, dict[str, Any]], parts: Parts, p: Array) -> tuple[Array, Any]:
            arcs, higher = state
            seen = {k: higher[k].add(scores.higher[k], parts[k], p) for k in higher if k in parts}
            return add_to(arcs, parts["arc"], p) if "arc" in parts else arcs, higher | seen

        higher = {
            kind: _Slope.zero(score) if scores.vectorised else _Sample.empty(kind, scores.size)
            for kind, score in scores.higher.items()
        }
        return decoder.expect(scores, visit, (jnp.zeros_like(scores.arc), higher))

    value, (arcs, higher) = _search(expect, scores)
    expected = jnp.vdot(arcs, jnp.where(arcs > 0, scores.arc, 0))
    expected += sum(higher[kind].expected(score) for kind, score in scores.higher.items())
    return _with_gradient_of(value, expected * jnp.where(jnp.isnan(value), value, 1))


class _Sample(NamedTuple):
    """The likely parts of one kind, and a sample of the others."""

    counts: PartCounts

    @classmethod
    def empty(cls, kind: str, size: int) -> "_Sample":
        roles = PARTS[kind].roles
        like_a_tree = jnp.zeros((2 * size if "side" in roles else size, len(roles)), int)
        return cls(PartCounts.of_target(like_a_tree, jnp.int32(0)))

    def add(self, score: PartScore, part: Sequence[Index], probability: Array) -> "_Sample":
        return _Sample(self.counts.minus(part, probability))

    def expected(self, score: PartScore) -> Array:
        parts, weights, used, _ = self.counts
        is_used = jnp.arange(len(weights)) < used
        return jnp.where(is_used, -weights * jax.vmap(score)(*parts.T), 0).sum()


class _Slope(NamedTuple):
    """The gradient of the expected score of one kind of part, in the arrays of its function."""

    arrays: Any

    @classmethod
    def zero(cls, score: PartScore) -> "_Slope":
        return cls(jax.tree.map(jnp.zeros_like, eqx.filter(score, eqx.is_inexact_array)))

    def add(self, score: PartScore, parts: Sequence[Array], probability: Array) -> "_Slope":
        slope = eqx.filter_grad(lambda score: probability @ jax.vmap(score)(*parts))(score)
        return _Slope(jax.tree.map(jnp.add, self.arrays, slope))

    def expected(self, score: PartScore) -> Array:
        products = jax.tree.map(jnp.vdot, self.arrays, eqx.filter(score, eqx.is_inexact_array))
        return sum(jax.tree.leaves(products), jnp.float32(0))


def _search(function: Callable[[Scores], T], scores: Scores) -> T:
    scores = lax.stop_gradient(scores)
    if scores.vectorised:
        return function(scores)
    return one_kernel(lambda scores: function(_with_stop_table(scores)))(scores)


@partial(jax.jit, static_argnums=0)
def _compiled_best(decoder: Decoder, scores: Scores) -> Int[Array, " n"]:
    return _search(decoder.best, scores)


def _with_stop_table(scores: Scores) -> Scores:
    """A search asks for a stop's score O(n³) times, though there are only O(n²) of them."""
    if "stop" not in scores.higher:
        return scores

    def of_head(h: Array, table: Array) -> Array:
        def fill(place: Array, table: Array) -> Array:
            side = jnp.int32(place > h)
            s = place - side
            return when(
                (s == h) | (at(scores.arc, h, s) != -jnp.inf),
                lambda table: put(table, h, place, value=scores.higher["stop"](h, s, side)),
                table,
            )

        return lax.fori_loop(0, scores.length + 2, fill, table)

    table = lax.fori_loop(0, scores.length + 1, of_head, jnp.zeros((scores.size, scores.size + 1)))
    return replace(
        scores, higher={**scores.higher, "stop": lambda h, s, side: at(table, h, s + side)}
    )


@jax.custom_jvp
def _with_gradient_of(value: Array, other: Array) -> Array:
    return value


_with_gradient_of.defjvps(None, lambda tangent, *_: tangent)
