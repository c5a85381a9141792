"""The decoders as functions on plain, padded score arrays."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import ArrayLike, Bool, Float, Int

from arclab.decoders.base import Decoder, Scores
from arclab.decoders.eisner import Eisner1
from arclab.decoders.siblings import Eisner2
from arclab.decoders.spanning import Mst
from arclab.loops import at, one_kernel


def eisner1(arc, lengths, *, allowed=None, single_root=True):
    return _best(Eisner1(single_root), lengths, arc, allowed, {})


def mst(arc, lengths, *, allowed=None, single_root=True):
    return _best(Mst(single_root), lengths, arc, allowed, {})


def eisner2(arc, sibling, lengths, stop=None, *, allowed=None, single_root=True):
    return _best(Eisner2(single_root), lengths, arc, allowed, {"sibling": sibling, "stop": stop})


@partial(jax.jit, static_argnums=0)
def _best(decoder, lengths, arc, allowed, higher):
    @one_kernel
    def one(length, arc, higher):
        return decoder.best(
            Scores(length, arc, {k: partial(at, v) for k, v in higher.items() if v is not None})
        )

    arc = arc if allowed is None else jnp.where(allowed, arc, -jnp.inf)
    return lax.map(lambda x: one(*x), (lengths, arc, higher))
