"""From MLflow's records to the content of a report: which runs count, and what they pair with."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from arclab.errors import ArclabError
from arclab.evaluation.analysis import Gold
from arclab.report.rows import (
    MarkedRun,
    Row,
    add_p_values,
    compare_with_baseline,
    mean_row,
    pooled_row,
)
from arclab.report.settings import Setting, matches, name_settings, setting_of
from arclab.tracking.records import Record, Selection

MOST_FEATURED = 8  # the settings that a reader can tell apart in one plot


class Section(NamedTuple):
    name: str
    gold: Gold
    rows: list[Row]


class LeftOut(NamedTuple):
    record: Record
    reason: str


@dataclass
class Report:
    title: str
    split: str
    punctuation: bool
    settings: dict[str, Setting]  # by name, the baseline first
    treebanks: list[Section]
    means: list[Row]  # over treebanks, if there are several
    left_out: list[LeftOut]
    warnings: list[str]

    @property
    def sections(self) -> list[tuple[str, list[Row]]]:
        sections = [(treebank.name, treebank.rows) for treebank in self.treebanks]
        return [*sections, ("Mean", self.means)] if self.means else sections

    @property
    def rows(self) -> list[Row]:
        return [row for _, rows in self.sections for row in rows]

    @property
    def has_comparisons(self) -> bool:
        return any(row.reductions for row in self.rows)

    @cached_property
    def featured(self) -> list[str]:
        """The settings that get curves and examples: the baseline, and the furthest from it."""
        rows = [row for _, rows in reversed(self.sections) for row in _most_changed_first(rows)]
        ranked = [next(iter(self.settings)), *(row.name for row in rows)]
        chosen = list(dict.fromkeys(ranked))[:MOST_FEATURED]
        return [name for name in self.settings if name in chosen]


@dataclass
class _Pool:
    """The runs that were scored on one treebank."""

    name: str
    gold: Gold
    runs: dict[Setting, dict[int, MarkedRun]] = field(default_factory=dict)  # then by seed
    settings: dict[str, Setting] = field(default_factory=dict)  # by run id, repeats included


def build_report(selection: Selection) -> Report:
    """Score every finished run again from its predictions, and compare it with the baseline."""
    split = selection.split
    records = sorted(selection.records, key=lambda record: (record.job, record.start_time))
    left_out = [LeftOut(record, fault) for record in records if (fault := _fault(record, split))]
    usable = [record for record in records if not _fault(record, split)]
    punctuation = _counts_punctuation(usable)
    groups = _by_treebank(usable, split)
    pools = [pool for group in groups if (pool := _pool(group, split, punctuation, left_out))]
    if not pools:
        reasons = "".join(f"\n  {record.name}: {reason}" for record, reason in left_out[:10])
        raise ArclabError(f"there is no finished run with {split} predictions to report{reasons}")

    warnings = []
    settings = {run_id: setting for pool in pools for run_id, setting in pool.settings.items()}
    if repeats := len(settings) - sum(len(seeds) for pool in pools for seeds in pool.runs.values()):
        warnings.append(f"{repeats} older run(s) repeat a setting and seed, and are ignored.")
    counted = [record for record in records if record.id in settings]
    if len({record.tags.get("arclab.code_hash") for record in counted}) > 1:
        warnings.append("The runs were made by different versions of the code.")
    baseline = _baseline(counted, records, selection.baseline, warnings)
    order = list(dict.fromkeys(settings[record.id] for record in [baseline, *counted]))
    named = dict(zip(name_settings(order, counted), order, strict=True))

    treebanks = [_treebank(pool, named, warnings) for pool in pools]
    if len(named) > 1 and all(len(treebank.rows) == 1 for treebank in treebanks):
        scored_on = "; ".join(f"{each.rows[0].name} on {each.name}" for each in treebanks)
        raise ArclabError(f"cannot pair runs that were scored on different data: {scored_on}")
    means = _means(treebanks, list(named))
    report = Report(
        selection.title, split, punctuation, named, treebanks, means, left_out, warnings
    )
    add_p_values(report.rows)
    return report


def _fault(record: Record, split: str) -> str | None:
    if record.status != "FINISHED":
        return ": ".join(filter(None, [record.status, record.tags.get("arclab.error")]))
    if f"{split}_uas" not in record.metrics:
        return f"it has no {split} scores"
    return None


def _counts_punctuation(records: Sequence[Record]) -> bool:
    answers = {not matches(record, ["evaluation.punctuation=false"]) for record in records}
    if len(answers) > 1:
        raise ArclabError("cannot pair runs that differ in evaluation.punctuation")
    return all(answers)


def _by_treebank(records: Sequence[Record], split: str) -> list[list[Record]]:
    """Group runs by the data that scored them, whatever its files were called."""
    by_hash: dict[str, list[Record]] = defaultdict(list)
    first_of: dict[str, Record] = {}
    tag = f"arclab.{split}_hash"
    for record in records:
        name = record.tags["arclab.treebank"]
        first = first_of.setdefault(name, record)
        if first.tags[tag] != record.tags[tag]:
            raise ArclabError(
                f"cannot pair runs that were scored on different data: runs {first.id} and "
                f"{record.id} both name {name}, but their {split} sets differ"
            )
        by_hash[record.tags[tag]].append(record)
    return list(by_hash.values())


def _pool(
    records: list[Record], split: str, punctuation: bool, left_out: list[LeftOut]
) -> _Pool | None:
    """Fetch and mark the newest run of each setting and seed: a repeat is no new evidence."""
    name, pool = records[0].tags["arclab.treebank"], None
    for record in sorted(records, key=lambda record: -record.start_time):
        setting, seed = _setting_among(record, records), int(record.params["seed"])
        try:
            pool = pool or _Pool(name, Gold(record.gold(split), punctuation))
            if seed not in pool.runs.get(setting, ()):
                prediction = pool.gold.mark(record.predictions(split))
                pool.runs.setdefault(setting, {})[seed] = MarkedRun(record, prediction)
            pool.settings[record.id] = setting
        except ArclabError as error:
            left_out.append(LeftOut(record, str(error)))
    return pool if pool and pool.runs else None


def _setting_among(record: Record, peers: Sequence[Record]) -> Setting:
    """Where runs on one treebank learnt from different files, that is a setting too."""
    tag, fraction = "arclab.train_hash", "data.train_fraction"
    peers = [peer for peer in peers if peer.params.get(fraction) == record.params.get(fraction)]
    others = [peer for peer in peers if peer.tags[tag] != record.tags[tag]]
    if not others:
        return setting_of(record)
    twin = next(peer for peer in peers if peer.tags[tag] == record.tags[tag])
    path = twin.params.get("data.train")
    if path is None or any(other.params.get("data.train") == path for other in others):
        path = f"#{record.tags[tag][:8]}"  # one name has held different content
    return setting_of(record) | {("data.train", path)}


def _baseline(
    counted: list[Record], everything: list[Record], conditions: Sequence[str], warnings: list[str]
) -> Record:
    """The first run that meets the conditions."""
    if not conditions and setting_of(everything[0]) not in map(setting_of, counted):
        warnings.append("No run of the first setting finished, so the next is the baseline.")
    for record in counted:
        if matches(record, conditions):
            return record
    wanted = " ".join(conditions)
    if not any(matches(record, conditions) for record in everything):
        order = list(dict.fromkeys(map(setting_of, counted)))
        choices = "".join(f"\n  {name}" for name in name_settings(order, counted))
        raise ArclabError(f"no run matches the baseline {wanted}; the settings are:{choices}")
    warnings.append(f"No run of the baseline {wanted} finished, so the first setting stands in.")
    return counted[0]


def _treebank(pool: _Pool, settings: dict[str, Setting], warnings: list[str]) -> Section:
    rows = [
        pooled_row(name, position == 0, dict(sorted(pool.runs[setting].items())), pool.gold)
        for position, (name, setting) in enumerate(settings.items())
        if setting in pool.runs
    ]
    if rows[0].is_baseline:
        for row in rows[1:]:
            compare_with_baseline(row, rows[0], pool.gold)
    else:
        warnings.append(f"The baseline has no run on {pool.name}, so nothing is compared there.")
    return Section(pool.name, pool.gold, rows)


def _means(treebanks: list[Section], names: list[str]) -> list[Row]:
    """Only a setting that ran on every treebank has a mean that can be compared."""
    groups = [
        [row for each in treebanks for row in each.rows if row.name == name] for name in names
    ]
    return [mean_row(rows) for rows in groups if len(rows) == len(treebanks) > 1]


def _most_changed_first(rows: list[Row]) -> list[Row]:
    first, *others = rows
    reference = first.scores["las"].mean
    return [first, *sorted(others, key=lambda row: -abs(row.scores["las"].mean - reference))]
