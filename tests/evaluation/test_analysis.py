import pytest

from arclab.data import read_text
from arclab.errors import ArclabError
from arclab.evaluation import Gold, official_scores
from arclab.evaluation.analysis import NO_WORD, Analysis

# The arc from "man" to "smiling" crosses the root's.
SENTENCES = read_text("""\
# note = 1\ta\tb\tc\td\te\t7\tf\tg\th
1\tA\t_\tDET\t_\t_\t2\tdet\t_\t_
2\tman\t_\tNOUN\t_\t_\t3\tnsubj:pass\t_\t_
3\tcame\t_\tVERB\t_\t_\t0\troot\t_\t_
4\tsmiling\t_\tVERB\t_\t_\t2\tacl\t_\t_
4.1\tso\t_\tADV\t_\t_\t_\t_\t3:advmod\t_
5\t.\t_\tPUNCT\t_\t_\t3\tpunct\t_\t_

1-2\tgimme\t_\t_\t_\t_\t_\t_\t_\t_
1\tgim\t_\tVERB\t_\t_\t0\troot\t_\t_
2\tme\t_\tPRON\t_\t_\t1\tiobj\t_\t_
""")
PREDICTED = [
    SENTENCES[0].with_tree([2, 3, 0, 3, 4], ["amod", "nsubj", "root", "acl", "punct"]),
    SENTENCES[1],
]
TEXT = "".join(map(str, PREDICTED))


# "A man" is one word.
RETOKENISED = read_text("""\
1\tAman\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_
2\tcame\t_\tVERB\t_\t_\t0\troot\t_\t_
3\tsmiling\t_\tVERB\t_\t_\t2\tacl\t_\t_
4\t.\t_\tPUNCT\t_\t_\t2\tpunct\t_\t_

1-2\tgimme\t_\t_\t_\t_\t_\t_\t_\t_
1\tgim\t_\tVERB\t_\t_\t0\troot\t_\t_
2\tme\t_\tPRON\t_\t_\t1\tobj\t_\t_
""")


@pytest.mark.parametrize("punctuation", [True, False])
def test_a_file_is_marked_as_its_sentences_are(punctuation):
    marked = Gold(SENTENCES, punctuation).mark_conllu(TEXT.encode())
    assert marked.scores == official_scores(SENTENCES, PREDICTED, punctuation)


def test_errors_and_trees_of_each_sentence():
    gold = Gold(SENTENCES)
    prediction = gold.mark(PREDICTED)
    assert gold.errors(prediction, "uas").tolist() == [2, 0]
    assert gold.errors(prediction, "las").tolist() == [3, 0]
    assert [Analysis(gold).predicted_tree(prediction, index) for index in range(2)] == PREDICTED
    assert Analysis(gold).has_gold_words(gold.mark(RETOKENISED)).tolist() == [False, True]


def test_errors_by_group():
    analysis = Analysis(gold := Gold(SENTENCES, punctuation=False))
    found = analysis.error_rates([gold.mark(PREDICTED), gold.mark(SENTENCES)])
    rates = {
        name: dict(zip(breakdown.groups, found[name], strict=True))
        for name, breakdown in analysis.breakdowns.items()
    }
    assert rates == {
        "arc length": {"root": 0, "1": 0, "2": 50},
        "sentence length": {"1–10": pytest.approx(100 / 12)},
        "projectivity": {"projective": 0, "non-projective": 50},
        "relation": {"root": 0, "acl": 50, "det": 50, "iobj": 0, "nsubj": 0},
    }


def test_gains_add_up_to_the_reduction_across_tokenisations():
    gold = Gold(SENTENCES)
    before, after = gold.mark(RETOKENISED), gold.mark(PREDICTED)
    reduction = 100 * (1 - (100 - after.scores["las"]) / (100 - before.scores["las"]))
    for gains in Analysis(gold).gains([before], [after]).values():
        assert gains.sum() == pytest.approx(reduction)


def test_confusions_precision_and_recall():
    gold = Gold(SENTENCES)
    found = Analysis(gold).confusion([gold.mark(RETOKENISED)])
    names = found.names
    mistakes = {
        (names[g], names[p]) for g, p in zip(*found.counts.nonzero(), strict=True) if g != p
    }
    assert mistakes == {("det", NO_WORD), ("nsubj", NO_WORD), (NO_WORD, "nsubj"), ("iobj", "obj")}
    found = Analysis(gold).confusion([gold.mark(PREDICTED), gold.mark(SENTENCES)])
    scores = dict(zip(found.names, zip(found.precision, found.recall, strict=True), strict=True))
    assert [scores[name] for name in ("root", "det", "acl")] == [(100, 100), (100, 50), (50, 50)]


def test_a_cut_off_file_is_refused():
    with pytest.raises(ArclabError, match="the predicted text ends there"):
        Gold(SENTENCES).mark_conllu(str(PREDICTED[0]).encode())
