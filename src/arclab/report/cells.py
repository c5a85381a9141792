"""The words and figures of a report's table as plain text, for every format to lay out."""

from arclab.evaluation.significance import CONFIDENCE
from arclab.report.ablation import LeftOut, Report
from arclab.report.rows import METRICS, Row, Spread

SINGLE_SEED = "†"
REDUCTION_HEADINGS = ["UAS errors removed (%)", "p", "LAS errors removed (%)", "p"]
COST_HEADINGS = ["Train (s)", "Words/s"]


def headings(report: Report) -> list[str]:
    compared = report.has_comparisons
    return ["Setting", *score_headings(report), *REDUCTION_HEADINGS * compared, *COST_HEADINGS]


def cells(report: Report, row: Row) -> list[str]:
    """A row's text under `headings(report)`."""
    compared = report.has_comparisons
    return [row.name, *score_cells(report, row), *reduction_cells(row) * compared, *cost_cells(row)]


def score_headings(report: Report) -> list[str]:
    return ["Seeds", "UAS", "LAS", "Exact", *["Non-proj. recall"] * _has_crossing_arcs(report)]


def score_cells(report: Report, row: Row) -> list[str]:
    spreads = [*row.scores.values(), *[row.crossing_recall] * _has_crossing_arcs(report)]
    return [f"{row.seeds}{SINGLE_SEED * (row.seeds == 1)}", *map(_spread, spreads)]


def reduction_cells(row: Row) -> list[str]:
    texts = []
    for metric in METRICS:
        if reduction := row.reductions.get(metric):
            (low, high), p = reduction.interval, row.p_values[metric]
            flag = SINGLE_SEED * row.single_seed
            texts.append(f"{reduction.value:+z.1f} [{low:z.1f}, {high:z.1f}]{flag}")
            texts.append("<0.001" if p < 0.001 else f"{p:.3f}")
        else:
            texts += ["baseline" if row.is_baseline else "n/a", ""]
    return texts


def cost_cells(row: Row) -> list[str]:
    styles = {"train_seconds": ",.1f", "parse_words_per_second": ",.0f"}
    return [
        format(row.costs[cost], style) if cost in row.costs else "n/a"
        for cost, style in styles.items()
    ]


def notes(report: Report) -> list[str]:
    """What a reader needs to know to read the table, a sentence or two each."""
    sizes = "; ".join(
        f"{each.name}, {len(each.gold.sentences):,} sentences" for each in report.treebanks
    )
    punctuation = "included" if report.punctuation else "left out"
    lines = [
        f"Scored on {report.split} ({sizes}), punctuation {punctuation}. Scores are percentages: "
        "mean ± standard deviation over seeds. Exact: sentences with all heads and labels right. "
        "Time and speed are medians."
    ]
    if _has_crossing_arcs(report):
        arcs = "; ".join(f"{each.name}, {each.gold.crossing.sum():,}" for each in report.treebanks)
        lines.append(f"Non-proj. recall: the share found of gold's non-projective arcs ({arcs}).")
    if comparisons := max(sum(m in row.reductions for row in report.rows) for m in METRICS):
        correction = f", and only p is Holm-corrected for the {comparisons} comparisons" * (
            comparisons > 1
        )
        lines.append(
            f"Errors removed: relative to the baseline, with a {CONFIDENCE:.0%} paired bootstrap "
            f"interval over seeds and sentences. p is two-sided{correction}."
        )
    if any(row.single_seed for row in report.rows):
        consequence = ", so the interval and p may be too small" * (comparisons > 0)
        lines.append(f"{SINGLE_SEED} A single seed: seed noise is not measured{consequence}.")
    if report.means:
        lines.append("Mean: over treebanks, with equal weights, for settings that ran on all.")
    return lines + report.warnings


def describe(left_out: LeftOut) -> str:
    """One line on a run that failed or could not be used."""
    record, reason = left_out
    overrides = " ".join(record.overrides)
    return f"{overrides or record.name} (run {record.id}): {' '.join(reason.split())}"


def _has_crossing_arcs(report: Report) -> bool:
    return any(each.gold.crossing.any() for each in report.treebanks)


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "n/a"
    deviation = "" if spread.deviation is None else f" ± {spread.deviation:.2f}"
    return f"{spread.mean:.2f}{deviation}"
