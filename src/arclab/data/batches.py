"""Sentences as arrays, in the few fixed shapes that are ever compiled."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, PyTree, UInt32

from arclab._support.loops import Index, T, at, tabulate, total
from arclab.data.sentence import FREE, MAX_WORDS

# Padded size -> rows in a batch. Loops stop at a sentence's end, so few sizes will do.
SHAPES = {56: 64, 168: 4, 504: 1, MAX_WORDS + 2: 1}
ROOT = 1  # fills the root's attributes and role vectors; all else that is no word's is 0
ABSENT: Any = None  # a field that nothing has written, or that the stage does not read


class Example(NamedTuple):
    """One sentence, with the root at position 0. In a batch, each field has one more axis."""

    length: Int[Array, ""]
    attributes: UInt32[Array, "n attributes"] = ABSENT  # hashes of the words' columns
    vectors: Float[Array, "n width"] = ABSENT  # from an encoder
    roles: dict[str, Array] = ABSENT  # for each kind of part, a word's vector in each role
    tag_features: UInt32[Array, "n features"] = ABSENT  # for the morphological tagger
    tags: Int[Array, " n"] = ABSENT
    heads: Int[Array, " n"] = ABSENT
    labels: Int[Array, " n"] = ABSENT
    cost: Float[Array, " n"] = ABSENT  # the loss for getting each word wrong
    candidates: Int[Array, "n kept"] = ABSENT  # the heads that survive pruning, then -1
    derivation: Int[Array, "n steps"] = ABSENT  # the oracle's transitions, a few to each word
    given: Int[Array, " n"] = ABSENT  # the head that a word must get, or `FREE`
    noise: UInt32[Array, " n"] = ABSENT  # random bits, for sampling

    @property
    def size(self) -> int:
        """The number of positions, with the root and the padding."""
        return len(jax.tree.leaves(self[1:])[0])

    def masked(self, arc: Float[Array, "n n"]) -> Float[Array, "n n"]:
        """Scores by [head, modifier], with minus infinity for the rivals of the given arcs."""
        if self.given is ABSENT:
            return arc
        h = jnp.arange(len(arc))[:, None]
        return jnp.where((self.given == FREE) | (self.given == h), arc, -jnp.inf)

    def loss(self, right: Int[Array, " n"], found: Int[Array, " n"]) -> Float[Array, ""]:
        """The Hamming loss: the cost of the words at which the two differ."""
        return total(
            lambda m: at(self.cost, m) * (at(right, m) != at(found, m)), 1, self.length + 1
        )


class Batch(NamedTuple):
    """Examples of one size, a row each."""

    examples: Example
    used: Int[Array, ""]  # the examples after these are padding

    def example(self, i: Index) -> Example:
        """The example in row i."""
        return jax.tree.map(lambda field: at(field, i), self.examples)

    def map(self, function: Callable[[Example], T]) -> T:
        """The function's results for the examples, one after another."""
        return tabulate(lambda i: function(self.example(i)), self.used, len(self.examples.length))


class Layout(NamedTuple):
    """Where the sentences of a batch lie in its rows. Each is its root, and then its words."""

    position: Int[np.ndarray, "rows n"]  # in the sentence; 0 for a root and for the padding
    length: Int[np.ndarray, "rows n"]  # of the sentence; 0 for the padding
    word: Int[np.ndarray, "rows n"]  # its number in the corpus; -1 for a root and the padding

    @property
    def root(self) -> Int[np.ndarray, "rows n"]:
        """Where in its row each position's sentence starts."""
        return -self.position + np.arange(self.position.shape[1], dtype=np.int32)

    def gather(self, values: PyTree[np.ndarray], root: int = 0) -> Any:
        """Arrays with a row for each word of the corpus, moved to the words' places."""
        is_word = self.word >= 0

        def placed(array: np.ndarray) -> np.ndarray:
            rows = np.zeros(self.word.shape + array.shape[1:], array.dtype)
            rows[is_word] = array[self.word[is_word]]
            if root:
                rows[~is_word & (self.length > 0)] = root
            return rows

        return jax.tree.map(placed, values)

    def batch(self, words: Example) -> Batch:
        """The examples, from fields with a row for each word, where a row holds one sentence."""
        with_roots = {"attributes", "roles"}
        fields = {
            name: self.gather(values, ROOT * (name in with_roots))
            for name, values in words._asdict().items()
            if name != "length"
        }
        lengths: Any = self.length[:, 0]
        return Batch(Example(lengths, **fields), (lengths > 0).sum(dtype=np.int32))


def padded_sizes(
    lengths: Int[np.ndarray, " sentences"], shapes: Mapping[int, int] = SHAPES
) -> Int[np.ndarray, " sentences"]:
    """What each sentence is padded to, with the root before it and a blank after it."""
    sizes = np.array(list(shapes))
    return sizes[np.searchsorted(sizes, lengths + 2)]


def shapes_of(positions: int) -> dict[int, int]:
    """The shapes of batches that hold about so many positions."""
    return {size: -(-positions // size) for size in SHAPES}


def layouts(
    lengths: Int[np.ndarray, " sentences"],
    shapes: Mapping[int, int] = SHAPES,
    shuffle: np.random.Generator | None = None,
    packed: bool = False,
) -> Iterator[Layout]:
    """Divide sentences into batches.

    Args:
        lengths: The number of words in each.
        shapes: For each size of row, the rows in a batch. A sentence gets the least size that fits.
        shuffle: Gives a random order; without it, sentences of like length go together.
        packed: Sentences share rows, end to end, so that a network spends little on padding.
    """
    ordered = shuffle.permutation if shuffle else np.arange
    order = ordered(len(lengths)) if shuffle or packed else lengths.argsort()
    sizes, starts, batches = padded_sizes(lengths, shapes), np.cumsum(lengths) - lengths, []
    for size, count in shapes.items():
        members = order[sizes[order] == size]
        rows = members[:, None].tolist()
        if packed:
            rows = _best_fit(members, lengths, size)
            rows = [rows[i] for i in ordered(len(rows))]
        batches += [((count, size), rows[i : i + count]) for i in range(0, len(rows), count)]
    for shape, rows in (batches[i] for i in ordered(len(batches))):
        yield _layout(shape, rows, starts, lengths)


def by_word(function: Callable[[Layout], Any], batches: Iterable[Layout]) -> Any:
    """Arrays with a row for each word, from a function that gives one for each position."""
    # JAX works on one batch while the next is made.
    results = [(function(layout), layout.word) for layout in batches]
    count = sum((word >= 0).sum() for _, word in results)
    whole = jax.tree.map(lambda a: np.empty((count, *a.shape[2:]), a.dtype), results[0][0])
    while results:
        result, word = results.pop()
        for rows, array in zip(jax.tree.leaves(whole), jax.tree.leaves(result), strict=True):
            rows[word[word >= 0]] = np.asarray(array)[word >= 0]
    return whole


def _layout(
    shape: tuple[int, int], rows: list[list[int]], starts: np.ndarray, lengths: np.ndarray
) -> Layout:
    sentences = np.array([sentence for row in rows for sentence in row])
    row = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    room = lengths[sentences] + 1
    each = np.repeat(np.arange(len(sentences)), room)  # the sentence at each used place
    place = np.arange(len(each))
    position = place - (np.cumsum(room) - room)[each]
    used = row[each], place - np.searchsorted(row[each], row[each])

    layout = Layout._make(np.full(shape, filler, np.int32) for filler in (0, 0, -1))
    layout.position[used], layout.length[used] = position, room[each] - 1
    layout.word[used] = np.where(position > 0, starts[sentences][each] + position - 1, -1)
    return layout


def _best_fit(sentences: np.ndarray, lengths: np.ndarray, size: int) -> list[list[int]]:
    """Each sentence joins the fullest row that has room for it."""
    with_room: list[list[list[int]]] = [[] for _ in range(size + 1 if len(sentences) else 0)]
    for sentence, need in zip(sentences.tolist(), (lengths[sentences] + 1).tolist(), strict=True):
        room = next((room for room in range(need, size) if with_room[room]), size)
        row = with_room[room].pop() if room < size else []
        with_room[room - need].append([*row, sentence])
    return [row for rows in with_room for row in rows]
