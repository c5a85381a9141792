"""The stage that finds heads: a linear scorer under a graph decoder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from arclab.data.batches import Example
from arclab.decoders.base import NO_HEAD, Decoder, ExactDecoder, Parts, Scores, exact
from arclab.loops import Index, at, put, tabulate, total
from arclab.scorers.features import SentenceFeatures
from arclab.scorers.parts import tree_parts
from arclab.scorers.sparse import Differences, Tally
from arclab.stages.base import Outcome, Stage, Weights


@dataclass(frozen=True)
class GraphStage(Stage):
    decoder: Decoder

    def parts(self, example: Example) -> list[str]:
        """The kinds of part that have features, and that this sentence's decoder scores."""
        return [part for part in self._decoder(example).parts if part in self.features.by_part]

    def predict(self, weights: Weights, example: Example) -> Int[Array, " n"]:
        return self._decoder(example).best(self.scores(weights, example))

    def k_best(
        self, weights: Weights, example: Example, k: int
    ) -> tuple[Int[Array, "n k"], Float[Array, "n k"]]:
        """Each word's head in the k best trees, and those trees' scores."""
        trees, totals = self._exact(example).k_best(self.scores(weights, example), k)
        return trees.T, jnp.broadcast_to(totals, trees.T.shape)

    def confidence(
        self, weights: Weights, example: Example, temperature: Array
    ) -> Float[Array, " n"]:
        """The marginal probability of each of the example's arcs."""
        scores = self.scores(weights, example)
        cooled = {part: lambda *at, f=f: f(*at) / temperature for part, f in scores.higher.items()}
        table, _ = self._exact(example).marginals(
            replace(scores, arc=scores.arc / temperature, higher=cooled)
        )
        return tabulate(
            lambda m: at(table, at(example.heads, m), m), example.length + 1, scores.size
        )

    def rivals(self, weights: Weights, example: Example, k: int, augment: float) -> Outcome:
        features = SentenceFeatures(self.features, example)
        trees = self._search(self.scores(weights, example, augment, features), example, k)
        losses = lax.map(partial(example.loss, example.heads), trees)
        return Differences.of(
            lambda i: self._tallies(example, at(trees, i)), features.indices, k
        ), losses

    def expectation(self, weights: Weights, example: Example, augment: float) -> Outcome:
        def visit(
            state: tuple[dict[str, Tally], Array], parts: Parts, probability: Array
        ) -> tuple[dict[str, Tally], Array]:
            tallies, loss = state
            if "arc" in parts:
                loss += probability * _arc_loss(example, *parts["arc"])
            seen = {
                kind: tallies[kind].minus(parts[kind], probability)
                for kind in tallies
                if kind in parts
            }
            return tallies | seen, loss

        features, target = (
            SentenceFeatures(self.features, example),
            tree_parts(example.heads, example.length),
        )
        start = (
            {part: Tally.of_target(*target[part]) for part in self.parts(example)},
            jnp.float32(0),
        )
        scores = self.scores(weights, example, augment, features)
        _, (tallies, loss) = self._exact(example).expect(scores, visit, start)
        return Differences.of(lambda _: tallies, features.indices, 1), loss[None]

    def scores(
        self,
        weights: Weights,
        example: Example,
        augment: float = 0,
        features: SentenceFeatures | None = None,
    ) -> Scores:
        features = features or SentenceFeatures(self.features, example)
        size, kept = example.candidates.shape
        higher: dict[str, Callable[..., Array]] = {
            part: partial(features.score, weights, part)
            for part in self.parts(example)
            if part != "arc"
        }
        if "stop" in higher:
            higher["stop"] = _tabulated_stops(higher["stop"], example)

        def score_arc(h: Array, m: Array, table: Array) -> Array:
            return put(table, h, m, value=self._arc(weights, example, features, augment, h, m))

        arc = _each_arc(example, score_arc, jnp.full((size, size), -jnp.inf))
        return Scores(example.length, arc, higher, max_heads=kept or None)

    def _arc(
        self,
        weights: Weights,
        example: Example,
        features: SentenceFeatures,
        augment: float,
        h: Array,
        m: Array,
    ) -> Array:
        return features.score(weights, "arc", h, m) + augment * _arc_loss(example, h, m)

    def _search(self, scores: Scores, example: Example, k: int) -> Int[Array, "k n"]:
        """The k best trees. Where there are fewer, the target fills up the list."""
        trees = (
            self._exact(example).k_best(scores, k)[0]
            if k > 1
            else self._decoder(example).best(scores)[None]
        )
        return jnp.where(trees == NO_HEAD, example.heads, trees)

    def _tallies(self, example: Example, rival: Int[Array, " n"]) -> dict[str, Tally]:
        right, wrong = tree_parts(example.heads, example.length), tree_parts(rival, example.length)
        return {part: Tally.between(right[part][0], *wrong[part]) for part in self.parts(example)}

    def _decoder(self, example: Example) -> Decoder:
        size, kept = example.candidates.shape
        return self.decoder.for_size(size, pruned=kept > 0)

    def _exact(self, example: Example) -> ExactDecoder:
        return exact(self._decoder(example), "k-best trees or marginals")


def _arc_loss(example: Example, h: Index, m: Index) -> Array:
    return at(example.cost, m) * (h != at(example.heads, m))


def _each_arc(
    example: Example, visit: Callable[[Array, Array, Array], Array], table: Array
) -> Array:
    """Visit each arc that the pruner has kept or, with no pruner, every arc."""
    kept = example.candidates.shape[1]

    def arcs_into(m: Array, table: Array) -> Array:
        if not kept:
            return lax.fori_loop(0, example.length + 1, lambda h, t: visit(h, m, t), table)
        count = total(lambda k: at(example.candidates, m, k) != NO_HEAD, 0, kept).astype(int)
        return lax.fori_loop(
            0, count, lambda k, t: visit(at(example.candidates, m, k), m, t), table
        )

    return lax.fori_loop(1, example.length + 1, arcs_into, table)


def _tabulated_stops(stop: Callable[..., Array], example: Example) -> Callable[..., Array]:
    """A decoder asks for a stop's score O(n³) times, though there are only O(n²) of them."""

    def store(h: Array, s: Array, side: Array, table: Array) -> Array:
        return put(table, h, s + side, value=stop(h, s, side))

    size = len(example.words)
    table = _each_arc(
        example, lambda h, m, t: store(h, m, jnp.int32(m > h), t), jnp.zeros((size, size))
    )
    table = lax.fori_loop(
        0, 2 * example.length + 2, lambda i, t: store(i >> 1, i >> 1, i & 1, t), table
    )
    return lambda h, s, side: at(table, h, s + side)
