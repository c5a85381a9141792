"""The stage that finds heads and labels together, by a beam search over transitions."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int, PyTree, UInt32

from arclab._support.loops import at
from arclab._support.registry import Named
from arclab.data.batches import ABSENT, SHAPES, Example, shapes_of
from arclab.data.corpus import Corpus
from arclab.data.sentence import FREE
from arclab.decoders.counts import PartCounts
from arclab.errors import ArclabError
from arclab.learners.online import Outcome
from arclab.learners.sparse import Differences
from arclab.models.calibration import sample_of
from arclab.models.labeller.choice import LabellingStage, check_labels
from arclab.models.transition.confidence import CONFIDENCE_BEAM, BeamCalibration
from arclab.models.transition.derivations import inventory
from arclab.pipeline.search import Search, Trees, with_probabilities
from arclab.transitions import TransitionSystem, oracle
from arclab.transitions.beam import BeamSearch
from arclab.transitions.configuration import LEFT, RIGHT, ROOT, Configuration
from arclab.transitions.constraints import keeping
from arclab.transitions.violations import WAIT, prefixes

# From a configuration and its legal transitions to their scores, and the features behind those.
Score = Callable[[Configuration, Array], tuple[Float[Array, " transitions"], Array]]


class TransitionScorer(eqx.Module, Named):
    """Scores the transitions out of a configuration. A sequence scores the sum of its steps."""

    fields: ClassVar[tuple[str, ...]] = ()  # those of an example that it reads

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes of a word that it reads."""
        return ()

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The config keys that can be read off it."""

    @abstractmethod
    def initial(self, labels: int, transitions: int, key: Array) -> PyTree[Array]:
        """The weights before training, for so many labels and transitions."""

    @abstractmethod
    def sentence(self, weights: Any, transitions: int, example: Example) -> Score:
        """The function that scores the configurations of one sentence."""

    def entries(
        self, features: Array, transition: Array, transitions: int
    ) -> tuple[UInt32[Array, " f"], Float[Array, " f"]]:
        """For an online learner: where the weights of a step are, and its features' values."""
        raise NotImplementedError

    def check_fit(self, earlier: Any) -> None:
        """Refuse an earlier scorer whose weights it cannot take over."""


class TransitionParser(Search, LabellingStage):
    """A scorer of transitions under a transition system, which also holds the beam's width.

    Args:
        calibration: Turns the beam's scores into confidence.
    """

    scorer: TransitionScorer
    decoder: TransitionSystem
    calibration: BeamCalibration = eqx.field(default=BeamCalibration(), kw_only=True)

    name = "transition_parser"
    keys = ("labels", "constraints", "label_temperature", "scorer", "decoder", "calibration")
    writes = ("heads", "deprels")

    def __call__(self, corpus: Corpus) -> Corpus:
        heads, labels, _ = self._beams(corpus, 1)
        return self._found(corpus, heads[:, 0], labels[:, 0])

    def ranked(self, corpus: Corpus, k: int) -> Trees:
        """The trees in the last beam, which is widened if it is narrower than k."""
        heads, labels, totals = self._beams(corpus, k)
        heads, labels = (np.where(totals > -np.inf, a, a[:, :1]) for a in (heads, labels))
        scores = totals[corpus.starts] / (self.calibration.temperature or 1)
        each = zip(heads.T, labels.T, scores.T, strict=True)
        return [(self._found(corpus, h, label), score) for h, label, score in each]

    def with_confidence(self, corpus: Corpus) -> Corpus:
        if not self.calibration.temperature:
            raise ArclabError("this model is too old to give confidence; train it again for that")
        heads, _, totals = self._beams(corpus, CONFIDENCE_BEAM)
        probabilities = self.calibration(heads == corpus.heads[:, None], totals)
        return super().with_confidence(with_probabilities(corpus, "HeadProb", probabilities))

    def finished(self, train: Corpus, dev: Corpus, has_tags: bool) -> Self:
        found = self(sample_of(dev))
        heads, _, totals = self._beams(found, CONFIDENCE_BEAM)
        is_right = found.heads == found.with_targets(()).heads
        fitted = BeamCalibration.fitted(heads == found.heads[:, None], totals, is_right)
        return replace(super().finished(train, dev, has_tags), calibration=fitted)

    def table(self, corpus: Corpus) -> Float[np.ndarray, "words labels"]:
        """Each label's score at the step that builds the arc, on the oracle's way to the tree."""
        trees = replace(corpus, labels=self.labels.numbers(corpus.deprels), given=ABSENT)
        greedy = replace(self, decoder=replace(self.decoder, beam=1))
        words, shapes = self.words(trees, "heads", "labels"), shapes_of(224)
        scores = self.each(greedy.arc_scores, words, corpus, shapes=shapes)
        (moves, labels), table = (
            self.transitions,
            np.full((len(scores), len(self.labels.names)), -np.inf),
        )
        for move in (LEFT, RIGHT, ROOT):  # only one of them has scores for a word
            own = labels[moves == move]
            table[:, own] = np.maximum(table[:, own], scores[:, moves == move])
        return table

    def _beams(self, corpus: Corpus, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each word and each item of a last beam at least so wide: head, label and score."""
        stage = replace(self, decoder=replace(self.decoder, beam=max(width, self.decoder.beam)))
        return stage.each(stage.last_beam, self.words(corpus), corpus)

    def _found(self, corpus: Corpus, heads: np.ndarray, labels: np.ndarray) -> Corpus:
        return self.labelled(self.checked(replace(corpus, heads=heads)), labels, None)

    @property
    def transitions(self) -> Int[np.ndarray, "2 transitions"]:
        """The move and the label of each transition."""
        return inventory(self.labels)

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.scorer.attributes

    @property
    def reads(self) -> set[str]:
        return {"given", *self.scorer.fields, *super().reads}

    @property
    def vectorised(self) -> bool:
        return True

    @property
    def shapes(self) -> Mapping[int, int]:
        """More sizes than usual: sentences move in step, so their padding is not free."""
        together = max(1, 32 // self.decoder.beam)
        return {16: together, 32: together} | {n: max(1, together * 32 // (n * 2)) for n in SHAPES}

    def initial(self, key: Array) -> PyTree[Array]:
        return self.scorer.initial(len(self.labels.names), self.transitions.shape[1], key)

    def inherited(self, earlier: Self) -> PyTree[np.ndarray]:
        self.scorer.check_fit(earlier.scorer)
        check_labels(self.labels, earlier.labels)
        return super().inherited(earlier)

    # The methods from here on take one sentence, and are compiled.

    def search(self, example: Example) -> BeamSearch:
        """The search through a sentence, which keeps any given heads."""
        moves, labels = self.transitions
        score = self.scorer.sentence(self.weights, len(moves), example)
        if example.given is not ABSENT:
            score = _keeping(example, moves, score)
        return BeamSearch(self.decoder, moves, labels, score)

    def last_beam(self, example: Example) -> tuple[Int[Array, "n items"], Array, Array]:
        """The heads, the labels and the score of each finished sequence, best first."""
        end, totals = self.search(example).run(example.length, example.size)
        return end.heads.T, end.labels.T, jnp.broadcast_to(totals, end.heads.T.shape)

    def arc_scores(self, example: Example) -> Float[Array, "n transitions"]:
        """For each word of the example's tree, the scores of the transitions that give its arc."""
        search, size = self.search(example), example.size

        def step(c: Configuration, move: Array) -> tuple[Configuration, tuple[Array, Array]]:
            scores, _ = search.score(c, self.decoder.legal(c)[search.moves])
            word = jnp.where(move >= LEFT, c.arc(move)[1], size)
            after = c.after(move, example.labels.at[word].get(mode="clip"))
            return after, (word, jnp.where(search.moves == move, scores, -jnp.inf))

        moves, _ = oracle.derive(self.decoder, example.heads, example.length)
        words, scores = lax.scan(step, Configuration.start(example.length, size), moves)[1]
        # A tree that took other swaps than the oracle's may be out of its reach.
        own = jnp.where(search.labels == example.labels[:, None], 0.0, -jnp.inf)
        return own.at[words].set(scores, mode="drop")

    def rivals(self, example: Example, k: int, augment: float) -> Outcome:
        """See `LinearModel`. The rivals are prefixes, from the step where the beam goes wrong."""
        found, count = prefixes(self.search(example), example, k, augment), len(self.transitions[0])

        def steps(rival: Array) -> dict[str, PartCounts]:
            return {"step": PartCounts.between(found.target, at(found.rivals, rival), found.length)}

        def entries(_: str, step: Array, item: Array, transition: Array) -> tuple[Array, Array]:
            features = at(found.features, step, item)
            indices, values = self.scorer.entries(features, jnp.maximum(transition, 0), count)
            return indices, values * (transition != WAIT)

        return Differences.of(steps, entries, k), found.losses


def _keeping(example: Example, moves: Int[np.ndarray, " transitions"], score: Score) -> Score:
    """The same scores, but minus infinity for each transition that would lose a given arc."""
    words = jnp.arange(example.size)
    allowed = keeping(jnp.where((words > 0) & (words <= example.length), example.given, FREE))

    def masked(c: Configuration, legal: Array) -> tuple[Array, Array]:
        scores, features = score(c, legal)
        return jnp.where(allowed(c)[moves], scores, -jnp.inf), features

    return masked
