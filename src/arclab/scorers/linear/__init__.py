"""The linear scorer: a part scores the sum of its features' weights."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from arclab._support.settings import Range
from arclab.data import Sentence
from arclab.data.attributes import ATTRIBUTES, usable_attributes
from arclab.errors import ArclabError, require
from arclab.scorers.base import Scorer
from arclab.scorers.linear import templates
from arclab.scorers.linear.features import Features
from arclab.scorers.linear.templates import Template


@dataclass(frozen=True)
class Linear(Scorer):
    """Hashed features from the templates in `templates.yaml` (McDonald et al. 2005).

    Args:
        without: Groups of templates to leave out.
        extra: More templates, by kind of part.
        joint_labels: Score each arc with its best label, in place of a labelling stage.
        bits: A stage has 2 ** bits weights.

    >>> str(Linear(extra={"arc": ["h.Case m.Case"]}).templates(["arc"])[-1])
    'h.Case m.Case'
    """

    without: tuple[str, ...] = ()
    extra: dict[str, list[str]] = field(default_factory=dict)
    joint_labels: bool = False
    bits: Annotated[int, Range(12, 28)] = 22

    def __post_init__(self) -> None:
        super().__post_init__()
        groups = templates.groups()
        for name in self.without:
            require(name in groups, "scorer.without", name, f"choose from {', '.join(groups)}")
        self.templates(self.extra)  # a misspelt template fails here

    def templates(self, parts: Collection[str]) -> list[Template]:
        """Its templates for these kinds of part."""
        kept = [group for name, group in templates.groups().items() if name not in self.without]
        return [
            template
            for group in [*kept, self.extra]
            for part in parts
            for line in group.get(part, ())
            for template in templates.parse(part, line)
        ]

    def present(self, train: Sequence[Sentence]) -> set[str]:
        """The attributes that the treebank has and that templates may use."""
        every = [*self.templates(templates.ROLES), *templates.coarse()]
        attributes = {*ATTRIBUTES, *(atom.attribute for t in every for atom in t.atoms)}
        return usable_attributes(train, attributes, self.columns)

    def check_extra(self, present: Collection[str], parts: Collection[str]) -> None:
        """Refuse a template of the user's own that this model or treebank could not use."""
        for part, lines in self.extra.items():
            require(
                part in parts,
                "the part in scorer.extra",
                part,
                f"this model has {', '.join(parts)}",
            )
            for line in lines:
                fits = all(templates.adapt(t, present) for t in templates.parse(part, line))
                require(
                    fits, f"scorer.extra.{part}", line, "the treebank lacks one of its attributes"
                )

    def features(
        self, wanted: Iterable[Template], present: Collection[str], *needed: str
    ) -> Features:
        """The templates that fit the treebank. Each `needed` kind of part must keep some."""
        usable = {adapted for t in wanted if (adapted := templates.adapt(t, present))}
        for part in needed:
            if not any(template.part == part and template.atoms for template in usable):
                raise ArclabError(
                    f"no {part} features are left; leave out fewer groups (scorer.without)"
                    " or allow more columns (scorer.columns)"
                )
        return Features(tuple(sorted(usable)), self.bits)
