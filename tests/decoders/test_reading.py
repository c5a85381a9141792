import numpy as np
import pytest
from scipy.special import logsumexp

from arclab.decoders import Eisner1, Eisner2g, Mst, fill_chart
from arclab.decoders.parts import PARTS
from arclab.errors import ArclabError

from .enumeration import all_trees, parts_of


@pytest.mark.parametrize(
    ("decoder", "inside"),
    [
        (Eisner1(), False),
        pytest.param(Eisner1(), True, marks=pytest.mark.slow),
        pytest.param(Eisner2g(), False, marks=pytest.mark.slow),
    ],
)
def test_each_item_combines_its_ways_and_the_goal_all_trees(decoder, inside):
    random, combine = np.random.default_rng(0), logsumexp if inside else max
    tables = {kind: random.normal(size=PARTS[kind].shape(4)) for kind in decoder.parts}
    totals = {
        tree: sum(tables[kind][*at] for kind, *at in parts_of(tree) if kind in tables)
        for tree in all_trees(3, True, True)
    }
    chart = fill_chart(decoder, words=["a", "<b>", "c"], inside=inside, **tables)
    assert chart["complete", 0, 3] == pytest.approx(combine(list(totals.values())), abs=1e-5)
    for item in chart.items():
        ways = [way.score for way in chart.ways(*item)]
        assert chart[item] == pytest.approx(combine(ways), abs=1e-5)
    if not inside:
        arcs = [way.parts["arc"] for way in chart.derivation().values() if "arc" in way.parts]
        assert tuple(h for h, _ in sorted(arcs, key=lambda arc: arc[1])) == max(
            totals, key=totals.get
        )
    page = chart._repr_html_()
    assert (page.count("<table>"), page.count("<mark>")) == (3, len(chart.derivation()))
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fill_chart(Mst(), np.zeros((4, 4))), "mst has no chart"),
        (lambda: fill_chart(Eisner1(), np.zeros((4, 4)), words=["a"]), "the root and 3"),
        (lambda: fill_chart(Eisner1(), np.full((4, 4), np.nan)), "NaN"),
        (lambda: fill_chart(Eisner1(), np.zeros((4, 4)))["complete", 0, 4], "no item"),
        (lambda: fill_chart(Eisner1(), np.zeros((4, 4)))["half", 0, 1], "adjacent, incomplete"),
    ],
)
def test_what_is_not_in_a_chart_is_refused(call, message):
    with pytest.raises(ArclabError, match=message):
        call()
