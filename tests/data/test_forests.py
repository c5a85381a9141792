from itertools import product

import pytest

from arclab.data.forests import imposed, projective_subset
from arclab.data.sentence import FREE
from arclab.data.trees import find_cycle, nonprojective_arcs


def forests(length, most_roots):
    for given in product(range(FREE, length + 1), repeat=length):
        if given.count(0) <= most_roots and not find_cycle([max(head, 0) for head in given]):
            yield list(given)


def holds(tree, given):
    return all(head in (FREE, found) for head, found in zip(given, tree, strict=True))


@pytest.mark.parametrize("most_roots", [1, 4])
def test_the_projective_subset_fits_a_tree_and_is_all_if_that_does(most_roots):
    trees = [t for t in forests(4, most_roots) if FREE not in t and not any(nonprojective_arcs(t))]
    for given in forests(4, most_roots):
        kept = projective_subset(given)
        assert holds(given, kept)
        assert kept.count(0) == given.count(0)
        assert any(holds(tree, kept) for tree in trees)
        assert (kept == given) == any(holds(tree, given) for tree in trees)


def test_imposed_arcs_leave_a_tree_with_one_root():
    trees = [tree for tree in forests(4, 1) if FREE not in tree]
    for given, tree in product(forests(4, 1), trees):
        if 0 not in given or tree[given.index(0)] == 0:
            result = imposed(given, tree)
            assert holds(result, given)
            assert (result.count(0), find_cycle(result)) == (1, [])
            assert result == tree or not holds(tree, given)
