"""What a trained transition parser does with one sentence: its moves and its beam, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from arclab._support.programs import compiled
from arclab.data.batches import Example, layouts
from arclab.data.corpus import Corpus
from arclab.data.sentence import FREE, Sentence
from arclab.errors import ArclabError
from arclab.models.transition.derivations import derived
from arclab.models.transition.parser import TransitionParser
from arclab.pipeline.parser import Parser
from arclab.pipeline.stage import predict
from arclab.pipeline.streaming import as_sentences
from arclab.transitions.beam import Beam, top
from arclab.transitions.configuration import NO_LABEL

MOVES = ("shift", "swap", "left", "right", "root")  # by their numbers


class Hypothesis(NamedTuple):
    """An item of the beam: a sequence of moves, and the configuration that they lead to."""

    moves: tuple[str, ...]  # such as "shift" and "left nsubj"
    stack: tuple[int, ...]  # positions, with the top last; 0 is the root
    buffer: tuple[int, ...]
    score: float


@dataclass(frozen=True)
class Trace:
    """A beam search through one sentence. A notebook draws it as a table, with a row for each step.

    Args:
        words: The sentence's words, after "root".
        beams: The beam after each step, best first.
        oracle: The moves that build the sentence's own tree, if it has one that the parser can.
    """

    words: Sequence[str]
    beams: Sequence[Sequence[Hypothesis]]
    oracle: tuple[str, ...] | None

    @property
    def moves(self) -> tuple[str, ...]:
        """The sequence that the parser chooses."""
        return self.beams[-1][0].moves

    @property
    def early_update(self) -> int | None:
        """The number of steps after which the oracle's sequence has left the beam, if it does."""
        for steps, beam in enumerate(self.beams if self.oracle else (), 1):
            if not any(self._is_oracle(item, steps) for item in beam):
                return steps
        return None

    def _is_oracle(self, item: Hypothesis, steps: int) -> bool:
        return self.oracle is not None and item.moves == self.oracle[:steps]

    def _repr_html_(self) -> str:
        def cell(item: Hypothesis, steps: int) -> str:
            stack, buffer = ([self.words[i] for i in side] for side in (item.stack, item.buffer))
            state = " ".join([*stack, "|", *buffer[:2], *["…"] * (len(buffer) > 2)])
            text = f"{escape(item.moves[-1])} ({item.score:.3g})" + " ✓" * self._is_oracle(
                item, steps
            )
            text = f"<mark>{text}</mark>" if item.moves == self.moves[:steps] else text
            return f'<td style="text-align:left">{text}<br><small>{escape(state)}</small></td>'

        rows = "".join(
            f"<tr><th>{steps}</th>{''.join(cell(item, steps) for item in beam)}</tr>"
            for steps, beam in enumerate(self.beams, 1)
        )
        key = "The beam after each step: last move (score), stack | buffer. The chosen are marked."
        key += " ✓ is the oracle." * (self.oracle is not None)
        return f"<table><caption>{key}</caption>{rows}</table>"


def trace(parser: Parser, sentence: Sentence | Sequence[str]) -> Trace:
    """The moves and the beam of a transition parser on one sentence.

    Args:
        parser: A trained model whose decoder is a transition system.
        sentence: A `Sentence` or a list of words. A tree of its own is compared with the search.
    """
    stage = parser.search
    if not isinstance(stage, TransitionParser):
        raise ArclabError(
            "only a transition parser has moves and a beam; this one searches a graph"
        )
    [given] = as_sentences([sentence], None)
    before = parser.stages[: [other is stage for other in parser.stages].index(True)]
    corpus = predict(before, Corpus.of([given.without_columns(*parser.writes[:-2])]))
    [layout] = layouts(corpus.lengths, stage.shapes)
    example = jax.tree.map(lambda rows: rows[0], layout.batch(stage.words(corpus)).examples)
    labels = stage.labels.names
    names = [MOVES[m] + f" {labels[n]}" * (n != NO_LABEL) for m, n in stage.transitions.T.tolist()]

    beam = Beam.start(example.length, example.size, stage.decoder.beam)
    paths: list[tuple[str, ...]] = [()]
    beams: list[list[Hypothesis]] = []
    while not beam.is_finished:
        waits = np.asarray(beam.configurations.is_final)
        beam, parents, transitions = jax.device_get(_step(stage, example, beam))
        c, items = beam.configurations, []
        for i in np.flatnonzero(beam.totals > -np.inf):
            moves = (*paths[parents[i]], *[names[transitions[i]]] * (not waits[parents[i]]))
            stack, buffer = c.order[i, : c.depth[i]], c.order[i, c.front[i] : c.length[i] + 1]
            items.append(
                Hypothesis(
                    moves, tuple(stack.tolist()), tuple(buffer.tolist()), float(beam.totals[i])
                )
            )
        beams.append(items)
        paths = [item.moves for item in items]
    return Trace(["root", *given.forms], beams, _oracle(stage, given, names))


@compiled
def _step(stage: TransitionParser, example: Example, beam: Beam) -> tuple[Beam, Array, Array]:
    search = stage.search(example)
    totals, _ = search.successors(beam)
    kept = top(totals, stage.decoder.beam)
    return search.advance(beam, totals, *kept), *kept


def _oracle(
    stage: TransitionParser, sentence: Sentence, names: list[str]
) -> tuple[str, ...] | None:
    if FREE in sentence.given_heads or not set(sentence.labels) <= set(stage.labels.names):
        return None
    gold, [is_reached] = derived(stage.decoder, stage.labels, Corpus.of([sentence]))
    moves = [names[number] for number in gold.derivation.ravel()]
    while moves and moves[-1] == "shift":  # a finished sequence waits
        moves.pop()
    # An arc that no transition builds, such as the root's with another label, leaves one too few.
    has_every_arc = sum(" " in move for move in moves) == len(sentence)
    return tuple(moves) if is_reached and has_every_arc else None
