"""What training starts from: nothing, or a trained model that is to go on with new data."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import equinox as eqx
import jax
import numpy as np

from arclab.data import Sentence
from arclab.data.attributes import column_of
from arclab.data.batches import Corpus
from arclab.errors import ArclabError
from arclab.learners.base import AnyDecoder
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.scorers import Linear, Scorer
from arclab.scorers.embeddings import Embeddings, Lexicon, Vectors
from arclab.scorers.vocabulary import Vocabulary
from arclab.stages.base import Stage, TemplateStage, Trained
from arclab.stages.labels import Labels
from arclab.stages.products import ProductStage
from arclab.stages.tagging import TagStage

FREE_SETTINGS = ("dropout", "columns", "vectors", "phi")  # a network's weights fit any of these

logger = logging.getLogger(__name__)


class Origin:
    """Nothing. A recipe asks its trainer's origin for all that gives the weights their meaning."""

    def present(self, scorer: Linear, train: Sequence[Sentence]) -> set[str]:
        return scorer.present(train)

    def labels(self, train: Sequence[Sentence]) -> Labels:
        return Labels.seen_in(train)

    def tags(self, seen: Collection[str]) -> tuple[str, ...]:
        return tuple(sorted(seen))

    def lexicon(self, train: Sequence[Sentence], *settings: Any) -> tuple[Lexicon, Vectors]:
        return Lexicon.of(train, *settings)

    def weights(self, stage: Stage, seed: int) -> Any:
        return stage.initial(seed)


@dataclass(frozen=True)
class EarlierModel(Origin):
    """Each weight keeps its meaning. New labels, tags and words get weights of their own."""

    model: Parser

    def check(
        self,
        train: Sequence[Sentence],
        decoder: AnyDecoder,
        scorer: Scorer,
        has_tagger: bool,
        pseudo_projective: bool,
    ) -> None:
        """Refuse what can be seen not to fit before any stage is made."""
        model = self.model
        old = _overrides(model.parser.stage.decoder, bool(model.tagger), model.pseudo_projective)
        if missing := old - _overrides(decoder, has_tagger, pseudo_projective):
            raise _misfit(f"add {' '.join(sorted(missing))}")
        if lacking := set(map(column_of, model.attributes)) - set(scorer.columns):
            raise _misfit(f"scorer.columns needs {', '.join(sorted(lacking))}")
        list(columns.checked(train, model.columns))

    def present(self, scorer: Linear, train: Sequence[Sentence]) -> set[str]:
        return self.model.attributes

    def labels(self, train: Sequence[Sentence]) -> Labels:
        old = self.model.labels
        labels = old.extended(Labels.seen_in(train))
        if new := [name for name in labels.names[len(old.names) :] if "\t" not in name]:
            logger.info("The model gets %d new label(s): %s.", len(new), ", ".join(new))
        return labels

    def tags(self, seen: Collection[str]) -> tuple[str, ...]:
        assert self.model.tagger
        old = self.model.tagger.stage.tags
        return (*old, *sorted(set(seen) - set(old)))

    def lexicon(self, train: Sequence[Sentence], *settings: Any) -> tuple[Lexicon, Vectors]:
        """The pretrained vectors stay those of the model."""
        network = next((t.stage for t in self._stages() if "lexicon" in vars(t.stage)), None)
        if network is None:
            raise _misfit("it has no network, so choose a linear learner")
        old, has_vectors = network.lexicon, settings[1] is not None
        if has_vectors and not old.pretrained_width:
            raise _misfit("it has no pretrained vectors, so leave out scorer.vectors")
        words, tags = _extended(old.words, train), _extended(old.tags, train)
        return replace(old, words=words, tags=tags), network.frozen

    def weights(self, stage: Stage, seed: int) -> Any:
        if isinstance(stage.frozen, Trained) or isinstance(stage, ProductStage):
            return stage.initial(seed)  # what it learnt about the old network is void
        old = next((t for t in self._stages() if t.stage.name == stage.name), None)
        if old is None:
            raise _misfit(f"it has no {stage.name} stage; check learner, scorer and pruner")
        _check_fit(stage, old)
        weights = jax.device_get(old.weights)
        if isinstance(stage, TagStage):
            return stage.place(_with_more_tags(weights, old.stage, stage))
        if lexicon := vars(stage).get("lexicon"):
            weights = _with_more_words(weights, old.stage.lexicon, lexicon)
        like, structure = jax.tree.flatten(stage.initial(seed))
        padded = map(_padded, jax.tree.leaves(weights), like)
        return stage.place(jax.tree.unflatten(structure, padded))

    def _stages(self) -> Iterator[Trained]:
        for part in vars(self.model).values():
            while isinstance(part, Trained):
                yield part
                part = part.stage.frozen


def _overrides(decoder: AnyDecoder, has_tagger: bool, pseudo_projective: bool) -> set[str]:
    return {
        f"decoder={decoder.name}",
        f"decoder.single_root={decoder.single_root}".lower(),
        f"tags={'predicted' if has_tagger else 'gold'}",
        f"pseudo_projective={pseudo_projective}".lower(),
    }


def _misfit(advice: str) -> ArclabError:
    return ArclabError(f"the model in start_from was trained with other settings: {advice}")


def _check_fit(stage: Any, old: Trained) -> None:
    """But for its new labels and words, the stage must have the weights of the old one."""
    if isinstance(stage, TemplateStage):
        if stage.features.bits != old.stage.features.bits:
            raise _misfit(f"scorer.bits must give its {stage.name} stage {old.stage.features.bits}")
        if stage.features != old.stage.features:
            raise _misfit(f"its {stage.name} stage has other templates (scorer.without, .extra)")
    if "labels" in vars(stage) and old.stage.labels.history[-1] not in stage.labels.history:
        raise _misfit(f"a {stage.name} stage cannot keep its labels")
    if "settings" in vars(stage):
        changed = [
            f"scorer.{key}={list(value) if isinstance(value, tuple) else value}".replace(" ", "")
            for key, value in vars(old.stage.settings).items()
            if value != getattr(stage.settings, key) and not key.endswith(FREE_SETTINGS)
        ]
        if changed:
            raise _misfit(f"add {' '.join(changed)}")


def _padded(old: np.ndarray, like: Any) -> np.ndarray:
    """New labels have the last numbers, so their weights come last."""
    return np.pad(old, [(0, new - size) for size, new in zip(old.shape, like.shape, strict=True)])


def _with_more_tags(weights: np.ndarray, old: TagStage, new: TagStage) -> np.ndarray:
    table, (before, after) = 1 << old.features.bits, (len(old.tags), len(new.tags))
    moved = np.r_[:before, after]  # the tag around a sentence is always the last
    pairs = np.zeros((after + 1, after + 1), np.float32)
    pairs[np.ix_(moved, moved)] = weights[table + before + 1 :].reshape(before + 1, -1)
    features = np.pad(weights[: table + before + 1], (0, after - before))
    return np.concatenate([features, pairs.ravel()])


def _extended(old: Vocabulary, train: Sequence[Sentence]) -> Vocabulary:
    new = Vocabulary.of(Corpus.of(train, old.attributes), old.attributes)
    codes = [np.frombuffer(a + b, "<u4") for a, b in zip(old.codes, new.codes, strict=True)]
    return Vocabulary.with_codes(old.attributes, list(map(np.unique, codes)))


def _with_more_words(network: Any, old: Lexicon, new: Lexicon) -> Any:
    """A new word starts as a copy of the unknown word, which it has been so far."""

    def old_rows(old: Vocabulary, new: Vocabulary) -> np.ndarray:
        codes, rows = np.frombuffer(b"".join(new.codes), "<u4"), np.arange(new.size) % old.size
        words = np.tile(codes[:, None], len(new.attributes))
        every = replace(Corpus.of([], ()), attributes=new.attributes, words=words)
        rows[new.rows(every)] = old.rows(every)
        return rows

    def grown(part: Any) -> Any:
        if not isinstance(part, Embeddings):
            return part
        words, tags = old_rows(old.words, new.words), old_rows(old.tags, new.tags)
        return eqx.tree_at(lambda e: (e.words, e.tags), part, (part.words[words], part.tags[tags]))

    return jax.tree.map(grown, network, is_leaf=lambda part: isinstance(part, Embeddings))
