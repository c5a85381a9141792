"""The stage that finds heads: a scorer of parts under a graph decoder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, PyTree

from arclab._support.loops import Index, at, tabulate
from arclab.data.batches import SHAPES, Example, padded_sizes
from arclab.data.corpus import Corpus
from arclab.decoders.base import NO_HEAD, Decoder, ExactDecoder, Scores, exact
from arclab.decoders.counts import PartCounts
from arclab.decoders.dual import certifying
from arclab.decoders.parts import Parts, tree_parts
from arclab.learners.online import Outcome
from arclab.learners.sparse import Differences
from arclab.models.graph.scoring import PartFeatures, PartScore, PartScorer, tabulated
from arclab.pipeline.search import Search, Trees, with_probabilities

Counts = dict[str, PartCounts]  # by kind of part

logger = logging.getLogger(__name__)


class GraphParser(Search):
    """A tree scores the sum of its parts' scores (McDonald et al. 2005).

    Args:
        scorer: Gives those scores.
        decoder: Searches the trees.
        is_pruned: Only each word's candidate heads are considered.
        temperature: Divided by this, the scores are log-probabilities that are calibrated on dev.
    """

    scorer: PartScorer
    decoder: Decoder
    is_pruned: bool = False
    temperature: np.float32 = eqx.field(default=np.float32(1))

    name = "graph_parser"
    keys = ("scorer", "decoder", "is_pruned", "temperature")
    writes = ("heads",)

    def __call__(self, corpus: Corpus) -> Corpus:
        return self._found(corpus, self.each(self.best, self.words(corpus), corpus))

    def ranked(self, corpus: Corpus, k: int) -> Trees:
        exact(self.decoder, "k-best trees")
        return self._listed(corpus, *self.each(self.k_best, self.words(corpus), corpus, k))

    def sampled(self, corpus: Corpus, count: int, seed: int) -> Trees:
        exact(self.decoder, "samples")
        noise: Any = np.random.default_rng(seed).integers(2**32, size=corpus.lengths.sum())
        words = self.words(corpus)._replace(noise=noise.astype(np.uint32))
        return self._listed(corpus, *self.each(self.samples, words, corpus, count))

    def least_risky(self, corpus: Corpus) -> Corpus:
        exact(self.decoder, "minimum-risk trees")
        return self._found(corpus, self.each(self.minimum_risk, self.words(corpus), corpus))

    def certified(self, corpus: Corpus) -> tuple[Corpus, Sequence[bool]]:
        certifying(self.decoder)
        heads, is_certified, _ = self.each(self.solve, self.words(corpus), corpus)
        return self._found(corpus, heads), is_certified[corpus.starts].tolist()

    def with_confidence(self, corpus: Corpus) -> Corpus:
        return with_probabilities(corpus, "HeadProb", self.confidence(corpus))

    def confidence(self, corpus: Corpus) -> Float[np.ndarray, " words"]:
        """The marginal probability of each of the corpus's arcs."""
        exact(self.decoder, "confidence")
        return self.each(self.arc_marginals, self.words(corpus, "heads"), corpus)

    def _found(self, corpus: Corpus, heads: Int[np.ndarray, " words"]) -> Corpus:
        return self.checked(replace(corpus, heads=heads))

    def _listed(self, corpus: Corpus, heads: np.ndarray, scores: np.ndarray) -> Trees:
        """Where a sentence's trees have run out, its first stands in, with no score."""
        heads = np.where(scores > -np.inf, heads, heads[:, :1])
        totals = scores[corpus.starts] / self.temperature
        return [(self._found(corpus, h), s) for h, s in zip(heads.T, totals.T, strict=True)]

    def warn_of_long_sentences(self, corpus: Corpus) -> None:
        for size in SHAPES:
            used = self.decoder.for_size(size, self.is_pruned)
            lengths = corpus.lengths[padded_sizes(corpus.lengths) == size]
            if used != self.decoder and len(lengths):
                message = "%s takes over from %s for %d sentence(s) of %d words or more."
                logger.warning(message, used.name, self.decoder.name, len(lengths), lengths.min())

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.scorer.attributes

    @property
    def reads(self) -> set[str]:
        return {"given", *["candidates"] * self.is_pruned, *self.scorer.fields, *super().reads}

    def initial(self, key: Array) -> PyTree[Array]:
        return self.scorer.initial()

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        self.scorer.check_fit(earlier.scorer)
        return super().inherited(earlier)

    # The methods from here on take one sentence, and are compiled.

    def scores(self, example: Example, augment: float = 0, features: Any = None) -> Scores:
        """The scores of the parts, with `augment` times its loss added to each arc's."""
        features = features or self.scorer.sentence(example)
        score = {part: partial(features.score, self.weights, part) for part in self.parts(example)}
        return tabulated(example, score | {"arc": self.arc_score(example, features, augment)})

    def arc_score(self, example: Example, features: PartFeatures, augment: float) -> PartScore:
        """The function from a head and a modifier to their arc's score."""

        def score(h: Array, m: Array) -> Array:
            loss = augment * arc_loss(example, h, m) if augment else 0
            return features.score(self.weights, "arc", h, m) + loss

        return score

    def best(self, example: Example) -> Int[Array, " n"]:
        """The heads of the best tree."""
        return self.decoder_for(example).best(self.scores(example))

    def k_best(self, example: Example, k: int) -> tuple[Int[Array, "n k"], Float[Array, "n k"]]:
        """Each word's head in the k best trees, and those trees' scores."""
        trees, totals = self.exact_for(example).k_best(self.scores(example), k)
        return trees.T, jnp.broadcast_to(totals, trees.T.shape)

    def samples(
        self, example: Example, count: int
    ) -> tuple[Int[Array, "n k"], Float[Array, "n k"]]:
        """The same, for trees drawn at random."""
        scores, key = self.scores(example), jax.random.key(at(example.noise, 1))
        trees = self.exact_for(example).sample(self._calibrated(scores), key, count)
        totals = lax.map(scores.of_tree, trees)
        return trees.T, jnp.broadcast_to(totals, trees.T.shape)

    def minimum_risk(self, example: Example) -> Int[Array, " n"]:
        """The heads of the best tree under the arcs' marginals."""
        return self.exact_for(example).minimum_risk(self._calibrated(self.scores(example)))

    def solve(self, example: Example) -> tuple[Int[Array, " n"], Bool[Array, " n"], Array]:
        """The heads and, beside each, whether the tree is certified and the iterations it took."""
        decoder, each = self.decoder_for(example), partial(jnp.full, example.size)
        if decoder != self.decoder:  # a cheaper one leaves parts out, so it proves nothing
            return self.best(example), each(False), each(0)
        solution = certifying(decoder).solve(self.scores(example))
        return solution.heads, each(solution.certified), each(solution.iterations)

    def arc_marginals(self, example: Example) -> Float[Array, " n"]:
        """The marginal probability of each of the example's arcs."""
        table, _ = self.exact_for(example).marginals(self._calibrated(self.scores(example)))
        heads = example.heads
        return tabulate(lambda m: at(table, at(heads, m), m), example.length + 1, len(heads))

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """See `LinearModel`."""
        features = self.scorer.sentence(example)
        trees = self.rival_trees(example, self.scores(example, augment, features), k)
        differences = Differences.of(partial(self.counts, example, trees), features.indices, k)
        return differences, lax.map(partial(example.loss, example.heads), trees)

    def expectation(self, example: Example, augment: float) -> Outcome:
        """See `LinearModel`."""

        def visit(state: tuple[Counts, Array], parts: Parts, p: Array) -> tuple[Counts, Array]:
            counts, loss = state
            if "arc" in parts:
                loss += p * arc_loss(example, *parts["arc"])
            seen = {kind: counts[kind].minus(parts[kind], p) for kind in parts if kind in counts}
            return counts | seen, loss

        features, target = self.scorer.sentence(example), tree_parts(example.heads, example.length)
        counts = {part: PartCounts.of_target(*target[part]) for part in self.parts(example)}
        scores = self.scores(example, augment, features)
        _, (counts, loss) = self.exact_for(example).expect(scores, visit, (counts, jnp.float32(0)))
        return Differences.of(lambda _: counts, features.indices, 1), loss[None]

    def rival_trees(self, example: Example, scores: Scores, k: int) -> Int[Array, "k n"]:
        """The k best trees. Where there are fewer, the target fills up the list."""
        if k == 1:
            trees = self.decoder_for(example).best(scores)[None]
        else:
            trees, _ = self.exact_for(example).k_best(scores, k)
        return jnp.where(trees == NO_HEAD, example.heads, trees)

    def counts(self, example: Example, trees: Int[Array, "k n"], rival: Array) -> Counts:
        """The parts of the target minus those of one of the trees."""
        right = tree_parts(example.heads, example.length)
        wrong = tree_parts(at(trees, rival), example.length)
        return {p: PartCounts.between(right[p][0], *wrong[p]) for p in self.parts(example)}

    def _calibrated(self, scores: Scores) -> Scores:
        return scores.over(jnp.asarray(self.temperature))

    def parts(self, example: Example) -> list[str]:
        """The kinds of part that the scorer scores and that this sentence's decoder uses."""
        return [part for part in self.decoder_for(example).parts if part in self.scorer.kinds]

    def decoder_for(self, example: Example) -> Decoder:
        """The decoder or, for a long sentence, the cheaper one that it names."""
        return self.decoder.for_size(example.size, self.is_pruned)

    def exact_for(self, example: Example) -> ExactDecoder:
        """The same, where it must rank trees or sum over them."""
        return exact(self.decoder_for(example), "k-best trees or marginals")


def arc_loss(example: Example, h: Index, m: Index) -> Array:
    """What it costs to give word m the head h."""
    return at(example.cost, m) * (h != at(example.heads, m))
