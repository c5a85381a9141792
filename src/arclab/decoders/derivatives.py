"""The sums and rankings over a batch's trees, with their derivatives.

Automatic differentiation cannot go backwards through a loop whose bound is a sentence's length,
and would need memory for every way. It is not needed. The gradient of log Z is the marginals. Their
Jacobian is the parts' covariance, which is symmetric, so a forward derivative gives the backward.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab._support.loops import put
from arclab.decoders.base import ExactDecoder, Marginals, Scores
from arclab.decoders.parts import PARTS
from arclab.decoders.tables import Tables, is_concrete, over_batches

HUGE = 1e30  # a mask's slope must be finite, so that its weight of 0 cancels it
Exact = Tables[ExactDecoder]
Sums = tuple[Marginals, Float[Array, "*batch"]]


def _sums(tables: Exact, kinds: tuple[str, ...]) -> Sums:
    decoder = tables.decoder
    careful = partial(decoder.part_marginals, kinds=kinds)
    quick = decoder.shortcut(tables.scores()) if tables.shortcut and not tables.vectorised else None
    if quick is None:
        return tables.map(careful)

    def redo(state: tuple[Sums, Array]) -> tuple[Sums, Array]:
        sums, is_done = state
        i = is_done.argmin()
        sums = jax.tree.map(lambda s, new: put(s, i, value=new), sums, tables.sentence(careful, i))
        return sums, put(is_done, i, value=True)

    marginals, log_partition, is_accurate = quick
    start = ({kind: marginals[kind] for kind in kinds}, log_partition), is_accurate
    return lax.while_loop(lambda state: ~state[1].all(), redo, start)[0]


_compiled_sums = over_batches(_sums)


def sums(tables: Exact, kinds: tuple[str, ...]) -> Sums:
    """The marginals of some kinds of part, and the log-partition function."""
    return _call(_with_vjp, tables, tuple(sorted(kinds)))


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _with_vjp(tables: Exact, kinds: tuple[str, ...]) -> Sums:
    return _compiled_sums(tables, kinds=kinds)


def _sums_forward(tables: Exact, kinds: tuple[str, ...]) -> tuple[Sums, tuple[Exact, Marginals]]:
    result = sums(tables, kinds)
    return result, (tables, result[0])


def _sums_backward(_: object, saved: tuple[Exact, Marginals], cotangent: Sums) -> tuple[Exact]:
    tables, marginals = saved
    # A part that never occurs has no covariance, even if its cotangent is that of log 0.
    direction = jax.tree.map(lambda p, c: jnp.where(p > 0, c, 0), marginals, cotangent[0])
    gradient = _gradient(tables, direction, cotangent[1])
    gradient = jax.tree.map(lambda g, table: g.astype(table.dtype), gradient, tables.parts)
    return (replace(jax.tree.map(lambda _: None, tables), parts=gradient),)


_with_vjp.defvjp(_sums_forward, _sums_backward)


@over_batches
def _gradient(tables: Exact, direction: Marginals, weight: Float[Array, " batch"]) -> Marginals:
    """The gradient of <direction, marginals> + weight · log Z."""

    def marginals(parts: Marginals) -> Marginals:
        return _sums(replace(tables, parts=parts), tuple(tables.parts))[0]

    parts = jax.tree.map(jnp.zeros_like, direction) | tables.parts
    values, slopes = jax.jvp(marginals, [parts], [jax.tree.map(jnp.zeros_like, parts) | direction])
    return jax.tree.map(lambda p, s: jnp.where(p == 0, 0, s + (p.T * weight).T), values, slopes)


def log_partition(tables: Exact) -> Float[Array, "*batch"]:
    """The log-partition function. Only its derivative runs the outside pass."""
    return _call(_log_partition, tables)


@jax.custom_jvp
def _log_partition(tables: Exact) -> Array:
    return _compiled_sums(tables, kinds=())[1]


@_log_partition.defjvp
def _log_partition_slope(primals: tuple[Exact], tangents: tuple[Exact]) -> tuple[Array, Array]:
    marginals, value = sums(primals[0], tuple(primals[0].parts))
    return value, expectation(marginals, tangents[0].parts)


@jax.jit
def expectation(marginals: Marginals, parts: dict[str, Array]) -> Float[Array, "*batch"]:
    """The mean score of a tree under some tables. They may hold anything where no tree goes."""

    def mean(kind: str) -> Array:
        p, axes = marginals[kind], tuple(range(-len(PARTS[kind].roles), 0))
        return (p * jnp.where(p == 0, 0, parts[kind].astype(p.dtype))).sum(axes)

    return sum(map(mean, parts), jnp.float32(0))


def moments(tables: Exact) -> tuple[Float[Array, "*batch"], Float[Array, "*batch"]]:
    """The log-partition function and the mean score of a tree, whose difference is the entropy."""
    return _call(_moments, tables)


@jax.custom_jvp
def _moments(tables: Exact) -> tuple[Array, Array]:
    return _compiled_moments(tables)


@over_batches
def _compiled_moments(tables: Exact) -> tuple[Array, Array]:
    """The mean is the slope of log Z as all scores grow in proportion: an inside pass gives it."""
    if tables.decoder.shortcut(tables.scores()) is not None:
        marginals, value = _sums(tables, tuple(tables.parts))
        return value, expectation(marginals, tables.parts)

    def log_partition(scores: Scores, growth: Array) -> Array:
        def grown(score: Array) -> Array:
            return score + growth * jnp.clip(score, -HUGE, HUGE)

        higher = {kind: lambda *at, f=f: grown(f(*at)) for kind, f in scores.higher.items()}
        scores = replace(scores, arc=grown(scores.arc), higher=higher)
        return tables.decoder.part_marginals(scores, ())[1]

    return tables.map(lambda s: jax.jvp(partial(log_partition, s), [jnp.zeros(())], [jnp.ones(())]))


@_moments.defjvp
def _moments_slope(primals: tuple[Exact], tangents: tuple[Exact]) -> tuple[Any, Any]:
    [tables], changes = primals, tangents[0].parts
    marginals, value = sums(tables, tuple(tables.parts))
    used = jax.tree.map(lambda p, table: jnp.where(p > 0, table, 0), marginals, tables.parts)
    covariance = _gradient(tables, used, jnp.zeros_like(value))
    slope = expectation(marginals, changes)
    return (value, expectation(marginals, used)), (slope, slope + expectation(covariance, changes))


def k_best(tables: Exact, k: int) -> tuple[Int[Array, "*batch k n"], Float[Array, "*batch k"]]:
    """The k best trees and their scores."""
    return _call(_k_best, tables, k)


@partial(jax.custom_jvp, nondiff_argnums=(1,))
def _k_best(tables: Exact, k: int) -> tuple[Array, Array]:
    return _compiled_k_best(tables, k=k)


@over_batches
def _compiled_k_best(tables: Exact, k: int) -> tuple[Array, Array]:
    return tables.map(partial(tables.decoder.k_best, k=k))


@_k_best.defjvp
def _k_best_slope(k: int, primals: tuple[Exact], tangents: tuple[Exact]) -> tuple[Any, Any]:
    heads, totals = k_best(primals[0], k)
    changes = replace(primals[0], parts=tangents[0].parts, allowed=None)
    slopes = tree_scores(changes, heads) * jnp.where(jnp.isnan(totals), totals, totals > -jnp.inf)
    return (heads, totals), (jnp.zeros_like(heads, jax.dtypes.float0), slopes)


def tree_scores(tables: Exact, heads: Int[Array, "*batch k n"]) -> Float[Array, "*batch k"]:
    """The scores of k trees for each sentence. JAX differentiates these look-ups itself."""
    return _tree_scores(replace(tables, vectorised=True), heads)


@over_batches
def _tree_scores(tables: Exact, heads: Array) -> Array:
    return tables.map(lambda scores, trees: jax.vmap(partial(Scores.of_tree, scores))(trees), heads)


def _call(function: Any, tables: Exact, *settings: Any) -> Any:
    """Call a function that has a derivative rule. The rule costs as much time as a short search."""
    return (function.__wrapped__ if is_concrete(tables) else function)(tables, *settings)
