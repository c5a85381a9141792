"""Every decoder with every learner, as the configs compose them."""

import pytest

from arclab.cli import main
from arclab.cli.run.catalogue import Catalogue
from arclab.cli.run.launch import CONF
from arclab.data.trees import check_tree
from arclab.decoders import ExactDecoder
from arclab.evaluation import score
from arclab.training import train

DECODERS = sorted(path.stem for path in CONF.glob("decoder/*.yaml"))
LEARNERS = ["perceptron", "mira", "neural", "neural_perceptron"]
PAIRS = [(decoder, learner) for decoder in DECODERS for learner in LEARNERS]
PAIRS += [(decoder, "crf") for decoder in DECODERS if decoder in ExactDecoder.known()]
# The perceptron differs from MIRA only in its step, and `neural` is the first stage of
# `neural_perceptron`. So one decoder of each kind is enough for those two.
TRAINED = [
    (decoder, learner)
    for decoder, learner in PAIRS
    if learner not in ("perceptron", "neural") or decoder in ("eisner2", "dual2", "arc_swap")
]


@pytest.mark.slow
@pytest.mark.parametrize(("decoder", "learner"), TRAINED)
def test_every_combination_learns_a_few_sentences(sample, decoder, learner):
    _, settings = Catalogue().compose(f"decoder={decoder}", f"learner={learner}")
    few = [sentence for sentence in sample.train if 6 <= len(sentence) <= 14][:12]
    parser, _ = train(few, few, **settings.components)
    parsed = parser.parse(few)
    for sentence in parsed:
        check_tree(sentence)
    assert score(few, parsed).uas > 70  # chance is under 20


def test_the_list_says_what_combines_and_why_not(capsys):
    assert main(["list"]) == 0
    lines = capsys.readouterr().out.replace("no (", "no(").splitlines()
    learners = next(line.split() for line in lines if line.startswith(" "))
    table = {
        (words[0], learner): cell
        for words in map(str.split, lines)
        if words and words[0] in DECODERS
        for learner, cell in zip(learners, words[1:], strict=True)
    }
    allowed = {pair for pair, cell in table.items() if not cell.startswith("no(")}
    assert {pair for pair in allowed if pair[1] in [*LEARNERS, "crf"]} == set(PAIRS)
    assert (table["mst", "neural"], table["arc_swap", "neural"]) == ("biaffine", "feedforward")
    assert any(line.startswith("(1)") and "marginals" in line for line in lines)
