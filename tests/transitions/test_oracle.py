from itertools import product

import numpy as np
import pytest

from arclab.data import read
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.data.text import of_words
from arclab.data.trees import find_cycle, nonprojective_arcs
from arclab.models.transition.derivations import derived, inventory
from arclab.transitions import ArcStandard, ArcSwap
from arclab.transitions.configuration import LEFT, SHIFT, SWAP


def rebuilt(transitions, names, length):
    """An independent reading of the transitions: the heads, the labels and the swaps."""
    stack, buffer, arcs, swaps = [0], list(range(length, 0, -1)), {}, 0
    for move, label in transitions:
        if move == SHIFT:
            stack += [buffer.pop()] if buffer else []
        elif move == SWAP:
            buffer.append(stack.pop(-2))
            swaps += 1
        else:
            word = stack.pop(-2 if move == LEFT else -1)
            arcs[word] = stack[-1], names[label]
    return [arcs.get(word) for word in range(1, length + 1)], swaps


def check(system, sentences):
    """The number of swaps that each sentence takes."""
    labels, counts = Labels.seen_in(sentences), []
    gold, reached = derived(system, labels, Corpus.of(sentences))
    steps, table = gold.derivation, inventory(labels).T
    for sentence, numbers, is_reached in zip(sentences, gold.split(steps), reached, strict=True):
        arcs, swaps = rebuilt(table[np.ravel(numbers)].tolist(), labels.names, len(sentence))
        crosses = any(nonprojective_arcs(sentence.heads))
        assert is_reached == (arcs == list(zip(sentence.heads, sentence.labels, strict=True)))
        assert is_reached == (not (crosses and system.projective))
        assert (swaps > 0) == (crosses and not system.projective)
        counts.append(swaps)
    return counts


def tree(heads):
    return of_words(["x"] * len(heads)).with_tree(heads, [f"to{head}" for head in heads])


@pytest.mark.parametrize("system", [ArcStandard(), ArcSwap(), ArcSwap(single_root=False)], ids=repr)
def test_every_small_tree_in_reach_is_rebuilt(system):
    every = [heads for n in range(1, 6) for heads in product(range(n + 1), repeat=n)]
    trees = [h for h in every if not find_cycle(h) and (h.count(0) == 1 or not system.single_root)]
    assert len(check(system, list(map(tree, trees)))) > 700


def test_the_oracle_swaps_whole_phrases():
    # A hearing is scheduled on the issue today: an eager oracle would swap six times.
    assert check(ArcSwap(), [tree([2, 3, 0, 3, 2, 7, 5, 4])]) == [2]


@pytest.mark.slow
@pytest.mark.parametrize("system", [ArcStandard(), ArcSwap()], ids=repr)
def test_real_treebanks_are_rebuilt(system, treebanks):
    for path in sorted(treebanks.glob("*/*.conllu")):
        assert check(system, list(read(path)))
