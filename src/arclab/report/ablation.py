"""From the records of runs to the content of a report."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from arclab.errors import ArclabError
from arclab.report.comparisons import Comparisons, Effect
from arclab.report.rows import Row
from arclab.report.sections import LeftOut, Section, Sections
from arclab.report.settings import Levels, levels_of, matches, names_of, rounded
from arclab.tracking.identity import Setting
from arclab.tracking.records import Record, Selection

MOST_FEATURED = 8  # the settings that a reader can tell apart in one plot
MEAN = "Mean"


@dataclass(frozen=True)
class Style:
    """How a report's tables and figures look.

    Args:
        columns: Keys of `cells.COLUMNS`. By default each format chooses.
        names: What to show for a key, a value, a `key=value`, or a treebank.
        beside: Whether treebanks stand side by side. By default they do in LaTeX only.
        caption: The LaTeX table's caption, as plain text.
        label: Its label.
        width: The width of the figures: `page` or `column`.
    """

    columns: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    beside: bool | None = None
    caption: str | None = None
    label: str = "tab:results"
    width: str = "page"

    def name(self, text: str, key: str = "") -> str:
        """The display name of a key or a treebank, or of a value of `key`."""
        return self.names.get(f"{key}={text}", self.names.get(text, text))


@dataclass
class Report:
    """Everything that a report says, for each format to lay out."""

    title: str
    split: str
    punctuation: bool
    style: Style
    keys: list[str]  # those that tell the rows apart
    levels: dict[str, Levels]  # each row's values for them, by name, the baseline first
    settings: dict[str, Setting]  # all of each row's settings
    records: dict[str, list[Record]]  # and its runs, repeats included
    treebanks: list[Section]
    left_out: list[LeftOut]
    warnings: list[str]
    means: list[Row] = field(default_factory=list)  # over treebanks, if there are several
    effects: list[Effect] = field(default_factory=list)
    steps: str | None = None  # the key whose values are each compared with the one before
    search: str | None = None  # the objective, if the runs are the trials of a search
    winner: str | None = None  # the name of the search's best row
    defaults: str | None = None  # and that of its row with the default settings

    @property
    def sections(self) -> list[tuple[str, list[Row]]]:
        """The rows under the display name of each treebank, and then the means."""
        sections = [(self.style.name(each.name), each.rows) for each in self.treebanks]
        return [*sections, (self.style.name(MEAN), self.means)] if self.means else sections

    @property
    def rows(self) -> list[Row]:
        """The rows of all sections."""
        return [row for _, rows in self.sections for row in rows]

    @property
    def has_comparisons(self) -> bool:
        """Whether any row has an error reduction."""
        return any(row.reductions for row in self.rows)

    @cached_property
    def featured(self) -> list[str]:
        """The rows that get curves and examples: the baseline, and the furthest from it."""
        ranked = [next(iter(self.levels))]
        for _, rows in reversed(self.sections):
            las = {row.name: row.scores["las"].mean for row in rows}
            ranked += sorted(las, key=lambda name: -abs(las[name] - las[rows[0].name]))
        chosen = list(dict.fromkeys(self.levels if self.search else ranked))[:MOST_FEATURED]
        return [name for name in self.levels if name in chosen]


def build_report(selection: Selection, style: Style | None = None) -> Report:
    """Score every finished run again from its predictions, and compare it with the baseline."""
    records = sorted(selection.records, key=lambda record: (record.job, record.start_time))
    finished = [record for record in records if record.status == "FINISHED"]
    split = selection.split or _natural_split(finished)
    left_out = [LeftOut(record, fault) for record in records if (fault := _fault(record, split))]
    usable = [record for record in finished if not _fault(record, split)]
    punctuation = selection.punctuation and _counts_punctuation(usable)
    marked = Sections(usable, split, punctuation)
    left_out, warnings = left_out + marked.left_out, marked.warnings
    if not marked.sections:
        reasons = "".join(f"\n  {record.name}: {reason}" for record, reason in left_out[:10])
        raise ArclabError(f"there is no finished run with {split} predictions to report{reasons}")

    counted = [record for record in records if record.id in marked.settings]
    if len({each.tags.get("arclab.code_hash") for each in counted if not each.outside}) > 1:
        warnings.append("The runs were made by different versions of the code.")
    runs: dict[Setting, list[Record]] = defaultdict(list)
    for record in counted:
        runs[marked.settings[record.id]].append(record)
    order = list(runs)
    if selection.search:
        order.sort(key=lambda setting: -_objective(runs[setting], selection.search or ""))
    best = order[0]
    baseline = _baseline(runs, records, selection, warnings)
    runs = {setting: runs[setting] for setting in [baseline, *order]}

    keys, levels = levels_of(runs)
    levels = rounded(levels) if selection.search else levels
    names = dict(zip(runs, names_of(keys, levels), strict=True))
    shown = [best] if selection.search and split == "test" else list(runs)
    for section in marked.sections:
        section.rows = [
            Row.of_runs(names[setting], section.runs[setting], section.analysis)
            for setting in shown
            if setting in section.runs
        ]
    report = Report(
        selection.title,
        split,
        punctuation,
        style or Style(),
        keys,
        {
            names[setting]: row
            for setting, row in zip(runs, levels, strict=True)
            if setting in shown
        },
        {names[setting]: setting for setting in shown},
        {names[setting]: runs[setting] for setting in shown},
        [section for section in marked.sections if section.rows],
        left_out,
        warnings,
        steps=selection.steps,
        search=selection.search,
        winner=names[best] if selection.search else None,
        defaults=names.get(marked.settings.get(selection.defaults or "", frozenset())),
    )
    _compare(report)
    return report


def _compare(report: Report) -> None:
    sections = report.treebanks
    if len(report.levels) > 1 and all(len(section.rows) == 1 for section in sections):
        scored_on = "; ".join(f"{each.rows[0].name} on {each.name}" for each in sections)
        raise ArclabError(f"cannot pair runs that were scored on different data: {scored_on}")
    comparisons = Comparisons(sections, report.levels, report.steps)
    for section in sections:
        comparisons.compare(section.rows, [section])
        if not any(row.is_baseline for row in section.rows):
            note = f"The baseline has no run on {section.name}, so nothing is compared there."
            report.warnings.append(note)
    for name in report.levels:  # only a setting that ran everywhere has a mean to compare
        rows = [row for section in sections for row in section.rows if row.name == name]
        if len(rows) == len(sections) > 1:
            report.means.append(Row.mean(rows))
    comparisons.compare(report.means, sections)
    if not report.search:
        report.effects = comparisons.effects(report.keys)


def _natural_split(records: Sequence[Record]) -> str:
    """Dev, unless the runs are folds, have no dev scores, or are there for their test sets."""
    tests: dict[frozenset[str], set[frozenset[str]]] = defaultdict(set)
    for record in records:
        dev, test = (frozenset(s.pool for s in record.identity.sets(x)) for x in ("dev", "test"))
        if record.identity.fold or (record.outside and not dev):
            return "test"
        if test:
            tests[dev].add(test)
    return "test" if any(len(each) > 1 for each in tests.values()) else "dev"


def _fault(record: Record, split: str) -> str | None:
    if record.status != "FINISHED":
        return ": ".join(filter(None, [record.status, record.tags.get("arclab.error")]))
    sets = record.identity.sets(split)
    if not sets or any(f"{each.key}_uas" not in record.metrics for each in sets):
        return f"it has no {split} scores"
    return None


def _counts_punctuation(records: Sequence[Record]) -> bool:
    key = "evaluation.punctuation"
    own = [record for record in records if not record.outside or key in record.params]
    answers = {not matches(record, [f"{key}=false"]) for record in own}
    if len(answers) > 1:
        raise ArclabError(f"cannot pair runs that differ in {key}")
    return all(answers)


def _objective(runs: Sequence[Record], metric: str) -> float:
    """A setting's mean objective, signed so that more is better."""
    sign = -1 if metric == "train_seconds" else 1
    return sign * sum(run.metrics[metric] for run in runs) / len(runs)


def _baseline(
    runs: dict[Setting, list[Record]],
    everything: list[Record],
    selection: Selection,
    warnings: list[str],
) -> Setting:
    """The first setting that meets the selection's conditions."""
    conditions, first = selection.baseline, next(iter(runs))
    if not conditions:
        intended = everything[0].identity.settings.items()
        # A failed run may not have found out which of its settings apply.
        if not any(run.identity.settings.items() <= intended for run in runs[first]):
            warnings.append("No run of the first setting finished, so the next is the baseline.")
        return first
    for setting, records in runs.items():
        if any(matches(record, conditions) for record in records):
            return setting
    wanted = " ".join(conditions)
    if not any(matches(record, conditions) for record in everything):
        choices = "".join(f"\n  {name}" for name in names_of(*levels_of(runs)))
        raise ArclabError(f"no run matches the baseline {wanted}; the settings are:{choices}")
    warnings.append(f"No run of the baseline {wanted} finished, so the first setting stands in.")
    return first
