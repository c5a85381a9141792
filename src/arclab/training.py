"""Training a parser: its stages one after another, each kept at its best epoch on dev."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from jaxtyping import Bool, Int
from tqdm import tqdm

from arclab import columns
from arclab.data import Sentence
from arclab.data.batches import Corpus
from arclab.data.trees import check_tree
from arclab.decoders import Decoder
from arclab.errors import ArclabError
from arclab.evaluation import base_relation, is_punctuation
from arclab.learners import OnlineLearner
from arclab.learners.losses import LOSSES
from arclab.parser import Parser
from arclab.runtime import cache_compilations
from arclab.scorers import Linear
from arclab.stages.base import S, Trained
from arclab.stages.graph import GraphStage, reachable_heads
from arclab.stages.labels import LabelStage

Log = Callable[[dict[str, float], int], None]

logger = logging.getLogger(__name__)


def train(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    *,
    decoder: Decoder,
    scorer: Linear,
    learner: OnlineLearner,
    seed: int = 1,
    punctuation: bool = True,
    log: Log = lambda metrics, epoch: None,
) -> tuple[Parser, dict[str, float]]:
    """A trained parser, and some facts about its training. `log` receives each epoch's scores."""
    cache_compilations()
    if not (train and dev):
        raise ArclabError("training needs at least one training sentence and one dev sentence")
    for sentence in [*train, *dev]:
        check_tree(sentence, single_root=decoder.single_root, remedy="decoder.single_root=false")
    head_stage = GraphStage(scorer.features(train, decoder.parts), decoder)
    label_stage = LabelStage.of(scorer.features(train, LabelStage.parts), train)
    attributes = {*head_stage.features.attributes, *label_stage.features.attributes}
    needed = columns.relied_on(train, attributes)
    dev = list(columns.checked(dev, needed))

    gold, held_out = (
        _gold(sentences, attributes, label_stage.labels) for sentences in (train, dev)
    )
    cost = [LOSSES[learner.loss](word) for sentence in train for word in sentence.words]
    gold = replace(gold, cost=np.array(cost, np.float32))
    targets = replace(gold, heads=reachable_heads(decoder, gold))
    unreachable = sum(map(np.any, gold.split(targets.heads != gold.heads)))
    if unreachable:
        logger.info(
            "%s cannot build %d of the %d training trees; for those it learns the nearest it can.",
            *(decoder.name, unreachable, len(train)),
        )

    dev_words = [word for sentence in dev for word in sentence.words]
    counts = np.array([punctuation or not is_punctuation(word) for word in dev_words])
    trainer = _Trainer(learner, seed, log, counts)
    parser = trainer.fit(
        "parser", head_stage, targets, "uas", lambda t: t.predict(held_out) == held_out.heads
    )

    parsed = replace(held_out, heads=parser.predict(held_out))
    relations = np.array([base_relation(label) for label in label_stage.labels])
    right = np.array([base_relation(label) for sentence in dev for label in sentence.labels])
    labeller = trainer.fit(
        "labeller",
        label_stage,
        gold,
        "las",
        lambda t: (relations[t.predict(parsed)] == right) & (parsed.heads == held_out.heads),
    )
    facts = {
        "train_sentences": len(train),
        "train_words": len(cost),
        "unreachable_trees": unreachable,
    }
    return Parser(parser, labeller, needed), trainer.facts | {k: float(v) for k, v in facts.items()}


def _gold(sentences: Sequence[Sentence], attributes: set[str], labels: list[str]) -> Corpus:
    number = {label: i for i, label in enumerate(labels)}
    return replace(
        Corpus.of(sentences, attributes),
        heads=np.array([head for s in sentences for head in s.heads], np.int32),
        labels=np.array([number.get(label, -1) for s in sentences for label in s.labels], np.int32),
    )


@dataclass
class _Trainer:
    learner: OnlineLearner
    seed: int
    log: Log
    counts: Bool[np.ndarray, " words"]  # the dev words that are scored
    facts: dict[str, float] = field(default_factory=dict)

    def fit(
        self,
        name: str,
        stage: S,
        corpus: Corpus,
        metric: str,
        is_right: Callable[[Trained[S]], Bool[np.ndarray, " words"]],
    ) -> Trained[S]:
        best = -1.0
        total = self.learner.epochs * len(corpus.lengths)
        with tqdm(desc=name, total=total, unit=" sentences", leave=False, disable=None) as bar:
            epochs = self.learner.fit(stage, corpus, self.seed, bar.update)
            for epoch, (weights, loss) in enumerate(epochs, 1):
                trained = Trained(stage, weights)
                score = 100 * float(is_right(trained)[self.counts].mean())
                self.log({f"{name}/dev_{metric}": score, f"{name}/train_loss": loss}, epoch)
                bar.set_postfix_str(f"epoch {epoch}: dev {metric.upper()} {score:.2f}")
                if score >= best:
                    best, chosen, self.facts[f"{name}_best_epoch"] = score, trained, epoch
        return chosen
