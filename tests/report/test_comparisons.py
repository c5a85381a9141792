import pytest

from arclab.errors import ArclabError
from arclab.report import prose
from arclab.report.ablation import Style


@pytest.fixture
def grid(make_run):
    def runs(errors):
        return [
            make_run(f"learner={learner} beam={beam} seed={seed}", count)
            for (learner, beam), count in errors.items()
            for seed in (1, 2, 3)
        ]

    return runs


def test_main_effects_average_over_the_other_factor(grid, report_of):
    runs = grid({("perceptron", 1): 32, ("perceptron", 2): 24, ("mira", 1): 16, ("mira", 2): 12})
    report = report_of(*runs, style=Style(names={"mira": "MIRA"}))
    assert [each.reduction.value for each in report.effects] == pytest.approx([50, 25, 0])
    learner, beam, interaction = prose.findings(report)
    assert "MIRA over perceptron removes 50.0% [" in learner
    assert "2 over 1 removes 25.0% [" in beam
    assert interaction == "No interaction between the factors is significant."


def test_a_significant_interaction_is_told(grid, report_of):
    report = report_of(*grid({("p", 1): 30, ("p", 2): 30, ("m", 1): 30, ("m", 2): 3}))
    told = prose.findings(report)[-1]
    assert told.startswith("Interaction: learner m over p removes 90.0 points [")
    assert told.endswith("more with beam 2 than with 1.")


def test_a_missing_cell_biases_no_effect(grid, report_of):
    errors = {("p", 1): 30, ("p", 2): 20, ("p", 4): 2, ("m", 1): 15, ("m", 2): 10}
    assert report_of(*grid(errors)).effects[0].reduction.value == pytest.approx(50)


def test_steps_compare_each_value_with_the_next_smaller(grid, report_of):
    runs = grid({("p", 2): 16, ("p", 16): 6, ("p", 1): 32, ("p", 4): 12})
    report = report_of(*runs, steps="beam")
    found = {row.name: row.reductions["las"].value for row in report.rows if not row.is_baseline}
    assert found == pytest.approx({"beam=2": 50, "beam=4": 25, "beam=16": 50})
    assert not report.effects
    with pytest.raises(ArclabError, match=r"no rows differ in order alone; .* are: beam"):
        report_of(*runs, steps="order")
