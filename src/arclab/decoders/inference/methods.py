"""The two ways to run a grammar: loops over single numbers, or operations on whole arrays."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import Array, lax

from arclab._support import loops
from arclab.decoders.base import Scores
from arclab.decoders.grammar import Grammar
from arclab.decoders.inference import inside_outside, vectorised, viterbi


class Method(NamedTuple):
    """The algorithms that fill a chart, and the control flow that walks down it."""

    viterbi: Callable[[Grammar, Scores], Array]  # each item's best score
    inside: Callable[[Grammar, Scores], Array]  # the logarithm of each item's inside weight
    expect: Callable[..., tuple[Array, Any]]  # as `ExactDecoder.expect`
    arg_max: Callable[..., tuple[Array, Array]]  # as `loops.arg_max`
    switch: Callable[..., Any]  # as `lax.switch`
    map: Callable[..., Any]  # as `lax.map`


SEQUENTIAL = Method(
    viterbi.viterbi,
    inside_outside.inside,
    inside_outside.expect,
    loops.arg_max,
    lax.switch,
    lax.map,
)
VECTORISED = Method(
    vectorised.viterbi,
    vectorised.inside,
    vectorised.expect,
    vectorised.arg_max,
    vectorised.switch,
    lambda function, rows: jax.vmap(function)(rows),
)


def method_for(scores: Scores) -> Method:
    """The method that the scores ask for."""
    return VECTORISED if scores.vectorised else SEQUENTIAL
