"""Tri-training: sentences on which two different parsers agree can teach a third."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, tee

from arclab.data import Sentence, overlap
from arclab.pipeline.parser import Parser

PASSAGE = 30  # letters, or about seven English words


def agreed(
    first: Parser,
    second: Parser,
    text: Iterable[Sentence],
    kept_out: Iterable[Sentence],
    max_words: int,
) -> tuple[list[Sentence], dict[str, float]]:
    """The sentences to which both give the same heads and labels, once each, and some counts.

    Args:
        first: One teacher.
        second: The other.
        text: Unlabelled sentences. Trees in them are ignored.
        kept_out: Sentences that must not be taken, whole or in part.
        max_words: The text is read only until the agreed sentences hold this many words.
    """
    counts: Counter[str] = Counter()
    banned = {key for sentence in kept_out for key in _keys(sentence)}

    def allowed() -> Iterator[Sentence]:
        for sentence in text:
            if banned.isdisjoint(_keys(sentence)):
                yield sentence
            else:
                counts["kept_out"] += 1

    sentences: dict[tuple[str, ...], Sentence] = {}
    streams = (
        parser.stream(copy) for parser, copy in zip((first, second), tee(allowed()), strict=True)
    )
    for one, other in zip(*streams, strict=True):
        counts["parsed"] += 1
        if (one.heads, one.labels) == (other.heads, other.labels):
            counts["agreed"] += 1
            if sentences.setdefault(tuple(one.forms), one) is one:
                counts["words"] += len(one)
        if counts["words"] >= max_words:
            break
    return list(sentences.values()), {
        "agreement_rate": 100 * counts["agreed"] / max(counts["parsed"], 1),
        "unlabelled_sentences": counts["parsed"],
        "kept_out_sentences": counts["kept_out"],
        "agreed_sentences": len(sentences),
        "agreed_words": counts["words"],
    }


def _keys(sentence: Sentence) -> set[int | str]:
    """Of its words, of its text, and of each long passage that starts at a word.

    Words and text differ where a token stands for several words. Passages give away a sentence
    that a segmenter has cut in two, or joined to the next.
    """
    texts = filter(None, ["".join(sentence.forms), sentence.comment("text")])
    words = list(map(overlap.letters, sentence.forms))
    joined, starts = "".join(words), accumulate(map(len, words), initial=0)
    passages = (joined[at : at + PASSAGE] for at in starts if at + PASSAGE <= len(joined))
    return {*map(overlap.text_key, texts), *passages}
