"""A report's table for the terminal, Markdown, LaTeX and CSV. Names stay text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Callable

from arclab._support.svg import printable
from arclab.report import cells
from arclab.report.ablation import Report
from arclab.report.rows import COSTS, METRICS, Row

_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*`"}  # `\\` takes [ and * for arguments; !` is a ligature
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "†": r"$^\dagger$"}
)


def terminal(report: Report) -> str:
    """Scores and reductions go one above the other, to fit a terminal's width."""
    blocks = [[report.title]]
    for name, rows in report.sections:
        scores = [
            [row.name, *cells.score_cells(report, row), *cells.cost_cells(row)] for row in rows
        ]
        headings = [name, *cells.score_headings(report), *cells.COST_HEADINGS]
        blocks.append(_aligned([headings, *scores]))
        if compared := [[row.name, *cells.reduction_cells(row)] for row in rows if row.reductions]:
            blocks.append(_aligned([[f"vs {rows[0].name}", *cells.REDUCTION_HEADINGS], *compared]))
    blocks.append([line for note in cells.notes(report) for line in textwrap.wrap(note, 100)])
    if report.left_out:
        blocks.append(["Left out:", *(f"  {cells.describe(run)}" for run in report.left_out)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks) + "\n"


def markdown(report: Report) -> str:
    def line(texts: list[str]) -> str:
        return f"| {' | '.join(map(_markdown_text, texts))} |"

    headings = cells.headings(report)
    blocks = [f"# {_markdown_text(report.title)}"]
    for name, rows in report.sections:
        body = [line(cells.cells(report, row)) for row in rows]
        rule = "|:--" + "|--:" * (len(headings) - 1) + "|"
        blocks += [f"## {_markdown_text(name)}", "\n".join([line(headings), rule, *body])]
    blocks += map(_markdown_text, cells.notes(report))
    if report.left_out:
        items = (f"- {_markdown_text(cells.describe(run))}" for run in report.left_out)
        blocks += ["## Left out", "\n".join(items)]
    return "\n\n".join(blocks) + "\n"


def latex(report: Report) -> str:
    """A `table*` to `\\input`, scaled to the width of the page."""

    def line(texts: list[str]) -> str:
        return " & ".join(map(_latex_text, texts)) + r" \\"

    headings = cells.headings(report)
    body = []
    for name, rows in report.sections:
        body.append(r"\midrule")
        if len(report.sections) > 1:
            body.append(rf"\multicolumn{{{len(headings)}}}{{l}}{{\emph{{{_latex_text(name)}}}}} \\")
        body += [line(cells.cells(report, row)) for row in rows]
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        *(f"% Left out: {printable(cells.describe(run))}" for run in report.left_out),
        r"\begin{table*}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        line(headings),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{_latex_text(' '.join(cells.notes(report)))}}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def comma_separated(report: Report) -> str:
    """One number to a cell, and nothing but rows: for pandas and spreadsheets."""
    records = [
        {"treebank": _spreadsheet_text(name), "split": report.split} | _fields(row)
        for name, rows in report.sections
        for row in rows
    ]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


TABLES: dict[str, tuple[str, Callable[[Report], str]]] = {  # each format's file suffix and writer
    "terminal": ("txt", terminal),
    "markdown": ("md", markdown),
    "latex": ("tex", latex),
    "csv": ("csv", comma_separated),
}


def _fields(row: Row) -> dict[str, object]:
    numbers: dict[str, float | None] = {}
    for metric, spread in row.scores.items():
        numbers |= {metric: spread.mean, f"{metric}_sd": spread.deviation}
    for metric in METRICS:
        names = [f"{metric}_{name}" for name in ("reduction", "low", "high", "p", "p_holm")]
        numbers |= dict.fromkeys(names)
        if found := row.reductions.get(metric):
            values = (found.value, *found.interval, found.p_value, row.p_values[metric])
            numbers.update(zip(names, values, strict=True))
    numbers |= {cost: row.costs.get(cost) for cost in COSTS}
    recall, deviation = row.crossing_recall or (None, None)
    numbers |= {"nonprojective_recall": recall, "nonprojective_recall_sd": deviation}
    return {
        "setting": _spreadsheet_text(row.name),
        "baseline": row.is_baseline,
        "seeds": row.seeds,
        "single_seed": row.single_seed,
    } | {name: "" if number is None else f"{number:.6g}" for name, number in numbers.items()}


def _aligned(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in table
    ]
    return [lines[0], "-" * len(lines[0]), *lines[1:]]


def _markdown_text(text: str) -> str:
    # A bracket makes a link only with a parenthesis after it, and `_` within a word is plain.
    return re.sub(r"[\\`*<>&|~$#]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex_text(text: str) -> str:
    escaped = printable(text).translate(_LATEX)
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", escaped).replace("--", "-{}-{}")


def _spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
