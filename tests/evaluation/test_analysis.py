import pytest

from arclab.data import read_text
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.evaluation.analysis import Gold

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


@pytest.mark.parametrize("punctuation", [True, False])
def test_marks_agree_with_the_scorer(punctuation):
    gold = Gold(SENTENCES, punctuation)
    assert gold.scores(gold.mark(TEXT)) == pytest.approx(score(SENTENCES, PREDICTED, punctuation))


def test_errors_and_trees_of_each_sentence():
    gold = Gold(SENTENCES)
    prediction = gold.mark(TEXT)
    assert gold.errors(prediction, "uas").tolist() == [2, 0]
    assert gold.errors(prediction, "las").tolist() == [3, 0]
    assert [gold.predicted_tree(prediction, index) for index in range(2)] == PREDICTED


def test_errors_by_group():
    gold = Gold(SENTENCES, punctuation=False)
    predictions = [gold.mark(TEXT), gold.mark("".join(map(str, SENTENCES)))]
    rates = {
        name: dict(zip(breakdown.groups, breakdown.error_rates(predictions), strict=True))
        for name, breakdown in gold.breakdowns.items()
    }
    assert rates == {
        "arc length": {"root": 0, "1": 0, "2": 50},
        "sentence length": {"1–10": pytest.approx(100 / 12)},
        "projectivity": {"projective": 0, "non-projective": 50},
        "relation": {"root": 0, "acl": 50, "det": 50, "iobj": 0, "nsubj": 0},
    }


def test_a_cut_off_file_is_refused():
    with pytest.raises(ArclabError, match="predicts 5 words, but gold has 7"):
        Gold(SENTENCES).mark(str(PREDICTED[0]))
