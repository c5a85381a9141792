"""The two stages of Weiss et al. 2015: a network, and a structured perceptron over its layers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int, UInt32

from arclab._support.compilation import in_32_bits
from arclab._support.loops import at
from arclab.data.batches import ROOT, Batch, Corpus, Example
from arclab.scorers.embeddings import dropout
from arclab.scorers.feedforward import FeedForward, Layer, Network, view
from arclab.stages.base import EmbeddingStage, Lesson, Trained, Weights
from arclab.stages.derivations import replay
from arclab.stages.transition import Score, StructuredStage, TransitionStage
from arclab.transitions import TransitionSystem
from arclab.transitions.configuration import FOCUS, Configuration


class Decisions(NamedTuple):
    """Some of the oracle's steps. A view's words are numbers of rows in `words`."""

    words: UInt32[np.ndarray, "words attributes"]
    views: Int[np.ndarray, "steps 32"]
    legal: Bool[np.ndarray, "steps moves"]
    transitions: Int[np.ndarray, " steps"]
    cost: Float[np.ndarray, " steps"]


@dataclass(frozen=True, kw_only=True)
class FeedForwardStage(TransitionStage, EmbeddingStage):
    """It learns one decision at a time. A sequence scores the sum of their log-probabilities."""

    settings: FeedForward

    name = "feedforward"

    def initial(self, seed: int) -> Network:
        sizes = len(self.labels.names), self.transitions.shape[1]
        return Network(self.settings, self.lexicon, *sizes, jax.random.key(seed))

    def epochs(self, words: int) -> int:
        return min(150, round(20 * (50_000 / words) ** (1 / 3)))

    def layers(
        self, network: Network, example: Example
    ) -> Callable[..., tuple[list[Array], Array]]:
        """From a configuration and its legal transitions to the network's output."""
        products = network.products(network.embeddings(example.words, self.frozen))
        return lambda c, legal: network(products.first_layer(view(c)), legal)

    def scorer(self, network: Network, example: Example) -> Score:  # type: ignore[override]
        layers = self.layers(network, example)
        return lambda c, legal: (layers(c, legal)[1], jnp.zeros(0))

    def loss(self, network: Network, lesson: Lesson, key: Array) -> Float[Array, ""]:
        settings, keys = self.settings, jax.random.split(key, 3)
        rows = self.lexicon.hide_words(lesson.words, settings.word_dropout, keys[0])
        words = dropout(network.embeddings(rows, self.frozen), settings.input_dropout, keys[1])

        def surprise(view: Array, legal: Array, transition: Array, key: Array) -> Array:
            in_focus = words.at[view[: len(FOCUS)]].get(mode="promise_in_bounds")
            first_layer = network.first_layer(in_focus, view[len(FOCUS) :])
            _, log_p = network(first_layer, legal[self.transitions[0]], settings.dropout, key)
            return -log_p[transition]

        step_keys = jax.random.split(keys[2], len(lesson.views))
        each = jax.vmap(surprise)(lesson.views, lesson.legal, lesson.transitions, step_keys)
        return 2 * (lesson.cost * each).mean()  # a word takes about two steps

    def lessons(self, corpus: Corpus, words: int) -> Callable[..., list[Decisions]]:
        """A lesson holds steps of a few sentences, so that it embeds each word only once."""
        steps, sentence = self._decisions(corpus)
        size = min(2 * words, len(sentence))

        def lesson(chosen: np.ndarray) -> Decisions:
            views = steps.views[chosen]
            used, places = np.unique(views[:, : len(FOCUS)], return_inverse=True)
            views[:, : len(FOCUS)] = places.reshape(size, -1)
            room = words * 3 // 2 if len(used) <= words * 3 // 2 else size * len(FOCUS)
            rows = steps.words[np.resize(used, room)]
            return Decisions(rows, views, *(field[chosen] for field in steps[2:]))

        def shuffled(rng: np.random.Generator) -> list[Decisions]:
            order = np.argsort(rng.permutation(len(corpus.lengths))[sentence], kind="stable")
            return list(map(lesson, np.resize(order, (-(-len(order) // size), size))))

        return shuffled

    def _decisions(self, corpus: Corpus) -> tuple[Decisions, Int[np.ndarray, " steps"]]:
        """Every step in which the oracle has a choice, and the number of its sentence."""
        views, legal = corpus.map(partial(_oracle_views, self.decoder, self.transitions))
        has_choice = legal[..., self.transitions[0]].sum(-1) > 1
        has_choice[0, 0] = True  # even one-word sentences make a lesson
        sentence = np.repeat(np.arange(len(corpus.lengths)), corpus.lengths)[
            has_choice.nonzero()[0]
        ]
        views, length = views[has_choice].astype(np.int32), corpus.lengths[sentence, None]

        # The rows of `words` are the padding, the root, and then the corpus.
        position, start = views[:, : len(FOCUS)], np.cumsum(corpus.lengths)[sentence, None] - length
        position[:] = np.select(
            [position > length, position == 0], [0, ROOT], ROOT + start + position
        )
        words = np.pad(corpus.words, ((2, 0), (0, 0)))
        words[ROOT] = ROOT
        # A step counts if s0 or s1 does. Going by its move would bias the network against that.
        cost = np.pad(corpus.cost, (2, 0))[position[:, :2]].max(1)
        transitions = corpus.derivation[has_choice]
        return Decisions(words, views, legal[has_choice], transitions, cost), sentence


@dataclass(frozen=True, kw_only=True)
class LayersStage(StructuredStage):
    """A step scores v[transition] · φ, where φ joins some layers of a frozen network.

    With `log_p`, the network's own score is one more feature. Its weight, the last, starts at 1,
    so that learning starts from the network's beam search and not from nothing.
    """

    frozen: Trained[FeedForwardStage] = field(compare=False, repr=False)
    phi: tuple[Layer, ...]

    name = "feedforward_layers"

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.frozen.stage.attributes

    @property
    def widths(self) -> list[int]:
        hidden, count = self.frozen.stage.settings.hidden, self.transitions.shape[1]
        return [{"h1": hidden[0], "h2": hidden[-1], "p": count}.get(name, 0) for name in self.phi]

    @property
    def size(self) -> int:
        return self.transitions.shape[1] * sum(self.widths) + 1

    def initial(self, seed: int) -> Weights:
        return super().initial(seed).at[-1].set(1)

    def encode(self, corpus: Corpus) -> Corpus:
        return self.frozen.stage.encode(corpus)

    def scorer(self, weights: Weights, example: Example) -> Score:
        layers = self.frozen.stage.layers(self.frozen.weights, example)
        v, trust = weights[:-1].reshape(-1, self.transitions.shape[1]), weights[-1]
        blocks = jnp.split(v, np.cumsum(self.widths)[:-1])  # joining the layers would be slower

        def score(c: Configuration, legal: Array) -> tuple[Array, Array]:
            hidden, log_p = layers(c, legal)
            by_name = {"h1": hidden[0], "h2": hidden[-1], "p": jnp.exp(log_p), "log_p": log_p[:0]}
            phi = [by_name[layer] for layer in self.phi]
            own = jnp.where(legal & ("log_p" in self.phi), log_p, 0)
            return sum(map(jnp.dot, phi, blocks), trust * own), jnp.concatenate([*phi, own])

        return score

    def entries(self, features: Array, transition: Array) -> tuple[Array, Array]:
        count = self.transitions.shape[1]
        phi, own = features[:-count], features[-count:]
        indices = jnp.append(jnp.arange(len(phi)) * count + transition, self.size - 1)
        return jnp.uint32(indices), jnp.append(phi, at(own, transition))


@in_32_bits
@partial(jax.jit, static_argnums=0)
def _oracle_views(
    system: TransitionSystem, transitions: Int[Array, "2 transitions"], batch: Batch
) -> tuple[Array, Array]:
    def views(example: Example) -> tuple[Array, Array]:
        moves, labels = transitions[:, example.derivation[1:].ravel()]
        return replay(moves, labels, example, lambda c, _: (jnp.int16(view(c)), system.legal(c)))

    return jax.vmap(views)(batch.examples)
