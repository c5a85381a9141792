from pathlib import Path

import pytest

import arclab
from arclab.errors import ArclabError
from arclab.models.transition.trace import trace

RELEASED = Path(__file__).parents[2] / "released"


def built(moves, length):
    """The heads and labels that the moves give."""
    stack, buffer, arcs = [0], list(range(1, length + 1)), {}
    for move, _, label in (move.partition(" ") for move in moves):
        if move == "shift":
            stack.append(buffer.pop(0))
        elif move == "swap":
            buffer.insert(0, stack.pop(-2))
        else:
            modifier = stack.pop(-2 if move == "left" else -1)
            arcs[modifier] = stack[-1], label
    return stack, buffer, [arcs[m] for m in sorted(arcs)]


@pytest.mark.parametrize("model", ["zhang_nivre", pytest.param("weiss", marks=pytest.mark.slow)])
def test_the_moves_build_the_parse_and_the_oracles_the_gold_tree(model, sample):
    parser, sentence = arclab.load(RELEASED / model), sample.dev[0]
    steps, [parsed] = trace(parser, sentence), parser.parse([sentence])
    for moves, tree in [(steps.moves, parsed), (steps.oracle, sentence)]:
        arcs = list(zip(tree.heads, tree.labels, strict=True))
        assert built(moves, len(sentence)) == ([0], [], arcs)
    for number, beam in enumerate(steps.beams, 1):
        assert sorted(beam, key=lambda item: -item.score) == beam
        for item in beam:
            assert built(item.moves, len(sentence))[:2] == (list(item.stack), list(item.buffer))
        has_oracle = steps.oracle[:number] in [item.moves for item in beam]
        assert has_oracle == (steps.early_update is None or number < steps.early_update)
    assert steps._repr_html_().count("<mark>") == len(steps.beams)


def test_words_alone_have_no_oracle_and_stay_text():
    steps = trace(arclab.load(RELEASED / "zhang_nivre"), ["<b>", "runs"])
    assert (len(steps.moves), steps.oracle, steps.early_update) == (4, None, None)
    assert "<b>" not in steps._repr_html_()


def test_a_graph_parser_is_refused():
    with pytest.raises(ArclabError, match="only a transition parser"):
        trace(arclab.load(RELEASED / "eisner3"), ["It", "runs"])
