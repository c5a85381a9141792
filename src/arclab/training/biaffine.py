"""Training a neural graph parser: a network, and perhaps a perceptron over its vectors."""

from dataclasses import dataclass, replace

import numpy as np

from arclab.data.batches import Corpus
from arclab.decoders import Decoder, ExactDecoder
from arclab.errors import require
from arclab.learners import Crf, Neural, NeuralPerceptron
from arclab.pipeline import calibration
from arclab.pipeline.parser import Parser, note_cheaper_decoder
from arclab.scorers import Biaffine
from arclab.scorers.biaffine import SPELLING
from arclab.scorers.products import ROLES, Layout
from arclab.stages.base import Trained
from arclab.stages.biaffine import BiaffineStage, StructuredBiaffineStage, as_vectors
from arclab.stages.products import BiaffineLabelStage, ProductPruningStage, ProductStage
from arclab.stages.pruning import first_order
from arclab.stages.tree_losses import TreeLoss
from arclab.training.graph import in_reach, parse_dev, with_candidates, with_targets_kept
from arclab.training.recipes import Recipe
from arclab.training.trainer import Trainer


@dataclass(frozen=True)
class NeuralGraph(Recipe):
    takes = (Decoder, Biaffine, Neural | Crf)

    def __post_init__(self) -> None:
        for part in self.decoder.parts:
            advice = f"scorer=biaffine scores {', '.join(ROLES)}"
            require(part in ROLES, f"a part of {self.decoder.name}", part, advice)

    def fit(self, trainer: Trainer) -> Parser:
        scorer, labels = self.scorer, trainer.origin.labels(trainer.train)
        lexicon, vectors = trainer.origin.lexicon(
            trainer.train, scorer.columns, scorer.vectors, SPELLING
        )
        stage = BiaffineStage(
            settings=replace(scorer, vectors=None),
            lexicon=lexicon,
            layout=self._layout,
            labels=labels,
            frozen=vectors,
        )
        gold, dev = trainer.corpora(lexicon.attributes, labels.names)
        targets, judge = in_reach(trainer, self.decoder, gold), trainer.judge_trees(labels.names)

        def judge_network(network: Trained) -> dict[str, float]:
            network = Trained(stage, network.weights)
            model, seen = self._model(network), as_vectors(network, dev)
            if model.pruner:
                kept = model.pruner.run(seen, "candidates", self.pruner.threshold)
                seen = replace(seen, candidates=kept)
            return judge(*_trees(model, seen))

        pupil, corpus = stage, gold
        if tree_loss := self._tree_loss:
            pupil, corpus = StructuredBiaffineStage(**vars(stage), tree_loss=tree_loss), targets
        trainer.checkpoints.depend_on(self.decoder, self.pruner)  # they choose the epoch
        weights = trainer.fit("network", pupil, self._descent, corpus, judge_network).weights

        network = Trained(stage, weights)
        model, seen = self._model(network), as_vectors(network, dev)
        if model.pruner:
            seen = with_candidates(trainer, model.pruner, seen)
        note_cheaper_decoder(self.decoder, replace(gold, candidates=seen.candidates))
        if isinstance(self.learner, NeuralPerceptron):
            trainer.facts |= {f"network_dev_{k}": v for k, v in judge(*_trees(model, seen)).items()}
            targets = as_vectors(network, targets)
            targets = with_targets_kept(model.pruner, targets) if model.pruner else targets
            parser = trainer.fit(
                *("parser", model.parser.stage, self.learner.perceptron, targets),
                lambda parser: judge(*_trees(replace(model, parser=parser), seen)),
            )
            model = replace(model, parser=parser)
        heads = parse_dev(trainer, model.parser, seen)
        if not isinstance(self.decoder, ExactDecoder):
            return model
        return replace(model, temperature=calibration.temperature(model.parser, seen, heads, 1.0))

    def _model(self, network: Trained[BiaffineStage]) -> Parser:
        """The parser that goes by the network's own scores."""
        search, pruning = ProductStage(self.decoder, self._layout), self._pruning
        labelling = BiaffineLabelStage(self._layout, network.stage.labels)
        return Parser(
            Trained(search, search.initial(0)),
            encoder=network,
            pruner=Trained(pruning, pruning.initial(0)) if pruning else None,
            labeller=Trained(labelling, network.weights.labels),
        )

    @property
    def _layout(self) -> Layout:
        return self.scorer.layout(self.decoder.parts)

    @property
    def _pruning(self) -> ProductPruningStage | None:
        limits = self.pruner.heads, self.pruner.threshold
        stage = ProductPruningStage(first_order(self.decoder), self._layout, *limits)
        return stage if self.pruner.applies_to(self.decoder) else None

    @property
    def _tree_loss(self) -> TreeLoss | None:
        """None where head selection is all that the network needs."""
        is_crf = isinstance(self.learner, Crf)
        augment = self.learner.margin if is_crf else 1.0
        loss = TreeLoss(self.decoder, self._layout, self._pruning, is_crf, augment)
        return loss if is_crf or len(self.decoder.parts) > 1 else None

    @property
    def _descent(self) -> Neural:
        """The learner that moves the network's weights."""
        learner = self.learner
        if isinstance(learner, Crf):
            shared = {name: getattr(learner, name) for name in ("epochs", "average", "loss")}
            return Neural(**shared, rate=learner.rate or Neural.rate)
        return learner.first_stage if isinstance(learner, NeuralPerceptron) else learner


def _trees(model: Parser, seen: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """Heads and label numbers, from the words' vectors."""
    assert model.labeller
    heads = model.parser.predict(seen)
    return heads, model.labeller.predict(replace(seen, heads=heads))
