"""Dependency trees as SVG: one alone, or gold above systems whose wrong arcs are marked."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from arclab.data import Sentence
from arclab.evaluation import base_relation

WORD_SIZE, LABEL_SIZE = 14, 11  # these and all other lengths are in pixels
LEVEL_HEIGHT = 20
MARGIN = 12
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class _Style(NamedTuple):
    meaning: str
    colour: str
    dashes: str  # so that errors also show in black and white


_RIGHT = _Style("right", "#444444", "none")
_WRONG_HEAD = _Style("wrong head", "#c62828", "6 3")
_WRONG_LABEL = _Style("wrong label", "#0b63c5", "2 2")


class _Arc(NamedTuple):
    head: int
    word: int
    label: str

    @property
    def ends(self) -> tuple[int, int]:
        return min(self.head, self.word), max(self.head, self.word)


def draw(sentence: Sentence, systems: Sequence[tuple[str, Sentence]] = ()) -> str:
    """The SVG of a tree, and below it each named system's tree over the same words."""
    for _, tree in systems:
        if tree.forms != sentence.forms:
            raise tree.error(f"these are not the words of the sentence in {sentence.source}")
    panels = [("gold" if systems else "", sentence), *systems]
    centres, width = _columns([tree for _, tree in panels])
    svg = Element("svg", {"font-family": "Arial, Helvetica, sans-serif", "role": "img"})
    _add(svg, "title", " ".join(sentence.forms))
    _add(svg, "rect", width="100%", height="100%", fill="white")  # readable in dark themes too

    y: float = MARGIN
    for name, tree in panels:
        arcs = _arcs(tree)
        styles = [_style(arc, sentence) for arc in arcs]
        if name:
            width = max(width, _add_heading(svg, name, styles, y + WORD_SIZE))
            y += LEVEL_HEIGHT
        levels = _levels(arcs)
        y += (max(levels, default=0) + 0.75) * LEVEL_HEIGHT
        for arc, level, style in zip(arcs, levels, styles, strict=True):
            _add_arc(svg, arc, centres, y, y - level * LEVEL_HEIGHT, style)
        for arc, level, style in zip(arcs, levels, styles, strict=True):  # labels lie over lines
            _add_label(svg, arc, centres, y - level * LEVEL_HEIGHT, style)
        for number, word in enumerate(tree.words, 1):
            _add_centred(svg, word.form, centres[number], y + 16, WORD_SIZE, "black")
            if word.upos != "_":
                _add_centred(svg, word.upos, centres[number], y + 30, LABEL_SIZE - 1, "#6b6b6b")
        y += 30 + MARGIN
    size = {"width": f"{width:.0f}", "height": f"{y:.0f}", "viewBox": f"0 0 {width:.0f} {y:.0f}"}
    svg.attrib.update(size, xmlns="http://www.w3.org/2000/svg")
    return tostring(svg, encoding="unicode")


def printable(text: str) -> str:
    """The text without characters that XML forbids or that a terminal would act on."""
    return _UNPRINTABLE.sub(" ", text)


def _arcs(tree: Sentence) -> list[_Arc]:
    """The arcs that are annotated: a sentence that is not parsed yet has none."""
    unknown = {number for number, word in enumerate(tree.words, 1) if word.head.strip() == "_"}
    words = [word._replace(head="0") if int(word.id) in unknown else word for word in tree.words]
    arcs = map(_Arc, replace(tree, words=words).heads, range(1, len(tree) + 1), tree.labels)
    return [arc for arc in arcs if arc.word not in unknown]


def _style(arc: _Arc, gold: Sentence) -> _Style:
    word = gold.words[arc.word - 1]
    if word.head.strip() == "_":
        return _RIGHT
    if int(word.head) != arc.head:
        return _WRONG_HEAD
    same = base_relation(word.deprel.strip()) == base_relation(arc.label)
    return _RIGHT if same else _WRONG_LABEL


def _columns(trees: list[Sentence]) -> tuple[dict[int, float], float]:
    """The x of each word, with room for its form, tag and labels, and the total width."""
    widths = [
        max(
            max(_width(word.form, WORD_SIZE), _width(word.upos, LABEL_SIZE)) + 12
            for word in versions
        )
        for versions in zip(*(tree.words for tree in trees), strict=True)
    ]
    for arc in (arc for tree in trees for arc in _arcs(tree)):
        if arc.head == 0 or abs(arc.head - arc.word) <= 1:
            for word in {arc.head, arc.word} - {0}:
                widths[word - 1] = max(widths[word - 1], _width(arc.label, LABEL_SIZE) + 20)
    lefts = list(accumulate(widths, initial=float(MARGIN)))
    centres = {word: lefts[word] - width / 2 for word, width in enumerate(widths, 1)}
    return centres, lefts[-1] + MARGIN


def _width(text: str, size: int) -> float:
    """An estimate, since only the viewer knows the font."""
    return size * sum(1 if unicodedata.east_asian_width(char) in "WF" else 0.56 for char in text)


def _levels(arcs: list[_Arc]) -> list[int]:
    """Lift each arc above the shorter ones that it overlaps, and the root's above them all."""
    skyline = [0] * (max((arc.ends[1] for arc in arcs), default=0) + 1)  # after each word
    levels = {}
    for arc in sorted(arcs, key=lambda arc: abs(arc.head - arc.word)):
        if arc.head:
            left, right = arc.ends
            levels[arc] = max(skyline[left:right], default=0) + 1
            skyline[left:right] = [levels[arc]] * (right - left)
    return [levels.get(arc, max(skyline) + 1) for arc in arcs]


def _add_heading(svg: Element, name: str, styles: list[_Style], y: float) -> float:
    """Name a panel and count its errors, in their colours. Returns the width that this needs."""
    heading = _add(svg, "text", x=MARGIN, y=y, font_size=LABEL_SIZE + 2)
    _add(heading, "tspan", name, font_weight="bold")
    for style in (_WRONG_HEAD, _WRONG_LABEL):
        if count := styles.count(style):
            plural = "s" * (count > 1)
            _add(heading, "tspan", f"{count} {style.meaning}{plural}", dx=14, fill=style.colour)
    return _width("".join(heading.itertext()), WORD_SIZE) + 4 * MARGIN


def _add_arc(
    svg: Element, arc: _Arc, centres: dict[int, float], bottom: float, top: float, style: _Style
) -> None:
    end = centres[arc.word]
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


def _add_label(svg: Element, arc: _Arc, centres: dict[int, float], y: float, style: _Style) -> None:
    x = (centres[arc.head or arc.word] + centres[arc.word]) / 2
    _add_centred(svg, arc.label, x, y - 4, LABEL_SIZE, style.colour).attrib.update(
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
