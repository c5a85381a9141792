"""The numbered transitions with which the oracle builds the trees of a corpus."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Int

from arclab._support.programs import compiled, stored
from arclab.data import lifting
from arclab.data.batches import Batch, Example, by_word, layouts
from arclab.data.corpus import Corpus
from arclab.data.labels import Labels
from arclab.learners.trainer import Trainer
from arclab.models.task import Task
from arclab.transitions import TransitionSystem, oracle
from arclab.transitions.configuration import LEFT, NO_LABEL, RIGHT, ROOT, SHIFT, SWAP, Configuration

logger = logging.getLogger(__name__)


def inventory(labels: Labels) -> Int[np.ndarray, "2 transitions"]:
    """The move and the label of each transition, by its number."""
    number = {name: i for i, name in enumerate(labels.names)}
    arcs = dict.fromkeys(  # those of earlier models keep their numbers
        (move, number[name])
        for some in labels.history
        for move, names in {LEFT: some.of_words, RIGHT: some.of_words, ROOT: some.of_root}.items()
        for name in names
    )
    return np.array([(SHIFT, NO_LABEL), (SWAP, NO_LABEL), *arcs], np.int32).T


def derived(
    system: TransitionSystem, labels: Labels, corpus: Corpus
) -> tuple[Corpus, Bool[np.ndarray, " sentences"]]:
    """The corpus with its trees and the oracle's transitions, and whether those build each tree."""
    transitions, gold = inventory(labels), corpus.with_targets(labels.names)
    number = np.zeros((ROOT + 1, len(labels.names) + 1), np.int32)
    number[*transitions] = np.arange(transitions.shape[1])
    system = replace(system, beam=1, update=None)  # these make no difference
    words, batches = gold.words(["heads", "labels"]), layouts(gold.lengths)
    moves, arc_labels, reached = by_word(lambda rows: _oracle(system, rows.batch(words)), batches)
    derivation = number[moves, np.where(moves >= LEFT, arc_labels, NO_LABEL)]
    return replace(gold, derivation=derivation), reached[gold.starts]


def with_derivations(trainer: Trainer, task: Task, system: TransitionSystem) -> Task:
    """The task with the oracle's transitions. A tree that is out of its reach is lifted first."""
    train, reached = derived(system, task.labels, task.train)
    trainer.facts["unreachable_trees"] = lifted = int((~reached).sum())
    if lifted:
        message = "%s cannot build %d of the %d training trees; their crossing arcs are lifted."
        logger.info(message, system.name, lifted, len(reached))
        task = task.with_train(
            [
                s if is_reached else s.with_tree(lifting.lift(s).heads, s.labels)
                for s, is_reached in zip(train.sentences, reached, strict=True)
            ]
        )
        train, _ = derived(system, task.labels, task.train)
    return replace(task, train=train)


def replay(
    moves: Int[Array, " steps"], labels: Array, example: Example, see: Callable[..., Any]
) -> Any:
    """`see(configuration, move)` before each of the moves, with a few steps to each position."""

    def step(c: Configuration, transition: tuple[Array, Array]) -> tuple[Configuration, Array]:
        return c.after(*transition), see(c, transition[0])

    start = Configuration.start(example.length, example.size)
    return jax.tree.map(
        partial(_by_position, example), jax.lax.scan(step, start, (moves, labels))[1]
    )


def _by_position(example: Example, steps: Array) -> Array:
    by_word = steps.reshape(example.size - 1, -1, *steps.shape[1:])
    return jnp.concatenate([jnp.zeros_like(by_word[:1]), by_word])


@compiled
@stored
def _oracle(system: TransitionSystem, batch: Batch) -> tuple[Array, Array, Array]:
    def derive(example: Example) -> tuple[Array, Array, Array]:
        moves, end = oracle.derive(system, example.heads, example.length)
        modifiers = replay(moves, moves, example, lambda c, move: c.arc(move)[1])
        reached = jnp.full(example.size, end.is_final)
        return _by_position(example, moves), example.labels[modifiers], reached

    return jax.vmap(derive)(batch.examples)
