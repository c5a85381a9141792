"""Training a parser: its stages one after another, each kept at its best epoch on dev."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Bool
from tqdm import tqdm

from arclab import calibration, columns
from arclab.data import Sentence
from arclab.data.batches import Corpus
from arclab.data.trees import check_tree
from arclab.decoders import Decoder, ExactDecoder
from arclab.errors import ArclabError, require
from arclab.evaluation import base_relation, is_punctuation
from arclab.learners import Crf, OnlineLearner
from arclab.learners.losses import LOSSES
from arclab.parser import Parser, note_cheaper_decoder
from arclab.runtime import cache_compilations
from arclab.scorers import Linear
from arclab.stages.base import S, Trained
from arclab.stages.graph import GraphStage
from arclab.stages.labels import LabelStage
from arclab.stages.plan import plan
from arclab.stages.pruning import Pruning, PruningStage
from arclab.stages.targets import reachable_heads

Log = Callable[[dict[str, float], int], None]
IsRight = Callable[[Trained[S]], Bool[np.ndarray, " words"]]

PRUNER_RATE = 0.06

logger = logging.getLogger(__name__)


def train(
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    *,
    decoder: Decoder,
    scorer: Linear,
    learner: OnlineLearner,
    pruner: Pruning = Pruning(),  # noqa: B008 (it is frozen)
    seed: int = 1,
    punctuation: bool = True,
    log: Log = lambda metrics, epoch: None,
) -> tuple[Parser, dict[str, float]]:
    """A trained parser, and some facts about its training. `log` receives each epoch's scores."""
    cache_compilations()
    check_components(decoder, scorer, learner)
    if not (train and dev):
        raise ArclabError("training needs at least one training sentence and one dev sentence")
    for sentence in [*train, *dev]:
        check_tree(sentence, single_root=decoder.single_root, remedy="decoder.single_root=false")
    stages = plan(train, decoder, scorer, pruner)
    needed = columns.relied_on(train, stages.attributes)
    dev = list(columns.checked(dev, needed))

    labels = stages.labeller.labels.names
    cost = [LOSSES[learner.loss](word) for sentence in train for word in sentence.words]
    gold = replace(_gold(train, stages.attributes, labels), cost=np.array(cost, np.float32))
    counts = [
        punctuation or not is_punctuation(word) for sentence in dev for word in sentence.words
    ]
    require(any(counts), "evaluation.punctuation", False, "dev has no other words")
    run = _Run(gold, _gold(dev, stages.attributes, labels), np.array(counts), seed, log)

    coarse = run.fit_pruner(stages.pruner, pruner.epochs) if stages.pruner else None
    parser = run.fit_parser(stages.parser, learner, coarse)
    heads = parser.predict(run.dev)
    if scorer.joint_labels:
        labeller = Trained(stages.labeller, parser.weights)
    else:
        relations = [base_relation(label) for sentence in dev for label in sentence.labels]
        labeller = run.fit_labeller(stages.labeller, learner, heads, np.array(relations))
    can_sum = isinstance(decoder, ExactDecoder)
    temperature = calibration.temperature(parser, run.dev, heads) if can_sum else None
    facts = {"train_sentences": len(train), "train_words": len(cost), **run.facts}
    return Parser(coarse, parser, labeller, needed, temperature), facts


def check_components(decoder: Decoder, scorer: Linear, learner: OnlineLearner) -> None:
    """Refuse a combination that cannot work."""
    learner.check(decoder)
    if scorer.joint_labels:
        fits = decoder.parts == ("arc",) and not isinstance(learner, Crf)
        advice = "it needs a first-order decoder (eisner1, mst, cky) and perceptron or mira"
        require(fits, "scorer.joint_labels", True, advice)


def _gold(sentences: Sequence[Sentence], attributes: Collection[str], labels: list[str]) -> Corpus:
    number = {label: i for i, label in enumerate(labels)}
    return replace(
        Corpus.of(sentences, attributes),
        heads=np.array([head for s in sentences for head in s.heads], np.int32),
        labels=np.array([number.get(label, -1) for s in sentences for label in s.labels], np.int32),
    )


@dataclass
class _Run:
    train: Corpus
    dev: Corpus
    counts: Bool[np.ndarray, " words"]  # the dev words that are scored
    seed: int
    log: Log
    facts: dict[str, float] = field(default_factory=dict)

    def fit_pruner(self, stage: PruningStage, epochs: int) -> Trained[PruningStage]:
        targets = replace(self.train, heads=reachable_heads(stage.decoder, self.train))
        learner = Crf(epochs=epochs, rate=PRUNER_RATE)
        with self._progress("pruner", epochs) as bar:
            for weights, _ in learner.fit(stage, targets, self.seed, bar.update):
                pruner = Trained(stage, weights)
        kept = pruner.run(self.dev, "candidates", stage.threshold)
        self.dev = replace(self.dev, candidates=kept)
        self.facts["pruner_recall"] = 100 * float((kept == self.dev.heads[:, None]).any(1).mean())
        self.facts["pruner_heads_per_word"] = float((kept >= 0).sum(1).mean())
        logger.info(
            "The pruner keeps %(pruner_heads_per_word).1f heads a word,"
            " and %(pruner_recall).2f%% of dev's gold arcs.",
            self.facts,
        )
        return pruner

    def fit_parser(
        self, stage: GraphStage, learner: OnlineLearner, pruner: Trained[PruningStage] | None
    ) -> Trained[GraphStage]:
        targets = replace(self.train, heads=reachable_heads(stage.decoder, self.train))
        unreachable = sum(map(any, targets.split(targets.heads != self.train.heads)))
        self.facts["unreachable_trees"] = unreachable
        if unreachable:
            logger.info(
                "%s cannot build %d of the %d training trees; it learns the nearest that it can.",
                *(stage.decoder.name, unreachable, len(targets.lengths)),
            )
        if pruner:
            # A pruner is too sure of its own training data, so there it gets a lower threshold.
            kept = pruner.run(self.train, "candidates", pruner.stage.threshold / 10)
            targets = replace(targets, candidates=np.column_stack([targets.heads, kept]))
        note_cheaper_decoder(stage.decoder, targets)

        def is_right(parser: Trained[GraphStage]) -> np.ndarray:
            return parser.predict(self.dev) == self.dev.heads

        return self._fit("parser", "uas", stage, learner, targets, is_right)

    def fit_labeller(
        self, stage: LabelStage, learner: OnlineLearner, heads: np.ndarray, gold: np.ndarray
    ) -> Trained[LabelStage]:
        """It learns on gold trees, and is judged on the parser's."""
        parsed = replace(self.dev, heads=heads, candidates=self.dev.candidates[:, :0])
        relations = np.array([base_relation(label) for label in stage.labels.names])

        def is_right(labeller: Trained[LabelStage]) -> np.ndarray:
            return (relations[labeller.predict(parsed)] == gold) & (heads == self.dev.heads)

        return self._fit("labeller", "las", stage, learner, self.train, is_right)

    def _fit(
        self,
        name: str,
        metric: str,
        stage: S,
        learner: OnlineLearner,
        corpus: Corpus,
        is_right: IsRight[S],
    ) -> Trained[S]:
        best = -1.0
        with self._progress(name, learner.epochs) as bar:
            epochs = learner.fit(stage, corpus, self.seed, bar.update)
            for epoch, (weights, loss) in enumerate(epochs, 1):
                trained = Trained(stage, weights)
                score = 100 * float(is_right(trained)[self.counts].mean())
                self.log({f"{name}/dev_{metric}": score, f"{name}/train_loss": loss}, epoch)
                bar.set_postfix_str(f"epoch {epoch}: dev {metric.upper()} {score:.2f}")
                if score >= best:
                    best, chosen, self.facts[f"{name}_best_epoch"] = score, trained, epoch
        return chosen

    def _progress(self, name: str, epochs: int) -> tqdm:
        total = epochs * len(self.train.lengths)
        return tqdm(desc=name, total=total, unit=" sentences", leave=False, disable=None)
