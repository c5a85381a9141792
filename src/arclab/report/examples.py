"""The sentences that a change most helped and most hurt."""

from typing import NamedTuple

import numpy as np

from arclab.data import Sentence
from arclab.evaluation.analysis import Gold
from arclab.report.drawing import draw
from arclab.report.rows import Row

EXAMPLES = 3


class Example(NamedTuple):
    name: str
    before: float  # words with a wrong head or label, as a mean over seeds
    after: float
    svg: str


def helped_and_hurt(gold: Gold, baseline: Row, row: Row) -> dict[str, list[Example]]:
    before, after = (
        np.mean([gold.errors(prediction, "las") for prediction in side.predictions], axis=0)
        for side in (baseline, row)
    )

    def example(index: int) -> Example:
        sentence = gold.sentences[index]
        systems = [
            _typical_tree(gold, baseline, index, before[index]),
            _typical_tree(gold, row, index, after[index]),
        ]
        name = sentence.comment("sent_id") or f"sentence {index + 1}"
        return Example(name, before[index], after[index], draw(sentence, systems))

    return {
        effect: [example(i) for i in np.argsort(-gain, kind="stable")[:EXAMPLES] if gain[i] > 0]
        for effect, gain in {"helped": before - after, "hurt": after - before}.items()
    }


def _typical_tree(gold: Gold, row: Row, sentence: int, mean_errors: float) -> tuple[str, Sentence]:
    """The tree of the seed whose number of errors is nearest to the mean."""
    errors = {seed: gold.errors(run.prediction, "las")[sentence] for seed, run in row.runs.items()}
    seed = min(errors, key=lambda seed: abs(errors[seed] - mean_errors))
    return f"{row.name}, seed {seed}", gold.predicted_tree(row.runs[seed].prediction, sentence)
