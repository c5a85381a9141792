"""What is compared with what: rows with their references, and the factors of a factorial sweep."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise, product
from typing import NamedTuple

from arclab.errors import ArclabError
from arclab.evaluation.significance import Errors, Reduction, Term, error_reductions
from arclab.report.rows import METRICS, Row
from arclab.report.sections import Section
from arclab.report.settings import Levels, in_order

_Pairs = list[tuple[str, str]]  # the names of rows, before and after a change


class Change(NamedTuple):
    """One key going from one value to another."""

    key: str
    before: str
    after: str


class Effect(NamedTuple):
    """The LAS errors that a change removes, on average over the other factors.

    For an interaction, how many points more it removes after the `other` change than before it.
    """

    change: Change
    other: Change | None
    reduction: Reduction


class Comparisons:
    """The error reductions between the rows of some sections.

    Args:
        sections: The sections, with their rows.
        levels: Each row's values of the swept keys, by name, the baseline first.
        steps: A key whose values are each compared with the one before, not with the baseline's.
    """

    def __init__(
        self, sections: Sequence[Section], levels: Mapping[str, Levels], steps: str | None
    ) -> None:
        self.sections, self.levels, self.steps = sections, levels, steps
        self._errors = {
            (section.name, metric): _errors(section, metric)
            for section, metric in product(sections, METRICS)
        }
        self._everywhere = [
            name for name in levels if all(name in each.index for each in self._errors.values())
        ]
        baseline, *others = levels
        self.references = dict.fromkeys(others, baseline)
        if steps:
            changes = self._changes(steps)
            self.references = {new: old for c in changes for old, new in self._pairs(c, [*levels])}
            if not self.references:
                keys = ", ".join(dict.fromkeys(key for row in levels.values() for key in row))
                raise ArclabError(f"no rows differ in {steps} alone; the rows' keys are: {keys}")

    def compare(self, rows: Sequence[Row], sections: Sequence[Section]) -> None:
        """Give rows their references and their reductions, averaged over these sections.

        The rows' comparisons are one family for UAS, and another for LAS.
        """
        named = {row.name: row for row in rows}
        for row in rows:
            row.is_baseline = row.name not in self.references
            row.reference = named.get(self.references.get(row.name, ""))
        compared = [row for row in rows if row.reference]
        pairs = [[(self.references[row.name], row.name)] for row in compared]
        for metric in METRICS:
            family = [self._terms(each, sections, metric) for each in pairs]
            found = error_reductions(family, _sets_per_model(sections))
            for row, reduction in zip(compared, found, strict=True):
                if reduction:
                    row.reductions[metric] = reduction

    def effects(self, keys: Sequence[str]) -> list[Effect]:
        """The main effects, which are one family, and the two-way interactions, which are another.

        There are none unless some change was tried under several values of the other keys.
        """
        changes = [change for key in keys for change in self._changes(key)]
        pairs = {change: found for change in changes if (found := self._pairs(change))}
        if max(map(len, pairs.values()), default=0) < 2:
            return []
        main: dict[tuple[Change, Change | None], list[Term]] = {
            (change, None): self._terms(each, self.sections) for change, each in pairs.items()
        }
        interactions: dict[tuple[Change, Change | None], list[Term]] = {}
        for change, other in combinations(pairs, 2):
            moved = dict(pairs[other])
            without = [(old, new) for old, new in pairs[change] if old in moved and new in moved]
            if without:
                given = [(moved[old], moved[new]) for old, new in without]
                terms = self._terms(without, self.sections, sign=-1)
                interactions[change, other] = self._terms(given, self.sections) + terms
        effects = []
        for family in (main, interactions):
            sizes = error_reductions([*family.values()], _sets_per_model(self.sections))
            effects += [Effect(*what, r) for what, r in zip(family, sizes, strict=True) if r]
        return effects

    def _changes(self, key: str) -> list[Change]:
        values = [row[key] for row in self.levels.values() if key in row]
        if key == self.steps:
            return [Change(key, *pair) for pair in pairwise(in_order(values))]
        return [Change(key, values[0], value) for value in in_order(values) if value != values[0]]

    def _pairs(self, change: Change, names: Sequence[str] | None = None) -> _Pairs:
        """The rows that differ by this change alone, by default of those that ran everywhere."""
        named = {frozenset(self.levels[name].items()): name for name in names or self._everywhere}
        old, new = (change.key, change.before), (change.key, change.after)
        return [
            (name, named[changed])
            for row, name in named.items()
            if old in row and (changed := row - {old} | {new}) in named
        ]

    def _terms(
        self, pairs: _Pairs, sections: Sequence[Section], metric: str = "las", sign: int = 1
    ) -> list[Term]:
        before, after = zip(*pairs, strict=True)
        errors = [self._errors[section.name, metric] for section in sections]
        return [Term(each, before, after, sign / len(errors)) for each in errors]


def _errors(section: Section, metric: str) -> Errors:
    errors = section.gold.errors
    return Errors(
        {
            row.name: {seed: errors(run.prediction, metric) for seed, run in row.runs.items()}
            for row in section.rows
        }
    )


def _sets_per_model(sections: Sequence[Section]) -> int:
    """The most sections in which rows were trained on the same data, and so are the same models."""
    trained_on = (
        {
            run.record.tags.get("arclab.train_hash")
            for row in section.rows
            for run in row.runs.values()
        }
        for section in sections
    )
    return max(Counter(data for each in trained_on for data in each).values())
