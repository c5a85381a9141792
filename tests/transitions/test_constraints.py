"""Every sequence of allowed moves is followed, for every set of given arcs on four words."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arclab.data.forests import projective_subset
from arclab.data.trees import find_cycle, nonprojective_arcs
from arclab.transitions import ArcStandard, ArcSwap
from arclab.transitions.configuration import Configuration
from arclab.transitions.constraints import keeping

WORDS, BATCH = 4, 4096


@pytest.mark.parametrize(
    "system", [ArcStandard(), ArcSwap(), ArcStandard(single_root=False)], ids=repr
)
def test_the_allowed_moves_build_the_trees_with_the_given_arcs(system):
    forests = [
        given
        for given in product(range(-1, WORDS + 1), repeat=WORDS)
        if not find_cycle([max(head, 0) for head in given])
        and (given.count(0) <= 1 or not system.single_root)
        and projective_subset(given) == list(given)
    ]
    padded = np.pad(np.int32(forests), ((0, 0), (1, 1)), constant_values=-1)

    @jax.jit
    @jax.vmap
    def successors(given, c):
        after = jax.vmap(lambda move: c.after(move, 0))(jnp.arange(5))
        return system.legal(c) & keeping(given)(c), after, c.is_final

    start = Configuration.start(jnp.int32(WORDS), WORDS + 2)
    todo = [(number, jax.tree.map(np.asarray, start)) for number in range(len(forests))]
    seen, built = set(), [set() for _ in forests]
    while todo:
        batch, todo = todo[:BATCH], todo[BATCH:]
        numbers, states = zip(*batch + batch[:1] * (BATCH - len(batch)), strict=True)
        stacked = Configuration(*map(np.stack, zip(*states, strict=True)))
        allowed, after, is_final = jax.device_get(successors(padded[list(numbers)], stacked))
        assert allowed.any(axis=1).all(), "a dead end"
        for i, move in zip(*allowed[: len(batch)].nonzero(), strict=True):
            c = Configuration(*(field[i, move] for field in after))
            key = (numbers[i], c.depth, c.front, c.order.tobytes(), c.heads.tobytes())
            if is_final[i]:
                built[numbers[i]].add(tuple(c.heads[1:-1].tolist()))
            elif key not in seen:
                seen.add(key)
                todo.append((numbers[i], c))

    projective = [tree for tree in forests if -1 not in tree]
    for given, trees in zip(forests, built, strict=True):

        def holds(tree, given=given):
            return all(head in (-1, found) for head, found in zip(given, tree, strict=True))

        assert all(map(holds, trees))
        assert set(filter(holds, projective)) <= trees
    assert any(any(nonprojective_arcs(tree)) for tree in built[0]) != system.projective
