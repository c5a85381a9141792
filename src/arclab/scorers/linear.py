"""The linear scorer: a part scores the sum of its features' weights."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from arclab.data import Sentence
from arclab.data.attributes import ATTRIBUTES, usable_attributes
from arclab.errors import ArclabError, require
from arclab.scorers import templates
from arclab.scorers.base import Scorer
from arclab.scorers.features import Features
from arclab.scorers.templates import Template


@dataclass(frozen=True)
class Linear(Scorer):
    without: tuple[str, ...] = ()  # groups of templates to leave out
    extra: dict[str, list[str]] = field(default_factory=dict)  # more templates, by part
    joint_labels: bool = False
    bits: int = 22  # a stage has 2 ** bits weights

    def __post_init__(self) -> None:
        super().__post_init__()
        groups = templates.groups()
        for name in self.without:
            require(name in groups, "scorer.without", name, f"choose from {', '.join(groups)}")
        require(12 <= self.bits <= 28, "scorer.bits", self.bits, "it should be from 12 to 28")
        self.templates(self.extra)  # a misspelt template fails here

    def templates(self, parts: Collection[str]) -> list[Template]:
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
        """The user's own templates must not be dropped in silence."""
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
