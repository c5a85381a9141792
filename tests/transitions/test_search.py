"""The search, against an independent parser that tries every sequence of transitions."""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arclab.data.batches import Example
from arclab.data.labels import Labels
from arclab.data.trees import find_cycle, nonprojective_arcs
from arclab.models.transition.derivations import inventory
from arclab.transitions import ArcStandard, ArcSwap
from arclab.transitions.beam import BeamSearch, rows
from arclab.transitions.configuration import FOCUS, LEFT, RIGHT, ROOT, SHIFT, SWAP, Configuration
from arclab.transitions.violations import prefixes

SIZE = 16
MOVES, LABELS = inventory(Labels(("root",), ("dep",)))  # so a transition's number is its move


def successors(system, stack, buffer, arcs):
    if buffer:
        yield SHIFT, ((*stack, buffer[0]), buffer[1:], arcs)
    if len(stack) > 2:
        *rest, s1, s0 = stack
        if s1 < s0 and not system.projective:
            yield SWAP, ((*rest, s0), (s1, *buffer), arcs)
        yield LEFT, ((*rest, s0), buffer, (*arcs, (s1, s0)))
        yield RIGHT, ((*rest, s1), buffer, (*arcs, (s0, s1)))
    if len(stack) == 2 and not (buffer and system.single_root):
        yield ROOT, ((0,), buffer, (*arcs, (stack[1], 0)))


def step_score(table, state, move):
    stack, buffer, _ = state
    return table[stack[-1], stack[-2] if stack[1:] else -1, buffer[0] if buffer else -1, move]


def start(length):
    return (0,), tuple(range(1, length + 1)), ()


def sequences(system, table, state):
    """The total, the moves and the heads of every way to finish."""
    options = list(successors(system, *state))
    if not options:
        yield 0.0, (), [head for _, head in sorted(state[2])]
    for move, after in options:
        for total, moves, heads in sequences(system, table, after):
            yield step_score(table, state, move) + total, (move, *moves), heads


def search(system, table):
    def score(c, legal):
        (s0, s1), [b0] = c.stack(2), c.buffer(1)
        return table[s0, s1, b0], jnp.stack([s0, s1, b0])

    return BeamSearch(system, MOVES, LABELS, score)


@partial(jax.jit, static_argnums=0)
def best(system, table, length):
    end, total = rows(search(system, table).run(length, SIZE), 0)
    return end.heads, total


@cache
def scores(seed):
    return np.float32(np.random.default_rng(seed).normal(size=(SIZE, SIZE, SIZE, len(MOVES))))


@pytest.mark.parametrize(
    ("system", "longest"),
    [(ArcStandard(beam=128), 4), (ArcStandard(False, beam=128), 4), (ArcSwap(beam=128), 3)],
    ids=repr,
)
def test_an_exhaustive_beam_equals_enumeration(system, longest):
    for seed in range(20):
        length = 1 + seed % longest
        every = list(sequences(system, scores(seed), start(length)))
        assert len(every) <= system.beam
        expected, _, heads = max(every)
        found, total = best(system, scores(seed), length)
        assert (found[1 : length + 1].tolist(), total) == (heads, pytest.approx(expected, abs=1e-4))


@pytest.mark.parametrize("system", [ArcStandard(beam=1), ArcSwap(beam=1)], ids=repr)
def test_a_beam_of_one_is_greedy(system):
    for seed in range(20):
        state, length = start(1 + seed % 9), 1 + seed % 9
        while options := dict(successors(system, *state)):
            state = options[max(options, key=partial(step_score, scores(seed), state))]
        found, _ = best(system, scores(seed), length)
        assert found[1 : length + 1].tolist() == [head for _, head in sorted(state[2])]


@pytest.mark.parametrize(
    "system", [ArcStandard(beam=1), ArcSwap(beam=1), ArcSwap(beam=128)], ids=repr
)
def test_any_scores_give_a_tree_with_one_root(system):
    for seed in range(20):
        eager_to_swap = scores(seed) + np.float32(seed % 2 * 9 * (MOVES == SWAP))
        heads = best(system, eager_to_swap, SIZE - 2)[0][1:-1].tolist()
        assert (min(heads), heads.count(0), find_cycle(heads)) == (0, 1, [])
        assert not (system.projective and any(nonprojective_arcs(heads)))


def test_the_words_in_focus():
    c, after = Configuration.start(jnp.int32(9), SIZE), jax.jit(Configuration.after)
    for move in [SHIFT, SHIFT, RIGHT, SHIFT, SHIFT, LEFT, SHIFT, SHIFT, LEFT, LEFT, SHIFT, RIGHT]:
        c = after(c, move, 0)
    seen = {
        name: word for name, word in zip(FOCUS, c.focus().tolist(), strict=True) if word < SIZE - 1
    }
    assert seen == dict(s0=6, s1=1, s2=0, b0=8, b1=9, s0l=4, s0l2=5, s0ll=3, s0r=7, s1r=2)  # noqa: C408


def plain_beams(system, table, length):
    """The prefixes in the beam after each step, each with its total."""
    beam = [(0.0, (), start(length))]
    for _ in range(2 * length):
        grown = [
            (total + step_score(table, state, move), (*moves, move), after)
            for total, moves, state in beam
            for move, after in successors(system, *state)
        ]
        beam = sorted(grown, reverse=True)[: system.beam]
        yield {moves: total for total, moves, _ in beam}


@pytest.mark.parametrize("update", ["early", "max_violation"])
def test_the_prefixes_to_learn_from(update):
    system, length = ArcStandard(beam=3, update=update), 5
    learn = jax.jit(lambda table, example: prefixes(search(system, table), example, 2, 0))
    for seed in range(20):
        table = scores(seed)
        _, target, heads = sorted(sequences(system, table, start(length)))[-1 - seed % 3 * 9]
        heads = np.int32(np.pad(heads, (1, SIZE - 1 - length)))
        derivation = np.int32(np.pad(target, (2, 2 * (SIZE - 1 - length)))).reshape(SIZE, 2)
        labels, cost = np.int32(heads == 0), np.ones(SIZE, np.float32)
        example = Example(length, heads=heads, labels=labels, cost=cost, derivation=derivation)
        found = learn(table, example)

        beams, state, totals = list(plain_beams(system, table, length)), start(length), [0]
        for move in target:
            totals.append(totals[-1] + step_score(table, state, move))
            state = dict(successors(system, *state))[move]
        steps = range(1, len(target) + 1)
        last = next((t for t in steps if target[:t] not in beams[t - 1]), len(target))
        if update == "max_violation" and next(iter(beams[-1])) != target:
            last = max(steps, key=lambda t: (round(max(beams[t - 1].values()) - totals[t], 4), t))
        assert found.length == last
        assert tuple(found.target[:last, 2].tolist()) == target[:last]
        for (moves, total), path, loss in zip(
            beams[last - 1].items(), found.rivals, found.losses, strict=False
        ):
            step, item, move = np.asarray(path[:last]).T
            assert (tuple(move), loss > 0) == (moves, moves != target[:last])
            seen = np.asarray(found.features)[step, item]
            assert table[*seen.T, move].sum() == pytest.approx(total, abs=1e-4)
