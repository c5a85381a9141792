"""The sentences that a change most helped and most hurt."""

from itertools import product
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

import numpy as np

from arclab.evaluation.analysis import Analysis
from arclab.evaluation.drawing import draw
from arclab.evaluation.scores import Gold
from arclab.report.rows import Row

EXAMPLES = 3
SHORT = 25  # the words of a tree that can be read at the width of a page


class Illustration(NamedTuple):
    """A sentence's gold tree, above its trees before and after a change."""

    name: str
    before: float  # words with a wrong head or label, as a mean over seeds
    after: float
    svg: str

    @property
    def width(self) -> int:
        """The drawing's own width, in pixels."""
        return int(fromstring(self.svg).attrib["width"])


def helped_and_hurt(gold: Gold, baseline: Row, row: Row) -> dict[str, list[Illustration]]:
    """Examples among the sentences that every run divides as gold does, short ones first."""
    analysis, sides = Analysis(gold), (baseline, row)
    before, after = (
        np.array(
            [np.add.reduceat(p.wrong["las"], gold.starts, dtype=int) for p in side.predictions]
        )
        for side in sides
    )
    drawable = np.all([analysis.has_gold_words(p) for side in sides for p in side.predictions], 0)
    gains = (before.mean(axis=0) - after.mean(axis=0)) * drawable

    def example(index: int) -> Illustration:
        old, new = before[:, index], after[:, index]

        def oddity(runs: tuple[int, int]) -> tuple[bool, float]:
            """Two seeds should show a change in the means' direction, and be near those means."""
            a, b = old[runs[0]], new[runs[1]]
            return (a - b) * gains[index] <= 0, abs(a - old.mean()) + abs(b - new.mean())

        typical = min(product(range(len(old)), range(len(new))), key=oddity)
        systems = [
            (
                f"{side.name}, seed {[*side.runs][at]}",
                analysis.predicted_tree(side.predictions[at], index),
            )
            for side, at in zip(sides, typical, strict=True)
        ]
        sentence = gold.sentences[index]
        name = sentence.comment("sent_id") or f"sentence {index + 1}"
        return Illustration(name, float(old.mean()), float(new.mean()), draw(sentence, systems))

    return {
        effect: [
            example(index)
            for index in np.lexsort([-sizes, gold.lengths > SHORT, sizes <= 0])[:EXAMPLES]
            if sizes[index] > 0
        ]
        for effect, sizes in {"helped": gains, "hurt": -gains}.items()
    }
