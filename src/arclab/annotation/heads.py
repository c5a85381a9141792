"""How probable each annotated head is, given the rest of the annotated tree.

Holding the other arcs fixed leaves a choice among a sentence's words, so no search is needed, any
arc can be scored, and all stays in log space. Training on these choices maximises the
pseudo-likelihood (Besag 1975).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from arclab._support.loops import add, arg_max, at, put, tabulate, when
from arclab.data.batches import ABSENT, Example
from arclab.data.corpus import Corpus
from arclab.data.sentence import FREE
from arclab.decoders.counts import PartCounts
from arclab.learners.online import Outcome
from arclab.learners.sparse import Differences
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.scoring import PartFeatures
from arclab.pipeline.stage import Stage


class Choices(NamedTuple):
    """For each word, one cell of its annotation against the other values that it could have."""

    annotated: Float[np.ndarray, " words"]  # the log-probability of the annotated value
    rival: np.ndarray  # the likeliest other value
    of_rival: Float[np.ndarray, " words"]  # its log-probability; minus infinity if there is none


class HeadChoice(Stage):
    """A graph parser's scores for moving one word at a time. `heads` may hold `FREE`, but no cycle.

    Args:
        parser: Its arcs, siblings and grandparents are scored, with this stage's weights.
        crossing: What an arc loses for crossing another.
    """

    parser: GraphParser
    crossing: np.float32

    @classmethod
    def of(cls, parser: GraphParser, crossing: float) -> "HeadChoice":
        """The stage with a parser's weights."""
        return cls(replace(parser, weights=None), np.float32(crossing), weights=parser.weights)

    def __call__(self, corpus: Corpus) -> Corpus:
        return corpus

    def choices(self, corpus: Corpus) -> Choices:
        """Each of the corpus's heads against its rivals."""
        return Choices(*self.each(self.judged, self.words(corpus), corpus))

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.parser.attributes

    @property
    def reads(self) -> set[str]:
        return self.parser.reads - {"given"} | {"heads"}

    # The methods from here on take one sentence, and are compiled.

    def judged(self, example: Example) -> tuple[Array, Array, Array]:
        """The fields of `Choices`."""
        choice = self._choice(example, self.parser.scorer.sentence(example))

        def judge(m: Array) -> tuple[Array, Array, Array]:
            log_p, own = choice(m)[0], at(example.heads, m)
            rival = arg_max(
                lambda h: jnp.where(h == own, -jnp.inf, at(log_p, h)), 0, example.length + 1
            )
            return at(log_p, jnp.maximum(own, 0)), *rival

        return tabulate(judge, example.length + 1, example.size)

    def expectation(self, example: Example, augment: float) -> Outcome:
        """See `LinearModel`. The loss is minus the log pseudo-likelihood."""
        features = self.parser.scorer.sentence(example)
        choice = self._choice(example, features)

        def subtract(m: Array, state: tuple[PartCounts, Array]) -> tuple[PartCounts, Array]:
            (counts, loss), (log_p, place), own = state, choice(m), at(example.heads, m)

            def minus(h: Array, counts: PartCounts) -> PartCounts:
                return counts.minus(place(h), jnp.exp(at(log_p, h)))

            counts = counts._replace(parts=put(counts.parts, m, value=jnp.array(place(own))))
            counts = counts._replace(weights=put(counts.weights, m, value=1))
            return lax.fori_loop(0, example.length + 1, minus, counts), loss - at(log_p, own)

        def visit(m: Array, state: tuple[PartCounts, Array]) -> tuple[PartCounts, Array]:
            return when(at(example.heads, m) != FREE, partial(subtract, m), state)

        def entries(_: str, *place: Array) -> tuple[Array, Array]:
            each = [(features.indices(*part), n) for n, *part in self._parts(*place)]
            values = [jnp.full(len(indices), n, float) for indices, n in each]
            return jnp.concatenate([indices for indices, _ in each]), jnp.concatenate(values)

        counts = PartCounts.of_target(jnp.zeros((example.size, 6), int), example.length + 1)
        start = counts._replace(weights=0 * counts.weights), jnp.float32(0)
        counts, loss = lax.fori_loop(1, example.length + 1, visit, start)
        return Differences.of(lambda _: {"place": counts}, entries, 1), loss[None]

    def _parts(self, g: Array, h: Array, s: Array, m: Array, t: Array, c: Array) -> list[tuple]:
        """The parts that a tree gains (1) or loses (-1) if m goes under h, between s and t.

        c is the first child of m. As in any part, h stands for an absent sibling; m does for c.
        """
        parts = [
            (1, "arc", h, m),
            (1, "sibling", h, s, m),
            (jnp.int32(t != h), "sibling", h, m, t),
            (-jnp.int32(t != h), "sibling", h, s, t),
            (1, "grandparent", g, h, m),
            (jnp.int32(c != m), "grandparent", h, m, c),
        ]
        return [part for part in parts if part[1] in self.parser.scorer.kinds]

    def _choice(self, example: Example, features: PartFeatures) -> Callable[[Array], tuple]:
        """From a word to its heads' log-probabilities, and to `place(h)`, for `_parts`."""
        heads, parser = example.heads, replace(self.parser, weights=self.weights)
        arc, is_below = parser.arc_score(example, features, 0), _descendants(heads, example.length)

        def choice(m: Array) -> tuple[Array, Callable[[Array], tuple]]:
            before, after, crossed, child = _surroundings(heads, example.length, m)

            def place(h: Array) -> tuple:
                near, far = at(before, h), at(after, h)
                s = jnp.where(
                    h < m, jnp.maximum(near, h), jnp.where(far > m, jnp.minimum(far, h), h)
                )
                t = jnp.where(h < m, far, near)
                g = jnp.where(at(heads, h) == FREE, h, at(heads, h))
                return g, h, s, m, jnp.where(t > 0, t, h), child

            def store(h: Array, scores: Array) -> Array:
                score = arc(h, m)
                for count, *part in self._parts(*place(h))[1:]:
                    score += count * features.score(self.weights, *part)
                penalty = self.crossing * jnp.sqrt(at(crossed, h))
                return put(scores, h, value=score / parser.temperature - penalty)

            def consider(h: Array, scores: Array) -> Array:
                is_open = ~at(is_below, m, h) & ((h > 0) | (at(before, 0) + at(after, 0) == 0))
                if example.candidates is not ABSENT:
                    is_open &= jnp.any(at(example.candidates, m) == h)
                return when((m > 0) & (is_open | (h == at(heads, m))), partial(store, h), scores)

            scores = lax.fori_loop(0, example.length + 1, consider, jnp.full(len(heads), -jnp.inf))
            return jax.nn.log_softmax(scores), place

        return choice


def _descendants(heads: Int[Array, " n"], length: Array) -> Bool[Array, "n n"]:
    """By [m, h], whether h is m or lies below it."""

    def climb(h: Array, table: Array) -> Array:
        def mark(state: tuple[Array, Array]) -> tuple[Array, Array]:
            m, table = state
            return at(heads, m), put(table, m, h, value=True)

        return lax.while_loop(lambda state: state[0] > 0, mark, (h, table))[1]

    return lax.fori_loop(1, length + 1, climb, jnp.zeros((len(heads), len(heads)), bool))


def _surroundings(heads: Int[Array, " n"], length: Array, m: Array) -> tuple[Array, ...]:
    """What word m would meet under each head h, and m's own first child (or else m).

    The first three are h's nearest child before m and after m (or else 0), and the number of arcs
    that the arc from h to m would cross.
    """

    def visit(word: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        before, after, steps, child = state
        h = at(heads, word)
        left, right = jnp.minimum(h, word), jnp.maximum(h, word)
        before = put(before, h, value=jnp.where(word < m, word, at(before, h)))
        after = put(after, h, value=jnp.where((word > m) & (at(after, h) == 0), word, at(after, h)))
        # If this arc spans m, the heads outside it cross it; if not, those inside it do.
        spans, counts = jnp.int32((left < m) & (m < right)), jnp.int32(h != m)
        sign = counts * (1 - 2 * spans)
        steps = add(steps, 0, value=spans)
        steps = add(add(steps, left + 1 - spans, value=sign), right + spans, value=-sign)
        return before, after, steps, jnp.where((h == m) & (child == m), word, child)

    def visit_other(word: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        return when((word != m) & (at(heads, word) != FREE), partial(visit, word), state)

    def accumulate(h: Array, steps: Array) -> Array:
        return add(steps, h, value=at(steps, h - 1))

    zeros = jnp.zeros_like(heads)
    before, after, steps, child = lax.fori_loop(
        1, length + 1, visit_other, (zeros, zeros, zeros, m)
    )
    return before, after, lax.fori_loop(1, length + 1, accumulate, steps), child
