"""Which runs a report uses: grouped by the sentences that scored them, and marked against gold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from arclab.errors import ArclabError
from arclab.evaluation.analysis import Analysis
from arclab.evaluation.scores import Gold, Prediction
from arclab.report.rows import MarkedRun, Row
from arclab.tracking.identity import ScoredSet, Setting, settings_among
from arclab.tracking.records import OUTSIDE, Record

_MUCH_OVERLAP = 10  # percent of words


class LeftOut(NamedTuple):
    """A run that a report cannot use."""

    record: Record
    reason: str

    def __str__(self) -> str:
        overrides = " ".join(self.record.overrides) or self.record.name
        return f"{overrides} (run {self.record.id}): {' '.join(self.reason.split())}"


@dataclass
class Section:
    """The runs that were scored on one dev or test set, or on the folds of one treebank."""

    name: str
    analysis: Analysis
    runs: dict[Setting, dict[int, MarkedRun]] = field(default_factory=dict)  # then by seed
    rows: list[Row] = field(default_factory=list)

    @property
    def gold(self) -> Gold:
        """The right trees."""
        return self.analysis.gold


class _Scored(NamedTuple):
    record: Record
    on: ScoredSet


_Folds = dict[int | None, _Scored]  # a run that is no fold has the key None


class Sections:
    """Finished runs, sorted into sections and marked.

    Args:
        records: The runs, in the order of their jobs.
        split: `dev` or `test`.
        punctuation: Whether it counts.

    Attributes:
        settings: The setting of each usable run, by id, repeats included.
    """

    def __init__(self, records: Sequence[Record], split: str, punctuation: bool) -> None:
        self.split, self.punctuation = split, punctuation
        self.left_out: list[LeftOut] = []
        self.warnings: list[str] = []
        self._repeats: set[str] = set()
        own = [record for record in records if not record.outside]
        settings = settings_among([record.identity for record in own], split)
        self._settings = {record.id: frozenset({(OUTSIDE, record.outside)}) for record in records}
        self._settings |= {record.id: each for record, each in zip(own, settings, strict=True)}
        self.settings: dict[str, Setting] = {}

        pools: dict[str, list[_Scored]] = defaultdict(list)
        for record in records:
            for scored in record.identity.sets(split):
                pools[scored.pool].append(_Scored(record, scored))
        names = self._names(list(pools.values()))
        self.sections = [each for each in map(self._section, names, pools.values()) if each]
        if self._repeats:
            repeats = len(self._repeats)
            self.warnings.append(
                f"{repeats} older run(s) repeat a setting and seed, and are ignored."
            )

    def _names(self, pools: list[list[_Scored]]) -> list[str]:
        """Each set's name or, where sets share one, its path."""
        firsts = [min(pool, key=lambda each: bool(each.record.outside)) for pool in pools]
        shared = [each.on.name for each in firsts]
        named: dict[str, Record] = {}
        for record, scored in firsts:
            name = scored.name
            if shared.count(name) > 1:
                if record.identity.fold:
                    name += f" ({record.params['data.folds']} folds)"
                elif (path := record.params.get(f"data.{self.split}", "null")) != "null":
                    name += f" ({path})"
            if name in named:
                raise ArclabError(
                    f"cannot pair runs that were scored on different data: runs {named[name].id} "
                    f"and {record.id} both name {scored.name}, but their {self.split} sets differ"
                )
            named[name] = record
        return list(named)

    def _section(self, name: str, pool: list[_Scored]) -> Section | None:
        """Mark the newest run of each setting, seed and fold: a repeat is no new evidence."""
        pool = sorted(pool, key=lambda each: -each.record.start_time)
        folds = sorted({each.record.identity.fold for each in pool}, key=lambda fold: fold or 0)
        attempts: dict[tuple[Setting, int], list[_Folds]] = defaultdict(list)
        for each in pool:
            record, fold = each.record, each.record.identity.fold
            tried = attempts[self._settings[record.id], int(record.params["seed"])]
            if not tried or fold in tried[-1]:
                tried.append({})
            next(attempt for attempt in tried if fold not in attempt)[fold] = each

        section = None
        for (setting, seed), tried in attempts.items():
            for attempt in tried:
                records = [each.record for each in attempt.values()]
                try:
                    if section and seed in section.runs.get(setting, ()):
                        self._note_repeats(records, section.runs[setting][seed].records)
                    else:
                        parts = _all_folds(attempt, folds)
                        section = section or Section(name, Analysis(self._gold(parts)))
                        run = MarkedRun([each.record for each in parts], _mark(section.gold, parts))
                        section.runs.setdefault(setting, {})[seed] = run
                    self.settings |= {record.id: setting for record in records}
                except ArclabError as error:
                    self.left_out += [LeftOut(record, str(error)) for record in records]
        self._warn(name, pool, folds)
        return section if section and section.runs else None

    def _gold(self, parts: list[_Scored]) -> Gold:
        sentences = [sentence for record, on in parts for sentence in record.gold(on.key)]
        return Gold(sentences, self.punctuation)

    def _note_repeats(self, records: list[Record], counted: list[Record]) -> None:
        """A run that differs only in what does not apply, or in its other sets, is no repeat."""
        keys = [*counted[0].identity.inapplicable, "data.dev", "data.test"]
        self._repeats.update(
            record.id
            for record in records
            if all(record.params.get(key) == counted[0].params.get(key) for key in keys)
        )

    def _warn(self, name: str, pool: list[_Scored], folds: list[int | None]) -> None:
        overlap = max(record.metrics.get(f"{on.key}_overlap", 0) for record, on in pool)
        if overlap > _MUCH_OVERLAP:
            self.warnings.append(f"Up to {overlap:.0f}% of the words of {name} were trained on.")
        if folds != [None]:
            total = pool[0].record.params["data.folds"]
            self.warnings.append(f"{name}: each score pools {len(folds)} of {total} folds.")
            if self.split == "dev":
                self.warnings.append("The folds' dev sets can share sentences; use --split test.")


def _all_folds(attempt: _Folds, folds: list[int | None]) -> list[_Scored]:
    if missing := [str(fold) for fold in folds if fold not in attempt]:
        raise ArclabError(f"its setting and seed have no finished fold {', '.join(missing)}")
    return [attempt[fold] for fold in folds]


def _mark(gold: Gold, parts: list[_Scored]) -> Prediction:
    return gold.mark_conllu(b"".join(record.predictions(on.key) for record, on in parts))
