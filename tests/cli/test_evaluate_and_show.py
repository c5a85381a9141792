from argparse import ArgumentParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from arclab.cli import evaluate, show
from arclab.errors import ArclabError


def run(command, line):
    parser = ArgumentParser()
    command.add_arguments(parser)
    command.main(parser.parse_args(line.split()))


def write(name, *trees):
    text = ""
    for number, heads in enumerate(trees, 1):
        text += f"# sent_id = s{number}\n"
        for word, (head, tag) in enumerate(zip(heads, ["X", "X", "PUNCT"], strict=True), 1):
            text += f"{word}\tw{number}{word}\t_\t{tag}\t_\t_\t{head}\tdep\t_\t_\n"
        text += "\n"
    Path(name).write_text(text)


@pytest.fixture(autouse=True)
def _files():
    write("gold", "202", "011")
    write("system", "202", "012")


def test_evaluate_prints_scores(capsys):
    run(evaluate, "gold system")
    printed = capsys.readouterr().out
    assert printed.startswith("UAS        83.33\nLAS        83.33\nExact      50.00\nCLAS ")
    assert len(printed.splitlines()) == 14
    run(evaluate, "gold system --no-punctuation")
    assert capsys.readouterr().out.split()[1:6:2] == ["100.00"] * 3


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ("210", "bad, line 7: words 1 and 2 head each other"),
        ("001", "bad, line 8: the sentence has 2 roots; --multiple-roots allows that"),
        ("091", "bad, line 8: head 9 in a sentence of 3 words"),
        ("0_1", "bad, line 8: HEAD is '_'"),
    ],
)
@pytest.mark.parametrize("line", ["gold bad", "bad gold"])
def test_evaluate_refuses_what_is_no_tree(heads, message, line):
    write("bad", "202", heads)
    with pytest.raises(ArclabError, match=message):
        run(evaluate, line)


def test_evaluate_allows_several_roots_on_request(capsys):
    write("forest", "202", "001")
    run(evaluate, "gold forest --multiple-roots")
    assert "83.33" in capsys.readouterr().out


def test_evaluate_refuses_an_empty_file():
    write("empty")
    with pytest.raises(ArclabError, match="empty: it has no sentences"):
        run(evaluate, "gold empty")


def test_show_finds_a_sentence_by_number_or_id(capsys):
    run(show, "gold system --sentence 2")
    run(show, "gold system --id s2 -o tree.svg")
    assert capsys.readouterr().out == Path("tree.svg").read_text()
    text = list(ElementTree.parse("tree.svg").getroot().itertext())
    assert {"w21", "gold", "system", "1 wrong head"} <= set(text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gold -s 3", "gold: no sentence 3 among its 2"),
        ("gold --id s9", "no sentence with the id 's9'"),
        ("gold system -o system", "would overwrite an input"),
        ("- -", "only one of the files"),
    ],
)
def test_show_refuses(line, message):
    with pytest.raises(ArclabError, match=message):
        run(show, line)
