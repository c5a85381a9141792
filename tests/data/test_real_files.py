"""Files as people have them, through the commands."""

import os
import resource
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arclab
from arclab._support import atomic
from arclab.cli import main
from arclab.data import read, read_text, write
from arclab.data.trees import check_tree
from arclab.errors import ArclabError

MODEL = Path(__file__).parents[1] / "released/joint"


@pytest.fixture(scope="module")
def parser():
    return arclab.load(MODEL)


def conll_x(sentences, width):
    """With Penn tags, no lemmas and no comments, and with punctuation under the root."""

    def line(w):
        arc = ("0", "P") if w.upos == "PUNCT" else (w.head, w.deprel.upper())
        return "\t".join([w.id, w.form, "_", w.xpos[:2], w.xpos, "_", *arc, "_", "_"][:width])

    return "".join("\n".join(map(line, s.words)) + "\n\n" for s in sentences)


@pytest.mark.slow
def test_a_tiny_conll_x_treebank_trains_and_the_run_says_what_it_did(sample, capsys):
    Path("train.conll").write_text(conll_x(sample.train[:20], 8))
    Path("dev.conll").write_text(conll_x(sample.dev, 10))
    Path("blind.conll").write_text(conll_x(sample.dev, 6))
    command = ["run", "data=files", "data.train=train.conll", "data.dev=dev.conll", "decoder=mst"]
    assert main(command) == 1
    assert "roots; decoder.single_root=false allows that" in capsys.readouterr().err

    assert main([*command, "decoder.single_root=false", "hydra.run.dir=out"]) == 0
    notes = capsys.readouterr().err
    assert "Training on only 20 sentence(s), with 25 as dev" in notes
    assert "no LEMMA; the model does without" in notes
    assert "a label that training lacks" in notes
    assert "VOCATIVE" in notes

    assert main(["parse", "out/model", "blind.conll", "-o", "parsed"]) == 0
    assert Path("parsed").read_text() == Path("out/dev.conllu").read_text()
    assert any(sentence.heads.count(0) > 1 for sentence in read("parsed"))
    assert main(["evaluate", "dev.conll", "parsed", "--multiple-roots"]) == 0
    assert float(capsys.readouterr().out.split()[1]) > 60


def test_the_first_word_line_sets_the_number_of_columns():
    six = "1\ta\t_\tN\tNN\t_\n"
    assert str(read_text(six)[0]) == "1\ta\t_\tN\tNN\t_\t_\t_\t_\t_\n\n"
    with pytest.raises(ArclabError, match="line 3: 8 columns, not 6 as on the first word line"):
        read_text(f"{six}\n{six[:-1]}\t0\tROOT\n")
    with pytest.raises(ArclabError, match="line 3: 6 columns, not 10"):
        read_text(f"{six[:-1]}\t0\tROOT\t_\t_\n\n{six}")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.replace("\t", ","), "line 3: columns are not separated by tabs"),
        (lambda text: text.replace("\t", ";"), "line 3: columns are not separated by tabs"),
        (lambda _: "1\tThey\n2\tleft\n", "line 1: 2 columns, not 10"),
        (
            lambda text: "My corpus\n" + text,
            "line 4: this is CoNLL-U, but the file opens with text",
        ),
    ],
)
def test_spoilt_conllu_is_not_taken_for_text(sample, spoil, message):
    with pytest.raises(ArclabError, match=message):
        read_text(spoil(str(sample.dev[0])), format="either")


def test_the_parse_may_replace_its_input(parser, sample):
    write(sample.dev, "both")
    assert main(["parse", str(MODEL), "both", "-o", "both"]) == 0
    assert Path("both").read_text() == "".join(map(str, parser.parse(sample.dev)))


@contextmanager
def full_after(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_old_output_and_the_old_model(parser, sample):
    write(sample.dev, "both")
    parser.parse_file("both", "both")
    parser.save("model")
    before = {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
    with pytest.raises(ArclabError, match="both: cannot write it"), full_after(1000):
        parser.parse_file("both", "both")
    with pytest.raises(ArclabError, match="model: cannot write it"), full_after(20_000):
        parser.save("model")
    assert {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")} == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a full device")
def test_a_full_disk_behind_standard_output_is_one_message(sample):
    command = [sys.executable, "-m", "arclab", "evaluate", *[sample.dev[0].source] * 2]
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr == "arclab: cannot write the output: No space left on device\n"


def test_an_interruption_between_the_old_model_and_the_new_leaves_the_old(parser, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    parser.save("model")
    monkeypatch.setattr(atomic.Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        replace(parser, columns=("xpos",)).save("model")
    assert arclab.load("model").columns == parser.columns != ("xpos",)


cells = st.text(st.characters(exclude_characters="\t\n\r"), min_size=1, max_size=4)
rows = st.tuples(*[cells] * 5, st.sampled_from("___0123") | cells, *[cells] * 3)
tables = st.lists(st.lists(rows, min_size=1, max_size=5), min_size=1, max_size=3).map(
    lambda sentences: "\n".join(
        "".join(f"{i}\t" + "\t".join(row) + "\n" for i, row in enumerate(sentence, 1))
        for sentence in sentences
    )
)


@settings(max_examples=200)
@given(tables | st.text(), st.integers(0, 200), st.just("") | st.text(max_size=2), st.booleans())
def test_any_text_gives_an_error_with_its_line_or_trees_and_all_else(
    parser, text, place, noise, keep_heads
):
    text = text[:place] + noise + text[place:]
    try:
        outcome = parser.parse(text, keep_heads=keep_heads)
    except ArclabError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith("<text>, line ")
        return
    written = read_text("".join(map(str, outcome)))
    for sentence, tree in zip(read_text(text, format="either"), written, strict=True):
        check_tree(tree)
        assert tree.other_lines == sentence.other_lines
        assert [w[:6] + w[8:] for w in tree.words] == [w[:6] + w[8:] for w in sentence.words]


def test_short_lines_may_end_in_a_tab(sample):
    text = conll_x(sample.dev[:2], 8)
    assert read_text(text.replace("\n", "\t\n")) == read_text(text)
