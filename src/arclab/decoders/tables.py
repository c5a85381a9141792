"""A batch of sentences whose scores are padded arrays, and how a decoder runs over it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, wraps
from math import prod
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jaxtyping import ArrayLike, Bool, Int

from arclab._support.compilation import in_32_bits, on_cpu
from arclab._support.loops import T, at, one_kernel
from arclab.decoders.base import NO_HEAD, Decoder, Scores
from arclab.decoders.parts import PARTS
from arclab.errors import ArclabError

D = TypeVar("D", bound=Decoder)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Tables(Generic[D]):
    """The scores of a batch, with a table for each kind of part, and the decoder to read them."""

    decoder: D = field(metadata={"static": True})
    vectorised: bool = field(metadata={"static": True})
    lengths: Int[Array, "*batch"]
    parts: dict[str, Array]
    allowed: Bool[Array, "*batch n n"] | None
    shortcut: bool = field(default=True, metadata={"static": True})  # see `ExactDecoder.shortcut`

    @classmethod
    def of(
        cls,
        decoder: D,
        lengths: ArrayLike,
        parts: Mapping[str, ArrayLike | None],
        allowed: ArrayLike | None,
        vectorised: bool | None = None,
    ) -> "Tables[D]":
        """The tables from a caller's arguments, or an error that says which one does not fit."""
        given = {kind: _array(table) for kind, table in parts.items() if table is not None}
        lengths, arc = _array(lengths), given["arc"]
        size = (arc.shape or (0,))[-1]
        for kind, table in given.items():
            if kind not in decoder.parts:
                raise ArclabError(
                    f"no part {kind!r}: {decoder.name} has {', '.join(decoder.parts)}"
                )
            if table.shape != (shape := (*lengths.shape, *PARTS[kind].shape(size))):
                raise ArclabError(f"the shape of {kind} is {table.shape}; it should be {shape}")
        mask = None if allowed is None else _array(allowed)
        if mask is not None and mask.shape != arc.shape:
            if mask.shape not in [arc.shape[-2:], (1,) * lengths.ndim + arc.shape[-2:]]:
                raise ArclabError(f"the shape of allowed is {mask.shape}; it should be that of arc")
            mask = jnp.broadcast_to(mask, arc.shape)
        if (
            is_concrete(lengths)
            and ((words := np.asarray(lengths)) < 0).any() | (words >= size).any()
        ):
            raise ArclabError(f"{size} positions hold the root and 0 to {size - 1} words: {words}")
        arrays = lengths, given, mask
        is_on_accelerator = _is_on_accelerator(arc)
        if is_on_accelerator and not decoder.vectorises:
            arrays = jax.tree.map(lambda a: on_cpu(a) if is_concrete(a) else a, arrays)
        if vectorised is None:
            vectorised = decoder.vectorises and is_on_accelerator
        return cls(decoder, vectorised, *arrays)

    @property
    def size(self) -> int:
        """The number of positions, with the root and the padding."""
        return self.parts["arc"].shape[-1]

    def constant(self) -> "Tables[D]":
        """The same tables, through which no gradient flows."""
        return self if is_concrete(self) else replace(self, parts=lax.stop_gradient(self.parts))

    def scores(self, *i: Array) -> Scores:
        """The scores of sentence i or, with no index, the tables as they are."""
        arc = at(self.parts["arc"], *i)
        arc = arc if self.allowed is None else jnp.where(at(self.allowed, *i), arc, -jnp.inf)
        higher = {k: partial(at, table, *i) for k, table in self.parts.items() if k != "arc"}
        return Scores(at(self.lengths, *i), arc, higher, vectorised=self.vectorised)

    def sentence(self, function: Callable[..., T], i: Array, *rows: Array) -> T:
        """`function(scores, *row)` for sentence i, and its row of each further array."""

        def run(i: Array, tables: Tables[D], rows: tuple[Array, ...]) -> T:
            return function(tables.scores(i), *(at(row, i) for row in rows))

        return one_kernel(run)(i, self, rows)

    def map(self, function: Callable[..., T], *rows: Array) -> T:
        """`function(scores, *row)` for each sentence of a batch that has one axis."""
        if self.vectorised:
            return jax.vmap(lambda tables, *row: function(tables.scores(), *row))(self, *rows)
        return lax.map(lambda i: self.sentence(function, i, *rows), jnp.arange(len(self.lengths)))


def over_batches(function: Callable[..., T]) -> Callable[..., T]:
    """Compile `function(tables, *arrays, **settings)`, written for one batch axis, for any number.

    It computes in 32 bits. A sentence whose length does not fit gets heads of -1 and NaN scores.
    """

    @in_32_bits
    @partial(jax.jit, static_argnums=0)
    def compiled(settings: tuple[Any, ...], tables: Tables[Any], *arrays: Any) -> T:
        batch = tables.lengths.shape
        tables, arrays = jax.tree.map(
            lambda a: a.reshape(prod(batch), *a.shape[len(batch) :]), (tables, arrays)
        )
        lengths = jnp.int32(tables.lengths)
        fits = (lengths >= 0) & (lengths < tables.size)
        parts = jax.tree.map(jnp.float32, tables.parts)
        tables = replace(tables, lengths=lengths * fits, parts=parts)
        run = partial(function, **dict(settings))
        # On a CPU, vectorising would have every step wait for the longest sentence.
        results = (run if tables.vectorised else sequential_vmap(run))(tables, *arrays)

        def finish(result: Array) -> Array:
            none = {"f": jnp.nan, "i": NO_HEAD, "b": False}[result.dtype.kind]
            result = jnp.where(lax.broadcast_in_dim(fits, result.shape, [0]), result, none)
            return result.reshape(*batch, *result.shape[1:])

        return jax.tree.map(finish, results)

    @wraps(function)
    def call(*arrays: Any, **settings: Any) -> T:
        return compiled(tuple(settings.items()), *arrays)

    return call


def checked_scores(values: T) -> T:
    """Results that come from scores, or an error if one of them can be seen to be NaN."""
    if is_concrete(values):
        _refuse_nan(np.isnan(np.asarray(values)))
    return values


def checked_heads(search: Callable[[Tables[D]], Array], tables: Tables[D]) -> Array:
    """The heads from a search, or an error if NaN can be seen to have left a sentence with none."""
    heads = search(tables.constant())
    if not is_concrete(heads) or (np.asarray(heads)[..., 1:2] != NO_HEAD).all():
        return heads

    def has_none(heads: Array) -> np.ndarray:
        return (np.asarray(heads) == NO_HEAD).all(tuple(range(tables.lengths.ndim, heads.ndim)))

    if (failed := has_none(heads) & (np.asarray(tables.lengths) > 0)).any():
        mend = partial(np.nan_to_num, posinf=0, neginf=-np.inf)
        _refuse_nan(
            failed & ~has_none(search(replace(tables, parts=jax.tree.map(mend, tables.parts))))
        )
    return heads


def is_concrete(arrays: Any) -> bool:
    """Whether the values are known, as they are outside `jax.jit` and the other transformations."""
    return not any(isinstance(array, jax.core.Tracer) for array in jax.tree.leaves(arrays))


def _refuse_nan(is_spoilt: np.ndarray) -> None:
    if is_spoilt.any():
        place = np.argwhere(is_spoilt)[0].tolist()
        raise ArclabError(
            f"a score is NaN or plus infinity, for the result at {place};"
            " to rule a part out, give it minus infinity"
        )


def _array(values: Any) -> Any:
    if isinstance(values, np.ndarray | Array):
        return values
    return np.asarray(values) if is_concrete(values) else jnp.asarray(values)


def _is_on_accelerator(array: Array | np.ndarray) -> bool:
    if jax.default_backend() == "cpu":
        return False
    if isinstance(array, Array) and is_concrete(array):
        return any(device.platform != "cpu" for device in array.devices())
    return True
