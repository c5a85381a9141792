import bz2
import gzip
import lzma
import os
from pathlib import Path

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arclab.data import read, read_text, streams, write
from arclab.data.files import bursts
from arclab.data.sentence import MAX_WORDS, STANDARD
from arclab.data.trees import check_tree, nonprojective_arcs
from arclab.errors import ArclabError

TEXT = (
    "#no space\n"
    "# text = Zoë can't\n"
    "1\tZoë\tZoë\tPROPN\t_\t_\t2\tnsubj\t_\tK=1|K=2\n"
    "2-3\tcan't\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "2\tca\tcan\tAUX\t_\t_\t0\troot\t_\t_\n"
    "3\tn't\tnot\tPART\t_\t_\t2\tadvmod\t_\t_\n"
    "3.1\tgo\tgo\tVERB\t_\t_\t_\t_\t2:xcomp\t_\n"
    "\n"
    "1\t# 1\u2028\t_\tSYM\t_\t_\t0\troot\t_\t_\n"
    "\n"
)


def rewritten(content, name="in.conllu"):
    Path(name).write_bytes(content)
    write(read(name), "out.conllu")
    return Path("out.conllu").read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.rstrip("\n"),
        "\n" + TEXT.replace("\n\n", "\n \t\n\n\n"),
        TEXT.replace("\n\n1", "\n\n\ufeff1"),
        TEXT.replace("_\n", "_\t\n")
        .replace("_\t\n2\t", "_\n2\t")
        .replace("xcomp\t_\t", "xcomp\t_"),
    ],
    ids=["clean", "windows", "mac", "no final newline", "blank lines", "joined", "trailing tabs"],
)
def test_files_come_back_clean_and_whole(text):
    assert rewritten(text.encode()) == TEXT.encode()


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_are_read_and_written(suffix, library):
    for name in (f"in.{suffix}", "misnamed.conllu"):
        assert rewritten(library.compress(TEXT.encode()), name) == TEXT.encode()
    write(read_text(TEXT), f"out.{suffix}")
    assert library.decompress(Path(f"out.{suffix}").read_bytes()) == TEXT.encode()


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_a_damaged_archive_is_named(suffix):
    write(read_text(TEXT), path := Path(f"in.{suffix}"))
    assert "".join(map(str, read(path))) == TEXT
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:24] + b"\xff" * 40 + whole[64:], TEXT.encode()):
        path.write_bytes(damaged)
        with pytest.raises(ArclabError, match=f"in.{suffix}"):
            list(read(path))


@pytest.mark.parametrize("size", [1, 2, 7])
def test_blocks_may_end_anywhere(size, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK", size)
    assert rewritten(("\ufeff" + TEXT.replace("\n", "\r\n")).encode()) == TEXT.encode()


@pytest.mark.parametrize("sent", [TEXT, "#tag one\n\n#tag two\n\n", "one\ntwo\n"])
def test_what_an_open_pipe_has_sent_is_read_without_waiting(sent):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDWR), "wb", buffering=0) as pipe:
        groups = bursts("pipe", "either")
        for _ in range(2):
            pipe.write(sent.encode())
            assert len(list(next(groups))) == 2
    assert not list(groups)


def in_columns(names, text=TEXT):
    """The text as CoNLL-U Plus. A column of the user's own repeats FORM."""
    lines = [f"# global.columns = {names}"]
    for line in text.split("\n"):
        row = dict(zip(STANDARD, line.split("\t"), strict=False))
        values = (row.get(name, f"own {row.get('FORM')}") for name in names.split())
        lines.append("\t".join(values) if len(row) > 1 else line)
    return "\n".join(lines)


@given(st.permutations([*STANDARD, "MY:A", "MY:B"]))
def test_conllu_plus_is_obeyed_in_any_order(names):
    def parsed(text):
        return [s.with_tree(range(len(s)), "xyz"[: len(s)]) for s in read_text(text, "", "either")]

    plain = TEXT.replace("# 1", "#1")
    text = in_columns(" ".join(names), plain)
    assert "".join(map(str, read_text(text))) == text
    assert [s.words for s in read_text(text)] == [s.words for s in read_text(plain)]
    assert read_text(text)[0].multiword_tokens == [(2, 3, "can't", "_")]
    expected = in_columns(" ".join(names), "".join(map(str, parsed(plain))))
    assert "".join(map(str, parsed(text))) == expected


def test_conllu_plus_gains_the_columns_that_are_predicted_and_any_part_has_its_header():
    sentences = read_text("# global.columns = FORM MY:NE\nRain\tO\n\n#\tB\nfell\tI\n")
    trees = [s.with_tree(range(len(s)), ["dep"] * len(s)) for s in sentences]
    header = "# global.columns = FORM MY:NE HEAD DEPREL\n"
    assert str(trees[0]) == header + "Rain\tO\t0\tdep\n\n"
    write([trees[1], *read_text(TEXT)], "out")
    assert Path("out").read_text().startswith(header + "#\tB\t0\tdep\nfell\tI\t1\tdep\n\n")
    assert [s.words for s in read("out")] == [s.words for s in [trees[1], *read_text(TEXT)]]
    with pytest.raises(ArclabError, match=r"line 2: 3 columns, not 2 as in global\.columns"):
        read_text("# global.columns = ID FORM\n1\ta\tb\n")


def test_stray_spaces_are_no_part_of_a_value_and_are_written_back():
    clean = "1\t12 000\t_\tNUM\t_\tA=b,c|D=e\t0\tnmod:poss\t_\t_\n\n"
    spaced = "1 \t 12  000\t_ \tNUM\xa0\t \tA = b, c | D=e\t 0\tnmod: poss\t_\t_ \n\n"
    (sentence,) = read_text(spaced)
    assert sentence.words == read_text(clean)[0].words
    assert str(sentence) == spaced
    assert str(sentence.with_tree([0], ["root"])) == spaced.replace("nmod: poss", "root")


@pytest.mark.parametrize(
    "line",
    [
        "#tide the boats come in .",
        "# 1 is the best",
        "1 . Fill in the _ with one word .",
        "1\tThis sentence has a number .",
        "1\tIntroduction",
        "3\tcats\tsleep\t.",
        "1,5 or 2,5 ; _ ; who knows",
        "Tabs\tpart\tthese\tsix\twords\t.",
        "Mr. Li of Yahoo! came , too .",
    ],
)
def test_text_is_not_taken_for_conllu_or_for_raw_text(line):
    assert [s.forms for s in read_text(line, format="either")] == [line.split()]


@pytest.mark.parametrize("line", ["It has 300 habitants.", "Oui, non : peut-être", "下雨了。"])
def test_text_that_is_plainly_not_tokenised_is_refused_unless_the_user_insists(line):
    with pytest.raises(ArclabError, match=r"line 2: .* is not tokenised.*tokens=predicted"):
        read_text(f"Title\n{line}", format="either")
    assert read_text(line, format="text")[0].forms == line.split()


def test_only_arclabs_own_notes_are_removed():
    own = TEXT.replace("#no space", "# rank = 3\n# sample = a\n# score = 0.5")
    (sentence, _) = read_text(own.replace("K=2", "HeadProb=high"))
    assert sentence.without_notes() is sentence
    (sentence, _) = read_text(TEXT)
    noted = sentence.with_misc("HeadProb", ["0.1234"] * 3).with_misc("LabelProb", ["1.0000"] * 3)
    noted = noted.with_comments(rank="2", score="-1.5000", certified="no")
    assert str(noted.without_notes()) == str(sentence)


def test_empty_nodes_go_with_the_enhanced_graph():
    sentence = read_text(TEXT)[0]
    assert str(sentence.without_columns("deps")) == str(sentence).split("3.1")[0] + "\n"


def test_words_agree_with_the_conllu_library(sample):
    theirs = conllu.parse("".join(map(str, sample.train)))
    for ours, tokens in zip(sample.train, theirs, strict=True):
        words = [token for token in tokens if isinstance(token["id"], int)]
        assert (ours.forms, ours.heads) == ([w["form"] for w in words], [w["head"] for w in words])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace("\t", " ").encode(), "line 3: columns are not separated by tabs"),
        (TEXT.replace("\u2028", "").encode("latin-1"), "line 2: not UTF-8"),
        (TEXT.encode("utf-16"), "line 1: not UTF-8"),
        (TEXT.replace("\n\n", "\n").encode(), "line 8: word ids start again"),
        (TEXT[: TEXT.index("\tPART")].encode(), "line 6: 3 columns, not 10"),
        (TEXT.replace("\tAUX", "\t").encode(), "line 5: UPOS is empty"),
        (TEXT.replace("3\tn't", "4\tn't").encode(), "line 6: the word id is '4', not 3"),
        ((TEXT + "# text = lost\n").encode(), "line 11: the file ends in a sentence with no words"),
        ("".join(f"{i + 1}" + "\t_" * 9 + "\n" for i in range(MAX_WORDS + 1)).encode(), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_the_old_output_is_kept(content, message):
    Path("out.conllu").write_text("old")
    with pytest.raises(ArclabError, match=f"in.conllu, .*{message}"):
        rewritten(content)
    assert Path("out.conllu").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.conllu", "out.conllu"]


def test_the_output_may_replace_the_input():
    Path("both").write_bytes(TEXT.encode())
    write(read("both"), "both")
    assert Path("both").read_bytes() == TEXT.encode()


@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.text("\t\n#_1 é", max_size=3))
def test_any_edit_gives_an_error_or_loses_nothing(start, length, insert):
    text = TEXT[:start] + insert + TEXT[start + length :]
    try:
        result = "".join(map(str, read_text(text)))
    except ArclabError as error:
        result = str(error)
    assert result.startswith("<text>, line ") or result.split() == text.split()


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ([2, 0, 7], "line 6: head 7 in a sentence of 3 words"),
        ([2, 1, 0], "line 3: words 1 and 2 head each other"),
        ([0, 2, 1], "line 5: word 2 is its own head"),
        ([0, 0, 2], "line 5: the sentence has 2 roots; --several allows that"),
        (["_", 0, 2], "line 3: HEAD is '_'"),
    ],
)
def test_heads_that_form_no_tree_are_refused(heads, message):
    with pytest.raises(ArclabError, match=message):
        check_tree(read_text(TEXT)[0].with_tree(heads, ["dep"] * 3), remedy="--several")


def test_only_the_arc_that_spans_a_stranger_is_nonprojective():
    assert nonprojective_arcs([2, 0, 1]) == [False, False, True]


def test_misc_values_and_comments_replace_their_own_kind_only():
    sentence = read_text(TEXT)[0]
    for value in "ab":
        sentence = sentence.with_misc("P", [value] * 3).with_comments(rank=value)
    assert [word.misc for word in sentence.words] == ["K=1|K=2|P=b", "P=b", "P=b"]
    assert str(sentence).startswith("#no space\n# text = Zoë can't\n# rank = b\n1\t")


def test_the_ud_test_cases_come_back_unchanged(treebanks):
    paths = sorted(treebanks.parent.glob("ud-test-cases/valid/*.conllu"))
    if not paths:
        pytest.skip("no UD test cases beside the treebanks")
    assert [rewritten(path.read_bytes()) for path in paths] == [path.read_bytes() for path in paths]
