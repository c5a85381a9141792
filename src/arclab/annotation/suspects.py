"""Finding probable annotation errors: the heads and labels that a model finds least likely."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import expit, log_softmax

from arclab.annotation.heads import Choices
from arclab.annotation.judges import Judge, ModelJudge, cross_validation, with_heads
from arclab.data import Sentence, overlap
from arclab.data.corpus import Corpus
from arclab.data.sentence import FREE
from arclab.data.trees import find_cycle
from arclab.errors import ArclabError
from arclab.pipeline import columns, streaming
from arclab.pipeline.parser import CHUNK_WORDS, Parser

IMPOSSIBLE = -40.0  # stands in for the logarithm of 0, so that other evidence still counts

logger = logging.getLogger(__name__)


class Suspect(NamedTuple):
    """A word whose annotation a model would change.

    Args:
        probability: That its head and label are meant, and that neither was set at random. Before
            the model is asked, these three cases count as equally likely.
        number: Its sentence's place in the treebank, from 1.
        word: Its ID.
        head: The suggested head.
        deprel: The suggested label.
        sentence: Its sentence, as annotated.
    """

    probability: float
    number: int
    word: int
    head: int
    deprel: str
    sentence: Sentence

    @property
    def sent_id(self) -> str:
        """Its sentence's `# sent_id`, or else that sentence's number."""
        return self.sentence.comment("sent_id") or str(self.number)


def review(treebank: Iterable[Sentence], model: Parser | None = None) -> list[Suspect]:
    """The words whose head or label is probably wrong, most suspect first.

    Args:
        treebank: Its sentences may be partly annotated. Words in a cycle come first of all.
        model: Judges the sentences that it has not learnt. The others are cross-validated.
    """
    originals = dict(enumerate(treebank, 1))
    numbers = np.array([i for i, s in originals.items() if max(s.given_heads) != FREE])
    if not len(numbers):
        source = originals[1].source if originals else "the treebank"
        raise ArclabError(f"{source}: no word has a HEAD, so there is nothing to review")
    sentences = [_without_cycles(originals[number]) for number in numbers]
    found = [
        suspect
        for chosen, judge in _judges(sentences, model)
        for suspect in _suspects(
            judge,
            with_heads([sentences[i] for i in chosen]),
            {number: originals[number] for number in numbers[chosen].tolist()},
        )
    ]
    return sorted(found, key=lambda suspect: suspect[:3])


def _without_cycles(sentence: Sentence) -> Sentence:
    """The sentence with no arc for a word in a cycle, and no label for a word with no head."""
    heads = sentence.given_heads
    while cycle := find_cycle([max(head, 0) for head in heads]):
        heads = [FREE if word in cycle else head for word, head in enumerate(heads, 1)]
    return sentence.with_columns(
        head=["_" if head == FREE else str(head) for head in heads],
        deprel=["_" if h == FREE else x for h, x in zip(heads, sentence.labels, strict=True)],
    )


def _judges(
    sentences: Sequence[Sentence], model: Parser | None
) -> Iterator[tuple[Int[np.ndarray, " some"], Judge]]:
    """Groups of sentences, by index, each with a judge that has learnt none of them."""
    is_left = _learnt(sentences, model) if model else np.ones(len(sentences), bool)
    if model:
        unseen = columns.checked(compress(sentences, ~is_left), model.columns)
        indices = iter(np.flatnonzero(~is_left))
        for chunk in streaming.chunks(unseen, CHUNK_WORDS):
            yield np.fromiter(islice(indices, len(chunk)), int), ModelJudge(model, chunk)
    if is_left.any():
        for is_judged, judge in cross_validation(sentences, is_left):
            yield np.flatnonzero(is_judged), judge


def _learnt(sentences: Sequence[Sentence], model: Parser) -> Bool[np.ndarray, " sentences"]:
    if model.seen is None:
        logger.warning(
            "This model does not say which sentences it has learnt, and will miss the errors in"
            " those. To review its training data, leave out --model."
        )
        return np.zeros(len(sentences), bool)
    if (is_learnt := overlap.among(sentences, model.seen)).any():
        message = "The model has learnt %d of the %d sentences, so those are cross-validated."
        logger.warning(message, is_learnt.sum(), len(sentences))
    return is_learnt


def _suspects(judge: Judge, corpus: Corpus, originals: dict[int, Sentence]) -> Iterator[Suspect]:
    """The words for which the judge prefers another head or label. Its stronger doubt decides."""
    is_free, deprels = corpus.heads == FREE, corpus.column("deprel")
    in_cycle = is_free & (with_heads([*originals.values()]).heads != FREE)
    heads = _together(judge.heads())
    names, table = judge.labels(corpus.heads)
    labels = _label_choices(names, table, deprels)

    lengths = np.repeat(corpus.lengths, corpus.lengths)
    of_head = _log_odds_of_chance(heads.annotated, lengths - 1)
    of_label = _log_odds_of_chance(labels.annotated, len(names) - 1)
    probability = np.where(in_cycle, 0, expit(-np.logaddexp(of_head, of_label)))

    relabels = ~is_free & (labels.of_rival > labels.annotated)
    moves = ~is_free & (heads.of_rival > heads.annotated) & (~relabels | (of_head > of_label))
    moves |= in_cycle
    new_heads = np.where(moves, heads.rival, corpus.heads)
    moved = _moved(corpus, new_heads, probability)
    under_new_head = _label_choices(*judge.labels(moved), np.full_like(deprels, "")).rival
    new_labels = np.where(
        moves, np.where(moved == new_heads, under_new_head, deprels), labels.rival
    )

    numbers = np.repeat([*originals], corpus.lengths).tolist()
    starts = np.repeat(corpus.starts, corpus.lengths)
    for i in np.flatnonzero(moves | relabels):
        word, suggestion = int(i - starts[i] + 1), (int(new_heads[i]), new_labels[i])
        yield Suspect(float(probability[i]), numbers[i], word, *suggestion, originals[numbers[i]])


def _together(opinions: Sequence[Choices]) -> Choices:
    """The mean of the log-probabilities, and the rival that any opinion most prefers."""
    annotated, rivals, of_rivals = map(np.array, zip(*opinions, strict=True))
    annotated = np.fmax(annotated.astype(float), IMPOSSIBLE)
    margins, mean = of_rivals - annotated, annotated.mean(0)
    return Choices(mean, np.choose(margins.argmax(0), rivals), mean + margins.max(0))


def _label_choices(names: list[str], table: np.ndarray, deprels: np.ndarray) -> Choices:
    """Each word's label against the others. `_` is never doubted, and never suggested."""
    table = np.where(np.array(names) == "_", -1e30, table.astype(float).clip(-1e20))
    table, is_own = log_softmax(table, 1), deprels[:, None] == np.array(names, object)
    annotated = np.where(is_own, table, -np.inf).max(1).clip(IMPOSSIBLE)
    others = np.where(is_own, -np.inf, table)
    rivals = np.array(names, object)[others.argmax(1)]
    return Choices(np.where(deprels == "_", 0, annotated), rivals, others.max(1))


def _log_odds_of_chance(
    log_p: Float[np.ndarray, " words"], others: Int[np.ndarray, " words"] | int
) -> Float[np.ndarray, " words"]:
    """The log odds that a value of probability p replaced the true one: (1 - p) / others to p."""
    with np.errstate(divide="ignore"):
        return np.log(-np.expm1(log_p.clip(max=0)) / np.maximum(others, 1)) - log_p


def _moved(
    corpus: Corpus, new: Int[np.ndarray, " words"], probability: Float[np.ndarray, " words"]
) -> Int[np.ndarray, " words"]:
    """The heads after all the moves, most suspect first, but those that would close a cycle."""
    heads, starts = corpus.heads.copy(), np.repeat(corpus.starts, corpus.lengths)
    for i in sorted(np.flatnonzero(new != heads), key=lambda i: probability[i]):
        above = new[i]
        while above > 0 and starts[i] + above - 1 != i:
            above = heads[starts[i] + above - 1]
        heads[i] = heads[i] if above > 0 else new[i]
    return heads
