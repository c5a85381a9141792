"""Turning scores into probabilities that mean what they say, by one temperature."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float

from arclab.data.batches import padded_sizes
from arclab.data.corpus import Corpus

ENOUGH_WORDS = 6000
STEPS = 8


def sample_of(dev: Corpus) -> Corpus:
    """Enough of dev to calibrate on, all in one shape, which is one compilation."""
    sizes = padded_sizes(dev.lengths)
    sample = sizes == sizes.min()
    stride = -(-dev.lengths[sample].sum() // ENOUGH_WORDS)
    return dev.only(sample & ((np.cumsum(sample) - 1) % stride == 0))


def temperature(
    is_right: Bool[np.ndarray, " words"],
    confidence: Callable[[np.float32], Float[np.ndarray, " words"]],
    guess: float,
) -> np.float32:
    """The divisor of the scores at which the mean confidence in some predictions is their accuracy.

    Args:
        is_right: Which of the predictions are right.
        confidence: Their probabilities at a temperature.
        guess: A temperature to start from.
    """
    accuracy = (is_right.sum() + 1) / (len(is_right) + 2)  # never quite 0 or 1
    # Doubt grows about in proportion to the temperature, or faster; rescale it until they agree.
    low, high = 0.0, np.inf
    for _ in range(STEPS if len(is_right) else 0):
        doubt = 1 - confidence(np.float32(guess)).mean()
        ratio = float(np.clip((1 - accuracy) / max(doubt, 1e-6), 1 / 4, 4))
        if abs(ratio - 1) < 0.03:
            return np.float32(guess * ratio)
        low, high = (guess, high) if ratio > 1 else (low, guess)
        guess = guess * ratio if low < guess * ratio < high else (low * high) ** 0.5
    return np.float32(guess)
