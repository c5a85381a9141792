import gzip
from pathlib import Path

import conllu
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arclab.data import read, read_text, write
from arclab.data.files import MAX_WORDS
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


def test_gzip_is_read_and_written():
    assert rewritten(gzip.compress(TEXT.encode()), "in.conllu.gz") == TEXT.encode()
    write(read_text(TEXT), "out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()) == TEXT.encode()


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
