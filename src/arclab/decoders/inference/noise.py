"""Noise that turns a maximum into a sample (the Gumbel-max trick)."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, UInt32


def gumbel(seed: UInt32[Array, ""], option: Int[Array, "*options"]) -> Float[Array, "*options"]:
    """Standard Gumbel noise for each numbered option, from a random seed.

    The option with the highest score plus noise is a draw from the softmax of the scores. The
    bits come from MurmurHash3's mixer, since a JAX key for each option would cost more than all
    the rest of a sample.
    """
    bits = seed + jnp.uint32(option) * np.uint32(0x9E3779B9)
    bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    uniform = (jnp.float32((bits ^ bits >> 16) >> 9) + 0.5) / 2**23
    return -jnp.log(-jnp.log(uniform))
