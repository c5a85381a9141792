"""What every stage that labels arcs does with its scores: obey constraints, and give confidence."""

import logging
from abc import abstractmethod
from dataclasses import replace
from typing import Self

import equinox as eqx
import numpy as np
from jaxtyping import Float, Int

from arclab.data.batches import ABSENT
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.models import calibration
from arclab.models.labeller.constraints import Constraints, Table
from arclab.pipeline.search import with_probabilities
from arclab.pipeline.stage import Stage, misfit

logger = logging.getLogger(__name__)


class LabellingStage(Stage):
    """A stage that writes labels: a labeller, or a transition parser.

    Args:
        labels: Those that it knows.
        constraints: Which of them fit together.
        label_temperature: Calibrates their probabilities. It is 0 until it has been set on dev.
    """

    labels: Labels = eqx.field(kw_only=True)
    constraints: Constraints = eqx.field(default=Constraints(), kw_only=True)
    label_temperature: np.float32 = eqx.field(default=np.float32(0), kw_only=True)

    @abstractmethod
    def table(self, corpus: Corpus) -> Table:
        """The score of each label on each of the corpus's arcs, or minus infinity."""

    def labelled(
        self, corpus: Corpus, best: Int[np.ndarray, " words"], table: Table | None
    ) -> Corpus:
        """The corpus with these labels or, where they break a constraint, the best that do not."""
        corpus = replace(corpus, deprels=self.labels.spelt(best))

        def scores(sentences: np.ndarray) -> Table:
            if table is None:
                return self.table(corpus.only(sentences))
            return table[np.repeat(sentences, corpus.lengths)]

        fixed = np.full(len(best), -1)
        if corpus.given is not ABSENT:  # the user's heads are kept, and so are their labels
            is_kept = np.concatenate([s.given_heads for s in corpus.sentences]) == corpus.heads
            fixed = np.where(is_kept, self.labels.numbers(corpus.column("deprel")), -1)
        numbers = self.constraints.obeyed(corpus, best, scores, fixed)
        return replace(corpus, deprels=self.labels.spelt(numbers))

    def label_probabilities(self, corpus: Corpus) -> Table:
        """The probability of each label on each of the corpus's arcs, if that arc is right."""
        return softmax(self.table(corpus) / self.label_temperature)

    def with_confidence(self, corpus: Corpus) -> Corpus:
        if not self.label_temperature:
            logger.warning("This model is too old to give LabelProb; train it again for that.")
            return corpus
        table, numbers = self.label_probabilities(corpus), self.labels.numbers(corpus.deprels)
        return with_probabilities(corpus, "LabelProb", table[np.arange(len(table)), numbers])

    def finished(self, train: Corpus, dev: Corpus, has_tags: bool) -> Self:
        """The trained stage, with constraints from `train` and a temperature from `dev`.

        Args:
            train: The training sentences, with their trees.
            dev: The dev sentences with theirs, as the stages before this one leave them.
            has_tags: Whether the model knows each word's UPOS.
        """
        stage = replace(self, constraints=Constraints.learnt(train, self.labels, has_tags))
        found = stage(calibration.sample_of(dev))
        gold = found.with_targets(self.labels.names)
        is_attached = found.heads == gold.heads
        table, chosen = (
            self.table(found)[is_attached],
            self.labels.numbers(found.deprels)[is_attached],
        )

        def confidence(temperature: np.float32) -> Float[np.ndarray, " words"]:
            return softmax(table / temperature)[np.arange(len(table)), chosen]

        # Start where the runner-up is typically about a hundred times less likely.
        gaps = np.ptp(np.sort(table)[:, -2:], axis=1)
        gaps = gaps[(gaps > 0) & (gaps < np.inf)]
        guess = float(np.median(gaps)) / 5 if gaps.size else 1.0
        found_temperature = calibration.temperature(
            chosen == gold.labels[is_attached], confidence, guess
        )
        return replace(stage, label_temperature=found_temperature)


def check_labels(labels: Labels, earlier: Labels) -> None:
    """Refuse labels among which those of an earlier stage would have other numbers."""
    if earlier.history[-1] not in labels.history:
        raise misfit("its labels cannot be kept")


def softmax(scores: Float[np.ndarray, "*n choices"]) -> Float[np.ndarray, "*n choices"]:
    """Probabilities in proportion to the exponentials of the scores."""
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)
