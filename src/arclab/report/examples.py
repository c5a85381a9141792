"""The sentences that a change most helped and most hurt."""

from itertools import product
from statistics import fmean
from typing import NamedTuple

import numpy as np

from arclab.evaluation.analysis import Gold
from arclab.evaluation.drawing import draw
from arclab.report.rows import Row

EXAMPLES = 3


class Illustration(NamedTuple):
    name: str
    before: float  # words with a wrong head or label, as a mean over seeds
    after: float
    svg: str


def helped_and_hurt(gold: Gold, baseline: Row, row: Row) -> dict[str, list[Illustration]]:
    before, after = (np.mean([*side.errors(gold, "las").values()], 0) for side in (baseline, row))
    gains = before - after
    return {
        effect: [
            _example(gold, baseline, row, index)
            for index in np.argsort(-sizes, kind="stable")[:EXAMPLES]
            if sizes[index] > 0
        ]
        for effect, sizes in {"helped": gains, "hurt": -gains}.items()
    }


def _example(gold: Gold, baseline: Row, row: Row, index: int) -> Illustration:
    before, after = (
        {seed: errors[index] for seed, errors in side.errors(gold, "las").items()}
        for side in (baseline, row)
    )
    mean_before, mean_after = fmean(before.values()), fmean(after.values())

    def oddity(seeds: tuple[int, int]) -> tuple[bool, float]:
        """Two seeds should show a change in the means' direction, and be near those means."""
        old, new = before[seeds[0]], after[seeds[1]]
        misleading = (old - new) * (mean_before - mean_after) <= 0
        return misleading, abs(old - mean_before) + abs(new - mean_after)

    systems = [
        (f"{side.name}, seed {seed}", gold.predicted_tree(side.runs[seed].prediction, index))
        for side, seed in zip((baseline, row), min(product(before, after), key=oddity), strict=True)
    ]
    sentence = gold.sentences[index]
    name = sentence.comment("sent_id") or f"sentence {index + 1}"
    return Illustration(name, mean_before, mean_after, draw(sentence, systems))
