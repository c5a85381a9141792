"""A stage: one step of a parser, which reads some columns of a corpus and writes others."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import numpy as np
from jax import Array
from jaxtyping import PyTree

from arclab._support.compilation import on_cpu
from arclab._support.programs import as_kernel, compiled, stored
from arclab._support.registry import Named
from arclab.data import Sentence
from arclab.data.attributes import column_of
from arclab.data.batches import SHAPES, Batch, Example, by_word, layouts
from arclab.data.corpus import Corpus
from arclab.errors import ArclabError


class Stage(eqx.Module, Named):
    """A function from a corpus to the same corpus with more in it, and that function's weights.

    A subclass has a `name`, lists in `keys` what a saved model calls its fields, and gives
    `__call__`. What it `reads` and `writes` are CoNLL-U columns, or fields of `Corpus`.
    """

    weights: Any = eqx.field(default=None, kw_only=True, metadata={"saved": False})  # but by number

    writes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def __call__(self, corpus: Corpus) -> Corpus:
        """The corpus with this stage's predictions."""

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes of each word that it reads, such as "suffix" or "Case"."""
        return ()

    @property
    def reads(self) -> set[str]:
        """The columns and fields on which its predictions depend."""
        return set(map(column_of, self.attributes))

    @property
    def settings(self) -> dict[str, Any]:
        """The config keys that would build it again, for training that goes on from it."""
        return {}

    @property
    def shapes(self) -> Mapping[int, int]:
        """For prediction: each size to which it pads, and the sentences in such a batch."""
        if self.reads & {"vectors", "roles"}:  # these are large, so much padding would be costly
            return {size: min(count, 4) for size, count in SHAPES.items()}
        return SHAPES

    @property
    def vectorised(self) -> bool:
        """Whether it works on whole arrays and many sentences at once, not in scalar loops."""
        return False

    def initial(self, key: Array) -> PyTree[Array]:
        """The weights before training."""
        return None

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        """An earlier stage's weights, each with its old meaning, to go on training from.

        New labels have the last numbers, so by default the weights are only padded with zeros.
        """
        like, structure = jax.tree.flatten(jax.eval_shape(self.initial, jax.random.key(0)))
        return jax.tree.unflatten(structure, map(padded, jax.tree.leaves(earlier.weights), like))

    def having(self, weights: PyTree[Any]) -> Self:
        """A copy with these weights, on the device that suits the stage."""
        return replace(
            self, weights=jax.device_put(weights) if self.vectorised else on_cpu(weights)
        )

    def opened(self, folder: Path) -> Self:
        """The stage of a model that is being loaded from this folder."""
        return self

    def bundle(self, folder: Path) -> None:
        """Copy any outside files that it needs into a model's folder."""

    def with_confidence(self, corpus: Corpus) -> Corpus:
        """The corpus that it has just written to, with the probabilities of that in MISC."""
        return corpus

    def words(self, corpus: Corpus, *more: str) -> Example:
        """The arrays that its examples are cut from: what it reads, and any `more` fields."""
        return corpus.words([*self.reads, *more], self.attributes)

    def each(
        self,
        method: Callable[..., Any],
        words: Example,
        corpus: Corpus,
        *args: Any,
        shapes: Mapping[int, int] | None = None,
    ) -> Any:
        """Run `method(example, *args)` on every sentence, compiled.

        Args:
            method: One of the stage's own. It gives arrays with a row for each position.
            words: The fields of the examples.
            corpus: The sentences.
            args: NumPy values are traced; any others compile anew whenever they change.
            shapes: Of the batches, if not the stage's own.

        Returns:
            The same arrays, with a row for each word of the corpus.
        """
        return by_word(
            lambda layout: _each(method, self.vectorised, layout.batch(words), args),
            layouts(corpus.lengths, shapes or self.shapes),
        )


class TextStage(Named):
    """What comes before the stages in a parser of raw text: it finds the sentences and words."""

    @abstractmethod
    def sentences(
        self, blocks: Iterable[str], source: str = "<text>", by_line: bool = False
    ) -> Iterator[Sentence | None]:
        """The sentences in a text that may be cut anywhere, and `None` for each pause in it."""


def predict(stages: Iterable[Stage], corpus: Corpus) -> Corpus:
    """Run stages in order. Training, dev scoring and parsing all predict through this."""
    for stage in stages:
        corpus = stage(corpus)
    return corpus


def padded(old: Any, like: Any) -> np.ndarray:
    """An array, with zeros after it up to a larger shape."""
    return np.pad(old, [(0, new - size) for size, new in zip(old.shape, like.shape, strict=True)])


def settings_of(component: Any, name: str) -> dict[str, Any]:
    """A component as config keys: `{"decoder": "mst", "decoder.single_root": True}`."""
    keys = (field.name for field in fields(component) if field.repr)
    section = component.section
    return {section: name} | {f"{section}.{key}": getattr(component, key) for key in keys}


def check_sizes(new: Any, old: Any, *free: str) -> None:
    """Refuse a component that differs from an earlier one, but in dropout or `free` settings."""
    if type(new) is not type(old):
        raise misfit(f"it has another kind of {new.section}")
    now, before = settings_of(new, ""), settings_of(old, "")
    if changed := [
        f"{key}={list(value) if isinstance(value, tuple) else value}".replace(" ", "")
        for key, value in before.items()
        if value != now[key] and not key.endswith(("dropout", "columns", "vectors", *free))
    ]:
        raise misfit(f"add {' '.join(changed)}")


def misfit(advice: str) -> ArclabError:
    """The error for a stage that cannot take over an earlier one's weights."""
    return ArclabError(f"the model in start_from was trained with other settings: {advice}")


@compiled
@stored
def _each(method: Callable[..., Any], vectorised: bool, batch: Batch, args: tuple) -> Any:
    if vectorised:
        return jax.vmap(lambda example: method(example, *args))(batch.examples)
    return batch.map(lambda example: as_kernel(method, example, *args))
