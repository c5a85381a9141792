"""The linear scorer: a part scores the sum of its features' weights."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from arclab.data import Sentence
from arclab.data.attributes import ATTRIBUTES, COLUMNS, column_of, present_attributes
from arclab.errors import ArclabError, require
from arclab.scorers import templates
from arclab.scorers.features import Features
from arclab.scorers.templates import Template


@dataclass(frozen=True)
class Linear:
    without: tuple[str, ...] = ()  # groups of templates to leave out
    extra: dict[str, list[str]] = field(default_factory=dict)  # more templates, by part
    columns: tuple[str, ...] = COLUMNS  # those that it may use
    bits: int = 22  # a stage has 2 ** bits weights

    def __post_init__(self) -> None:
        for setting, choices in ("without", templates.groups()), ("columns", COLUMNS):
            for name in getattr(self, setting):
                require(
                    name in choices, f"scorer.{setting}", name, f"choose from {', '.join(choices)}"
                )
        require(12 <= self.bits <= 28, "scorer.bits", self.bits, "it should be from 12 to 28")
        list(self._templates(self.extra))  # a misspelt template fails here

    def features(self, train: Sequence[Sentence], parts: Sequence[str]) -> Features:
        """The templates for these kinds of part, on the columns that the treebank has."""
        wanted = list(self._templates(parts))
        attributes = {atom.attribute for template in wanted for atom in template.atoms}
        allowed = [a for a in {*attributes, *ATTRIBUTES} if column_of(a) in self.columns]
        present = present_attributes(train, allowed)
        usable = {adapted for t in wanted if (adapted := templates.adapt(t, present))}
        if not any(template.part == parts[0] and template.atoms for template in usable):
            raise ArclabError(
                f"no {parts[0]} features are left; leave out fewer groups (scorer.without)"
                " or allow more columns (scorer.columns)"
            )
        return Features(tuple(sorted(usable)), self.bits)

    def _templates(self, parts: Collection[str]) -> Iterator[Template]:
        kept = [group for name, group in templates.groups().items() if name not in self.without]
        for group in [*kept, self.extra]:
            for part in parts:
                for line in group.get(part, ()):
                    yield from templates.parse(part, line)
