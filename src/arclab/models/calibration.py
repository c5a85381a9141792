"""Turning scores into probabilities that mean what they say, by one temperature."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float

from arclab.data.batches import padded_sizes
from arclab.data.corpus import Corpus

ENOUGH_WORDS = 6000
STEPS = 8


def temperature(
    dev: Corpus,
    is_right: Bool[np.ndarray, " words"],
    confidence: Callable[[Corpus, np.float32], Float[np.ndarray, " words"]],
    guess: float,
) -> np.float32:
    """The divisor of the scores at which the mean confidence in some predictions is their accuracy.

    Args:
        dev: Sentences with predictions.
        is_right: Which of those are right.
        confidence: Their probabilities, for some of the sentences and a temperature.
        guess: A temperature to start from.
    """
    sizes = padded_sizes(dev.lengths)
    sample = sizes == sizes.min()  # one shape is one compilation
    stride = -(-dev.lengths[sample].sum() // ENOUGH_WORDS)
    sample &= (np.cumsum(sample) - 1) % stride == 0
    right, some = is_right[np.repeat(sample, dev.lengths)], dev.only(sample)
    accuracy = (right.sum() + 1) / (len(right) + 2)  # never quite 0 or 1

    # Doubt grows about in proportion to the temperature, so rescale it until the two agree.
    for _ in range(STEPS if some.lengths.max() > 1 else 0):  # one word leaves no doubt
        doubt = 1 - confidence(some, np.float32(guess)).mean()
        ratio = np.clip((1 - accuracy) / max(doubt, 1e-6), 1 / 4, 4)
        guess *= float(ratio)
        if abs(ratio - 1) < 0.03:
            break
    return np.float32(guess)
