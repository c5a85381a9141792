"""Active learning: choosing the parsed sentences that are most worth correcting."""

import heapq
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from math import prod
from typing import NamedTuple, Unpack

from arclab.data import Sentence, overlap
from arclab.data.attributes import normalised
from arclab.errors import require
from arclab.pipeline.parser import Options, Parser
from arclab.pipeline.streaming import Input, as_sentences

BATCH = 5000  # the sentences that are compared with the chosen ones at a time
_PROBABILITY = re.compile(r"(?:^|\|)(?:Head|Label)Prob=([\d.]+)")

logger = logging.getLogger(__name__)


class _Candidate(NamedTuple):
    tree: Sentence
    key: int
    doubts: dict[tuple[str, str], float]  # each arc's chance of being wrong, by its two forms

    @classmethod
    def of(cls, tree: Sentence) -> "_Candidate":
        forms = ["", *map(normalised, tree.forms)]
        doubts = {
            (forms[head], form): 1 - prod(map(float, _PROBABILITY.findall(word.misc)))
            for word, head, form in zip(tree.words, tree.heads, forms[1:], strict=True)
        }
        return cls(tree, int(overlap.keys([tree])[0]), doubts)


def least_sure(
    parser: Parser, sentences: Input, count: int, **options: Unpack[Options]
) -> list[Sentence]:
    """The parses with the most expected errors for each word to be read, least sure first.

    An arc between two forms counts only in the first chosen sentence that has it, so near repeats
    are worth little. Repeats, and sentences that the parser has learnt, are never chosen.

    Args:
        parser: A model that gives confidence.
        sentences: Any number, since only a batch of them is held at a time.
        count: The most to choose.
        options: As for `Parser.parse`.
    """
    require(count >= 1, "the number of sentences", count, "it should be 1 or more")
    new = _unseen(as_sentences(sentences, parser.segmenter), parser.seen)
    with_confidence: Options = {**options, "confidence": True}
    candidates = map(_Candidate.of, parser.stream(new, **with_confidence))
    chosen: list[_Candidate] = []
    while batch := list(islice(candidates, max(BATCH, min(count, 2**31)))):
        chosen = list(islice(_by_gain(chosen + batch), min(count, len(chosen + batch))))
    if len(chosen) < count:
        message = "Only %d sentence(s) are left without repeats and those the model has learnt."
        logger.warning(message, len(chosen))
    return [c.tree if options.get("confidence") else c.tree.without_notes() for c in chosen]


def _unseen(sentences: Iterable[Sentence], seen: overlap.Keys | None) -> Iterator[Sentence]:
    known = set(() if seen is None else seen.tolist())
    return (s for s in sentences if int(overlap.keys([s])[0]) not in known)


def _by_gain(candidates: list[_Candidate]) -> Iterator[_Candidate]:
    """Greedy choice. A gain can only fall, so only the highest is ever brought up to date."""
    covered: set[tuple[str, str]] = set()
    keys: set[int] = set()

    def entry(i: int) -> tuple[float, int]:
        tree, _, doubts = candidates[i]
        return -sum(doubt for arc, doubt in doubts.items() if arc not in covered) / len(tree), i

    queue = sorted(map(entry, range(len(candidates))))
    while queue:
        old = heapq.heappop(queue)
        best = candidates[old[1]]
        if best.key in keys:
            continue
        if (new := entry(old[1])) != old:
            heapq.heappush(queue, new)
            continue
        covered.update(best.doubts)
        keys.add(best.key)
        yield best
