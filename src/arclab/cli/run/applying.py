"""Settings that have no effect on the chosen components, and so are no part of a run's identity."""

import logging
from collections.abc import Iterator, Mapping, Sequence

from arclab.cli.run.composing import key_of
from arclab.cli.run.settings import Settings
from arclab.learners import Neural, NeuralPerceptron
from arclab.scorers.base import NeuralScorer
from arclab.training import PredictedTags
from arclab.transitions import TransitionSystem

logger = logging.getLogger(__name__)


def inapplicable(
    settings: Settings, params: Mapping[str, str], overrides: Sequence[str]
) -> list[str]:
    """Those of a config's keys that have no effect. One that the user has set gets a warning.

    Args:
        settings: The run's components.
        params: Its config under dotted keys.
        overrides: What the user typed.
    """
    rules = [*_rules(settings), *_encoder_rules(settings, params)]
    reasons = {key: why for keys, why in rules for key in keys.split() if key in params}
    for key, reason in reasons.items():
        section, _, name = key.rpartition(".")
        if any(key_of(o) == key or (key_of(o) == section and name in o) for o in overrides):
            logger.warning("%s does not apply: %s.", key, reason)
    return sorted(reasons)


def _rules(settings: Settings) -> Iterator[tuple[str, str]]:
    """Keys that are idle under these settings, and why."""
    decoder, learner = settings.decoder, settings.learner
    pruning = "pruner.heads pruner.threshold pruner.epochs"
    if isinstance(decoder, TransitionSystem):
        yield f"pruner.enabled {pruning}", "a transition system has no pruner"
    else:
        if not settings.pruner.applies_to(decoder):
            yield pruning, f"{decoder.name} has no pruner unless pruner.enabled=true"
        if len(decoder.parts) == 1:
            yield "scorer.part_rank", f"{decoder.name} scores only arcs"
    if isinstance(settings.scorer, NeuralScorer):
        yield "pruner.epochs", "the network's own arc scores prune"
        yield "learner.recency", "it is for the average of a linear model"
    if isinstance(learner, Neural) and not isinstance(learner, NeuralPerceptron):
        yield "scorer.phi decoder.update", "it is for a structured perceptron"
    if not learner.average:
        yield "learner.recency", "learner.average is false"
    if settings.tritraining.text is None:
        yield "tritraining.first tritraining.second tritraining.max_words", "there is no text"
    if settings.data.train_fraction == 1:
        yield "data.by_document", "data.train_fraction is 1"


def _encoder_rules(settings: Settings, params: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    if settings.encoder is None:
        return
    sizes = ("word_width", "tag_width", "layers", "units", "input_dropout", "word_dropout")
    for name in (*sizes, "vectors"):
        if params.get(f"encoder.{name}") != params.get(f"scorer.{name}"):
            yield f"scorer.{name}", "it is for the scorer's own encoder"
    if params.get("encoder.tune") == "false":
        yield "encoder.tuned_layers encoder.rate encoder.warm_up", "encoder.tune is false"
    if settings.encoder.serves_tagger and isinstance(settings.tags, PredictedTags):
        keys = " ".join(key for key in params if key.startswith("tags."))
        yield keys, "the tagger is a layer over the encoder"
