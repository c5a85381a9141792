"""What all scorers have in common."""

from dataclasses import dataclass

from arclab.data.attributes import COLUMNS
from arclab.errors import require


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """The settings of a way to score. A `Recipe` says how to train it under a kind of decoder."""

    columns: tuple[str, ...] = COLUMNS  # those that it may use

    def __post_init__(self) -> None:
        valid = f"choose from {', '.join(COLUMNS)}"
        require(bool(self.columns), "scorer.columns", [], valid)
        for column in self.columns:
            require(column in COLUMNS, "scorer.columns", column, valid)

    def _require_range(self, low: float, high: float, *names: str) -> None:
        for name in names:
            value, valid = getattr(self, name), f"it should be from {low} to {high}"
            require(low <= value <= high, f"scorer.{name}", value, valid)
