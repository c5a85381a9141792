"""A network that scores transitions, and learns the oracle's one by one (Chen and Manning 2014)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from arclab._support.programs import compiled, stored
from arclab.data.batches import Batch, Example, Layout, by_word, layouts
from arclab.data.corpus import Corpus
from arclab.encoders.base import Vectors
from arclab.models.transition.derivations import replay
from arclab.models.transition.parser import Score, TransitionParser, TransitionScorer
from arclab.pipeline.stage import check_sizes, misfit, settings_of
from arclab.scorers.feedforward import FeedForward, Network, view
from arclab.transitions import TransitionSystem
from arclab.transitions.configuration import FOCUS


class NetworkTransitions(TransitionScorer):
    """A transition scores its log-probability among the legal ones.

    Args:
        scorer: The network's settings.
        width: Of the encoder's vectors.
    """

    scorer: FeedForward
    width: int

    name = "feedforward"
    keys = ("scorer", "width")
    fields = ("vectors",)

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.scorer, self.name)

    def initial(self, labels: int, transitions: int, key: Array) -> Network:
        return Network(self.scorer, self.width, labels, transitions, key)

    def sentence(self, weights: Network, transitions: int, example: Example) -> Score:
        layers = network_layers(weights, example)
        return lambda c, legal: (layers(c, legal)[1], jnp.zeros(0))

    def check_fit(self, earlier: Any) -> None:
        if not isinstance(earlier, NetworkTransitions):
            raise misfit("it has no network, so choose a linear learner")
        check_sizes(self.scorer, earlier.scorer, "phi")


def network_layers(network: Network, example: Example) -> Callable[..., tuple[list[Array], Array]]:
    """From a configuration and its legal transitions to the hidden layers and log-probabilities."""
    is_word = jnp.arange(example.size) <= example.length
    products = network.products(network.with_special(example.vectors, is_word))
    return lambda c, legal: network(products.first_layer(view(c)), legal)


class Decisions(NamedTuple):
    """Steps at which the oracle had a choice."""

    views: Int[np.ndarray, "steps 32"]  # 20 words, and 12 labels
    legal: Bool[np.ndarray, "steps moves"]
    transitions: Int[np.ndarray, " steps"]  # the oracle's choice
    cost: Float[np.ndarray, " steps"]


@dataclass(frozen=True)
class LocalLoss:
    """The cross-entropy of each of the oracle's decisions."""

    def __call__(
        self, stage: Any, vectors: Vectors, layout: Layout, decisions: Decisions, key: Array
    ) -> Float[Array, ""]:
        network, rate, moves = stage.weights, stage.scorer.scorer.dropout, stage.transitions[0]
        words = jnp.concatenate([network.special, vectors.reshape(-1, vectors.shape[-1])])

        def surprise(view: Any, legal: Any, transition: Any, key: Array) -> Array:
            in_focus = words.at[view[: len(FOCUS)]].get(mode="promise_in_bounds")
            first_layer = network.first_layer(in_focus, view[len(FOCUS) :])
            return -network(first_layer, legal[moves], rate, key)[1][transition]

        keys = jax.random.split(key, len(decisions.cost))
        return decisions.cost @ jax.vmap(surprise)(*decisions[:3], keys)


def oracle_decisions(parser: TransitionParser, gold: Corpus) -> Callable[[Layout], Decisions]:
    """A function from a minibatch to its decisions, whose words are numbered as `LocalLoss` has
    them: 0 for an absent word, 1 for the root, and then the minibatch's positions."""
    words, transitions = gold.words(["derivation"]), parser.transitions
    views, legal = by_word(
        lambda layout: _views(parser.decoder, transitions, layout.batch(words)),
        layouts(gold.lengths),
    )
    has_choice = legal[..., transitions[0]].sum(-1) > 1

    def of_batch(layout: Layout) -> Decisions:
        places = np.flatnonzero(layout.word >= 0)
        which, step = has_choice[layout.word.flat[places]].nonzero()
        place = places[which]
        word, length = layout.word.flat[place], layout.length.flat[place][:, None]
        seen, root = views[word, step].astype(np.int32), place - layout.position.flat[place]
        focus = seen[:, : len(FOCUS)]
        focus[:] = np.select([focus > length, focus == 0], [0, 1], 2 + root[:, None] + focus)
        # A step counts if s0 or s1 does. Going by its move would bias the network against that.
        cost = np.pad(layout.gather(gold.cost).ravel(), (2, 0))[focus[:, :2]].max(1)
        found = Decisions(seen, legal[word, step], gold.derivation[word, step], cost)

        spare = -len(cost) % (2 * layout.word.size) if len(cost) else 2 * layout.word.size
        filler = Decisions(*(np.zeros((spare, *f.shape[1:]), f.dtype) for f in found))
        filler.legal[:] = True
        return jax.tree.map(lambda *both: np.concatenate(both), found, filler)

    return of_batch


@compiled
@stored
def _views(
    system: TransitionSystem, transitions: Int[Array, "2 transitions"], batch: Batch
) -> tuple[Array, Array]:
    def views(example: Example) -> tuple[Array, Array]:
        moves, labels = transitions[:, example.derivation[1:].ravel()]
        return replay(moves, labels, example, lambda c, _: (jnp.int16(view(c)), system.legal(c)))

    return jax.vmap(views)(batch.examples)
