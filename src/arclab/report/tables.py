"""A report for the terminal, in Markdown and in LaTeX. Names stay text in each."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from itertools import zip_longest

from arclab._support.svg import printable
from arclab.errors import ArclabError
from arclab.report import cells, prose
from arclab.report.ablation import Report
from arclab.report.cells import Cell, Table

TERMINAL_WIDTH = 100
_KEYS_WIDTH = 62  # leaves room for a reduction and its p
_LATEX = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*`"}  # `\\` takes [ and * for arguments; !` is a ligature
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "†": r"$^\dagger$"}
)


def terminal(report: Report) -> str:
    """The findings, tables and notes in 100 columns. A wide table is cut into several."""
    blocks = [_wrapped([report.title]), _wrapped(prose.findings(report))]
    for table in cells.tables(report):
        blocks += _terminal_blocks(table)
    blocks.append(_wrapped(prose.notes(report)))
    if report.left_out:
        blocks.append(["Left out:", *_wrapped([f"  {run}" for run in report.left_out])])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def markdown(report: Report, title: bool = True) -> str:
    """The findings, tables and notes, under the report's title if asked."""

    def line(row: list[Cell]) -> str:
        texts = (f"**{_markdown(c.text)}**" if c.is_best else _markdown(c.text) for c in row)
        return (
            f"| {' | '.join(f'{t} {c.detail}'.strip() for t, c in zip(texts, row, strict=True))} |"
        )

    blocks = [f"# {_markdown(report.title)}"] * title
    blocks.append("\n".join(f"- {_markdown(each)}" for each in prose.findings(report)))
    for table in cells.tables(report):
        rule = "|:--" * table.keys + "|--:" * (len(table.headings) - table.keys) + "|"
        headings = [Cell(" ".join(filter(None, each))) for each in _stacked_headings(table)]
        blocks += [f"## {_markdown(table.title)}"] * bool(table.title)
        blocks.append("\n".join([line(headings), rule, *map(line, table.body)]))
    blocks += map(_markdown, prose.notes(report))
    if report.left_out:
        blocks += ["## Left out", "\n".join(f"- {_markdown(str(run))}" for run in report.left_out)]
    return "\n\n".join(blocks) + "\n"


def latex(report: Report) -> str:
    """A table to `\\input`, shrunk if it is wider than the page or the column."""

    def text(cell: Cell) -> str:
        figure = rf"\textbf{{{_latex(cell.text)}}}" if cell.is_best else _latex(cell.text)
        return figure + rf" {{\scriptsize {_latex(cell.detail)}}}" * bool(cell.detail)

    style = report.style
    if not re.fullmatch(r"[\w:./-]+", style.label, re.ASCII):
        raise ArclabError(f"the label {style.label!r} may hold only letters, digits and _:./-")
    tables = cells.tables(report, paper=True)
    _, keys, groups, headings, _ = tables[0]
    head = []
    if groups:
        spans = [rf"\multicolumn{{{size}}}{{c}}{{{_latex(name)}}}" for name, size in groups]
        head, last = [" & " * keys + " & ".join(spans) + r" \\"], keys
        for _, size in groups:
            head.append(rf"\cmidrule(lr){{{last + 1}-{(last := last + size)}}}")
    body = []
    for table in tables:
        body.append(r"\midrule")
        if len(tables) > 1:
            body.append(
                rf"\multicolumn{{{len(headings)}}}{{l}}{{\emph{{{_latex(table.title)}}}}} \\"
            )
        body += [" & ".join(map(text, row)) + r" \\" for row in table.body]
    compared = report.has_comparisons and not (
        style.columns and set(style.columns).isdisjoint(cells.COMPARISONS)
    )
    environment = "table*" if style.width == "page" else "table"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        *(f"% {printable(finding)}" for finding in prose.findings(report)),
        *(f"% Left out: {printable(str(run))}" for run in report.left_out),
        rf"\begin{{{environment}}}",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * keys}{'r' * (len(headings) - keys)}}}",
        r"\toprule",
        *head,
        " & ".join(map(_latex_heading, headings)) + r" \\",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{_latex(style.caption or prose.caption(report, compared))}}}",
        rf"\label{{{style.label}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _stacked_headings(table: Table) -> list[tuple[str, str]]:
    """Each column's treebank, where they stand side by side, and its heading."""
    above = [""] * table.keys + [name for name, size in table.groups for _ in range(size)]
    return list(zip_longest(above, table.headings, fillvalue=""))


def _terminal_blocks(table: Table) -> Iterator[list[str]]:
    """The table in parts that fit, each with the key columns. The comparisons go last."""
    lines = [*zip(*_stacked_headings(table), strict=True), *table.body]
    columns = [[printable(str(cell)) for cell in column] for column in zip(*lines, strict=True)]
    columns = [column if table.groups else column[1:] for column in columns]
    keys, figures = columns[: table.keys], columns[table.keys :]
    heads = 1 + bool(table.groups)
    title = _wrapped([table.title])
    short = [key[heads - 1].rpartition(".")[2] for key in keys]
    if _total_width(keys) > _KEYS_WIDTH and len(set(short)) == len(short):
        for key, heading in zip(keys, short, strict=True):
            key[heads - 1] = heading
    if _total_width(keys) > _KEYS_WIDTH:  # number the rows, and say once what each one is
        for number, row in enumerate(table.body, 1):
            pairs = (f"{table.headings[at]}={row[at]}" for at in range(table.keys))
            title += _wrapped([f"{number:2}: {', '.join(pairs) if table.keys > 1 else row[0]}"])
        keys = [[""] * (heads - 1) + ["#", *map(str, range(1, len(table.body) + 1))]]

    units: list[list[list[str]]] = []  # a reduction stays with its p, and speed with time
    for column in figures:
        if column[heads - 1] not in ("p", "Needs", "Words/s") or not units:
            units.append([])
        units[-1].append(column)
    parts: list[list[list[str]]] = []
    for is_comparison in (False, True):
        parts.append([])
        for unit in units:
            if is_comparison == (not table.groups and "removed" in unit[0][0]):
                if parts[-1] and _total_width([*keys, *parts[-1], *unit]) > TERMINAL_WIDTH:
                    parts.append([])
                parts[-1] += unit
    for part in filter(None, parts):
        padded = [_padded(each, left=True) for each in keys] + [_padded(each) for each in part]
        rows = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        yield [*title, *rows[:heads], "-" * _total_width([*keys, *part]), *rows[heads:]]
        title = []


def _width(text: str) -> int:
    """The columns that a terminal gives the text."""
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(bool(unicodedata.combining(char)) for char in text)


def _total_width(columns: list[list[str]]) -> int:
    return sum(max(map(_width, column)) + 2 for column in columns) - 2


def _padded(column: list[str], left: bool = False) -> list[str]:
    width = _total_width([column])
    gaps = [" " * (width - _width(text)) for text in column]
    return [text + gap if left else gap + text for text, gap in zip(column, gaps, strict=True)]


def _wrapped(paragraphs: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(TERMINAL_WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return [line for each in paragraphs for line in wrapper.wrap(printable(each))]


def _markdown(text: str) -> str:
    # A bracket makes a link only with a parenthesis after it, and `_` within a word is plain.
    return re.sub(r"[\\`*<>&|~$#]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex_heading(text: str) -> str:
    """The longest heading takes two lines."""
    first, removed, rest = _latex(text).partition(" removed")
    return rf"\shortstack[r]{{{first}\\removed{rest}}}" if removed else first


def _latex(text: str) -> str:
    escaped = printable(text).translate(_LATEX)
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", escaped).replace("--", "-{}-{}")
