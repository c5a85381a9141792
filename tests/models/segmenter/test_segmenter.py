import os
import random
import re
import tracemalloc
import unicodedata
from itertools import islice, repeat
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from udtools.validator import Validator

from arclab.data import Sentence, read_text, write
from arclab.data.files import bursts
from arclab.data.raw import raw_text
from arclab.data.sentence import MAX_WORDS
from arclab.errors import ArclabError
from arclab.evaluation import official_scores
from arclab.models.segmenter import PredictedTokens
from arclab.models.segmenter import segmenter as segmenting


@pytest.fixture(scope="module")
def segmenter(sample):
    return PredictedTokens().fit(sample.train, sample.dev)


def split(segmenter, text, format="raw"):
    return read_text(text, format=format, segmenter=segmenter)


def treebank(*sentences):
    """From sentences in which | parts tokens with no space, and `du=de+le` is a multiword token."""
    text = ""
    for sentence in sentences:
        number = 1
        for token, gap in re.findall(r"([^ |]+)([ |]?)", sentence):
            form, _, words = token.replace("~", " ").partition("=")
            rest = "\t_" * 7 + ("\tSpaceAfter=No\n" if gap == "|" else "\t_\n")
            text += f"{number}-{number + words.count('+')}\t{form}{rest}" * bool(words)
            for word in (words or form).split("+"):
                text += f"{number}\t{word}" + ("\t_" * 8 + "\n" if words else rest)
                number += 1
        text += "\n"
    return read_text(text)


def rebuilt(sentences):
    def spaces(misc, key, default):
        value = dict(item.split("=") for item in misc.split("|")).get(key, default)
        return value.replace(r"\s", " ").encode().decode("unicode_escape")

    return "".join(
        spaces(token.misc, "SpacesBefore", "")
        + token.form
        + spaces(token.misc, "SpacesAfter", "" if "SpaceAfter=No" in token.misc else " ")
        for sentence in sentences
        for token in sentence.tokens
    )


def test_new_text_is_split_as_the_treebank_is(segmenter, sample):
    scores = official_scores(sample.test, split(segmenter, raw_text(sample.test)))
    assert scores["words"] > 98
    assert scores["sentences"] > 90
    found = split(segmenter, "We don’t know, Ann. See https://a.org/b?c=1.\nOr\n \nask a.b@c.org!")
    assert [" ".join(sentence.forms) for sentence in found] == [
        "We do n’t know , Ann .",
        "See https://a.org/b?c=1 .",
        "Or",
        "ask a.b@c.org !",
    ]
    assert [s.comment("newpar") is not None for s in found] == [True, False, False, True]
    assert found[0].offsets[:4] == [(0, 2), (3, 8), (3, 8), (9, 13)]
    assert str(found[3].error("here")) == "<text>, line 4: here"


def test_a_script_without_spaces_is_learnt():
    words, choose = (
        ["我们", "他", "喜欢", "看", "学习", "中文", "电影", "在", "北京", "图书馆"],
        random.Random(1).choices,
    )
    sentences = treebank(*("|".join(choose(words, k=6)) + "|。|" for _ in range(110)))
    text = raw_text(sentences[100:])
    assert " " not in text
    found = split(PredictedTokens().fit(sentences[:100], []), text)
    assert [s.forms for s in found] == [s.forms for s in sentences[100:]]


def test_multiword_tokens_depend_on_context_and_tokens_may_hold_spaces():
    examples = [
        "Il parle des=de+les chats|.",
        "Il voit des chats|.",
        *(f"Il voit {noun}que={noun}+que|." for noun in ("rem", "arma", "virum", "deos")),
        *(f"Il a {number}~000 chats|." for number in (5, 12)),
    ]
    segmenter = PredictedTokens().fit(treebank(*examples * 6), [])
    text = "Il parle des chats. Il voit des chats. Il voit canesque. Il a 7\xa0000 chats."
    assert ["/".join(sentence.forms) for sentence in split(segmenter, text)] == [
        "Il/parle/de/les/chats/.",
        "Il/voit/des/chats/.",
        "Il/voit/canes/que/.",
        "Il/a/7\xa0000/chats/.",
    ]


FRAGMENTS = [
    *("The cat", "don't", "CAN’T", "I'll", ". ", "?!", "...", "#", "_", "|", "\\s", "=", "1 000"),
    *(" ", "  ", "\t", "\n", "\n\n", "\r\n", "\r", "\xa0", "\u2028", "\u3000", "\x1c", "\x85"),
    *(
        "http://a.b/c?d=e",
        "a@b.co",
        "下雨了。",
        "สวัสดี",
        "שלום",
        "👩🏽‍🔬",
        "🇫🇷",
        "e\u0301",
        "\u0301",
    ),
    *("\u200b", "\u200d", "\0", "İ", "x" * 70),
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(st.characters(codec="utf-8"), max_size=3))


@settings(max_examples=150)
@given(texts.map("".join), st.sampled_from(["raw", "lines"]), st.sampled_from([16, 1000]))
@example("", "raw", 16)
@example(" \n\n ", "raw", 16)
@example("a" + " \n" * 40 + "b\n\n\n", "raw", 16)
def test_no_character_is_lost_or_invented(segmenter, text, format, window):
    text = text.lstrip("\ufeff")
    with mock.patch.object(segmenting, "WINDOW", window):
        found = split(segmenter, text, format)
        by_character = list(segmenter.sentences(text, by_line=format == "lines"))
    assert by_character == found
    write([s.with_tree(range(len(s)), ["root"] + ["dep"] * (len(s) - 1)) for s in found], "out")
    written = read_text(Path("out").read_bytes().decode())
    assert rebuilt(written) == (text if text.strip() else "")
    for sentence in written:
        offsets = sentence.offsets
        assert sentence.comment("text").split() == text[offsets[0][0] : offsets[-1][1]].split()
        for token in sentence.tokens:
            assert text[slice(*offsets[token.first - 1])] == token.form
            assert "".join(sentence.forms[token.first - 1 : token.last]) in (
                token.form,
                unicodedata.normalize("NFC", token.form),
            )


@pytest.mark.parametrize("format", ["raw", "lines"])
def test_the_output_is_valid_at_level_2(segmenter, format):
    text = unicodedata.normalize("NFC", "".join(random.Random(1).choices(FRAGMENTS, k=1500)))
    trees = [
        s.with_columns(upos="X" * len(s)).with_tree(
            range(len(s)), ["root"] + ["dep"] * (len(s) - 1)
        )
        for s in split(segmenter, text, format)
    ]
    write(trees, "out.conllu")
    state = Validator(lang="ud", level=2, output=None).validate_files(["out.conllu"])
    assert state.passed(), str(state)


def test_marks_and_emoji_stay_whole(segmenter):
    composed, decomposed = (
        split(segmenter, unicodedata.normalize(form, "Zoë’s café. 👩🏽‍🔬"))
        for form in ("NFC", "NFD")
    )
    forms = [unicodedata.normalize("NFC", form) for s in decomposed for form in s.forms]
    assert forms == [form for s in composed for form in s.forms]
    assert forms[-3:] == ["café", ".", "👩🏽‍🔬"]


def test_the_users_lines_are_kept(segmenter):
    found = split(segmenter, "It rained. We left.\nand so\n\non", "lines")
    assert [s.comment("text") for s in found] == ["It rained. We left.", "and so", "on"]


@pytest.mark.parametrize(("format", "limit"), [("raw", segmenting.LONGEST), ("lines", MAX_WORDS)])
def test_text_with_no_sentence_end_is_split_before_the_limit(segmenter, format, limit):
    found = split(segmenter, text := "we don't and " * 1200, format)
    assert limit / 4 <= max(map(len, found)) <= limit
    assert rebuilt(found) == text


@pytest.mark.parametrize("block", ["It rained. " * 50, "x" * 500, "and " * 100])
def test_endless_text_streams_in_flat_memory(segmenter, block, monkeypatch):
    monkeypatch.setattr(segmenting, "WINDOW", 2000)
    sentences, held = segmenter.sentences(repeat(block)), []
    tracemalloc.start()
    for _ in range(3):
        assert all(isinstance(sentence, Sentence) for sentence in islice(sentences, 20))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[2] < held[0] + 200_000


def test_a_paragraph_down_an_open_pipe_is_split_at_once(segmenter):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDWR), "wb", buffering=0) as pipe:
        groups = bursts("pipe", "either", segmenter)
        pipe.write(b"It rained.\n\nWe le")
        assert [s.comment("text") for s in next(groups)] == ["It rained."]
        pipe.write(b"ft.\r\n\r\n")
        assert [s.comment("text") for s in next(groups)] == ["We left."]
    assert not list(groups)


def test_a_treebank_that_does_not_show_its_spacing_is_refused():
    with pytest.raises(ArclabError, match="SpaceAfter=No"):
        PredictedTokens().fit(treebank("It rained .", "We left ."), [])


def test_going_on_keeps_the_better_segmenter(segmenter, sample):
    assert PredictedTokens().fit(sample.train[:2], sample.dev, earlier=segmenter) is segmenter
    poor = PredictedTokens().fit(sample.train[:2], sample.dev)
    assert PredictedTokens().fit(sample.train, sample.dev, earlier=poor) is not poor


def test_a_treebanks_raw_text_has_its_own_sentences_and_paragraphs(sample):
    assert raw_text(sample.dev) == " ".join(s.comment("text") for s in sample.dev) + "\n"
    first, second = treebank("Hi|!|", "Go on now|.|")
    marked = Sentence(second.words, [(0, "# newdoc id = a")])
    assert (
        raw_text([first, *[second] * 4, marked]) == "Hi!" + " Go on now." * 4 + "\n\nGo on now.\n"
    )
