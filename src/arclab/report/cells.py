"""A report's tables as plain text, for every format to lay out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from arclab.errors import ArclabError
from arclab.evaluation import SCORE_NAMES
from arclab.report.ablation import Report
from arclab.report.rows import CROSSING, METRICS, Row, Spread
from arclab.report.settings import MOST_KEYS_IN_A_NAME
from arclab.tracking.records import OUTSIDE

SINGLE_SEED = "†"
_MOST_KEY_COLUMNS = 6  # with more, one column names what each row changes


class Cell(NamedTuple):
    """The text of a figure, and its deviation or interval."""

    text: str
    detail: str = ""
    is_best: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


class Column(NamedTuple):
    """A heading, how to write a row's cell, and the number by which the best row is found."""

    heading: str
    cell: Callable[[Row], Cell]
    merit: Callable[[Row], float | None] = lambda row: None


class Table(NamedTuple):
    """Rows of cells. The first `keys` columns say what each row is."""

    title: str
    keys: int
    groups: list[tuple[str, int]]  # treebanks side by side, each with its number of columns
    headings: list[str]
    body: list[list[Cell]]


def spread(score: Spread) -> str:
    """A mean, and its deviation if it has one."""
    return str(_spread(score))


def interval(low: float, high: float) -> str:
    """An interval, with digits enough to show on which side of zero each end is."""
    ends = (f"{end:z.1f}" if abs(end) >= 0.05 or not end else f"{end:.1g}" for end in (low, high))
    return f"[{', '.join(ends)}]"


def needs(row: Row, metric: str) -> str:
    """What could settle a row's comparison, if it is unresolved."""
    reduction = row.reductions.get(metric)
    if not reduction or reduction.is_significant or reduction.interval == (0, 0):
        return ""
    return "seeds" if reduction.seeds_could_settle else "sentences"


def _spread(score: Spread) -> Cell:
    return Cell(f"{score.mean:.2f}", "" if score.deviation is None else f"± {score.deviation:.2f}")


def _score(key: str, heading: str) -> Column:
    return Column(
        heading,
        lambda row: _spread(row.scores[key]) if key in row.scores else Cell("n/a"),
        lambda row: round(row.scores[key].mean, 2) if key in row.scores else None,
    )


def _reduction(metric: str, row: Row) -> Cell:
    if found := row.reductions.get(metric):
        return Cell(
            f"{found.value:+z.1f}", interval(*found.interval) + SINGLE_SEED * row.single_seed
        )
    return Cell("baseline" if row.is_baseline else "n/a")


def _p_value(metric: str, row: Row) -> Cell:
    if (p := row.p_values.get(metric)) is None:
        return Cell("")
    return Cell("<0.001" if p < 0.001 else f"{min(p, 0.049) if p < 0.05 else p:.3f}")


def _cost(key: str, style: str, row: Row) -> Cell:
    return Cell(format(row.costs[key], style) if key in row.costs else "n/a")


COLUMNS = {
    "seeds": Column("Seeds", lambda row: Cell(str(row.seeds))),
    **{key: _score(key, name) for key, name in SCORE_NAMES.items()},
    "nonprojective": _score(CROSSING, "Non-proj. recall"),
    **{
        f"{m}_removed": Column(f"{m.upper()} errors removed (%)", partial(_reduction, m))
        for m in METRICS
    },
    **{f"{m}_p": Column("p", partial(_p_value, m)) for m in METRICS},
    "needs": Column("Needs", lambda row: Cell(needs(row, "las"))),
    "time": Column("Train (s)", partial(_cost, "train_seconds", ",.1f")),
    "speed": Column("Words/s", partial(_cost, "parse_words_per_second", ",.0f")),
}
COMPARISONS = ("uas_removed", "uas_p", "las_removed", "las_p", "needs")


def predicts_more_than_trees(report: Report) -> bool:
    """Whether some system made its own tokens, sentences or tags."""
    return any(
        run.record.params.get(group, "gold") != "gold" or 0 < run.prediction.scores[score] < 100
        for row in report.rows
        for run in row.runs.values()
        for group, score in [("tokens", "words"), ("tokens", "sentences"), ("tags", "upos")]
    )


def default_columns(report: Report, brief: bool = False) -> list[str]:
    """The columns that have something to say or, if `brief`, those that a paper would show."""
    rows, scores = report.rows, ["uas", "las"]
    if predicts_more_than_trees(report):
        scores = ["words", "sentences", "upos", "ufeats", "lemmas", *scores, "mlas", "blex"]
    if brief:
        return scores + ["las_removed"] * report.has_comparisons
    return [
        "seeds",
        *scores,
        "exact",
        *["nonprojective"] * any(CROSSING in row.scores for row in rows),
        *COMPARISONS[:-1] * report.has_comparisons,
        *["needs"] * any(needs(row, "las") for row in rows),
        *["time", "speed"] * any(row.costs for row in rows),
    ]


def tables(report: Report, paper: bool = False, columns: Sequence[str] = ()) -> list[Table]:
    """A table for each section, or one with the sections side by side.

    Args:
        report: The report, whose style chooses the columns and the layout.
        paper: Whether the defaults are those for a paper: few columns, side by side.
        columns: Keys of COLUMNS, in place of the style's.
    """
    style, sections = report.style, report.sections
    columns = columns or style.columns
    if unknown := [key for key in columns if key not in COLUMNS]:
        raise ArclabError(f"there is no column {unknown[0]!r}; there are: {', '.join(COLUMNS)}")
    if len(sections) == 1 or not (paper if style.beside is None else style.beside):
        columns = columns or default_columns(report, paper)
        return [_table(report, name, [("", rows, columns)]) for name, rows in sections]
    scores = METRICS if len(sections) <= 3 and style.width == "page" else ["las"]
    blocks = [(name, rows, list(columns or scores)) for name, rows in sections]
    if not columns and any(row.reductions for row in report.means):
        blocks[-1][2].append("las_removed")
    return [_table(report, "", blocks)]


def label(report: Report, name: str, short: bool = False) -> str:
    """A row's name with the style's display names. If `short`, keys show only before numbers."""
    style, levels = report.style, report.levels[name]
    first = next(iter(report.levels.values()))
    if len(levels) > MOST_KEYS_IN_A_NAME and len(report.levels) > 1:
        levels = {key: value for key, value in levels.items() if first.get(key) != value}
    parts = []
    for key, value in levels.items():
        shown = style.name(value, key)
        speaks = shown != value or (
            short and value[:1].isalpha() and value not in ("true", "false", "null", "none")
        )
        heading = style.names.get(key, key.rpartition(".")[2] if short else key)
        parts.append(shown if key == OUTSIDE or speaks else f"{heading}={shown}")
    return style.names.get(name) or (", " if short else " ").join(parts) or name


def _table(
    report: Report, title: str, blocks: Sequence[tuple[str, list[Row], Sequence[str]]]
) -> Table:
    style, keys = report.style, report.keys
    present = {row.name for _, rows, _ in blocks for row in rows}
    names = [name for name in report.levels if name in present]
    if 0 < len(keys) <= _MOST_KEY_COLUMNS:
        headings = [style.name("system" if key == OUTSIDE else key) for key in keys]
        body = [[Cell(_level(report, name, key)) for key in keys] for name in names]
    else:
        headings, body = ["Setting"], [[Cell(label(report, name))] for name in names]
    count = len(headings)
    for _, rows, columns in blocks:
        by_name = {row.name: row for row in rows}
        for heading, cell, merit in (COLUMNS[key] for key in columns):
            headings.append(style.name(heading))
            merits = {merit(row) for row in rows} - {None}
            best = max(merits) if len(merits) > 1 else False  # type: ignore[type-var]
            for name, line in zip(names, body, strict=True):
                row = by_name.get(name)
                is_best = bool(row and best and merit(row) == best)
                line.append(cell(row)._replace(is_best=is_best) if row else Cell("n/a"))
    groups = [(name, len(columns)) for name, _, columns in blocks if name]
    return Table(title, count, groups, headings, body)


def _level(report: Report, name: str, key: str) -> str:
    levels = report.levels[name]
    if key in levels:
        return report.style.name(levels[key], key)
    if key == OUTSIDE:
        return report.style.name("arclab")
    return "does not apply" if key in report.records[name][0].identity.inapplicable else "–"
