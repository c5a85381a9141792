"""Suspects as a sheet, and as a page that draws each beside its suggestion."""

import csv
import io
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from arclab._support.spreadsheets import as_text
from arclab._support.svg import RIGHT, WRONG_HEAD, WRONG_LABEL, Arc, Tree, draw_trees, printable
from arclab.annotation.suspects import Suspect

COLUMNS = "sent_id word form head deprel probability suggested_head suggested_deprel"
DRAWN = 200  # the suspects on a page
WHOLE = 12  # the words of the longest sentence that is drawn whole
DRAWN_AROUND, QUOTED_AROUND = 2, 60  # the words shown on each side of one that matters
LETTERS = 60  # the most that a page shows of a form, a label or a name


def sheet(suspects: Sequence[Suspect]) -> str:
    """Tab-separated values, with a header and a row for each suspect."""
    text = io.StringIO()
    writer = csv.writer(text, "excel-tab", lineterminator="\n")
    writer.writerow(COLUMNS.split())
    for suspect in suspects:
        word = suspect.sentence.words[suspect.word - 1]
        row = [suspect.sent_id, word.id, word.form, word.head, word.deprel]
        row += f"{suspect.probability:.4g}", str(suspect.head), suspect.deprel
        writer.writerow(map(as_text, row))
    return text.getvalue()


def page(suspects: Sequence[Suspect], title: str) -> str:
    """An HTML page of the first suspects, which needs no script and no other file."""
    environment = Environment(
        loader=PackageLoader("arclab.annotation", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters |= {"short": _short, "quoted": _quoted, "drawings": _drawings}
    shown = {"title": printable(title), "suspects": suspects[:DRAWN], "count": len(suspects)}
    return environment.get_template("page.html").render(shown)


def _short(text: str) -> str:
    return printable(text if len(text) <= LETTERS else text[:LETTERS] + "…")


def _quoted(suspect: Suspect) -> tuple[str, str, str]:
    """The words before the suspect, itself, and the words after it."""
    forms, at = list(map(_short, suspect.sentence.forms)), suspect.word - 1
    start, end = max(0, at - QUOTED_AROUND), at + 1 + QUOTED_AROUND
    before = ["…"] * (start > 0) + forms[start:at]
    after = forms[at + 1 : end] + ["…"] * (end < len(forms))
    return " ".join(before), forms[at], " ".join(after)


def _drawings(suspect: Suspect) -> list[str]:
    """The annotated tree and the suggested one, as SVG. A long sentence has gaps."""
    words, heads, m = suspect.sentence.words, suspect.sentence.given_heads, suspect.word
    around = WHOLE if len(words) <= WHOLE else DRAWN_AROUND
    centres = {m, heads[m - 1], suspect.head} - {0}
    forms, tags, place = list[str](), list[str](), {0: 0}
    for i, word in enumerate(words, 1):
        if min(abs(i - centre) for centre in centres) <= around:
            forms.append(_short(word.form))
            tags.append(f"{i} {_short(word.upos)}".removesuffix(" _"))
            place[i] = len(forms)
        elif i - 1 in place:
            forms.append("…")
            tags.append("_")

    def drawn(head: int, label: str) -> str:
        arcs = {i: (heads[i - 1], words[i - 1].deprel, RIGHT) for i in place if i}
        arcs[m] = head, label, WRONG_LABEL if suspect.head == heads[m - 1] else WRONG_HEAD
        shown = [
            Arc(place[h], place[i], _short(name), style)
            for i, (h, name, style) in arcs.items()
            if h in place
        ]
        return draw_trees(Tree(forms, tags, shown))

    return [drawn(heads[m - 1], words[m - 1].deprel), drawn(suspect.head, suspect.deprel)]
