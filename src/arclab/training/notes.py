"""Saying what training does about data that is thinner than usual."""

import logging
from collections import Counter
from collections.abc import Sequence

from arclab.data import Sentence
from arclab.data.attributes import mostly_filled
from arclab.pipeline.parser import Parser

FEW_SENTENCES = 100

logger = logging.getLogger(__name__)


def on_data(
    train: Sequence[Sentence], dev: Sequence[Sentence], columns: Sequence[str], model: Parser | None
) -> None:
    """`model` is the one that training goes on from."""
    known = {label for sentence in train for label in sentence.labels}
    if model:
        known.update(model.labels.names)
    else:
        if len(train) < FEW_SENTENCES:
            logger.info("Training on only %d sentence(s), with %d as dev.", len(train), len(dev))
        for column in sorted({"lemma", "upos"}.intersection(columns) - mostly_filled(train)):
            logger.info("Most training words have no %s; the model does without.", column.upper())
    if unseen := Counter(x for sentence in dev for x in sentence.labels if x not in known):
        logger.info(
            "%d word(s) of dev have a label that training lacks, and that is never predicted: %s.",
            *(unseen.total(), ", ".join(sorted(unseen))),
        )
