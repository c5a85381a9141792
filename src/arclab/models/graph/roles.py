"""From an encoder's vectors to the scores of parts: a vector for each role, and two scorers."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, PyTree, UInt32

from arclab._support.loops import Index
from arclab._support.programs import compiled, stored
from arclab.data.batches import ROOT, Example
from arclab.data.corpus import Corpus
from arclab.encoders.base import Vectors
from arclab.learners.online import Weights
from arclab.models.graph.scoring import PartScorer
from arclab.models.network import in_rows
from arclab.pipeline.stage import Stage, check_sizes, misfit, settings_of
from arclab.scorers import NeuralScorer
from arclab.scorers.base import Roles
from arclab.scorers.biaffine import blocked_sum


class Projection(Stage):
    """The stage that gives each word its vectors as a head, as a modifier and in other roles.

    Args:
        scorer: The network.
        parts: The kinds of part that it is to score.
        width: Of the encoder's vectors.
    """

    scorer: NeuralScorer
    parts: tuple[str, ...]
    width: int

    name = "projection"
    keys = ("scorer", "parts", "width")
    writes = ("roles",)

    def __call__(self, corpus: Corpus) -> Corpus:
        roles = in_rows(
            corpus, lambda rows: _roles(self, rows.gather(corpus.vectors), rows.position)
        )
        return replace(corpus, roles=roles)

    def of_rows(self, vectors: Vectors, position: Array | np.ndarray, key: Array | None) -> Roles:
        """The vectors for each role in a batch, with all ones for each root."""

        def with_roots(rows: Array) -> Array:
            return jnp.where(jnp.expand_dims(position > 0, range(2, rows.ndim)), rows, ROOT)

        return jax.tree.map(with_roots, self.scorer.roles(self.weights, vectors, key))

    @property
    def reads(self) -> set[str]:
        return {"vectors"}

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.scorer, self.scorer.name)

    @property
    def vectorised(self) -> bool:
        return True

    def initial(self, key: Array) -> PyTree[Array]:
        return self.scorer.initial(self.width, self.parts, key)

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        check_sizes(self.scorer, earlier.scorer)
        if self.parts != earlier.parts:
            raise misfit(f"its decoder has the parts {', '.join(earlier.parts)}")
        return earlier.weights


class NetworkParts(PartScorer):
    """A part has the network's own score."""

    scorer: NeuralScorer
    parts: tuple[str, ...]

    name = "network"
    keys = ("scorer", "parts")
    fields = ("roles",)

    @property
    def kinds(self) -> Collection[str]:
        return self.parts

    def initial(self) -> Weights | None:
        return None

    def sentence(self, example: Example) -> "_Features":
        return _Features(self, example.roles)

    def score(self, weights: Any, roles: Roles, part: str, *positions: Index) -> Float[Array, ""]:
        """The score of one part."""
        return self.scorer.score(roles, part, *positions)

    @property
    def spans(self) -> dict[str, slice]:
        """For a perceptron: the weights of each kind of part, the network's score's the last."""
        sizes = [self.scorer.feature_count(part) + 1 for part in self.parts]
        each = zip(self.parts, sizes, accumulate(sizes), strict=True)
        return {part: slice(end - size, end) for part, size, end in each}


class PerceptronParts(NetworkParts):
    """A linear model over the frozen network's features and its score, whose weight starts at 1."""

    name = "products"

    def initial(self) -> Weights:
        ends = np.array([span.stop for span in self.spans.values()])
        return jnp.zeros(ends[-1]).at[ends - 1].set(1)

    def score(self, weights: Any, roles: Roles, part: str, *positions: Index) -> Float[Array, ""]:
        own, features = weights[self.spans[part]], self.scorer.features(roles, part, *positions)
        network = self.scorer.score(roles, part, *positions)
        return blocked_sum(own[:-1] * features) + own[-1] * network


@dataclass
class _Features:
    parts: NetworkParts
    roles: Roles

    def score(self, weights: Weights, part: str, *positions: Index) -> Float[Array, ""]:
        return self.parts.score(weights, self.roles, part, *positions)

    def indices(self, part: str, *positions: Index) -> tuple[UInt32[Array, " f"], Array]:
        span, scorer, given = self.parts.spans[part], self.parts.scorer, (self.roles, part)
        values = jnp.append(scorer.features(*given, *positions), scorer.score(*given, *positions))
        return jnp.arange(span.start, span.stop, dtype=jnp.uint32), values


@compiled
@stored
def _roles(stage: Projection, vectors: Vectors, position: Array) -> Roles:
    return stage.of_rows(vectors, position, None)
