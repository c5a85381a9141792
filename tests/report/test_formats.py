import csv
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from arclab.errors import ArclabError
from arclab.report import spreadsheets, tables
from arclab.report.ablation import Style
from arclab.report.examples import helped_and_hurt
from arclab.report.page import html
from arclab.report.plots import draw_plots

AWKWARD = r"<script>$\bad{$|&%#_^~*[x](y)`--"


@pytest.fixture
def report(make_run, report_of):
    text = {"treebank": "=" + AWKWARD, "word": AWKWARD}
    return report_of(
        *(make_run(f"_key=plain seed={seed}", 20 + seed, **text) for seed in (-1, 1)),
        *(make_run(f"_key={AWKWARD} seed={seed}", 25, **text) for seed in (-1, 1)),
        make_run(f"_key={AWKWARD} seed=3", status="FAILED", tags={"error": "\x1b[2J\n" + AWKWARD}),
    )


@pytest.fixture
def study(make_run, report_of):
    """Two factors on two treebanks."""
    return report_of(
        *(
            make_run(f"learner={learner} decoder.beam={beam}", errors // beam, treebank=treebank)
            for treebank in "XY"
            for learner, errors in [("perceptron", 30), ("mira", 20)]
            for beam in (1, 2)
        )
    )


def test_a_table_for_a_paper(study):
    names = {"learner=mira": "MIRA", "decoder.beam": "Beam", "X": "Latin"}
    study.style = Style(["las"], names, caption="50% off", label="tab:x", width="column")
    lines = tables.latex(study).splitlines()
    assert r"\cmidrule(lr){3-3}" in lines
    assert r"learner & Beam & LAS & LAS & LAS \\" in lines
    assert r"MIRA & 1 & 90.00 & 90.00 & 90.00 \\" in lines
    assert "MIRA & 2" + r" & \textbf{95.00}" * 3 + r" \\" in lines
    assert lines[-3:] == [r"\caption{50\% off}", r"\label{tab:x}", r"\end{table}"]
    study.style = Style(["las"], names, beside=True)
    assert "| learner | Beam | Latin LAS | Y LAS | Mean LAS |" in tables.markdown(study)
    study.style = Style(["f1"])
    with pytest.raises(ArclabError, match="no column 'f1'; there are: seeds, uas"):
        tables.markdown(study)


@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.parametrize("length", [1, 14, 60])
def test_the_terminal_needs_100_columns_and_cuts_nothing(make_run, report_of, beside, length):
    long = "v" * length
    runs = [
        make_run(
            f"a={long}{k} b={long}{k} c={long}{k} tags=all seed={seed}", k + seed, treebank=name
        )
        for name in "XY"
        for k in (20, 10)
        for seed in (1, 2)
    ]
    text = tables.terminal(report_of(*runs, style=Style(beside=beside)))
    assert max(map(len, text.splitlines())) <= 100
    assert all(each in text for each in (f"{long}10", "94.25 ± 0.35", "+46.5 ["))
    assert beside or "UFeats" in text


def test_the_analyses_as_csv(study):
    files = {
        k: list(csv.DictReader(v.splitlines())) for k, v in spreadsheets.analyses(study).items()
    }
    assert [line["key"] for line in files["effects"]] == ["learner", "decoder.beam", "learner"]
    word = files["relations"][1]
    assert (word["relation"], word["gold"], word["recall"]) == ("word", "160", "81.25")
    assert files["confusion"][0]["words"] == "40"
    assert {"by": "relation", "group": "word", "las_reduction": "50"}.items() <= next(
        line for line in files["gains"] if line["group"] == "word"
    ).items()


def test_figures_fit_a_column(report):
    report.style = Style(width="column")
    widths = {ElementTree.fromstring(plot.image).get("width") for plot in draw_plots(report)}
    assert widths == {"218.16pt"}


def test_terminal(report):
    text = tables.terminal(report)
    assert "90.00 ± 0.71" in text
    assert "-25.0 [" in text
    assert "seed=3 (run id4): FAILED" in text
    assert "\x1b" not in text


def test_markdown_keeps_names_as_text(report):
    assert r"| \<script\>\$\\bad{\$\|\&%\#\_^\~\*[x]\(y)\`-- | 2 |" in tables.markdown(report)


def test_csv_has_numbers_and_no_formulas(report):
    baseline, row = csv.DictReader(spreadsheets.comma_separated(report).splitlines())
    assert (row["treebank"], row["setting"]) == ("'=" + AWKWARD, "_key=" + AWKWARD)
    assert float(row["las_low"]) < float(row["las_reduction"]) == -25 < float(row["las_high"])
    assert (baseline["baseline"], baseline["uas"], baseline["uas_p_adjusted"]) == ("True", "90", "")


def test_recall_on_crossing_arcs_is_a_column_where_gold_has_any(report, make_run, report_of):
    assert "Non-proj" not in tables.markdown(report)
    # In each sentence, only the arc into the last word is non-projective.
    runs = [make_run(f"seed={n}", n, treebank="Latin", heads=[3, 3, 0, 3, 2]) for n in (8, 12)]
    report = report_of(*runs, make_run("seed=1"))
    latin, toy, mean = csv.DictReader(spreadsheets.comma_separated(report).splitlines())
    assert [row["nonprojective_recall"] for row in (latin, toy, mean)] == ["75", "", ""]
    assert "| Exact | Non-proj. recall |" in tables.markdown(report)
    assert "75.00 ± 7.07" in tables.terminal(report)
    assert "(Latin, 40; Toy, 0)" in tables.markdown(report)


def test_latex_keeps_names_as_text(report):
    text = tables.latex(report)
    assert r"\textless{}script\textgreater{}\$\textbackslash{}bad\{\$\textbar{}\&\%\#" in text
    assert "$-$25.0" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("name", ["report", "study"])
def test_latex_compiles(name, request):
    report = request.getfixturevalue(name)
    Path("table.tex").write_text(tables.latex(report), encoding="utf-8")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{table}\end{document}"
    )
    log = subprocess.check_output(["pdflatex", "-interaction=nonstopmode", "paper"], text=True)
    assert "Output written on paper.pdf (1 page" in log
    assert "Overfull" not in log


def test_the_page_is_self_contained_and_names_stay_text_in_it_and_its_plots(report):
    plots = draw_plots(report)
    assert len(plots) == 7
    for plot in plots:
        text = "".join(map(str.strip, ElementTree.fromstring(plot.image).itertext()))
        assert AWKWARD[:20] in text or plot.name == "confusion"

    tags, links, texts = [], [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            texts.append(data)

    Reader().feed(html(report, plots))
    assert "script" not in tags
    assert [link[:5] for link in links] == ["data:"] * 7
    assert tags.count("svg") == 6
    assert {AWKWARD, "_key=" + AWKWARD} <= set(texts)


def test_examples_are_the_sentences_that_changed_most(make_run, report_of):
    before, after = make_run("decoder=a", 0), make_run("decoder=b", 0)
    for run, index, heads in [(before, 3, "01114"), (before, 7, "01111"), (after, 9, "01231")]:
        trees = run.store["predicted"]
        trees[index] = trees[index].with_tree(heads, trees[index].labels)
    [section] = report_of(before, after).treebanks
    found = helped_and_hurt(section.gold, *section.rows)
    assert [each[:3] for each in found["helped"]] == [("sentence 8", 3, 0), ("sentence 4", 2, 0)]
    assert [each[:3] for each in found["hurt"]] == [("sentence 10", 0, 1)]


def test_a_network_gets_learning_curves(make_run, report_of):
    runs = [make_run("learner=mira"), make_run("learner=neural")]
    del runs[0].metrics["parser/dev_uas"], runs[0].metrics["labeller/dev_las"]
    runs[1].metrics["network/dev_uas"] = runs[1].metrics.pop("parser/dev_uas")
    del runs[1].metrics["labeller/dev_las"]
    assert "learning_curves" in [plot.name for plot in draw_plots(report_of(*runs))]
