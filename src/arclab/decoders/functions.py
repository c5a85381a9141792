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
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jaxtyping import ArrayLike, Bool, Float, Int

from arclab._support.compilation import in_32_bits, on_cpu
from arclab._support.loops import at, one_kernel
from arclab.decoders.base import Decoder, ExactDecoder, Scores, exact
from arclab.decoders.dual import Dual2, Dual3, Solution, certifying
from arclab.decoders.eisner import Eisner1
from arclab.decoders.grandparents import Eisner2g, Eisner3
from arclab.decoders.hill_climbing import Mst2
from arclab.decoders.lexicalised_cky import Cky
from arclab.decoders.mildly_crossing import Mh4
from arclab.decoders.parts import PARTS
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst
from arclab.errors import ArclabError, require

Arc = Float[ArrayLike, "batch n n"]
Triple = Float[ArrayLike, "batch n n n"]
Stop = Float[ArrayLike, "batch n n 2"] | None
Lengths = Int[ArrayLike, " batch"]
Allowed = Bool[ArrayLike, "batch n n"] | None
Heads = Int[Array, "batch n"]


class KBest(NamedTuple):
    heads: Int[Array, "batch k n"]
    scores: Float[Array, "batch k"]  # minus infinity, with heads of -1, once trees run out


class Marginals(NamedTuple):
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
    """The same, with grand-siblings."""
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
    return _run(decoder, "best", (), arc, lengths, allowed, higher)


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
    return _run(certifying(decoder), "solve", (), arc, lengths, allowed, higher)


def k_best(
    decoder: ExactDecoder,
    arc: Arc,
    lengths: Lengths,
    k: int,
    *,
    allowed: Allowed = None,
    **higher: ArrayLike | None,
) -> KBest:
    """The k best trees, best first.

    >>> k_best(Mst(), np.array([[[0, 1, 5], [0, 0, 1], [0, 3, 0]]]), [2], k=3).scores.tolist()
    [[8.0, 2.0, -inf]]
    """
    require(k >= 1, "k", k, "it should be 1 or more")
    return KBest(
        *_run(exact(decoder, "k-best trees"), "k_best", (k,), arc, lengths, allowed, higher)
    )


def marginals(
    decoder: ExactDecoder,
    arc: Arc,
    lengths: Lengths,
    *,
    allowed: Allowed = None,
    **higher: ArrayLike | None,
) -> Marginals:
    """Each arc's probability, where a tree's is in proportion to the exponential of its score.

    >>> marginals(Eisner1(), np.zeros((1, 3, 3)), [2]).arc[0, 0].round(2).tolist()
    [0.0, 0.5, 0.5]
    """
    return Marginals(
        *_run(exact(decoder, "marginals"), "marginals", (), arc, lengths, allowed, higher)
    )


def _run(
    decoder: Decoder,
    method: str,
    arguments: tuple[int, ...],
    arc: Arc,
    lengths: Lengths,
    allowed: Allowed,
    higher: dict[str, ArrayLike | None],
) -> Any:
    given = {"arc": arc, **higher}
    parts = {name: _array(scores) for name, scores in given.items() if scores is not None}
    arrays = (_array(lengths), parts, None if allowed is None else _array(allowed))
    _check(decoder, *arrays)
    return _each_sentence(decoder, method, arguments, *arrays)


def _check(
    decoder: Decoder, lengths: Array | np.ndarray, parts: dict[str, Any], allowed: Any
) -> None:
    if lengths.ndim != 1:
        raise ArclabError("lengths should have one number for each sentence")
    batch, size = lengths.size, (parts["arc"].shape or (0,))[-1]
    for name, scores in parts.items():
        if name not in decoder.parts:
            raise ArclabError(f"no part {name!r}: {decoder.name} has {', '.join(decoder.parts)}")
        shape = (batch, *PARTS[name].shape(size))
        if scores.shape != shape:
            raise ArclabError(f"the shape of {name} is {scores.shape}; it should be {shape}")
    if allowed is not None and allowed.shape != parts["arc"].shape:
        raise ArclabError(f"the shape of allowed is {allowed.shape}; it should be that of arc")
    if not isinstance(lengths, jax.core.Tracer):
        words = np.asarray(lengths)
        if ((words < 0) | (words >= size)).any():
            raise ArclabError(f"{size} positions hold the root and 0 to {size - 1} words: {words}")


def _array(values: ArrayLike) -> Array | np.ndarray:
    """The searches are sequential, so outside `jax.jit` they leave a GPU for the CPU."""
    array = values if isinstance(values, Array) else np.asarray(values)
    stays = jax.default_backend() == "cpu" or isinstance(array, jax.core.Tracer)
    return array if stays else on_cpu(np.asarray(array))


@in_32_bits
@partial(jax.jit, static_argnums=(0, 1, 2))
def _each_sentence(
    decoder: Decoder,
    method: str,
    arguments: tuple[int, ...],
    lengths: Array,
    parts: dict[str, Array],
    allowed: Array | None,
) -> Any:
    @one_kernel
    def sentence(i: Array, lengths: Array, parts: dict[str, Array], allowed: Array | None) -> Any:
        arc = at(parts["arc"], i)
        arc = arc if allowed is None else jnp.where(at(allowed, i), arc, -jnp.inf)
        higher = {name: partial(at, parts[name], i) for name in parts if name != "arc"}
        return getattr(decoder, method)(Scores(at(lengths, i), arc, higher), *arguments)

    @jax.custom_jvp
    @sequential_vmap  # vectorising would have every step wait for the longest sentence
    def batch(lengths: Array, parts: dict[str, Array], allowed: Array | None) -> Any:
        return lax.map(lambda i: sentence(i, lengths, parts, allowed), jnp.arange(len(lengths)))

    @batch.defjvp
    def refuse(*_: object) -> Any:
        raise ArclabError(f"{method} cannot be differentiated; use jax.lax.stop_gradient")

    parts = {name: scores.astype(jnp.float32) for name, scores in parts.items()}
    return batch(
        jnp.int32(lengths), lax.stop_gradient(parts) if method == "best" else parts, allowed
    )
