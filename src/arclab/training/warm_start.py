"""Going on from a trained model. Each stage takes over its own weights, in its `inherited`."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from arclab.data import Sentence
from arclab.data.attributes import COLUMNS
from arclab.evaluation import Gold
from arclab.pipeline import columns
from arclab.pipeline.parser import Parser
from arclab.pipeline.stage import misfit

logger = logging.getLogger(__name__)


def check(
    model: Parser, settings: Mapping[str, Any], allowed: Sequence[str], train: Sequence[Sentence]
) -> None:
    """Refuse what can be seen not to fit before any stage is made.

    Args:
        model: The model to go on from.
        settings: The config keys that must stay as they were, with their new values.
        allowed: The columns that the new model may use.
        train: The new training sentences.
    """
    old = model.settings
    if changed := [f"{key}={old[key]}".lower() for key, now in settings.items() if old[key] != now]:
        raise misfit(f"add {' '.join(changed)}")
    read = {column for stage in model.stages for column in stage.reads if column in COLUMNS}
    if lacking := read - set(allowed):
        raise misfit(f"scorer.columns needs {', '.join(sorted(lacking))}")
    list(columns.checked(train, model.columns))


def is_worse(new: Parser, old: Parser, dev: Sequence[Sentence], gold: Gold) -> bool:
    """Whether going on has lowered LAS on dev. Each stage's best epoch does not rule that out."""
    bare = [sentence.without_columns(*new.writes) for sentence in dev]
    after, before = (gold.mark(model.parse(bare)).scores["las"] for model in (new, old))
    if after < before:
        message = "Going on lowers dev's LAS from %.2f to %.2f, so the model stays as it was."
        logger.warning(message, before, after)
    return after < before
