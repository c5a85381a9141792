"""A differentiable distribution over the trees of each sentence in a batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import ArrayLike, Bool, Float, Int

from arclab.decoders import derivatives
from arclab.decoders.base import Decoder, ExactDecoder, Marginals, exact
from arclab.decoders.derivatives import Exact, expectation
from arclab.decoders.tables import Tables, checked_heads, checked_scores, is_concrete, over_batches
from arclab.errors import ArclabError, require

PerSentence = Float[Array, "*batch"]


class KBest(NamedTuple):
    """The best trees of each sentence, best first, and their scores."""

    heads: Int[Array, "*batch k n"]
    scores: Float[Array, "*batch k"]  # minus infinity, with heads of -1, once trees run out


def distribution(
    decoder: ExactDecoder,
    arc: Float[ArrayLike, "*batch n n"],
    lengths: Int[ArrayLike, "*batch"],
    *,
    allowed: Bool[ArrayLike, "*batch n n"] | None = None,
    vectorised: bool | None = None,
    **higher: ArrayLike | None,
) -> "Distribution":
    """The conditional random field over a decoder's trees: P(tree) = exp(score(tree)) / Z.

    Args:
        decoder: Says which trees there are, and which kinds of part they have.
        arc: The score of each [head, modifier]. Position 0 is the root.
        lengths: The number of words in each sentence. Its shape is that of the batch.
        allowed: False for an arc that no tree may use. One mask may serve the whole batch.
        vectorised: Whether to use the method for accelerators. By default, on one.
        **higher: The tables of higher-order scores, by the names of their parts.

    >>> from arclab.decoders import Eisner1
    >>> trees = distribution(Eisner1(), np.zeros((4, 4)), 3)
    >>> round(float(jnp.exp(trees.log_partition())))  # the projective trees of three words
    7
    """
    decoder = exact(decoder, "distribution over trees")
    return Distribution(Tables.of(decoder, lengths, {"arc": arc, **higher}, allowed, vectorised))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Distribution:
    """A distribution over the trees of each sentence, as `distribution` makes it. It is a pytree.

    Where a mask leaves no tree, log Z and the log-probabilities are minus infinity, the heads are
    -1, and the marginals, the entropies and all gradients are 0.
    """

    tables: Exact

    def log_partition(self) -> PerSentence:
        """log Z, the log-sum-exp of all trees' scores."""
        return checked_scores(derivatives.log_partition(self.tables))

    def marginals(self, *kinds: str) -> Marginals:
        """The probability of each part, in a table for each kind.

        Args:
            *kinds: The kinds that are wanted. By default, all of the decoder's.
        """
        known = self.tables.decoder.parts
        for kind in kinds:
            require(kind in known, "a part", kind, f"choose from {', '.join(known)}")
        marginals, log_partition = derivatives.sums(self.tables, kinds or known)
        checked_scores(log_partition)
        return marginals

    def score(self, heads: Int[ArrayLike, "*samples n"]) -> Float[Array, "*samples"]:
        """The sum of the scores of a tree's parts.

        Unlike `log_prob` it needs no search, and takes it on trust that the heads form a tree.

        Args:
            heads: Trees for the batch. Further leading axes, as from `sample`, are kept.
        """
        return checked_scores(self._each_tree(_score, heads))

    def log_prob(self, heads: Int[ArrayLike, "*samples n"]) -> Float[Array, "*samples"]:
        """The log-probability of a tree or, with some heads unknown, of all its completions.

        Args:
            heads: Trees for the batch, with -1 for an unknown head. Further leading axes, as from
                `sample`, are kept.
        """
        return checked_scores(self._each_tree(_log_prob, heads))

    def entropy(self) -> PerSentence:
        """-Σ P(tree) log P(tree), in nats."""
        return checked_scores(_entropy(*derivatives.moments(_centred(self.tables))))

    def cross_entropy(self, other: "Distribution") -> PerSentence:
        """-Σ P(tree) log Q(tree), where Q is the other distribution."""
        return self._entropies(other)[1]

    def kl(self, other: "Distribution") -> PerSentence:
        """The Kullback-Leibler divergence Σ P(tree) log P(tree) / Q(tree), where Q is the other."""
        entropy, cross = self._entropies(other)
        return jnp.where(cross == jnp.inf, cross, _at_least_0(cross - entropy))

    def best(self) -> Int[Array, "*batch n"]:
        """The heads of the likeliest tree."""
        return checked_heads(best_trees, self.tables)

    def k_best(self, k: int) -> KBest:
        """The k likeliest trees and their scores, which are not normalised."""
        require(k >= 1, "k", k, "it should be 1 or more")
        heads, scores = derivatives.k_best(self.tables, k)
        return KBest(heads, checked_scores(scores))

    def minimum_risk(self) -> Int[Array, "*batch n"]:
        """The heads of the tree that has the most right heads, in expectation."""
        return checked_heads(_minimum_risk, self.tables)

    def sample(self, key: Array, count: int) -> Int[Array, "count *batch n"]:
        """The heads of `count` independent draws for each sentence."""
        require(count >= 1, "count", count, "it should be 1 or more")
        keys = jax.random.split(key, self.tables.lengths.shape)
        heads = checked_heads(lambda tables: _sample(tables, keys, count=count), self.tables)
        return jnp.moveaxis(heads, -2, 0)

    def _each_tree(self, function: Callable[[Exact, Array], Array], heads: ArrayLike) -> Array:
        heads, shape = jnp.asarray(heads), (*self.tables.lengths.shape, self.tables.size)
        if heads.shape[-len(shape) :] != shape:
            raise ArclabError(f"the shape of heads is {heads.shape}; it should end in {shape}")
        return function(self.tables, heads.reshape(-1, *shape)).reshape(heads.shape[:-1])

    def _entropies(self, other: "Distribution") -> tuple[PerSentence, PerSentence]:
        """The entropy, and the cross-entropy with another distribution."""
        p, q = self.tables, other.tables
        if (p.decoder, p.parts["arc"].shape) != (q.decoder, q.parts["arc"].shape):
            raise ArclabError("the two distributions should have the same decoder and shape")
        if is_concrete([p.lengths, q.lengths]) and not np.array_equal(p.lengths, q.lengths):
            raise ArclabError("the two distributions should have the same lengths")
        p, q = _centred(p), _centred(q)
        marginals, log_p = derivatives.sums(p, tuple(p.parts | q.parts))
        cross = _cross_entropy(q, derivatives.log_partition(q), marginals, log_p)
        entropy = _entropy(log_p, expectation(marginals, p.parts))
        return entropy, checked_scores(jnp.where(p.lengths == q.lengths, cross, jnp.nan))


@over_batches
def best_trees(tables: Tables[Decoder]) -> Array:
    """The heads of each sentence's best tree."""
    return tables.map(tables.decoder.best)


@over_batches
def _minimum_risk(tables: Exact) -> Array:
    return tables.map(tables.decoder.minimum_risk)


@over_batches
def _sample(tables: Exact, keys: Array, count: int) -> Array:
    return tables.map(partial(tables.decoder.sample, count=count), keys)


@jax.jit
def _score(tables: Exact, trees: Int[Array, "trees *batch n"]) -> Array:
    words, lengths = jnp.arange(tables.size), tables.lengths[..., None]
    lacks_head = ((trees < 0) | (trees > lengths)) & (words > 0) & (words <= lengths)
    scores = jnp.moveaxis(derivatives.tree_scores(tables, jnp.moveaxis(trees, 0, -2)), -1, 0)
    is_none = (lacks_head.any(-1) & (tables.lengths < tables.size)) | (scores == -jnp.inf)
    return jnp.where(is_none, -jnp.inf, scores)


def _log_prob(tables: Exact, trees: Int[Array, "trees *batch n"]) -> Array:
    def completions(heads: Array) -> Array:
        heads = heads[..., None, :]
        allowed = (heads < 0) | (heads == jnp.arange(tables.size)[:, None])
        return derivatives.log_partition(replace(tables, allowed=allowed))

    tables = _centred(tables)
    some = completions(trees[0])[None] if len(trees) == 1 else lax.map(completions, trees)
    every = derivatives.log_partition(tables)
    return jnp.where((some == -jnp.inf) & ~jnp.isnan(every), some, -_at_least_0(every - some))


@jax.jit
def _entropy(log_p: PerSentence, mean_score: PerSentence) -> PerSentence:
    return jnp.where(log_p == -jnp.inf, 0, _at_least_0(log_p - mean_score))


@jax.jit
def _cross_entropy(q: Exact, log_q: PerSentence, marginals: Marginals, log_p: PerSentence) -> Array:
    # Q may rule out a part that P uses. Then the answer is infinite, but the gradient is not.
    is_out = {kind: table == -jnp.inf for kind, table in q.parts.items()}
    rest = {kind: jnp.where(is_out[kind], 0, table) for kind, table in q.parts.items()}
    is_infinite = (expectation(marginals, is_out) > 0) | (log_q == -jnp.inf)
    value = jnp.where(is_infinite, jnp.inf, _at_least_0(log_q - expectation(marginals, rest)))
    return jnp.where(jnp.isnan(log_p + log_q), jnp.nan, jnp.where(log_p == -jnp.inf, 0, value))


@jax.jit
def _centred(tables: Exact) -> Exact:
    """The same distribution, with each word's best arc at 0, so that log Z keeps its digits."""
    arc, words = jnp.float32(tables.parts["arc"]), jnp.arange(tables.size)
    arc = arc if tables.allowed is None else jnp.where(tables.allowed, arc, -jnp.inf)
    may_head = (words[:, None] <= tables.lengths[..., None, None]) & (words[:, None] != words)
    peak = lax.stop_gradient(jnp.where(may_head, arc, -jnp.inf).max(-2, keepdims=True))
    arc -= jnp.where(jnp.isfinite(peak), peak, 0)
    return replace(tables, parts=tables.parts | {"arc": arc}, allowed=None)


def _at_least_0(value: Array) -> Array:
    """Undo a rounding to below 0, and keep the gradient."""
    return value - lax.stop_gradient(jnp.minimum(value, 0))
