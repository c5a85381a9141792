"""The decoders as functions on plain, padded score arrays.

    arc[b, h, m]                  scores head h for word m; position 0 is the root
    lengths[b]                    counts the words, without the root
    sibling[b, h, s, m]           scores m after its inner sibling s; s == h marks a first child
    stop[b, h, s, side]           scores s as the last child of h on the left (0) or right (1);
                                  s == h marks none
    grandparent[b, g, h, m]       scores m under h under g; the root counts as its own head
    grandsibling[b, g, h, s, m]   scores the same, with m after s
    allowed[b, h, m]              is false for an arc that no tree may use
    heads[b, m]                   is the head of m: -1 for the root and for padding, and for every
                                  word if `allowed` leaves no tree

Padding may hold anything. Scores are taken as 32-bit floats. Every function works under `jax.jit`.
A score of NaN, or a length that does not fit, is an error; under `jit` it gives heads of -1 and NaN
scores.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np  # noqa: F401 (for the examples)
from jax import Array
from jaxtyping import ArrayLike, Bool, Float, Int

from arclab.decoders import derivatives
from arclab.decoders.base import Decoder, ExactDecoder, exact
from arclab.decoders.distributions import Distribution, KBest, best_trees
from arclab.decoders.dual import Dual2, Dual3, Solution, certifying
from arclab.decoders.eisner import Eisner1
from arclab.decoders.grandparents import Eisner2g, Eisner3
from arclab.decoders.hill_climbing import Mst2
from arclab.decoders.lexicalised_cky import Cky
from arclab.decoders.mildly_crossing import Mh4
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst
from arclab.decoders.tables import Tables, checked_heads, checked_scores, over_batches

Arc = Float[ArrayLike, "batch n n"]
Triple = Float[ArrayLike, "batch n n n"]
Stop = Float[ArrayLike, "batch n n 2"] | None
Lengths = Int[ArrayLike, " batch"]
Allowed = Bool[ArrayLike, "batch n n"] | None
Heads = Int[Array, "batch n"]


class Marginals(NamedTuple):
    """The probability of each arc, and the log-partition function."""

    arc: Float[Array, "batch n n"]
    log_partition: Float[Array, " batch"]


def eisner1(
    arc: Arc, lengths: Lengths, *, allowed: Allowed = None, single_root: bool = True
) -> Heads:
    """The best projective tree, in O(n³) (Eisner 1996).

    >>> arc = np.array([[[0, 1, 5], [0, 0, 1], [0, 3, 0]]])
    >>> eisner1(arc, [2]).tolist()
    [[-1, 2, 0]]
    """
    return best(Eisner1(single_root), arc, lengths, allowed=allowed)


def cky(arc: Arc, lengths: Lengths, *, allowed: Allowed = None, single_root: bool = True) -> Heads:
    """The best projective tree, by lexicalised CKY in O(n⁵)."""
    return best(Cky(single_root), arc, lengths, allowed=allowed)


def mst(arc: Arc, lengths: Lengths, *, allowed: Allowed = None, single_root: bool = True) -> Heads:
    """The best tree, crossing arcs allowed, in O(n²) (Chu and Liu 1965; Edmonds 1967)."""
    return best(Mst(single_root), arc, lengths, allowed=allowed)


def mh4(arc: Arc, lengths: Lengths, *, allowed: Allowed = None, single_root: bool = True) -> Heads:
    """The best mildly non-projective (MH4) tree, in O(n⁴) (Gómez-Rodríguez et al. 2018)."""
    return best(Mh4(single_root), arc, lengths, allowed=allowed)


def eisner2(
    arc: Arc,
    sibling: Triple,
    lengths: Lengths,
    stop: Stop = None,
    *,
    allowed: Allowed = None,
    single_root: bool = True,
) -> Heads:
    """The best projective tree with adjacent siblings, in O(n³) (McDonald and Pereira 2006)."""
    return best(Eisner2(single_root), arc, lengths, allowed=allowed, sibling=sibling, stop=stop)


def eisner2g(
    arc: Arc,
    grandparent: Triple,
    lengths: Lengths,
    *,
    allowed: Allowed = None,
    single_root: bool = True,
) -> Heads:
    """The best projective tree with grandparents, in O(n⁴) (Koo and Collins 2010, model 0)."""
    return best(Eisner2g(single_root), arc, lengths, allowed=allowed, grandparent=grandparent)


def eisner3(
    arc: Arc,
    sibling: Triple,
    grandparent: Triple,
    grandsibling: Float[ArrayLike, "batch n n n n"],
    lengths: Lengths,
    stop: Stop = None,
    *,
    allowed: Allowed = None,
    single_root: bool = True,
) -> Heads:
    """The best projective tree with grand-siblings, in O(n⁴) (Koo and Collins 2010, model 1)."""
    higher = {"sibling": sibling, "grandparent": grandparent, "grandsibling": grandsibling}
    return best(Eisner3(single_root), arc, lengths, allowed=allowed, stop=stop, **higher)


def mst2(
    arc: Arc,
    sibling: Triple,
    lengths: Lengths,
    stop: Stop = None,
    *,
    allowed: Allowed = None,
    single_root: bool = True,
) -> Heads:
    """The tree of `eisner2`, improved one head at a time (McDonald and Pereira 2006)."""
    return best(Mst2(single_root), arc, lengths, allowed=allowed, sibling=sibling, stop=stop)


def dual2(
    arc: Arc,
    sibling: Triple,
    grandparent: Triple,
    lengths: Lengths,
    stop: Stop = None,
    *,
    allowed: Allowed = None,
    single_root: bool = True,
) -> Heads:
    """A tree with siblings and grandparents, crossing arcs allowed (Koo et al. 2010).

    `solve` also says whether it is the best.
    """
    higher = {"sibling": sibling, "grandparent": grandparent}
    return best(Dual2(single_root), arc, lengths, allowed=allowed, stop=stop, **higher)


def dual3(
    arc: Arc,
    sibling: Triple,
    grandparent: Triple,
    grandsibling: Float[ArrayLike, "batch n n n n"],
    lengths: Lengths,
    stop: Stop = None,
    *,
    allowed: Allowed = None,
    single_root: bool = True,
) -> Heads:
    """A tree with grand-siblings, crossing arcs allowed, by dual decomposition."""
    higher = {"sibling": sibling, "grandparent": grandparent, "grandsibling": grandsibling}
    return best(Dual3(single_root), arc, lengths, allowed=allowed, stop=stop, **higher)


def best(
    decoder: Decoder,
    arc: Arc,
    lengths: Lengths,
    *,
    allowed: Allowed = None,
    **higher: ArrayLike | None,
) -> Heads:
    """The best tree under any decoder. Higher-order scores go by the names of their parts."""
    return checked_heads(best_trees, Tables.of(decoder, lengths, {"arc": arc, **higher}, allowed))


def solve(
    decoder: Dual2,
    arc: Arc,
    lengths: Lengths,
    *,
    allowed: Allowed = None,
    **higher: ArrayLike | None,
) -> Solution:
    """The tree of a dual decoder, its score, a bound on all trees, and whether the two meet.

    >>> solve(Dual2(), np.array([[[0, 1, 5], [0, 0, 1], [0, 3, 0]]]), [2]).certified.tolist()
    [True]
    """
    tables = Tables.of(certifying(decoder), lengths, {"arc": arc, **higher}, allowed)
    solution = _solve(tables.constant())
    return solution._replace(score=checked_scores(solution.score))


def k_best(
    decoder: ExactDecoder,
    arc: Arc,
    lengths: Lengths,
    k: int,
    *,
    allowed: Allowed = None,
    **higher: ArrayLike | None,
) -> KBest:
    """The k best trees, best first, and their scores, which are differentiable.

    >>> k_best(Mst(), np.array([[[0, 1, 5], [0, 0, 1], [0, 3, 0]]]), [2], k=3).scores.tolist()
    [[8.0, 2.0, -inf]]
    """
    tables = Tables.of(exact(decoder, "k-best trees"), lengths, {"arc": arc, **higher}, allowed)
    return Distribution(tables).k_best(k)


def marginals(
    decoder: ExactDecoder,
    arc: Arc,
    lengths: Lengths,
    *,
    allowed: Allowed = None,
    **higher: ArrayLike | None,
) -> Marginals:
    """The arcs' marginals and the log-partition function, both differentiable.

    A tree's probability is in proportion to the exponential of its score.

    >>> marginals(Eisner1(), np.zeros((1, 3, 3)), [2]).arc[0, 0].round(2).tolist()
    [0.0, 0.5, 0.5]
    """
    tables = Tables.of(exact(decoder, "marginals"), lengths, {"arc": arc, **higher}, allowed)
    by_kind, log_partition = derivatives.sums(replace(tables, shortcut=False), ("arc",))
    return Marginals(by_kind["arc"], checked_scores(log_partition))


@over_batches
def _solve(tables: Tables[Dual2]) -> Solution:
    return tables.map(tables.decoder.solve)
