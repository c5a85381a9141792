import csv
import io
from html.parser import HTMLParser

from arclab.annotation import Suspect
from arclab.annotation.output import DRAWN, page, sheet
from arclab.data import Sentence, Word

MARKUP = '<script>alert("1")</script>'


def chain(forms, label="dep", sent_id=None):
    words = [Word(str(i + 1), form, head=str(i), deprel=label) for i, form in enumerate(forms)]
    return Sentence(words, [(0, f"# sent_id = {sent_id}")] if sent_id else [])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_the_sheet_keeps_text_as_text():
    odd = chain(['"', "=1+1"], "@x", "-a\tb")
    suspects = [Suspect(1.23456e-9, 1, word, 0, "+y", odd) for word in (1, 2)]
    text = sheet([*suspects, Suspect(0.5, 7, 1, 0, "root", chain(["é"]))])
    assert list(csv.reader(io.StringIO(text), "excel-tab")) == [
        "sent_id word form head deprel probability suggested_head suggested_deprel".split(),  # noqa: SIM905
        ["'-a b", "1", '"', "0", "'@x", "1.235e-09", "0", "'+y"],
        ["'-a b", "2", "'=1+1", "1", "'@x", "1.235e-09", "0", "'+y"],
        ["7", "1", "é", "0", "dep", "0.5", "0", "root"],
    ]


def test_the_page_draws_two_trees_and_keeps_text_as_text():
    sentence = chain([MARKUP, "{{ 6 * 7 }}", "\x00"], MARKUP, MARKUP)
    found = Page(page([Suspect(0.1, 1, 3, 1, MARKUP, sentence)], MARKUP))
    assert found.tags.count("svg") == 2
    assert "script" not in found.tags
    assert f"{MARKUP} {{{{ 6 * 7 }}}}" in found.text
    assert "\x00" not in found.text


def test_the_page_is_bounded():
    sentence = chain([f"w{i}" for i in range(1, 2001)])
    sentence.words[999] = sentence.words[999]._replace(form="x" * 100_000)
    html = page([Suspect(0.1, 1, 1000, 5, "dep", sentence)] * (DRAWN + 1), "long")
    assert html.count("<svg") == 2 * DRAWN
    assert len(html) < 20_000 * DRAWN
    assert ">w5<" in html
    assert f"{DRAWN + 1} words" in html


def test_a_page_with_no_suspect():
    assert "change 0 words" in page([], "clean")
