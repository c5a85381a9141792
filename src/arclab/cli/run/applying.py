"""Settings that have no effect on the chosen components, and so are no part of a run's identity."""

import logging
from collections.abc import Collection, Iterator, Sequence

from arclab.cli.run.composing import key_of
from arclab.cli.run.settings import Settings
from arclab.learners import Neural, NeuralPerceptron
from arclab.scorers import Biaffine
from arclab.transitions import TransitionSystem

logger = logging.getLogger(__name__)


def inapplicable(settings: Settings, keys: Collection[str], overrides: Sequence[str]) -> list[str]:
    """Those of a config's keys that have no effect. One that the user has set gets a warning.

    Args:
        settings: The run's components.
        keys: All the dotted keys of its config.
        overrides: What the user typed.
    """
    reasons = {key: why for some, why in _rules(settings) for key in some.split() if key in keys}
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
    if isinstance(settings.scorer, Biaffine):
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
