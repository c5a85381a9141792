"""Turning scores into probabilities that mean what they say."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int

from arclab.data.batches import Corpus
from arclab.stages.base import Trained

ENOUGH_WORDS = 6000
STEPS = 8


def temperature(
    parser: Trained, dev: Corpus, heads: Int[np.ndarray, " words"], guess: float | None = None
) -> float:
    """The divisor of the scores at which the mean confidence in `heads` is their accuracy."""
    sample = dev.sizes == dev.sizes.min()  # one shape is one compilation
    stride = -(-dev.lengths[sample].sum() // ENOUGH_WORDS)
    sample &= (np.cumsum(sample) - 1) % stride == 0
    right = (heads == dev.heads)[np.repeat(sample, dev.lengths)]
    accuracy = (right.sum() + 1) / (len(right) + 2)  # never quite 0 or 1
    parsed = replace(dev, heads=heads).only(sample)

    # Doubt grows about in proportion to the temperature, so rescale it until the two agree.
    if guess is None:
        weights = np.asarray(parser.weights)
        guess = 10 * float(np.abs(weights[weights != 0]).mean()) if weights.any() else 1.0
    for _ in range(STEPS if parsed.lengths.max() > 1 else 0):  # one word leaves no doubt
        doubt = 1 - parser.run(parsed, "confidence", guess).mean()
        ratio = np.clip((1 - accuracy) / max(doubt, 1e-6), 1 / 4, 4)
        guess *= float(ratio)
        if abs(ratio - 1) < 0.03:
            break
    return guess
