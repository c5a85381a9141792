import csv
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from arclab.report import tables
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


def test_terminal(report):
    text = tables.terminal(report)
    assert "90.00 ± 0.71" in text
    assert "-25.0 [" in text
    assert "seed=3 (run id4): FAILED" in text
    assert "\x1b" not in text


def test_markdown_keeps_names_as_text(report):
    assert r"| \_key=\<script\>\$\\bad{\$\|\&%\#\_^\~\*[x]\(y)\`-- | 2 |" in tables.markdown(report)


def test_csv_has_numbers_and_no_formulas(report):
    baseline, row = csv.DictReader(tables.comma_separated(report).splitlines())
    assert (row["treebank"], row["setting"]) == ("'=" + AWKWARD, "_key=" + AWKWARD)
    assert float(row["las_low"]) < float(row["las_reduction"]) == -25 < float(row["las_high"])
    assert (baseline["baseline"], baseline["uas"], baseline["uas_p_holm"]) == ("True", "90", "")


def test_recall_on_crossing_arcs_is_a_column_where_gold_has_any(report, make_run, report_of):
    assert "Non-proj" not in tables.markdown(report)
    # In each sentence, only the arc into the last word is non-projective.
    runs = [make_run(f"seed={n}", n, treebank="Latin", heads=[3, 3, 0, 3, 2]) for n in (8, 12)]
    report = report_of(*runs, make_run("seed=1"))
    latin, toy, mean = csv.DictReader(tables.comma_separated(report).splitlines())
    assert [row["nonprojective_recall"] for row in (latin, toy, mean)] == ["75", "", ""]
    assert "| Exact | Non-proj. recall |" in tables.markdown(report)
    assert "75.00 ± 7.07" in tables.terminal(report)
    assert "(Latin, 40; Toy, 0)" in tables.markdown(report)


def test_latex_keeps_names_as_text(report):
    text = tables.latex(report)
    assert r"\_key=\textless{}script\textgreater{}\$\textbackslash{}bad\{\$\textbar{}\&\%\#" in text
    assert "$-$25.0" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(report):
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
    assert len(plots) == 4
    for plot in plots:
        assert "_key=" + AWKWARD in ElementTree.fromstring(plot.image).itertext()

    tags, links, texts = [], [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            texts.append(data)

    Reader().feed(html(report, plots))
    assert "script" not in tags
    assert [link[:5] for link in links] == ["data:"] * 4
    assert tags.count("svg") == 6
    assert {AWKWARD, "_key=" + AWKWARD} <= set(texts)


def test_examples_are_the_sentences_that_changed_most(make_run, report_of):
    before, after = make_run("decoder=a", 0), make_run("decoder=b", 0)
    for run, index, heads in [(before, 3, "01114"), (before, 7, "01111"), (after, 9, "01231")]:
        trees = run.store["predicted"]
        trees[index] = trees[index].with_tree(heads, trees[index].labels)
    _, gold, rows = report_of(before, after).treebanks[0]
    found = helped_and_hurt(gold, *rows)
    assert [each[:3] for each in found["helped"]] == [("sentence 8", 3, 0), ("sentence 4", 2, 0)]
    assert [each[:3] for each in found["hurt"]] == [("sentence 10", 0, 1)]


def test_a_network_gets_learning_curves(make_run, report_of):
    runs = [make_run("learner=mira"), make_run("learner=neural")]
    del runs[0].metrics["parser/dev_uas"], runs[0].metrics["labeller/dev_las"]
    runs[1].metrics["network/dev_uas"] = runs[1].metrics.pop("parser/dev_uas")
    del runs[1].metrics["labeller/dev_las"]
    assert "learning_curves" in [plot.name for plot in draw_plots(report_of(*runs))]
