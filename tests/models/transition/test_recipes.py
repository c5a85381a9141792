import logging
import re

import pytest

import arclab
from arclab.data.trees import check_tree, nonprojective_arcs
from arclab.errors import ArclabError
from arclab.evaluation import score
from arclab.learners import Crf, Mira, Neural, NeuralPerceptron
from arclab.scorers import FeedForward, Linear
from arclab.training import Pruning, check_components, train
from arclab.transitions import ArcStandard, ArcSwap


@pytest.mark.slow
@pytest.mark.parametrize(
    ("decoder", "scorer", "learner"),
    [
        (ArcSwap(), Linear(), Mira(k=2, epochs=4)),
        (
            ArcStandard(beam=1),
            FeedForward(),
            Neural(optimiser="momentum", rate=0.015, weight_decay=1e-4, batch_words=64),
        ),
    ],
    ids=["linear", "momentum"],
)
def test_it_learns_and_survives_saving(sample, decoder, scorer, learner):
    parser, facts = train(sample.train, sample.dev, decoder=decoder, scorer=scorer, learner=learner)
    parsed = parser.parse(sample.test)
    for sentence in parsed:
        check_tree(sentence)
    assert score(sample.test, parsed).uas > 65
    assert (facts["train_sentences"], facts["unreachable_trees"]) == (150, 10 * decoder.projective)
    crosses = any(any(nonprojective_arcs(s.heads)) for s in parser.parse(sample.train))
    assert crosses != decoder.projective
    parser.save("model")
    assert arclab.load("model").parse(sample.test) == parsed


@pytest.mark.slow
def test_a_second_stage_reuses_the_network(sample, caplog):
    def fit(beam, learner):
        components = {
            "decoder": ArcStandard(beam=beam),
            "scorer": FeedForward(),
            "learner": learner,
        }
        return train(sample.train, sample.dev, **components, checkpoints="shared")

    greedy, _ = fit(1, Neural())
    with caplog.at_level(logging.INFO, "arclab"):
        parser, facts = fit(8, NeuralPerceptron())
    assert re.search(r"The network has \d+ epoch.s. from a checkpoint", caplog.text)
    assert (
        "cannot build 10 of the 150 training trees; their crossing arcs are lifted" in caplog.text
    )
    first_stage = score(sample.dev, greedy.parse(sample.dev))
    assert facts["network_dev_uas"] == pytest.approx(first_stage.uas)
    assert score(sample.test, parser.parse(sample.test)).las > 70


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ((Linear(), Crf()), "no marginals"),
        ((Linear(), Mira(k=9)), "at most decoder.beam"),
        ((Linear(), Neural()), "choose scorer=feedforward"),
        ((FeedForward(), Mira()), "choose scorer=linear"),
        ((Linear(), Mira(), Pruning(True)), "for graph decoders"),
    ],
)
def test_what_cannot_work_is_refused(others, message):
    with pytest.raises(ArclabError, match=message):
        check_components(ArcStandard(), *others)
