"""The models that judge an annotation: one that is given, or one trained on the other folds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from arclab._support.compilation import cache_compilations, in_32_bits
from arclab.annotation.heads import Choices, HeadChoice
from arclab.data import Sentence, forests, overlap
from arclab.data.attributes import mostly_filled, normalised
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.lifting import unmarked
from arclab.data.sentence import FREE
from arclab.data.trees import nonprojective_arcs
from arclab.decoders import Mst
from arclab.errors import ArclabError
from arclab.learners import Crf
from arclab.learners.trainer import Trainer
from arclab.models import calibration
from arclab.models.graph.linear import TemplateParts
from arclab.models.graph.parser import GraphParser
from arclab.models.graph.pruner import Pruner
from arclab.models.labeller import LABEL_PARTS, Labeller, TemplateLabels
from arclab.models.labeller.choice import LabellingStage, softmax
from arclab.pipeline.parser import Parser
from arclab.scorers import Linear
from arclab.scorers.linear.templates import parse

FOLDS = 5
CROSSING = 3.0  # the log odds against an arc that crosses one other, where few arcs do
FEW, MANY = 0.015, 0.3  # between these shares of crossing arcs, those log odds fall to 0
FOR_HEADS, FOR_LABELS = Crf(epochs=1, rate=0.03), Crf(epochs=4, rate=0.06)
BEAM, OUTSIDE_BEAM = 16, 1e-2  # a transition parser's trees, and the weight of a head in none
# The folds' models find the annotated labels in the XPOS column. None may read the one it predicts.
NEIGHBOURS = {
    "label": [
        "",
        "m.upos dist",
        "{g,h,s,t,m-1,m+1}.xpos m.upos",
        "h.xpos h.upos m.upos dist",
        "s.xpos t.xpos h.upos m.upos",
    ],
    "child": ["c.xpos {,m.upos}", "c.xpos h.upos {c.lemma,m.upos}"],
}


class Judge(ABC):
    """A model's view of some sentences, whose `heads` may hold `FREE`."""

    @abstractmethod
    def heads(self) -> list[Choices]:
        """One or more opinions on each annotated head."""

    @abstractmethod
    def labels(self, heads: Int[np.ndarray, " words"]) -> tuple[list[str], np.ndarray]:
        """The labels that it knows, and each one's score on these arcs, as a log weight."""


def with_heads(sentences: Sequence[Sentence]) -> Corpus:
    """The corpus with its annotated heads, and `FREE` for the others."""
    heads = [head for sentence in sentences for head in sentence.given_heads]
    return replace(Corpus.of(sentences), heads=np.array(heads, np.int32))


class ModelJudge(Judge):
    """A trained parser of any kind. It goes by the treebank's tags, and predicts those it lacks."""

    def __init__(self, parser: Parser, sentences: Sequence[Sentence]) -> None:
        self.parser, self.annotated = parser, with_heads(sentences)
        self.corpus = parser.prepared(sentences, keep_tags=True)

    def heads(self) -> list[Choices]:
        search, pruner = self.parser.search, self.parser.find(Pruner)
        if not isinstance(search, GraphParser):
            return [self._from_beam()]
        # A parser has never learnt to reject the arcs that its pruner drops.
        parsers = [search, pruner.parser] if pruner else [search]
        corpus = replace(self.corpus, heads=self.annotated.heads)
        return [HeadChoice.of(parser, CROSSING).choices(corpus) for parser in parsers]

    def labels(self, heads: Int[np.ndarray, " words"]) -> tuple[list[str], np.ndarray]:
        stage: Any = self.parser.find(LabellingStage)
        corpus, search = self.corpus, self.parser.search
        if FREE in heads:
            trees = map(forests.imposed, corpus.split(heads), corpus.split(search(corpus).heads))
            heads = np.concatenate(list(trees), dtype=np.int32)
        deprels = self.annotated.column("deprel")
        table = stage.table(replace(corpus, heads=heads, deprels=deprels))
        # A pseudo-projective model has several forms of each label.
        names, plain = np.unique(list(map(unmarked, stage.labels.names)), return_inverse=True)
        table = np.column_stack([table[:, plain == i].max(1) for i in range(len(names))])
        # An arc that a transition system cannot build has no scores, and keeps its label.
        is_unscored = np.isneginf(table).all(1, keepdims=True)
        table = np.where(is_unscored, names == deprels[:, None], table)
        # A model that was never calibrated on dev is calibrated on the annotation.
        given = table[deprels != "_"]
        temperature = stage.label_temperature or calibration.temperature(
            names[given.argmax(1)] == deprels[deprels != "_"],
            lambda guess: softmax(given / guess).max(1),
            1.0,
        )
        return names.tolist(), table / temperature

    def _from_beam(self) -> Choices:
        """Each head's share of the best trees. Any other arc is judged by its shape alone."""
        corpus, own = self.annotated, self.annotated.heads
        trees, scores = zip(*self.parser.search.ranked(self.corpus, BEAM), strict=True)
        heads = np.column_stack([tree.heads for tree in trees])
        weights = np.repeat(softmax(np.column_stack(scores)), corpus.lengths, axis=0)
        is_own = heads == own[:, None]
        shares = np.einsum("wij,wj->wi", heads[:, :, None] == heads[:, None], weights) * ~is_own
        crosses = np.concatenate(list(map(nonprojective_arcs, corpus.split(own.clip(0)))))
        spans = np.where(own > 0, abs(corpus.parents - np.arange(len(own))), 1)
        share = (weights * is_own).sum(1) + OUTSIDE_BEAM * np.exp(-CROSSING * crosses) / spans
        with np.errstate(divide="ignore"):
            rival = np.take_along_axis(heads, shares.argmax(1)[:, None], 1)[:, 0]
            return Choices(np.log(share / (1 + OUTSIDE_BEAM)), rival, np.log(shares.max(1)))


@dataclass(frozen=True)
class FoldJudge(Judge):
    """Two log-linear models that predict one cell of an annotation from all the others.

    A head is judged twice. With the labels in sight, a head that does not fit its label stands out.
    Without them, so does a wrong head that has a label to match.

    Args:
        choice: The model of heads.
        labeller: The model of labels.
        plain: The sentences.
        labelled: The same, with their labels as XPOS.
    """

    choice: HeadChoice
    labeller: Labeller
    plain: Corpus
    labelled: Corpus

    def heads(self) -> list[Choices]:
        return [self.choice.choices(corpus) for corpus in (self.plain, self.labelled)]

    def labels(self, heads: Int[np.ndarray, " words"]) -> tuple[list[str], np.ndarray]:
        return self.labeller.labels.names, self.labeller.table(_rooted(self.labelled, heads))


def cross_validation(
    sentences: Sequence[Sentence], wanted: Bool[np.ndarray, " sentences"]
) -> Iterator[tuple[Bool[np.ndarray, " sentences"], Judge]]:
    """For each fold, its `wanted` sentences and a judge that has learnt only the other folds.

    Copies of a sentence share a fold.
    """
    keys, numbers = np.unique(overlap.keys(sentences), return_inverse=True)
    if len(keys) < 2:
        raise ArclabError(
            f"{sentences[0].source}: cross-validation needs two different sentences with heads;"
            " give a --model that has not learnt this one"
        )
    cache_compilations()
    plain = _tagged(sentences)
    labelled = [sentence.with_columns(xpos=sentence.labels) for sentence in plain]
    choice, labeller = _untrained(plain)
    both = with_heads([*plain, *labelled])
    both = replace(both, labels=labeller.labels.numbers(both.column("deprel")))
    both = replace(both, cost=np.ones(len(both.heads), np.float32))
    both.hashes([*{*choice.attributes, *labeller.attributes}])  # once, for all the folds

    trainer, folds, none = Trainer(), numbers % FOLDS, np.zeros(len(sentences), bool)
    for fold in np.unique(folds[wanted]):
        name, others, own = f"fold {fold + 1} of {FOLDS}", folds != fold, wanted & (folds == fold)
        arcs, trees = both.only(np.r_[others, others]), both.only(np.r_[none, others])
        choice = replace(choice, crossing=_crossing(trees))
        judge = FoldJudge(
            trainer.fit(name, FOR_HEADS.optimisation(choice, arcs)),
            trainer.fit(name, FOR_LABELS.optimisation(labeller, _rooted(trees, trees.heads))),
            both.only(np.r_[own, none]),
            both.only(np.r_[none, own]),
        )
        yield own, judge


def _crossing(corpus: Corpus) -> np.float32:
    """The log odds against a crossing arc, which are lower in a language with free word order."""
    whole = (heads for heads in corpus.split(corpus.heads) if FREE not in heads)
    crosses = [flag for heads in whole for flag in nonprojective_arcs(heads)]
    share = np.clip(sum(crosses) / max(len(crosses), 1), FEW, MANY)
    return np.float32(CROSSING - np.log(share / FEW))


def _tagged(sentences: Sequence[Sentence]) -> Sequence[Sentence]:
    """Without UPOS, XPOS or else each word's ending stands in, since the labels will take XPOS."""
    if "upos" in (filled := mostly_filled(sentences)):
        return sentences
    if "xpos" in filled:
        return [s.with_columns(upos=s.column("xpos")) for s in sentences]
    return [s.with_columns(upos=[normalised(form)[-3:] for form in s.forms]) for s in sentences]


@in_32_bits
def _untrained(sentences: Sequence[Sentence]) -> tuple[HeadChoice, Labeller]:
    """The two models. `_` is a label like any other, so that it teaches nothing about the rest."""
    scorer = Linear()
    present = scorer.present(sentences) | {"upos", "xpos"}
    for_heads = scorer.features(scorer.templates(["arc", "sibling", "grandparent"]), present)
    usual = [t for t in scorer.templates(LABEL_PARTS) if "xpos" not in str(t)]
    more = [t for part in NEIGHBOURS for line in NEIGHBOURS[part] for t in parse(part, line)]
    names = tuple(sorted({label for sentence in sentences for label in sentence.labels}))
    parts, labels = TemplateParts(for_heads), TemplateLabels(scorer.features(usual + more, present))
    return (
        HeadChoice.of(GraphParser(parts, Mst()).having(parts.initial()), CROSSING),
        Labeller(labels, labels=Labels(names, names)).having(labels.table(len(names))),
    )


def _rooted(corpus: Corpus, heads: Int[np.ndarray, " words"]) -> Corpus:
    """The corpus with these heads. A labeller needs one for each word, so the root stands in."""
    return replace(corpus, heads=heads.clip(0))
