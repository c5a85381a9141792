"""What a network's CRF and hinge losses need, where higher-order scores are functions, not tables.

    crf   = log_partition(decoder, scores) - scores.of_tree(gold)
    hinge = scores.of_tree(best(decoder, scores)) - scores.of_tree(gold)

The `Scores` must be a pytree. Gradients go to its arcs and to the arrays in its functions, such as
the vectors of a low-rank product, and no table of higher-order parts is ever built.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import Index, T, one_kernel, put
from arclab.decoders.base import Decoder, ExactDecoder, PartScore, Scores, add_to
from arclab.decoders.parts import PARTS, Parts


def best(decoder: Decoder, scores: Scores) -> Int[Array, " n"]:
    """The heads of the best tree, inside a function that is being differentiated."""
    return _search(decoder.best, scores)


def log_partition(decoder: ExactDecoder, scores: Scores, grain: float = 0.05) -> Float[Array, ""]:
    """The log-partition function, whose gradient is the expected gradient of a tree's score.

    Args:
        decoder: Says which trees there are.
        scores: Those of one sentence.
        grain: On a CPU, the higher-order parts that are less likely than this enter the gradient
            as a systematic sample. The value, the arcs' gradient, and the whole gradient under
            vectorised scores are exact.
    """

    def expect(scores: Scores) -> tuple[Array, tuple[Array, dict[str, Any]]]:
        def visit(state: tuple[Array, dict[str, Any]], parts: Parts, p: Array) -> tuple[Array, Any]:
            arcs, higher = state
            seen = {k: higher[k].add(scores.higher[k], parts[k], p) for k in higher if k in parts}
            return add_to(arcs, parts["arc"], p) if "arc" in parts else arcs, higher | seen

        higher = {
            kind: _Slope.zero(score) if scores.vectorised else _List.empty(kind, scores.size, grain)
            for kind, score in scores.higher.items()
        }
        return decoder.expect(scores, visit, (jnp.zeros_like(scores.arc), higher))

    value, (arcs, higher) = _search(expect, scores)
    expected = jnp.vdot(arcs, jnp.where(arcs > 0, scores.arc, 0))
    expected += sum(higher[kind].expected(score) for kind, score in scores.higher.items())
    return _with_gradient_of(value, expected * jnp.where(jnp.isnan(value), value, 1))


class _List(NamedTuple):
    """The likely parts of one kind, and a sample of the others, with their weights."""

    parts: Int[Array, "rows roles"]
    weights: Float[Array, " rows"]
    used: Int[Array, ""]
    grain: Float[Array, ""]
    remainder: Float[Array, ""]

    @classmethod
    def empty(cls, kind: str, size: int, grain: float) -> "_List":
        roles = PARTS[kind].roles
        rows = round(size * (2 if "side" in roles else 1) / grain) + 2  # a tree has so many parts
        empty = jnp.zeros((rows, len(roles)), int), jnp.zeros(rows), jnp.int32(0)
        return cls(*empty, jnp.float32(grain), jnp.float32(grain / 2))

    def add(self, score: PartScore, part: Sequence[Index], probability: Array) -> "_List":
        """An unlikely part is listed each time that such parts' probabilities add up to a grain."""
        is_likely = probability >= self.grain
        remainder = self.remainder + jnp.where(is_likely, 0, probability)
        is_sampled = remainder >= self.grain
        return _List(
            put(self.parts, self.used, value=jnp.array(part)),
            put(self.weights, self.used, value=jnp.maximum(probability, self.grain)),
            self.used + (is_likely | is_sampled),
            self.grain,
            remainder - self.grain * is_sampled,
        )

    def expected(self, score: PartScore) -> Array:
        is_used = jnp.arange(len(self.weights)) < self.used
        return jnp.where(is_used, self.weights * jax.vmap(score)(*self.parts.T), 0).sum()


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
        return sum(jax.tree.leaves(products))


def _search(function: Callable[[Scores], T], scores: Scores) -> T:
    scores = lax.stop_gradient(scores)
    return (function if scores.vectorised else one_kernel(function))(scores)


@jax.custom_jvp
def _with_gradient_of(value: Array, other: Array) -> Array:
    return value


_with_gradient_of.defjvps(None, lambda tangent, *_: tangent)
