"""Dependency trees as SVG: arcs above a line of words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

WORD_SIZE, LABEL_SIZE = 14, 11  # these and all other lengths are in pixels
LEVEL_HEIGHT = 20
MARGIN = 12
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Style(NamedTuple):
    """The look of an arc."""

    meaning: str
    colour: str
    dashes: str  # so that errors also show in black and white


RIGHT = Style("right", "#444444", "none")
WRONG_HEAD = Style("wrong head", "#c62828", "6 3")
WRONG_LABEL = Style("wrong label", "#0b63c5", "2 2")


class Arc(NamedTuple):
    """A labelled arc. Words count from 1, and 0 is the root."""

    head: int
    word: int
    label: str
    style: Style = RIGHT

    @property
    def ends(self) -> tuple[int, int]:
        """The left word and the right word."""
        return min(self.head, self.word), max(self.head, self.word)


class Tree(NamedTuple):
    """A tree to draw, under a heading if it has a name."""

    forms: Sequence[str]
    tags: Sequence[str]
    arcs: Sequence[Arc]
    name: str = ""

    @classmethod
    def of(cls, words: Sequence[Sequence[str]], heads: Sequence[int]) -> "Tree":
        """The tree of CoNLL-U word lines. A negative head is one that is not annotated."""
        arcs = [
            Arc(head, number, word[7].strip())
            for number, (word, head) in enumerate(zip(words, heads, strict=True), 1)
            if head >= 0
        ]
        return cls([word[1] for word in words], [word[3] for word in words], arcs)


def draw_trees(*trees: Tree) -> str:
    """The SVG of trees over the same words, one below the other."""
    centres, width = _columns(trees)
    svg = Element("svg", {"font-family": "Arial, Helvetica, sans-serif", "role": "img"})
    _add(svg, "title", " ".join(trees[0].forms))
    _add(svg, "rect", width="100%", height="100%", fill="white")  # readable in dark themes too

    y: float = MARGIN
    for forms, tags, arcs, name in trees:
        if name:
            width = max(width, _add_heading(svg, name, [a.style for a in arcs], y + WORD_SIZE))
            y += LEVEL_HEIGHT
        levels = _levels(arcs)
        y += (max(levels, default=0) + 0.75) * LEVEL_HEIGHT
        for arc, level in zip(arcs, levels, strict=True):
            _add_arc(svg, arc, centres, y, y - level * LEVEL_HEIGHT)
        for arc, level in zip(arcs, levels, strict=True):  # labels lie over lines
            _add_label(svg, arc, centres, y - level * LEVEL_HEIGHT)
        for number, (form, tag) in enumerate(zip(forms, tags, strict=True), 1):
            _add_centred(svg, form, centres[number], y + 16, WORD_SIZE, "black")
            if tag != "_":
                _add_centred(svg, tag, centres[number], y + 30, LABEL_SIZE - 1, "#6b6b6b")
        y += 30 + MARGIN
    size = {"width": f"{width:.0f}", "height": f"{y:.0f}", "viewBox": f"0 0 {width:.0f} {y:.0f}"}
    svg.attrib.update(size, xmlns="http://www.w3.org/2000/svg")
    return tostring(svg, encoding="unicode")


def printable(text: str) -> str:
    """The text without characters that XML forbids or that a terminal would act on."""
    return _UNPRINTABLE.sub(" ", text)


def _columns(trees: Sequence[Tree]) -> tuple[dict[int, float], float]:
    """The x of each word, with room for its form, tag and labels, and the total width."""
    widths = [
        12 + max(_width(form, WORD_SIZE), *(_width(tag, LABEL_SIZE) for tag in tags))
        for form, *tags in zip(trees[0].forms, *(tree.tags for tree in trees), strict=True)
    ]
    for arc in (arc for tree in trees for arc in tree.arcs):
        if arc.head == 0 or abs(arc.head - arc.word) <= 1:
            for word in {arc.head, arc.word} - {0}:
                widths[word - 1] = max(widths[word - 1], _width(arc.label, LABEL_SIZE) + 20)
    lefts = list(accumulate(widths, initial=float(MARGIN)))
    centres = {word: lefts[word] - width / 2 for word, width in enumerate(widths, 1)}
    return centres, lefts[-1] + MARGIN


def _width(text: str, size: int) -> float:
    """An estimate, since only the viewer knows the font."""
    return size * sum(1 if unicodedata.east_asian_width(char) in "WF" else 0.56 for char in text)


def _levels(arcs: Sequence[Arc]) -> list[int]:
    """Lift each arc above the shorter ones that it overlaps, and the root's above them all."""
    skyline = [0] * (max((arc.ends[1] for arc in arcs), default=0) + 1)  # after each word
    levels = {}
    for arc in sorted(arcs, key=lambda arc: abs(arc.head - arc.word)):
        if arc.head:
            left, right = arc.ends
            levels[arc] = max(skyline[left:right], default=0) + 1
            skyline[left:right] = [levels[arc]] * (right - left)
    return [levels.get(arc, max(skyline) + 1) for arc in arcs]


def _add_heading(svg: Element, name: str, styles: list[Style], y: float) -> float:
    """Name a panel and count its errors, in their colours. Returns the width that this needs."""
    heading = _add(svg, "text", x=MARGIN, y=y, font_size=LABEL_SIZE + 2)
    _add(heading, "tspan", name, font_weight="bold")
    for style in (WRONG_HEAD, WRONG_LABEL):
        if count := styles.count(style):
            plural = "s" * (count > 1)
            _add(heading, "tspan", f"{count} {style.meaning}{plural}", dx=14, fill=style.colour)
    return _width("".join(heading.itertext()), WORD_SIZE) + 4 * MARGIN


def _add_arc(svg: Element, arc: Arc, centres: dict[int, float], bottom: float, top: float) -> None:
    end, style = centres[arc.word], arc.style
    path = f"M{end:.0f} {top:.0f}"
    if arc.head:
        turn = 6 if arc.word > arc.head else -6  # the corners' radius, signed by direction
        start = centres[arc.head] + turn  # beside the arrow that arrives at the head
        path = (
            f"M{start:.0f} {bottom:.0f}V{top + 6:.0f}q0 -6 {turn} -6"
            f"H{end - turn:.0f}q{turn} 0 {turn} 6"
        )
    line = _add(svg, "path", d=f"{path}V{bottom - 6:.0f}", fill="none", stroke=style.colour)
    line.attrib.update({"class": style.meaning.replace(" ", "-"), "stroke-dasharray": style.dashes})
    _add(svg, "path", d=f"M{end:.0f} {bottom:.0f}l-3.5 -7h7z", fill=style.colour)


def _add_label(svg: Element, arc: Arc, centres: dict[int, float], y: float) -> None:
    x = (centres[arc.head or arc.word] + centres[arc.word]) / 2
    _add_centred(svg, arc.label, x, y - 4, LABEL_SIZE, arc.style.colour).attrib.update(
        {"stroke": "white", "stroke-width": "3", "paint-order": "stroke"}
    )


def _add_centred(svg: Element, text: str, x: float, y: float, size: int, fill: str) -> Element:
    return _add(svg, "text", text, x=x, y=y, font_size=size, fill=fill, text_anchor="middle")


def _add(parent: Element, tag: str, text: str = "", **attributes: str | float) -> Element:
    """ElementTree escapes the text, so a word is never taken for markup."""
    element = SubElement(parent, tag)
    element.text = printable(text)
    for name, value in attributes.items():
        element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:.0f}")
    return element
