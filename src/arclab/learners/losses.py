"""What a mistake on each word costs. An output's loss is the sum over its wrong words."""

from collections.abc import Callable
from typing import Literal

from arclab.data import Word
from arclab.evaluation import is_punctuation

Loss = Literal["hamming", "no_punctuation"]
LOSSES: dict[Loss, Callable[[Word], float]] = {
    "hamming": lambda word: 1,
    "no_punctuation": lambda word: not is_punctuation(word),
}
