"""A transition parser's confidence in a head, from the share of its last beam that agrees."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Bool, Float

from arclab.models.labeller.choice import softmax

CONFIDENCE_BEAM = 8  # a narrower beam is widened to this
Agrees = Bool[np.ndarray, "words items"]  # whether each item of the beam gives the word its head
Totals = Float[np.ndarray, "words items"]  # each item's score


@dataclass(frozen=True)
class BeamCalibration:
    """A beam holds few trees, so even a head on which all agree may be wrong.

    The probability is therefore `floor` where none agrees, and rises to `ceiling` where all do.
    Compiled code never reads these numbers, so they do not tell two stages apart.

    Args:
        temperature: The items count by the softmax of their scores over this. It is 0 until set.
    """

    temperature: float = field(default=0.0, compare=False)
    floor: float = field(default=0.0, compare=False)
    ceiling: float = field(default=1.0, compare=False)

    keys = ("temperature", "floor", "ceiling")

    def __call__(self, agrees: Agrees, totals: Totals) -> Float[np.ndarray, " words"]:
        share = (softmax(totals / self.temperature) * agrees).sum(1)
        return self.floor + (self.ceiling - self.floor) * share

    @classmethod
    def fitted(
        cls, agrees: Agrees, totals: Totals, is_right: Bool[np.ndarray, " words"]
    ) -> "BeamCalibration":
        """The calibration with the least squared error on these heads."""

        def at(temperature: float) -> "BeamCalibration":
            share = cls(temperature)(agrees, totals)
            ends = np.linalg.lstsq(np.column_stack([1 - share, share]), is_right)[0].clip(0, 1)
            return cls(temperature, float(ends.min()), float(ends[1]))

        gaps = totals[:, :1] - totals[:, 1:]
        scale = float(np.median(gaps[gaps < np.inf])) if (gaps < np.inf).any() else 1.0
        tried = [at((scale or 1) * 2.0**power) for power in range(-4, 4)]
        return min(tried, key=lambda each: ((each(agrees, totals) - is_right) ** 2).sum())
