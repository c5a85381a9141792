"""Sums over all the trees of a grammar (Baker 1979).

A weight is the exponential of a score. Logarithms would keep weights in range, but at the price of
an `exp` for each way. Here a weight is a mantissa times 2 to a whole power, and needs none.
"""

from collections.abc import Callable
from functools import reduce
from math import factorial, log
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from arclab._support.loops import Index, T, add, at, maximum, put, total
from arclab.decoders.base import Scores, infinity_as_nan
from arclab.decoders.grammar import Grammar, Way, Ways
from arclab.decoders.inference.orders import bottom_up, top_down
from arclab.decoders.parts import Parts

Table = Float[Array, " items"]
NEGLIGIBLE = 1e-12  # the outside pass skips items that are less likely
# Taylor's series for 2^x, highest term first. From -½ to ½ it is as good as `exp2`, and quicker.
EXP2_SERIES: list[Any] = [log(2) ** k / factorial(k) for k in range(6, -1, -1)]


class Weight(NamedTuple):
    """The number mantissa · 2^power."""

    power: Array
    mantissa: Array

    @property
    def log(self) -> Array:
        """Its natural logarithm."""
        return self.power * log(2) + jnp.log(self.mantissa)

    def over(self, power: Array) -> Array:
        """This weight divided by 2 to a power that is no lower than its own."""
        gap = self.power - power
        gap = lax.select(gap > -127, gap, jnp.float32(-127))
        # Adding 2²³ leaves a whole number in a float's low bits. They become another's exponent.
        exponent = lax.bitcast_convert_type(gap + (2**23 + 127), jnp.int32)
        return self.mantissa * lax.bitcast_convert_type(exponent << 23, jnp.float32)


def inside(grammar: Grammar, scores: Scores) -> Table:
    """The chart in which an item scores the logarithm of its inside weight."""
    return _inside(grammar, scores)[0].log


def _inside(grammar: Grammar, scores: Scores) -> tuple[Weight, Weight]:
    def sum_ways(charts: tuple[Weight, Weight], item: Index, ways: Ways) -> tuple[Weight, Weight]:
        """An item's inside weight is the sum over its ways."""
        inside, sums = charts

        def weight(r: Array) -> Weight:
            return _weight(inside, scores, ways.way(r))

        if ways.is_single:
            return _put(inside, item, weight(jnp.int32(0))), sums
        peak = maximum(lambda r: weight(r).power, ways.start, ways.stop)
        rest = total(lambda r: weight(r).over(peak), ways.start, ways.stop)
        # A huge power can swallow the carry, so the sum is also kept as it is, to divide by.
        return _put(inside, item, _normalised(peak, rest)), _put(sums, item, Weight(peak, rest))

    empty = Weight(grammar.empty_chart(), jnp.ones(grammar.size))
    return bottom_up(grammar, scores.length, sum_ways, (empty, empty))


def expect(
    grammar: Grammar, scores: Scores, visit: Callable[[T, Parts, Array], T], state: T
) -> tuple[Float[Array, ""], T]:
    """The inside and outside passes, as `ExactDecoder.expect` describes them."""
    inside, sums = _inside(grammar, scores)

    # An item's probability reaches it as a first or as a second child. With a table for each,
    # XLA updates both in place.
    def share_out(carry: tuple[Table, Table, T], item: Index, ways: Ways) -> tuple[Table, Table, T]:
        """The outside pass: an item shares its probability among its ways, by their weights."""
        mass = at(carry[0], item) + at(carry[1], item)
        peak, scale = at(sums.power, item), mass / at(sums.mantissa, item)

        def share(r: Array, carry: tuple[Table, Table, T]) -> tuple[Table, Table, T]:
            (as_first, as_second, state), way = carry, ways.way(r)
            probability = (
                mass if ways.is_single else scale * _weight(inside, scores, way).over(peak)
            )
            return (
                add(as_first, way.first, value=probability),
                add(as_second, way.second, value=probability),
                visit(state, way.parts, probability),
            )

        return lax.fori_loop(ways.start, jnp.where(mass > NEGLIGIBLE, ways.stop, 0), share, carry)

    log_partition = Weight(*(at(table, grammar.goal) for table in inside)).log
    zeros = jnp.zeros(grammar.size)
    start = put(zeros, grammar.goal, value=jnp.isfinite(log_partition)), zeros, state
    return infinity_as_nan(log_partition), top_down(grammar, scores.length, share_out, start)[2]


def _weight(inside: Weight, scores: Scores, way: Way) -> Weight:
    power = at(inside.power, way.first) + at(inside.power, way.second)
    mantissa = at(inside.mantissa, way.first) * at(inside.mantissa, way.second)
    if not way.parts:
        return Weight(power, mantissa)
    score = jnp.float32(scores.of(way.parts))
    exponent = score / log(2)
    whole = lax.round(exponent, lax.RoundingMethod.TO_NEAREST_EVEN)
    rest = jnp.where((exponent < whole) | (exponent > whole), exponent - whole, 0)
    fraction = reduce(lambda higher, term: higher * rest + term, EXP2_SERIES)
    return Weight(power + whole, mantissa * _varying_as_exp(fraction, score))


def _normalised(power: Array, mantissa: Array) -> Weight:
    """The same weight with a mantissa from 1 to 2, read off the bits of a 32-bit float."""
    bits = lax.bitcast_convert_type(mantissa, jnp.int32)
    fraction = lax.bitcast_convert_type(bits & (1 << 23) - 1 | 127 << 23, jnp.float32)
    logarithm = lax.log(lax.max(mantissa, jnp.float32(1e-9)))  # an impossible item's is 0
    return Weight(power + ((bits >> 23) - 127), _varying_as_exp(fraction, logarithm))


@jax.custom_jvp
def _varying_as_exp(mantissa: Array, logarithm: Array) -> Array:
    """The mantissa of exp(logarithm). Powers move in steps, so it has the whole derivative."""
    return mantissa


_varying_as_exp.defjvps(None, lambda tangent, mantissa, *_: tangent * mantissa)


def _put(table: Weight, item: Index, weight: Weight) -> Weight:
    return Weight(*(put(t, item, value=value) for t, value in zip(table, weight, strict=True)))
